// Finds new places for a set of ranges, largest first, all in one phase.
//
// A range that fits no gap may displace smaller ones from a window, which then need new places too. A range
// displaces only smaller ones, so no moves can wait for each other in a circle.
#ifndef CHURN_PLANNER_RELOCATE_H
#define CHURN_PLANNER_RELOCATE_H

#include "planner/window.h"

// Ranges wait in buckets, 32 to each doubling of size: sizes within 3% count as equal.
enum { BUCKET_BITS = 5, BUCKETS = 64 << BUCKET_BITS };

typedef struct {
    space_request request;
    space_block cause;       // the block for whose sake it moves
    space_range placeholder; // in the part of its old place that sticks out of a window, or 0
    uint32_t next;           // the index of the next range in its bucket, plus one
} waiting_range;

// Start it zeroed but for the first four fields, on a draft that has just been restarted.
typedef struct {
    plan_draft *draft;
    bool may_displace, may_use_empty_blocks;
    const bool *given_up;         // by block, or NULL: ranges with such a cause are passed over
    ARRAY(waiting_range) ranges;  // one for each of the draft's steps
    ARRAY(space_range) set_aside; // gaps around which there is no window for ranges of the current size
    uint64_t visits;              // of all searches for a window
    uint32_t top_bucket, buckets[BUCKETS];
} relocation;

void churn_relocation_add(relocation *set, space_range range, space_block cause);
// Takes the window for the request, and adds the ranges that lay in it to those that need a new place.
void churn_relocation_displace(relocation *set, const plan_window *window, const space_request *request,
                               space_block cause);
// Places ranges until one finds no place, and returns that one; NULL once all are placed.
const waiting_range *churn_relocation_run(relocation *set);
void churn_relocation_free(relocation *set);

#endif
