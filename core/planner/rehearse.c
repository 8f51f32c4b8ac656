// A dry run: the whole plan, carried out on a copy of the space.
#include "placement/space_internal.h"
#include "planner/plan.h"

// False if the host is out of memory.
static bool run_to_end(churn_plan *plan, churn_space *space, const plan_listener *listener,
                       plan_outcome *outcome) {
    ARRAY(plan_move) pass = {0};
    plan_answer answer;
    do {
        pass.count = 0;
        do {
            answer = array_reserve(&pass, 1) ? churn_plan_next(plan, UINT64_MAX, &pass.items[pass.count])
                                             : PLAN_NO_MEMORY;
            pass.count += answer == PLAN_MOVE;
        } while (answer == PLAN_MOVE);

        for (size_t i = 0; i < pass.count; i++) {
            outcome->moves++;
            outcome->bytes_moved += range_size(space, pass.items[i].from);
            churn_plan_complete(plan, pass.items[i]);
            space_block left = node_at(space, pass.items[i].from)->block;
            churn_space_give_back(space, pass.items[i].from);
            if (listener && !churn_space_next(space, left, 0))
                listener->emptied(listener->context, space, left);
        }
    } while (answer != PLAN_NO_MEMORY && !churn_plan_end_pass(plan));
    array_free(&pass);
    outcome->reached = churn_plan_reached(plan);
    return answer != PLAN_NO_MEMORY;
}

churn_space *churn_plan_rehearse(const churn_space *space, const plan_goal *goal,
                                 const plan_listener *listener, plan_outcome *outcome) {
    *outcome = (plan_outcome){0};
    churn_space *copy = churn_space_create(space->granularity);
    churn_plan *plan = NULL;
    if (copy && churn_space_copy(copy, space)) {
        // The original may have a plan of its own.
        if (copy->has_avoided_gaps) churn_space_avoid_all(copy, false);
        plan = churn_plan_create(copy, goal);
    }
    bool had_memory = plan && run_to_end(plan, copy, listener, outcome);
    churn_plan_destroy(plan);
    if (had_memory) return copy;
    churn_space_destroy(copy);
    return NULL;
}
