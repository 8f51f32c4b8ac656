// Drafting in stages, as joining does: a stage's old places come free only when it ends.
#ifndef CHURN_PLANNER_STAGE_H
#define CHURN_PLANNER_STAGE_H

#include "planner/internal.h"

typedef struct {
    plan_draft *draft;
    churn_space *space;     // the draft's copy
    ARRAY(plan_move) moves; // of this stage
    unsigned ended;         // stages so far
} plan_stage;

static inline space_node *staged_node(const plan_stage *stage, space_range id) {
    return &stage->space->nodes.items[id];
}

static inline bool may_move(const plan_stage *stage, space_range id) {
    return id && staged_node(stage, id)->flags & NODE_CANDIDATE;
}

// The bytes of this node's gap that are not padding.
static inline uint64_t hole_after(const churn_space *space, const space_node *node) {
    if (!node->next) return align_down(space_gap(node), (uint64_t)1 << node->alignment_log2);
    space_request next = space_request_of(space, node->next);
    return node->limit - min_u64(space_start_after(space, node, &next), node->limit);
}

typedef struct {
    space_range first, last, widest; // the nodes that they follow
    size_t count;
    uint64_t bytes;
    space_range largest_range; // between the first and the last
} block_holes;

// ---- stage.c ----

block_holes churn_holes_of(const churn_space *space, space_block block);
// Restarts the draft. False without memory.
bool churn_stage_begin(plan_stage *stage, plan_draft *draft);
// Moves a range into the host's gap. Returns the new range, or 0 without memory.
space_range churn_stage_move_to(plan_stage *stage, space_range id, space_range host, uint64_t offset);
// To the start of the gap.
space_range churn_stage_move(plan_stage *stage, space_range id, space_range host);
// Moves a range to the best gap that is not shunned, and shuns its own. False if no other gap fits it.
bool churn_stage_move_away(plan_stage *stage, space_range id);
// Moves all that is in the block's cheapest window for the request to gaps that are not shunned, or nothing.
bool churn_stage_clear_window(plan_stage *stage, space_block block, space_request request);
// False if the stage had no moves.
bool churn_stage_end(plan_stage *stage);

// ---- sweep.c ----

// Sweeps the holes of one block, or of each, into its last, until a gap of `enough` bytes is open.
void churn_sweep(plan_stage *stage, space_block only, uint64_t enough);
// Takes a block's widest hole down to its first, in stages of its own, so that the sweep up never needs to
// hop. False, with nothing moved, unless it is wide enough for every range between the holes.
bool churn_sweep_down(plan_stage *stage, block_holes holes);

#endif
