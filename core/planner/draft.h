// A draft: the list of moves that a strategy has worked out on a copy of the space. plan.h has the overview.
#ifndef CHURN_PLANNER_DRAFT_H
#define CHURN_PLANNER_DRAFT_H

#include "placement/space_internal.h"
#include "planner/plan.h"

// One move. A range is known by its place, since its number changes each time that it moves.
typedef struct {
    uint64_t from_offset, to_offset;
    space_block from_block, to_block;
    // Guesses at the numbers that the range, and a gap at or before its destination, have in the real space.
    // A wrong guess only costs time. Without them, looking the places up more than doubles the time of a plan
    // among 60,000 ranges.
    space_range range, near_gap;
    bool ends_phase; // the draft's last step ends a phase even if this is false
} plan_step;

// A stretch of one block, from the gap after the node `left` to the gap after the node `right`. So it holds
// the range of `right`, but not that of `left`. A `right` of 0 is the block's end.
typedef struct {
    space_range left, right;
} plan_span;

typedef struct {
    uint64_t used, free;
    uint64_t padding; // the part of `free` that no range could use
    bool pinned;      // it holds a range that the plan may not move
} block_stats;

typedef struct {
    churn_space *original;     // the real space, which drafting leaves as it is
    churn_space *copy;         // where the moves are tried
    ARRAY(block_stats) blocks; // of the original
    ARRAY(plan_step) steps;
    ARRAY(plan_span) cleared;     // of the original: where the script should not allocate meanwhile
    ARRAY(plan_move) phase_moves; // of the copy, in the phase that phase.h is drafting
    unsigned phases_ended;
    uint64_t bytes;     // of all steps
    bool exact;         // a step whose destination is taken is dropped, and not sent to another gap
    bool out_of_memory; // stays set, so that a strategy need only stop early
} plan_draft;

#define draft_reserve(draft, array, extra) (array_reserve(array, extra) || !((draft)->out_of_memory = true))

// Each function that can run out of host memory sets `out_of_memory`, and returns false, 0 or NULL.

// Fills in `blocks`. Call it before any strategy.
bool churn_draft_measure_blocks(plan_draft *draft);
// Drops all steps.
void churn_draft_clear(plan_draft *draft);
// Drops all steps and copies the original afresh.
bool churn_draft_restart(plan_draft *draft);
// Exchanges the steps of two drafts of one phase, to keep the best of several tries.
void churn_draft_swap_steps(plan_draft *a, plan_draft *b);
void churn_draft_free(plan_draft *draft);

// Writes down that this range of the copy will move, and keeps it from being chosen again.
plan_step *churn_draft_add_step(plan_draft *draft, space_range range);
// Writes down where it goes. The caller takes those bytes of the copy.
void churn_draft_set_destination(plan_draft *draft, plan_step *step, space_range gap, uint64_t offset,
                                 uint64_t size);
// Takes bytes of a gap of the copy.
space_range churn_draft_take(plan_draft *draft, space_range gap, uint64_t offset,
                             const space_request *request);
// Takes bytes only so that nothing is moved to them. 0 too if `gap` is 0 or there are no such bytes.
space_range churn_draft_add_placeholder(plan_draft *draft, space_range gap, uint64_t start, uint64_t end,
                                        bool image);

// Sets or clears NODE_AVOIDED on every gap of the span.
void churn_avoid_span(churn_space *space, plan_span span, bool avoided);

static inline plan_span whole_block(const churn_space *space, space_block block) {
    return (plan_span){.left = head_of(space, block)};
}

#endif
