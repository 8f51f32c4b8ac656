// A block's memory as the program sees it, and the *guards* on that: pages that it cannot read or write.
//
// The program's pointer is always the real memory. A CPU device works through its own pointer to that memory
// and must not meet the guards, so there the program gets a second mapping of the same pages.
#ifndef CHURN_LAYER_RACES_VIEW_H
#define CHURN_LAYER_RACES_VIEW_H

#include "base/tree.h"
#include "range_set.h"

// A zeroed view has no memory.
typedef struct {
    tree_node by_address;
    char *pointer;        // the program's
    char *driver_pointer; // the same, unless there is a second mapping
    uint64_t guardable;   // how many bytes from the start lie in pages that may be guarded
    bool is_zeroed;       // and neither the layer nor the program has written to it
    bool has_own_pages;   // the layer has put them in place of the driver's
    bool awaits_update;
    range_set unreadable, unwritable; // in whole pages. No page is in both
    uint64_t changes;                 // to those two, so far
} block_view;

uint64_t page_size(void);

// All of these need the lock. `size` is that of the real allocation.

// For a CPU device. Call it before anything has used the memory, whose contents it loses.
void map_twice(block_view *view, void *driver_pointer, uint64_t size);
void map_once(block_view *view, void *driver_pointer, uint64_t size, bool may_guard);
// Call it before the driver frees or unmaps the memory.
void close_view(block_view *view);
// The view whose guardable bytes include the address, or NULL.
block_view *view_at(const void *address);

// It takes both sets, which are whole pages. Where they overlap, a page is unreadable.
void set_guards(block_view *view, range_set unreadable, range_set unwritable);
// Says that the view's guards must be worked out anew before the lock is released.
void outdate_guards(block_view *view);
// Takes such a view off the list. NULL if there is none.
block_view *next_outdated_view(void);

// Gives a pointer to the block's first byte, through which the layer can read the range.
const char *peek(block_view *view, byte_range range);
// The same for writing to any byte.
char *poke(block_view *view);

#endif
