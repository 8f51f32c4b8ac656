// Transfers that finish before they return: a list of one command, or a copy through the mapping.
#include "device/device.h"
#include "sync/submit.h"
#include "transfer/commands.h"
#include "transfer/mapping.h"

#include <string.h>

static bool finish(churn_list *list, bool recorded) {
    bool done = recorded && churn_run_list(list, SUBMIT_IMMEDIATE);
    churn_list_clear(list);
    return done;
}

bool churn_upload(churn_device *dev, churn_handle handle, const void *bytes, uint64_t size,
                  const churn_region *region) {
    resource *res = churn_find_resource(dev, handle);
    if (!res) return false;
    if (res->past.mapped) {
        churn_region range;
        return churn_settle_upload(dev, res, size, region, &range) &&
               churn_host_may_touch(dev, res, range.offset, size, true) &&
               churn_host_write(dev, res, range.offset, bytes, size);
    }
    churn_list list = {.dev = dev, .queue = churn_copy_queue(res)};
    return finish(&list, churn_record_upload(&list, handle, bytes, size, region, true));
}

static bool download_mapped(churn_device *dev, resource *buffer, const churn_region *region,
                            churn_result **out) {
    churn_region range;
    const void *bytes;
    if (!churn_settle_range(dev, buffer, region, &range) ||
        !churn_host_may_touch(dev, buffer, range.offset, range.size, false) ||
        !churn_host_read(dev, buffer, range.offset, range.size, &bytes))
        return false;
    *out = churn_result_of_bytes(dev, range.size, false);
    if (*out) memcpy((*out)->values, bytes, range.size);
    return *out;
}

bool churn_download(churn_device *dev, churn_handle handle, const churn_region *region, churn_result **out) {
    *out = NULL;
    resource *res = churn_find_resource(dev, handle);
    if (!res) return false;
    churn_list list = {.dev = dev, .queue = churn_copy_queue(res)};
    if (res->past.mapped ? download_mapped(dev, res, region, out)
                         : finish(&list, churn_cmd_download(&list, handle, region, out))) {
        (*out)->immediate = true;
        return true;
    }
    churn_result_drop(*out);
    *out = NULL;
    return false;
}

bool churn_fill(churn_device *dev, churn_handle handle, uint64_t seed) {
    const resource *res = churn_find_resource(dev, handle);
    if (!res) return false;
    churn_list list = {.dev = dev, .queue = churn_copy_queue(res)};
    return finish(&list, churn_cmd_fill(&list, handle, seed));
}
