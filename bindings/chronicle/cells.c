// A device's blocks as rows of cells: pixels in the window, characters in a terminal.
#include "base/math.h"
#include "export.h"
#include "paint.h"

#include <string.h>

enum { MAX_WIDTH = UINT16_MAX };

// ---- Blocks ----

static void append_block(void *context, const churn_block_info *block) {
    lua_State *L = context;
    lua_newtable(L);
    chronicle_set_block(L, block, block->pool_name);
    set_integer(L, "used", block->used);
    set_integer(L, "largest_free", block->largest_free);
    append(L);
}

// blocks(dev): the list of blocks, by id.
int chronicle_blocks(lua_State *L) {
    lua_newtable(L);
    churn_snapshot(churn_lua_device(L, 1)->ledger, &(churn_visitor){.block = append_block, .context = L});
    return 1;
}

// ---- Painting ----

// While a block is visited, the stack has its table on top, and below that its cells.
typedef struct {
    lua_State *L;
    const chronicle *past; // if NULL, the new places of moves are not marked
    lua_Integer blocks_begun;
    cell_row row;
} painter;

static void end_block(const painter *self) {
    if (!self->blocks_begun) return;
    lua_pushlstring(self->L, (const char *)self->row.cells, self->row.width * sizeof(cell));
    lua_setfield(self->L, -2, "cells");
    lua_pop(self->L, 2);
}

static void begin_block(void *context, const churn_block_info *block) {
    painter *self = context;
    lua_State *L = self->L;
    end_block(self);
    lua_geti(L, 2, ++self->blocks_begun);
    lua_getfield(L, -1, "width");
    uint32_t width = (uint32_t)min_u64((uint64_t)lua_tointeger(L, -1), MAX_WIDTH);
    lua_pop(L, 1);
    cell *cells = memset(lua_newuserdatauv(L, width * sizeof *cells, 0), 0, width * sizeof *cells);
    lua_insert(L, -2);
    self->row = (cell_row){.size = block->size, .width = width, .cells = cells};
}

static void add_range(void *context, const churn_range_info *range) {
    painter *self = context;
    paint_range(&self->row, range->offset, range->size, chronicle_flags_of(self->past, range));
}

// paint(dev, blocks): sets `cells` in each block of the list that blocks() has just given.
// A block gets as many cells as its `width` says.
int chronicle_paint(lua_State *L) {
    const chronicle *past = chronicle_find(L);
    painter self = {.L = L, .past = past && !past->stopped ? past : NULL};
    churn_snapshot(churn_lua_device(L, 1)->ledger, &(churn_visitor){begin_block, add_range, &self});
    end_block(&self);
    return 0;
}

// ---- What is under the pointer ----

typedef struct {
    uint32_t block;
    uint64_t from, to;
    churn_range_info best;
    uint64_t resources; // how many of the ranges that it found are not heaps
} search;

static void consider_range(void *context, const churn_range_info *range) {
    search *self = context;
    if (range->block != self->block || range->offset >= self->to || range->offset + range->size <= self->from)
        return;
    // A resource is preferred to the heap that it is placed in.
    bool is_resource = range->kind != CHURN_HEAP;
    if (self->resources ? is_resource && range->size > self->best.size
                        : is_resource || range->size > self->best.size)
        self->best = *range;
    self->resources += is_resource;
}

static search find_ranges(churn_device *dev, uint32_t block, uint64_t offset, uint64_t size) {
    search found = {.block = block, .from = offset, .to = offset + size};
    churn_snapshot(dev->ledger, &(churn_visitor){chronicle_skip_block, consider_range, &found});
    return found;
}

// range_at(dev, block, offset, size): the largest range that touches those bytes, or nothing. Its `aliases`
// counts the other ranges that share bytes with it.
int chronicle_range_at(lua_State *L) {
    churn_device *dev = churn_lua_device(L, 1);
    uint32_t block = (uint32_t)luaL_checkinteger(L, 2);
    search found =
        find_ranges(dev, block, (uint64_t)luaL_checkinteger(L, 3), (uint64_t)luaL_checkinteger(L, 4));
    const churn_range_info *range = &found.best;
    if (!range->size) return 0;
    uint64_t aliases =
        found.resources ? find_ranges(dev, block, range->offset, range->size).resources - 1 : 0;
    lua_newtable(L);
    set_string(L, "name", range->name);
    set_string(L, "kind", churn_kind_names[range->kind]);
    set_string(L, "state",
               range->leaving   ? "moving out"
               : range->retired ? "retired"
               : range->pinned  ? "pinned"
                                : NULL);
    set_integer(L, "offset", range->offset);
    set_integer(L, "size", range->size);
    set_integer(L, "aliases", aliases);
    set_site(L, dev, range->site);
    return 1;
}
