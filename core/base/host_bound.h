// The bound on how much of the host's memory a run may take, which protects the machine.
#ifndef CHURN_BASE_HOST_BOUND_H
#define CHURN_BASE_HOST_BOUND_H

#include "base/fault.h"

typedef struct {
    uint64_t taken;
    uint64_t limit; // 0 is no limit
} host_bound;

// False, with the fault out_of_memory, if `size` more bytes would go over the limit. The message starts with
// `holder`, and `advice` says how to need less.
bool churn_take_host_memory(host_bound *bound, churn_fault_sink *sink, uint64_t size, const char *holder,
                            const char *advice);
void churn_return_host_memory(host_bound *bound, uint64_t size);

#endif
