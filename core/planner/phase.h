// Drafting one phase after another, as joining does. A moved range keeps its old place in the copy until its
// phase ends, just as it will in a real pass.
#ifndef CHURN_PLANNER_PHASE_H
#define CHURN_PLANNER_PHASE_H

#include "planner/draft.h"

static inline bool may_move(const churn_space *space, space_range id) {
    return id && node_at(space, id)->flags & NODE_CANDIDATE;
}

// A hole is a gap that is more than the padding that the next range needs. Returns its bytes, or 0.
static inline uint64_t hole_size(const churn_space *space, space_range gap) {
    const space_node *node = node_at(space, gap);
    if (!gap_size(node)) return 0;
    if (!node->next) return align_down(gap_size(node), (uint64_t)1 << node->alignment_log2);
    space_request next = range_request(space, node->next);
    return node->gap_end - min_u64(lowest_offset(space, gap, &next), node->gap_end);
}

typedef struct {
    space_range first, last, widest;
    size_t count;
    uint64_t bytes;
    space_range largest_range; // between the first and the last
} block_holes;

// ---- phase.c ----

block_holes churn_holes_of(const churn_space *space, space_block block);
// Returns the new range, or 0 if the host is out of memory.
space_range churn_phase_move_to(plan_draft *draft, space_range range, space_range gap, uint64_t offset);
// The same, to the start of the gap.
space_range churn_phase_move(plan_draft *draft, space_range range, space_range gap);
// Moves a range to the best gap that is not avoided, and avoids its own. False if no other gap fits it.
bool churn_phase_move_away(plan_draft *draft, space_range range);
// Moves away all that is in the block's cheapest window for the request, or nothing.
bool churn_phase_clear_window(plan_draft *draft, space_block block, space_request request);
// Ends the phase: frees the old places in the copy, and lets the moved ranges move again. False if the phase
// had no moves.
bool churn_phase_end(plan_draft *draft);

// ---- slide.c ----

// In one block or EVERY_BLOCK, slides the ranges between the first hole and the last one down, so that the
// holes become one. It stops early once `room` fits, unless that is NULL.
void churn_slide_down(plan_draft *draft, space_block only, const space_request *room);
// Slides the ranges between a block's first hole and its widest one up, so that churn_slide_down() starts
// with a hole that every range fits. False, with nothing moved, if the widest is too narrow for that.
bool churn_slide_up(plan_draft *draft, block_holes holes);

#endif
