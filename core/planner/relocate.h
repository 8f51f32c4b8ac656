// Finds new places for a set of ranges, largest first, all in one stage.
//
// A range that fits no gap may evict smaller ones from a window, and those join the set. Each link of such a
// chain is smaller than the last, so no move ever waits for itself.
#ifndef CHURN_PLANNER_RELOCATE_H
#define CHURN_PLANNER_RELOCATE_H

#include "planner/window.h"

// Ranges wait in buckets, 32 to each doubling of size: sizes within 3% count as equal.
enum { BUCKET_BITS = 5, BUCKETS = 64 << BUCKET_BITS };

typedef struct {
    space_request request;
    space_block cause;       // the block for whose sake it moves
    space_range placeholder; // in the part of its old place that sticks out of a window, or 0
    uint32_t next;           // in its bucket, plus one
} waiting_range;

// Start it zeroed but for the first four fields, on a draft that has just been restarted.
typedef struct {
    plan_draft *draft;
    bool may_evict, may_use_empty_blocks;
    const bool *given_up;         // by block, or NULL: ranges with such a cause are passed over
    ARRAY(waiting_range) ranges;  // one for each of the draft's steps
    ARRAY(space_range) set_aside; // gaps around which there is no window for ranges of the current size
    uint64_t visits;              // of all searches for a window
    uint32_t top_bucket, buckets[BUCKETS];
} relocation;

void churn_relocation_add(relocation *set, space_range range, space_block cause);
// Puts the request in the window, and adds the ranges that were there.
void churn_relocation_evict(relocation *set, const plan_window *window, const space_request *request,
                            space_block cause);
// Places ranges until one finds no place, and returns that one; NULL once all are placed.
const waiting_range *churn_relocation_run(relocation *set);
void churn_relocation_free(relocation *set);

#endif
