#include "transfer/mapping.h"

#include "base/math.h"
#include "device/device.h"
#include "sync/hazard.h"

#include <string.h>

bool churn_host_may_touch(churn_device *dev, resource *buffer, uint64_t offset, uint64_t size, bool write) {
    if (!size || dev->permissive) return true;
    churn_history_tidy(&buffer->past, &dev->clock.known);
    FOR_EACH_SEGMENT(each, churn_history_flatten(&buffer->past, offset, offset + size), offset + size) {
        verdict why = churn_judge_host(&each->state, &dev->clock.known, write);
        if (why.kind == VERDICT_SAFE) continue;
        churn_fail_host_hazard(dev, buffer, max_u64(offset, each->node.key),
                               min_u64(offset + size, each->end), &each->state, why, write);
        return false;
    }
    return true;
}

// What the CPU overwrites no longer needs a barrier to be read back.
static bool forget_gpu_writes(churn_device *dev, history *past, uint64_t begin, uint64_t end) {
    bool any = false;
    FOR_EACH_SEGMENT(each, churn_history_flatten(past, begin, end), end) {
        any |= each->state.write.value != 0;
    }
    if (!any) return true;
    if (!churn_history_split(past, NULL, begin) || !churn_history_split(past, NULL, end))
        return NO_MEMORY(dev);
    FOR_EACH_SEGMENT(each, churn_history_at(past, begin), end) {
        churn_forget_done(&each->state, &dev->clock.known, false);
    }
    return true;
}

bool churn_host_write(churn_device *dev, resource *buffer, uint64_t offset, const void *bytes,
                      uint64_t size) {
    if (!size) return true;
    if (!forget_gpu_writes(dev, &buffer->past, offset, offset + size)) return false;
    const storage *home = &buffer->storage;
    uint64_t begin = home->offset + offset;
    // The flush takes whole atoms, so the CPU must first see what the GPU wrote beside these bytes.
    if (!churn_backing_invalidate(dev, &home->real, begin, 1) ||
        !churn_backing_invalidate(dev, &home->real, begin + size - 1, 1))
        return false;
    memcpy(home->real.mapped + begin, bytes, size);
    buffer->filled = false;
    dev->uploaded += size;
    return churn_backing_flush(dev, &home->real, begin, size);
}

bool churn_host_read(churn_device *dev, const resource *buffer, uint64_t offset, uint64_t size,
                     const void **bytes) {
    const storage *home = &buffer->storage;
    *bytes = home->real.mapped + home->offset + offset;
    return !size || churn_backing_invalidate(dev, &home->real, home->offset + offset, size);
}

static resource *find_mappable(churn_device *dev, churn_handle handle) {
    resource *res = churn_find_resource(dev, handle);
    if (!res || res->past.mapped) return res;
    (void)FAIL_ON(
        dev, res->object, CHURN_RESIDENCY_MISMATCH,
        "%s lives in \"gpu\" memory, which is never mapped. Use upload and download, or a buffer of the "
        "residency \"upload\", \"gpu_upload\" or \"readback\"",
        churn_label(dev, res->object).text);
    return NULL;
}

bool churn_map(churn_device *dev, churn_handle handle, churn_mapping *out) {
    resource *buffer = find_mappable(dev, handle);
    if (!buffer) return false;
    buffer->is_mapped = true;
    *out = (churn_mapping){handle, buffer->map_turn};
    return true;
}

bool churn_unmap(churn_device *dev, churn_handle handle) {
    resource *buffer = find_mappable(dev, handle);
    if (!buffer) return false;
    if (!buffer->is_mapped)
        return FAIL_ON(dev, buffer->object, CHURN_INVALID_STATE, "%s is not mapped",
                       churn_label(dev, buffer->object).text);
    buffer->is_mapped = false;
    buffer->map_turn++;
    return true;
}

static resource *find_mapped(churn_device *dev, churn_mapping mapping, uint64_t offset, uint64_t size,
                             bool write) {
    resource *buffer = find_mappable(dev, mapping.buffer);
    if (!buffer) return NULL;
    if (buffer->map_turn != mapping.turn) {
        (void)FAIL_ON(dev, buffer->object, CHURN_INVALID_STATE,
                      "%s was unmapped; call map() for a new mapping", churn_label(dev, buffer->object).text);
        return NULL;
    }
    churn_region range = {.offset = offset, .size = size};
    bool inside = (!size && offset == buffer->size) || churn_settle_range(dev, buffer, &range, &range);
    return inside && churn_host_may_touch(dev, buffer, offset, size, write) ? buffer : NULL;
}

bool churn_map_write(churn_device *dev, churn_mapping mapping, uint64_t offset, const void *bytes,
                     uint64_t size) {
    resource *buffer = find_mapped(dev, mapping, offset, size, true);
    return buffer && churn_host_write(dev, buffer, offset, bytes, size);
}

bool churn_map_read(churn_device *dev, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes) {
    const resource *buffer = find_mapped(dev, mapping, offset, size, false);
    return buffer && churn_host_read(dev, buffer, offset, size, bytes);
}
