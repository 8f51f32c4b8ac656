// Move planning for one pool. It works on placement metadata alone and knows nothing of Vulkan.
//
// A plan considers what is movable when it is made, and ends under any churn: between its calls, ranges may
// be taken, given back and pinned, and blocks added and removed. It never adds a block, and what it chooses
// depends on nothing but the space's history.
#ifndef CHURN_PLANNER_PLAN_H
#define CHURN_PLANNER_PLAN_H

#include "placement/space.h"

typedef struct churn_plan churn_plan;

typedef enum {
    PLAN_BALANCED,     // empties as many blocks as it can
    PLAN_FAST,         // empties the blocks that are cheap to empty
    PLAN_FULL,         // as PLAN_BALANCED, then joins the free space within each block
    PLAN_ROOM,         // makes `room` fit in the blocks that there are
    PLAN_EMPTY_BLOCKS, // empties just enough blocks to reach `empty`
} plan_strategy;

// PLAN_ROOM and PLAN_EMPTY_BLOCKS move as little as they can, and nothing if they find no way to their goal.
typedef struct {
    plan_strategy strategy;
    uint64_t max_size;  // a larger range stays put; 0 is no limit
    space_request room; // its size, alignment and kind
    // At least this many blocks, and this many bytes of blocks. Those that are empty at the start count, and
    // so do those that are removed while the plan lasts.
    space_block_total empty;
} plan_goal;

typedef struct {
    space_range from, to; // both taken, with the same request, until the pass ends
} plan_move;

typedef enum { PLAN_MOVE, PLAN_PASS_FULL, PLAN_DONE, PLAN_NO_MEMORY } plan_answer;

// NULL if the host is out of memory. A space has one plan at a time, and outlives it. While a plan lasts, new
// ranges go to the blocks or the window that it is clearing only if they fit nowhere else.
churn_plan *churn_plan_create(churn_space *space, const plan_goal *goal);
void churn_plan_destroy(churn_plan *plan);

// The next move of this pass, of at most `bytes_left`. PLAN_PASS_FULL: nothing more until the pass has ended;
// never the answer to a pass's first call, if `bytes_left` is at least `max_size`.
plan_answer churn_plan_next(churn_plan *plan, uint64_t bytes_left, plan_move *move);

// Each move of a pass ends in one of three ways. The caller then gives back the range that is not kept.
// Retracted moves come last first, and are offered again.
void churn_plan_retract(churn_plan *plan, plan_move move);
// The range stays where it is for the rest of the plan.
void churn_plan_decline(churn_plan *plan, plan_move move);
void churn_plan_complete(churn_plan *plan, plan_move move);

// Call once every move of the pass has ended. True if nothing is left to move.
bool churn_plan_end_pass(churn_plan *plan);
// PLAN_ROOM: whether `room` fits now. PLAN_EMPTY_BLOCKS: whether enough is empty now. Otherwise: whether
// nothing is left to move.
bool churn_plan_reached(const churn_plan *plan);
// For `room`: the bytes that it would take to open it, or UINT64_MAX if it cannot be done.
uint64_t churn_plan_room_cost(const churn_plan *plan);

typedef struct {
    bool reached; // as churn_plan_reached() at the end
    uint64_t moves, bytes_moved;
} plan_outcome;

// A dry run. Returns a new space, as this one would be after the whole plan if nothing else changed it.
// Blocks keep their numbers, and the emptied ones are still there. The caller destroys it. NULL if the host
// is out of memory.
churn_space *churn_plan_rehearse(const churn_space *space, const plan_goal *goal, plan_outcome *outcome);

#endif
