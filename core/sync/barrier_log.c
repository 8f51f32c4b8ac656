#include "sync/barrier_log.h"

#include "base/math.h"

static void include_work(earlier_work *into, const earlier_work *more) {
    for (int stage = 0; stage < GPU_STAGES; stage++)
        into->executed[stage] = max_u64(into->executed[stage], more->executed[stage]);
    for (int type = 0; type < WRITE_TYPES; type++)
        into->available[type] = max_u64(into->available[type], more->available[type]);
}

dependency churn_dependency(const barrier_log *log, uint64_t command_number, churn_scope from,
                            churn_scope to) {
    dependency made = {.from = from,
                       .to = to,
                       .second_stages = churn_second_scope_stages(to),
                       .second_accesses = churn_scope_access_types(to)};
    FOR_EACH_BIT(stage, churn_first_scope_stages(from)) {
        // This is a dependency chain: to wait for a stage is to wait for all that the stage waits for.
        if (log->last_barrier) include_work(&made.first_scope, &log->before_stage[stage]);
        made.first_scope.executed[stage] = command_number;
    }
    FOR_EACH_BIT(write, churn_scope_access_types(from) >> READ_TYPES) {
        made.first_scope.available[write] = command_number;
    }
    return made;
}

dependency churn_dependency_of_own_write(const barrier_log *log, uint64_t command_number,
                                         const dependency *barrier) {
    dependency made = *barrier;
    include_work(&made.first_scope, &log->before_stage[STAGE_BARRIER_WRITES]);
    made.first_scope.executed[STAGE_BARRIER_WRITES] = command_number;
    return made;
}

void churn_log_barrier(barrier_log *log, uint64_t command_number, churn_scope from, churn_scope to,
                       bool on_all_memory) {
    if (!on_all_memory) from.accesses = to.accesses = 0;
    dependency added = churn_dependency(log, command_number, from, to);
    FOR_EACH_BIT(stage, added.second_stages) include_work(&log->before_stage[stage], &added.first_scope);
    FOR_EACH_BIT(type, added.second_accesses) include_work(&log->visible_to[type], &added.first_scope);
    log->last_barrier = command_number;
    if (on_all_memory) log->last_memory_barrier = command_number;
}
