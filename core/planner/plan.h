// Move planning for one pool. It works on placement metadata alone and knows nothing of Vulkan.
//
// A plan considers what is movable when it is made, and ends under any churn: between its calls, ranges may
// be taken, given back and pinned, and blocks added and removed. It never adds a block, and what it chooses
// depends on nothing but the space's history.
#ifndef CHURN_PLANNER_PLAN_H
#define CHURN_PLANNER_PLAN_H

#include "placement/space.h"

typedef struct churn_plan churn_plan;

typedef enum { PLAN_BALANCED, PLAN_FAST, PLAN_FULL } plan_strategy;

typedef struct {
    plan_strategy strategy;
    uint64_t room;     // above 0: open one free range of this size instead
    uint64_t max_size; // a larger range stays put; 0 is no limit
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
// For `room`: the bytes that it would take to open it, or UINT64_MAX if it cannot be done.
uint64_t churn_plan_room_cost(const churn_plan *plan);

#endif
