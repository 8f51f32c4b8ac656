#include "commands/result.h"

#include "base/math.h"
#include "gpu/pattern.h"

#define LEAST_KEPT CHURN_MIB
#define MOST_KEPT (256 * CHURN_MIB)

static churn_result *create(result_cache *cache, uint64_t count, uint64_t item_size) {
    churn_result *result = calloc(1, sizeof *result + count * item_size);
    if (!result) {
        churn_no_memory(cache->sink);
        return NULL;
    }
    result->references = 1;
    result->count = count;
    result->site = cache->sink->site;
    return result;
}

churn_result *churn_result_of_bytes(result_cache *cache, uint64_t size, bool zeroed) {
    if (size < LEAST_KEPT || size > MOST_KEPT || zeroed) return create(cache, size, 1);
    churn_result *kept = cache->reusable;
    if (kept && kept->references == 1 && size <= cache->reusable_size) {
        *kept = (churn_result){.references = 2, .site = cache->sink->site, .count = size};
        return kept;
    }
    churn_result *made = create(cache, size, 1);
    if (!made) return NULL;
    churn_result_release(kept);
    made->references++;
    cache->reusable = made;
    cache->reusable_size = size;
    return made;
}

churn_result *churn_result_of_values(result_cache *cache, uint64_t count, uint64_t initial) {
    churn_result *result = create(cache, count, sizeof *result->values);
    if (!result) return NULL;
    result->holds_sums = true;
    for (uint64_t i = 0; i < count; i++)
        result->values[i] = initial;
    return result;
}

uint64_t churn_result_size(const churn_result *result) {
    return result->count * (result->holds_sums ? sizeof *result->values : 1);
}

void churn_result_submitted(churn_result *result, churn_queue queue, uint64_t value) {
    result->queue = queue;
    result->value = value;
}

churn_result *churn_result_retain(churn_result *result) {
    result->references++;
    return result;
}

void churn_result_set_immediate(churn_result *result) {
    result->immediate = true;
}

void churn_result_release(churn_result *result) {
    if (result && !--result->references) free(result);
}

void churn_result_drop(churn_result *result) {
    if (result) result->dropped = true;
    churn_result_release(result);
}

static void inspect_bytes(const readback *pending) {
    uint64_t *value = &pending->result->values[pending->at];
    uint64_t size = pending->bytes.size, position = pending->bytes.position;
    const format_facts *format = pending->bytes.format;
    if (pending->kind == READBACK_BYTES_TO_SUM) {
        if (format) churn_mask_padding(format, pending->bytes.aspect, pending->data, size);
        *value = churn_checksum_continue(*value, position, pending->data, size);
        return;
    }
    uint64_t wrong = churn_find_difference(pending->bytes.seed, position, format, pending->bytes.aspect,
                                           pending->data, size);
    if (wrong < size) *value = min_u64(*value, position + wrong);
}

void churn_finish_readback(const readback *pending) {
    churn_result *result = pending->result;
    if (result->dropped) return;
    if (pending->kind == READBACK_TEXELS) {
        if (pending->texels.format)
            churn_mask_padding(pending->texels.format, pending->texels.aspect, pending->data,
                               pending->texels.layout.packed);
        churn_unpack_rows(&pending->texels.layout, (uint8_t *)result->values + pending->at, pending->data);
        return;
    }
    if (pending->kind == READBACK_BYTES_TO_SUM || pending->kind == READBACK_BYTES_TO_VERIFY) {
        inspect_bytes(pending);
        return;
    }
    const uint32_t *reports = (const uint32_t *)pending->data;
    uint64_t *value = &result->values[pending->at];
    for (uint64_t i = 0; i < pending->reports.count; i++) {
        if (pending->kind == READBACK_SUM) {
            *value = (uint32_t)(*value + reports[i]);
        } else if (reports[i] != UINT32_MAX) {
            *value = min_u64(*value, pending->reports.base + i * pending->reports.step +
                                         reports[i] * pending->reports.scale);
        }
    }
}

static bool check_delivered(churn_resources *resources, const churn_result *result, bool sums) {
    if (result->holds_sums != sums) {
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "this is the result of cmd:%s; use result:%s()",
                    sums ? "download" : "read", sums ? "bytes" : "checksums");
    }
    if (result->immediate ||
        (result->value && result->value <= resources->clock->delivered.on[result->queue]))
        return true;
    (void)FAIL(resources, CHURN_NOT_READY, "the result recorded at %s is read at %s, ",
               WHERE(resources, result->site), WHERE(resources, resources->sink->site));
    if (!result->value) {
        ADD_TO_FAULT(resources, "but its list was never submitted");
    } else {
        ADD_TO_FAULT(resources,
                     "before it was delivered. Call dev.%s:wait(%" PRIu64
                     ") first, or let frame pacing reclaim "
                     "its list; completed() alone delivers nothing",
                     churn_queue_names[result->queue], result->value);
    }
    return false;
}

bool churn_result_bytes(churn_resources *resources, churn_result *result, const void **bytes,
                        uint64_t *size) {
    *bytes = result->values;
    *size = result->count;
    return check_delivered(resources, result, false);
}

bool churn_result_checksums(churn_resources *resources, churn_result *result, const uint64_t **sums,
                            size_t *count) {
    *sums = result->values;
    *count = result->count;
    return check_delivered(resources, result, true);
}
