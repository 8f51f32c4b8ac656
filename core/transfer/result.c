#include "transfer/result.h"

#include "base/math.h"
#include "device/device.h"

#define LEAST_KEPT CHURN_MIB
#define MOST_KEPT (256 * CHURN_MIB)

static churn_result *create(churn_device *dev, uint64_t count, uint64_t item_size) {
    churn_result *result = calloc(1, sizeof *result + count * item_size);
    if (!result) {
        churn_no_memory(dev);
        return NULL;
    }
    result->references = 1;
    result->count = count;
    result->site = dev->site;
    return result;
}

// Fresh pages cost more than the copy into them, so the device keeps its last large result to fill again.
churn_result *churn_result_of_bytes(churn_device *dev, uint64_t size, bool zeroed) {
    if (size < LEAST_KEPT || size > MOST_KEPT || zeroed) return create(dev, size, 1);
    churn_result *kept = dev->kept_result;
    if (kept && kept->references == 1 && size <= dev->kept_result_size) {
        *kept = (churn_result){.references = 2, .site = dev->site, .count = size};
        return kept;
    }
    churn_result *made = create(dev, size, 1);
    if (!made) return NULL;
    churn_result_release(kept);
    made->references++;
    dev->kept_result = made;
    dev->kept_result_size = size;
    return made;
}

churn_result *churn_result_of_values(churn_device *dev, uint64_t count, uint64_t initial) {
    churn_result *result = create(dev, count, sizeof *result->values);
    if (!result) return NULL;
    result->holds_sums = true;
    for (uint64_t i = 0; i < count; i++)
        result->values[i] = initial;
    return result;
}

uint64_t churn_result_size(const churn_result *result) {
    return result->count * (result->holds_sums ? sizeof *result->values : 1);
}

void churn_result_release(churn_result *result) {
    if (result && !--result->references) free(result);
}

void churn_result_drop(churn_result *result) {
    if (result) result->dropped = true;
    churn_result_release(result);
}

void churn_harvest(const harvest *crop) {
    churn_result *result = crop->result;
    if (result->dropped) return;
    if (crop->kind == HARVEST_TEXELS) {
        if (crop->texels.format)
            churn_mask_padding(crop->texels.format, crop->texels.aspect, crop->data,
                               crop->texels.layout.packed);
        churn_unpack_rows(&crop->texels.layout, (uint8_t *)result->values + crop->at, crop->data);
        return;
    }
    const uint32_t *reports = (const uint32_t *)crop->data;
    uint64_t *value = &result->values[crop->at];
    for (uint64_t i = 0; i < crop->reports.count; i++) {
        if (crop->kind == HARVEST_SUM) {
            *value = (uint32_t)(*value + reports[i]);
        } else if (reports[i] != UINT32_MAX) {
            *value = min_u64(*value,
                             crop->reports.base + i * crop->reports.step + reports[i] * crop->reports.scale);
        }
    }
}

static bool check_delivered(churn_device *dev, const churn_result *result, bool sums) {
    if (result->holds_sums != sums) {
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "this is the result of cmd:%s; use result:%s()",
                    sums ? "download" : "read", sums ? "bytes" : "checksums");
    }
    if (result->immediate || (result->value && result->value <= dev->delivered.on[result->queue]))
        return true;
    (void)FAIL(dev, CHURN_NOT_READY, "the result recorded at %s is read at %s, ",
               churn_where(dev, result->site).text, churn_where(dev, dev->site).text);
    if (!result->value) {
        churn_add_to_fault(&dev->fault, "but its list was never submitted");
    } else {
        churn_add_to_fault(&dev->fault,
                           "before it was delivered. Call dev.%s:wait(%" PRIu64
                           ") first, or let frame pacing reclaim "
                           "its list; completed() alone delivers nothing",
                           churn_queue_names[result->queue], result->value);
    }
    return false;
}

bool churn_result_bytes(churn_device *dev, churn_result *result, const void **bytes, uint64_t *size) {
    *bytes = result->values;
    *size = result->count;
    return check_delivered(dev, result, false);
}

bool churn_result_checksums(churn_device *dev, churn_result *result, const uint64_t **sums, size_t *count) {
    *sums = result->values;
    *count = result->count;
    return check_delivered(dev, result, true);
}
