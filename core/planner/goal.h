// A plan's goal as it goes along: whether it has been met, and what to draft next.
#ifndef CHURN_PLANNER_GOAL_H
#define CHURN_PLANNER_GOAL_H

#include "planner/draft.h"

typedef struct {
    plan_goal goal;
    space_block_total blocks_at_start;
    unsigned joining_drafts; // how many of PLAN_FULL's drafts have tried to join holes
    bool emptied;            // some draft has emptied blocks
    bool joined; // the last draft left one hole in each block, so any others are the script's doing
} goal_progress;

goal_progress churn_goal_start(const churn_space *space, const plan_goal *goal);

// PLAN_ROOM and PLAN_EMPTY_BLOCKS have a target. The others go on until a draft gains nothing.
static inline bool has_target(const plan_goal *goal) {
    return goal->strategy == PLAN_ROOM || goal->strategy == PLAN_EMPTY_BLOCKS;
}

// False if the goal has no target.
bool churn_goal_target_met(const goal_progress *progress, churn_space *space);
// Picks the strategy for the next draft, and has it write the steps. The draft's blocks must be measured, and
// the goal's target, if it has one, not yet met.
void churn_goal_draft(goal_progress *progress, plan_draft *draft);

#endif
