#include "resource/mapping.h"

#include "resource/region.h"
#include "resource/ring.h"
#include "resource/stale.h"
#include "sync/alias.h"

#include <string.h>

void churn_note_mapped_place(const churn_resources *resources, resource *buffer, const ledger_range *memory) {
    const churn_profile *profile = &resources->ledger->profile;
    uint32_t type = memory->block->memory_type;
    uint64_t offset = memory->node.offset + (buffer->heap ? buffer->place_in_heap->node.offset : 0);
    churn_history_set_atoms(&buffer->history, atom_of(profile, type), offset,
                            resources->manual_flushes && is_non_coherent(profile, type));
}

void churn_add_to_gpu_written(churn_resources *resources, resource *buffer) {
    if (buffer->link_to_gpu_written) return;
    resource *first = buffer->next_gpu_written = resources->gpu_written_buffers;
    if (first) first->link_to_gpu_written = &buffer->next_gpu_written;
    buffer->link_to_gpu_written = &resources->gpu_written_buffers;
    resources->gpu_written_buffers = buffer;
}

void churn_remove_from_gpu_written(resource *buffer) {
    if (!buffer->link_to_gpu_written) return;
    *buffer->link_to_gpu_written = buffer->next_gpu_written;
    if (buffer->next_gpu_written) buffer->next_gpu_written->link_to_gpu_written = buffer->link_to_gpu_written;
    buffer->link_to_gpu_written = NULL;
}

// ---- Checks ----

static bool require_none(churn_resources *resources, churn_code code, const resource *buffer,
                         const span_map *map, byte_range range, const char *action) {
    const span *first = resources->permissive ? NULL : first_span(map, range);
    if (!first) return true;
    if (code == CHURN_UNDEFINED_CONTENTS) code = code_of_undefined(&first->value.access);
    churn_explain_host_contents(&resources->reporter, code, &buffer->history, clip_span(first, range),
                                &first->value.access, action);
    return false;
}

// A managed pass leaves nothing in the history, because the core makes queues wait for it. It does not make
// the CPU wait, so the CPU's access is checked against the pass here.
static host_conflict find_race(const resource *buffer, byte_range range, const uint64_t *known, bool write) {
    const access_record *move = &buffer->last_move;
    if (!buffer->in_open_pass || has_finished(move, known))
        return churn_check_host_access(&buffer->history, range, known, write);
    return (host_conflict){.conflict = {.kind = NEEDS_WAIT, .earlier = *move, .bytes = range},
                           .queue = move->queue,
                           .value = move->value,
                           .writes = write};
}

static bool check_races(churn_resources *resources, const resource *buffer, byte_range range, bool write) {
    host_conflict found = find_race(buffer, range, resources->clock->known.on, write);
    if (!found.conflict.kind) return true;
    phrase advice = churn_phrase("Call %s first%s", churn_wait_in_lua(found.queue, found.value).text,
                                 buffer->ring ? ", or give the ring a slot for each frame in flight" : "");
    churn_explain_host_conflict(&resources->reporter, &buffer->history, &found, advice.text);
    return false;
}

bool churn_host_may_touch(churn_resources *resources, resource *buffer, uint64_t offset, uint64_t size,
                          bool write) {
    const history *subject = &buffer->history;
    byte_range range = {offset, offset + size};
    if (!size || resources->permissive) return true;
    if (is_inactive(subject)) {
        churn_explain_host_contents(&resources->reporter, CHURN_ALIAS_HAZARD, &buffer->history, range,
                                    &subject->alias->status.replaced_at, host_action_name(write));
        return false;
    }
    if (!write && buffer->ring && !churn_ring_check_uploaded(resources, buffer, range.begin, range.end))
        return false;
    return check_races(resources, buffer, range, write) &&
           (write || require_none(resources, CHURN_UNDEFINED_CONTENTS, buffer, &subject->undefined, range,
                                  host_action_name(false)));
}

// ---- Reads and writes ----

static bool flush_really(churn_resources *resources, const resource *buffer, byte_range range) {
    return churn_real_memory_flush(GPU_OF(resources), &buffer->vk.real, buffer->vk.offset + range.begin,
                                   range.end - range.begin);
}

// Only these bytes are flushed. On a device that does not track what the CPU has written, a wider flush could
// put stale bytes over the GPU's.
static bool flush_unflushed(churn_resources *resources, const resource *buffer, byte_range range) {
    byte_range atoms = whole_atoms(&buffer->history, range);
    FOR_EACH_SPAN(each, &buffer->history.unflushed, atoms) {
        if (!flush_really(resources, buffer, clip_span(each, atoms))) return false;
    }
    return true;
}

// An invalidate would discard the CPU's writes that wait for the script's flush, so those go out first.
static bool invalidate_really(churn_resources *resources, const resource *buffer, byte_range range) {
    return flush_unflushed(resources, buffer, range) &&
           churn_real_memory_invalidate(GPU_OF(resources), &buffer->vk.real, buffer->vk.offset + range.begin,
                                        range.end - range.begin);
}

// `bytes` is what belongs at the first range's start, and goes on as the buffer does.
static bool write_ranges(churn_resources *resources, resource *buffer, const byte_range *ranges, size_t count,
                         const uint8_t *bytes, host_write how) {
    if (!count || ranges->begin == ranges->end) return true;
    const byte_range *end = ranges + count;
    // A flush takes whole atoms, so the CPU must first see what the GPU wrote beside these bytes.
    for (const byte_range *range = ranges; range < end; range++)
        if (!invalidate_really(resources, buffer, (byte_range){range->begin, range->begin + 1}) ||
            !invalidate_really(resources, buffer, (byte_range){range->end - 1, range->end}))
            return false;
    churn_journal_commit(&resources->changes);
    how.site = resources->sink->site;
    how.frame = resources->sink->frame;
    for (const byte_range *range = ranges; range < end; range++) {
        if (churn_record_host_write(&buffer->history, &resources->changes, *range, &how)) continue;
        churn_journal_undo(&resources->changes);
        return NO_MEMORY(resources);
    }
    buffer->filled = false;
    // The checks keep the GPU out of the profile's atoms, which protects the write only if the real ones are
    // no larger.
    bool waits_for_script = !how.flushes && buffer->history.atom >= resources->gpu->info.memory.atom;
    for (const byte_range *range = ranges; range < end; range++) {
        memcpy(buffer->vk.real.mapped + buffer->vk.offset + range->begin,
               bytes + (range->begin - ranges->begin), range->end - range->begin);
        resources->uploaded += range->end - range->begin;
        if (!waits_for_script && !flush_really(resources, buffer, *range)) return false;
    }
    return true;
}

bool churn_host_write(churn_resources *resources, resource *buffer, const byte_range *ranges, size_t count,
                      const void *bytes) {
    return write_ranges(resources, buffer, ranges, count, bytes, (host_write){.flushes = true});
}

bool churn_host_read(churn_resources *resources, const resource *buffer, uint64_t offset, uint64_t size,
                     const void **bytes) {
    *bytes = buffer->vk.real.mapped + buffer->vk.offset + offset;
    return !size || invalidate_really(resources, buffer, (byte_range){offset, offset + size});
}

// ---- The script's mappings ----

static resource *find_mappable(churn_resources *resources, churn_handle handle) {
    resource *res = churn_find_resource(resources, handle);
    if (!res || res->history.mapped) return res;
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
    buffer->has_open_mapping = true;
    *out = (churn_mapping){handle, buffer->unmaps, buffer->moves};
    return true;
}

bool churn_unmap(churn_resources *resources, churn_handle handle) {
    resource *buffer = find_mappable(resources, handle);
    if (!buffer) return false;
    if (!buffer->has_open_mapping)
        return FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_STATE, "%s is not mapped",
                       NAME_OF(resources, &buffer->object->label));
    buffer->has_open_mapping = false;
    buffer->unmaps++;
    return true;
}

// Faults and gives NULL unless the mapping is valid and has those bytes.
static resource *find_mapped(churn_resources *resources, churn_mapping mapping, uint64_t offset,
                             uint64_t size, const char *action) {
    resource *buffer = find_mappable(resources, mapping.buffer);
    if (!buffer) return NULL;
    if (buffer->unmaps != mapping.unmaps) {
        (void)FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_STATE,
                      "%s was unmapped; call map() for a new mapping",
                      NAME_OF(resources, &buffer->object->label));
        return NULL;
    }
    if (buffer->moves != mapping.moves) {
        churn_fail_stale_mapping(resources, buffer, action);
        return NULL;
    }
    churn_region range = {.offset = offset, .size = size};
    return (!size && offset == buffer->size) || churn_resolve_range(resources, buffer, &range, &range)
               ? buffer
               : NULL;
}

bool churn_map_write(churn_resources *resources, churn_mapping mapping, uint64_t offset, const void *bytes,
                     uint64_t size) {
    resource *buffer = find_mapped(resources, mapping, offset, size, host_action_name(true));
    return buffer && churn_host_may_touch(resources, buffer, offset, size, true) &&
           write_ranges(resources, buffer, &(byte_range){offset, offset + size}, 1, bytes,
                        (host_write){.flushes = !buffer->history.needs_flushes, .by_mapping = true});
}

static bool require_acquired(churn_resources *resources, const resource *buffer, byte_range range) {
    const span *release = resources->permissive ? NULL : churn_first_release(&buffer->history, range);
    if (!release) return true;
    churn_explain_host_contents(&resources->reporter, CHURN_WRONG_OWNER, &buffer->history,
                                clip_span(release, range), &release->value.access, host_action_name(false));
    return false;
}

bool churn_map_read(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes) {
    resource *buffer = find_mapped(resources, mapping, offset, size, host_action_name(false));
    return buffer && churn_host_may_touch(resources, buffer, offset, size, false) &&
           require_acquired(resources, buffer, (byte_range){offset, offset + size}) &&
           require_none(resources, CHURN_MISSING_INVALIDATE, buffer, &buffer->history.not_invalidated,
                        (byte_range){offset, offset + size}, host_action_name(false)) &&
           churn_host_read(resources, buffer, offset, size, bytes);
}

// Gives the whole atoms of a flush or an invalidate.
static resource *find_atoms(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size,
                            const char *action, byte_range *out) {
    bool to_the_end = size == CHURN_WHOLE_SIZE;
    resource *buffer = find_mapped(resources, mapping, offset, to_the_end ? 0 : size, action);
    if (!buffer) return NULL;
    *out = (byte_range){offset, to_the_end ? buffer->size : offset + size};
    if (out->begin < out->end) *out = whole_atoms(&buffer->history, *out);
    churn_journal_commit(&resources->changes);
    return buffer;
}

bool churn_map_flush(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size) {
    byte_range atoms;
    resource *buffer = find_atoms(resources, mapping, offset, size, "flush", &atoms);
    if (!buffer || atoms.begin == atoms.end) return buffer;
    if (!flush_unflushed(resources, buffer, atoms)) return false;
    if (churn_record_flush(&buffer->history, &resources->changes, atoms)) return true;
    churn_journal_undo(&resources->changes);
    return NO_MEMORY(resources);
}

bool churn_map_invalidate(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size) {
    byte_range atoms;
    resource *buffer = find_atoms(resources, mapping, offset, size, "invalidate", &atoms);
    if (!buffer || atoms.begin == atoms.end) return buffer;
    // Vulkan makes the CPU's writes undefined if they are invalidated before they are flushed.
    if (!require_none(resources, CHURN_MISSING_FLUSH, buffer, &buffer->history.unflushed, atoms,
                      "invalidate"))
        return false;
    if ((churn_record_invalidate(&buffer->history, &resources->changes, atoms, resources->clock->known.on) ||
         NO_MEMORY(resources)) &&
        invalidate_really(resources, buffer, atoms))
        return true;
    churn_journal_undo(&resources->changes);
    return false;
}
