#include "planner/goal.h"

#include "planner/strategies.h"

// Each such draft may move everything, and while the script keeps freeing there is always another hole.
enum { MAX_JOINING_DRAFTS = 6 };

goal_progress churn_goal_start(const churn_space *space, const plan_goal *goal) {
    space_usage usage = churn_space_usage(space);
    return (goal_progress){
        .goal = *goal,
        .blocks_at_start = {usage.in_use.count + usage.empty.count, usage.in_use.bytes + usage.empty.bytes}};
}

// It goes by the blocks in use, since the caller may remove the empty ones.
static space_block_total still_to_empty(const goal_progress *progress, const churn_space *space) {
    space_block_total in_use = churn_space_usage(space).in_use;
    space_block_total wanted = progress->goal.empty, start = progress->blocks_at_start;
    return (space_block_total){max_u64(in_use.count + wanted.count, start.count) - start.count,
                               max_u64(in_use.bytes + wanted.bytes, start.bytes) - start.bytes};
}

bool churn_goal_target_met(const goal_progress *progress, churn_space *space) {
    if (progress->goal.strategy == PLAN_ROOM) return churn_space_fits(space, &progress->goal.room);
    if (progress->goal.strategy != PLAN_EMPTY_BLOCKS) return false;
    space_block_total missing = still_to_empty(progress, space);
    return !missing.count && !missing.bytes;
}

void churn_goal_draft(goal_progress *progress, plan_draft *draft) {
    plan_strategy strategy = progress->goal.strategy;
    if (strategy == PLAN_ROOM) {
        churn_draft_room(draft, &progress->goal.room);
        return;
    }
    if (strategy == PLAN_EMPTY_BLOCKS) {
        churn_draft_empty_enough(draft, still_to_empty(progress, draft->original));
        return;
    }

    churn_draft_empty_most(draft, strategy == PLAN_FAST);
    if (draft->steps.count || draft->out_of_memory) {
        progress->emptied = true;
        progress->joined = false;
    } else if (strategy == PLAN_FULL && !progress->joined && progress->joining_drafts < MAX_JOINING_DRAFTS) {
        progress->joined = churn_draft_join_holes(draft, !progress->emptied);
        progress->joining_drafts++;
    } else if (strategy == PLAN_BALANCED && !progress->emptied) {
        churn_draft_large_gap(draft);
    }
}
