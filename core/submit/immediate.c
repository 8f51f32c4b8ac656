// Transfers that finish before they return: a list of one command, or a copy through the mapping.
#include "commands/transfer.h"
#include "resource/mapping.h"
#include "submit/queue.h"
#include "submit/submit.h"

#include <string.h>

static bool finish(churn_queues *queues, churn_list *list, bool recorded) {
    bool done = recorded && churn_run_list(queues, list, SUBMIT_IMMEDIATE);
    churn_list_clear(list);
    return done;
}

bool churn_upload(churn_queues *queues, churn_handle handle, const void *bytes, uint64_t size,
                  const churn_region *region) {
    resource *res = churn_find_resource(queues->resources, handle);
    if (!res) return false;
    if (res->history.mapped) {
        churn_region range;
        return churn_resolve_upload(queues->resources, res, size, region, &range) &&
               churn_host_may_touch(queues->resources, res, range.offset, size, true) &&
               churn_host_write(queues->resources, res, &(byte_range){range.offset, range.offset + size}, 1,
                                bytes);
    }
    churn_list list = internal_list(queues->commands, churn_copy_queue(res));
    return finish(queues, &list, churn_cmd_upload(&list, handle, bytes, size, region));
}

static bool download_mapped(churn_queues *queues, resource *buffer, const churn_region *region,
                            churn_result **out) {
    churn_region range;
    const void *bytes;
    if (!churn_resolve_range(queues->resources, buffer, region, &range) ||
        !churn_host_may_touch(queues->resources, buffer, range.offset, range.size, false) ||
        !churn_host_read(queues->resources, buffer, range.offset, range.size, &bytes))
        return false;
    *out = churn_result_of_bytes(&queues->commands->results, range.size, false);
    if (*out) memcpy((*out)->values, bytes, range.size);
    return *out;
}

bool churn_download(churn_queues *queues, churn_handle handle, const churn_region *region,
                    churn_result **out) {
    *out = NULL;
    resource *res = churn_find_resource(queues->resources, handle);
    if (!res) return false;
    churn_list list = internal_list(queues->commands, churn_copy_queue(res));
    if (res->history.mapped ? download_mapped(queues, res, region, out)
                            : finish(queues, &list, churn_cmd_download(&list, handle, region, out))) {
        churn_result_set_immediate(*out);
        return true;
    }
    churn_result_drop(*out);
    *out = NULL;
    return false;
}

bool churn_fill(churn_queues *queues, churn_handle handle, uint64_t seed) {
    const resource *res = churn_find_resource(queues->resources, handle);
    if (!res) return false;
    churn_list list = internal_list(queues->commands, churn_copy_queue(res));
    return finish(queues, &list, churn_cmd_fill(&list, handle, seed));
}
