// A device's blocks as rows of cells: pixels in the window, characters in a terminal.
#ifndef CHURN_CHRONICLE_CELLS_H
#define CHURN_CHRONICLE_CELLS_H

#include "collect.h"

#include <lua.h>

// Pushes the list of blocks, by id.
void cells_push_blocks(lua_State *L, churn_device *dev);
// Sets `cells` and `largest_free` in each block of the list at stack index `blocks`. A block gets as many
// cells as its `width` says. `past` may be NULL, and the new places of moves are then not marked.
void cells_paint(lua_State *L, churn_device *dev, const chronicle *past, int blocks);
// Pushes the largest range that touches [offset, offset + size) of a block, or nil. Its `aliases` counts the
// other ranges that share bytes with it.
void cells_push_range_at(lua_State *L, churn_device *dev, uint32_t block, uint64_t offset, uint64_t size);

#endif
