// What the script's barriers on one queue have ordered so far, for all resources at once. It keeps their
// combined effect, and no list of them.
//
// A barrier's execution dependency covers every resource, and a memory barrier covers all memory. To visit
// every resource for each barrier would be far too slow. But commands are numbered in the order of
// submission, and a barrier always covers *all* earlier commands in some stages, so one command number for
// each stage says what it covers.
#ifndef CHURN_SYNC_BARRIER_LOG_H
#define CHURN_SYNC_BARRIER_LOG_H

#include "sync/scope.h"

// A set of earlier work. Each entry is a command number, and stands for all commands with lower numbers.
typedef struct {
    uint64_t executed[GPU_STAGES];   // what they did in each stage
    uint64_t available[WRITE_TYPES]; // their writes of each type, which have also been made available
} earlier_work;

// A zeroed log has no barriers.
typedef struct {
    // What the next command waits for, in each of its stages.
    earlier_work before_stage[GPU_STAGES];
    // What barriers on all memory have made visible to each type of access.
    earlier_work visible_to[COMMAND_ACCESS_TYPES];
    uint64_t last_barrier, last_memory_barrier; // command numbers
} barrier_log;

// A barrier's scopes, worked out once for all that it is applied to.
typedef struct {
    churn_scope from, to;
    earlier_work first_scope; // with all that it is chained to through earlier barriers
    uint32_t second_stages;   // a mask of gpu_stage
    uint32_t second_accesses; // a mask of access_type
} dependency;

// The dependency of a barrier that is the command with this number, or stands just before it.
dependency churn_dependency(const barrier_log *log, uint64_t command_number, churn_scope from,
                            churn_scope to);
// The same, for the barrier's own layout change or handover. That also follows what was ordered before "all".
dependency churn_dependency_of_own_write(const barrier_log *log, uint64_t command_number,
                                         const dependency *barrier);
// Unless the barrier is on all memory, only its execution dependency is added.
void churn_log_barrier(barrier_log *log, uint64_t command_number, churn_scope from, churn_scope to,
                       bool on_all_memory);

#endif
