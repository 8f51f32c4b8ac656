#include "resource/mapping.h"

#include "base/math.h"
#include "resource/hazard.h"
#include "resource/region.h"
#include "resource/ring.h"

#include <string.h>

// The profile's memory that the buffer is in.
static const ledger_range *memory_of(const resource *buffer) {
    return buffer->heap ? buffer->heap->range : buffer->object->range;
}

// If `whole_atoms` gives the atom's size, the range includes the bytes that a flush or an invalidate adds.
// The CPU does not look at those, so it needs no barrier to see them, but the GPU must be done with them.
static bool check_host_access(churn_resources *resources, resource *buffer, uint64_t begin, uint64_t end,
                              bool write, uint64_t whole_atoms) {
    const moment *known = &resources->clock->known;
    FOR_EACH_SEGMENT(each, churn_history_flatten(&buffer->past, begin, end), end) {
        verdict why = churn_judge_host(&each->state, known, write);
        if (why.kind == VERDICT_SAFE || (whole_atoms && why.earlier->value <= known->on[why.earlier->queue]))
            continue;
        churn_fail_host_hazard(resources, buffer, max_u64(begin, each->node.key), min_u64(end, each->end),
                               &each->state, why, write);
        if (whole_atoms) {
            ADD_TO_FAULT(resources,
                         ". The CPU's access names other bytes, but this memory is not coherent, so it is "
                         "flushed and invalidated in whole atoms of %" PRIu64
                         " bytes (nonCoherentAtomSize): keep what the CPU and "
                         "the GPU use at one time in different atoms",
                         whole_atoms);
        }
        return false;
    }
    return true;
}

bool churn_host_may_touch(churn_resources *resources, resource *buffer, uint64_t offset, uint64_t size,
                          bool write) {
    if (!size || resources->permissive) return true;
    if (!write && buffer->ring && !churn_ring_check_uploaded(resources, buffer, offset, offset + size))
        return false;
    churn_history_tidy(&buffer->past, &resources->clock->known);
    if (!check_host_access(resources, buffer, offset, offset + size, write, 0)) return false;

    // Atoms are counted from the start of the block, and the buffer need not start on one.
    const ledger_range *memory = memory_of(buffer);
    uint64_t atom = atom_of(&resources->ledger->profile, memory->block->memory_type);
    uint64_t start = memory->node.offset + (buffer->heap ? buffer->place_in_heap->node.offset : 0);
    uint64_t begin = max_u64(align_down(start + offset, atom), start) - start;
    uint64_t end = min_u64(align_up(start + offset + size, atom) - start, buffer->size);
    return end - begin == size || check_host_access(resources, buffer, begin, end, write, atom);
}

// What the CPU overwrites no longer needs a barrier to be read back.
static bool forget_gpu_writes(churn_resources *resources, history *past, uint64_t begin, uint64_t end) {
    bool any = false;
    FOR_EACH_SEGMENT(each, churn_history_flatten(past, begin, end), end) {
        any |= each->state.write.value != 0;
    }
    if (!any) return true;
    if (!churn_history_split(past, NULL, begin) || !churn_history_split(past, NULL, end))
        return NO_MEMORY(resources);
    FOR_EACH_SEGMENT(each, churn_history_at(past, begin), end) {
        churn_forget_done(&each->state, &resources->clock->known, false);
    }
    return true;
}

bool churn_host_write(churn_resources *resources, resource *buffer, uint64_t offset, const void *bytes,
                      uint64_t size) {
    if (!size) return true;
    if (!forget_gpu_writes(resources, &buffer->past, offset, offset + size)) return false;
    const vk_resource *bound = &buffer->vk;
    uint64_t begin = bound->offset + offset;
    // The flush takes whole atoms, so the CPU must first see what the GPU wrote beside these bytes.
    if (!churn_real_memory_invalidate(GPU_OF(resources), &bound->real, begin, 1) ||
        !churn_real_memory_invalidate(GPU_OF(resources), &bound->real, begin + size - 1, 1))
        return false;
    memcpy(bound->real.mapped + begin, bytes, size);
    buffer->filled = false;
    resources->uploaded += size;
    return churn_real_memory_flush(GPU_OF(resources), &bound->real, begin, size);
}

bool churn_host_read(churn_resources *resources, const resource *buffer, uint64_t offset, uint64_t size,
                     const void **bytes) {
    const vk_resource *bound = &buffer->vk;
    *bytes = bound->real.mapped + bound->offset + offset;
    return !size ||
           churn_real_memory_invalidate(GPU_OF(resources), &bound->real, bound->offset + offset, size);
}

static resource *find_mappable(churn_resources *resources, churn_handle handle) {
    resource *res = churn_find_resource(resources, handle);
    if (!res || res->past.mapped) return res;
    (void)FAIL_ON(
        resources, &res->object->label, CHURN_RESIDENCY_MISMATCH,
        "%s lives in \"gpu\" memory, which is never mapped. Use upload and download, or a buffer of the "
        "residency \"upload\", \"gpu_upload\" or \"readback\"",
        NAME_OF(resources, &res->object->label));
    return NULL;
}

bool churn_map(churn_resources *resources, churn_handle handle, churn_mapping *out) {
    resource *buffer = find_mappable(resources, handle);
    if (!buffer) return false;
    buffer->is_mapped = true;
    *out = (churn_mapping){handle, buffer->unmaps};
    return true;
}

bool churn_unmap(churn_resources *resources, churn_handle handle) {
    resource *buffer = find_mappable(resources, handle);
    if (!buffer) return false;
    if (!buffer->is_mapped)
        return FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_STATE, "%s is not mapped",
                       NAME_OF(resources, &buffer->object->label));
    buffer->is_mapped = false;
    buffer->unmaps++;
    return true;
}

static resource *find_mapped(churn_resources *resources, churn_mapping mapping, uint64_t offset,
                             uint64_t size, bool write) {
    resource *buffer = find_mappable(resources, mapping.buffer);
    if (!buffer) return NULL;
    if (buffer->unmaps != mapping.unmaps) {
        (void)FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_STATE,
                      "%s was unmapped; call map() for a new mapping",
                      NAME_OF(resources, &buffer->object->label));
        return NULL;
    }
    churn_region range = {.offset = offset, .size = size};
    bool inside = (!size && offset == buffer->size) || churn_resolve_range(resources, buffer, &range, &range);
    return inside && churn_host_may_touch(resources, buffer, offset, size, write) ? buffer : NULL;
}

bool churn_map_write(churn_resources *resources, churn_mapping mapping, uint64_t offset, const void *bytes,
                     uint64_t size) {
    resource *buffer = find_mapped(resources, mapping, offset, size, true);
    return buffer && churn_host_write(resources, buffer, offset, bytes, size);
}

bool churn_map_read(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes) {
    const resource *buffer = find_mapped(resources, mapping, offset, size, false);
    return buffer && churn_host_read(resources, buffer, offset, size, bytes);
}
