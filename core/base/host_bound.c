#include "base/host_bound.h"

bool churn_take_host_memory(host_bound *bound, churn_fault_sink *sink, uint64_t size, const char *holder,
                            const char *advice) {
    if (!bound->limit || bound->taken + size <= bound->limit) {
        bound->taken += size;
        return true;
    }
    const uint64_t sizes[] = {bound->taken, size, bound->limit};
    churn_set_fault(&sink->fault, CHURN_OUT_OF_MEMORY,
                    "%s holds %s of the host's memory, and %s more would go over the limit of %s that "
                    "protects the machine. %s, or raise the limit with --max-memory",
                    holder, churn_size_phrase_among(sizes[0], sizes, 3).text,
                    churn_size_phrase_among(sizes[1], sizes, 3).text,
                    churn_size_phrase_among(sizes[2], sizes, 3).text, advice);
    churn_blame_call(sink);
    sink->fault.cause = CHURN_BACKING;
    sink->fault.requested = size;
    return false;
}

void churn_return_host_memory(host_bound *bound, uint64_t size) {
    bound->taken -= size;
}
