#include "resource/mapping.h"

#include "resource/hazard.h"
#include "resource/region.h"
#include "resource/ring.h"
#include "sync/alias.h"

#include <string.h>

void churn_note_mapped_place(const churn_resources *resources, resource *buffer, const ledger_range *memory) {
    const churn_profile *profile = &resources->ledger->profile;
    history *subject = &buffer->history;
    subject->atom = atom_of(profile, memory->block->memory_type);
    subject->offset_in_atom =
        (memory->node.offset + (buffer->heap ? buffer->place_in_heap->node.offset : 0)) % subject->atom;
    subject->needs_flushes =
        resources->manual_flushes && is_non_coherent(profile, memory->block->memory_type);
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
    churn_fail_host_contents(resources, code, buffer, clip_span(first, range), &first->value.access, action);
    return false;
}

// A managed pass leaves nothing in the history, because the core makes queues wait for it. It does not make
// the CPU wait, so the CPU's access is checked against the pass here.
static host_conflict check_managed_copy(const churn_resources *resources, const resource *buffer,
                                        byte_range range) {
    const access_record *move = &buffer->last_move;
    if (!buffer->in_open_pass || has_finished(move, &resources->clock->known)) return (host_conflict){0};
    return (host_conflict){{.kind = NEEDS_WAIT, .earlier = *move, .bytes = range}, move->queue, move->value};
}

static bool check_races(churn_resources *resources, const resource *buffer, byte_range range, bool write) {
    const history *subject = &buffer->history;
    const fence_values *known = &resources->clock->known;
    host_conflict found = check_managed_copy(resources, buffer, range);
    if (!found.conflict.kind) found = churn_check_host_access(subject, range, known, write, true);
    bool in_named_bytes = found.conflict.kind;
    // The CPU does not look at the rest of an atom, so it needs no barrier to see it, but the GPU must be
    // done.
    if (!in_named_bytes && subject->atom > 1)
        found = churn_check_host_access(subject, whole_atoms(subject, range), known, write, false);
    if (!found.conflict.kind) return true;

    churn_fail_host_hazard(resources, buffer, &found, write);
    if (!in_named_bytes) {
        ADD_TO_FAULT(
            resources,
            ". The CPU's access names other bytes, but this memory is not coherent, so it is flushed and "
            "invalidated in whole atoms of %" PRIu64 " bytes (nonCoherentAtomSize): keep what the CPU and "
            "the GPU use at one time in different atoms",
            subject->atom);
    }
    return false;
}

static const char *action_name(bool write) {
    return write ? "host_write" : "host_read";
}

bool churn_host_may_touch(churn_resources *resources, resource *buffer, uint64_t offset, uint64_t size,
                          bool write) {
    const history *subject = &buffer->history;
    byte_range range = {offset, offset + size};
    if (!size || resources->permissive) return true;
    if (is_inactive(subject)) {
        churn_fail_host_contents(resources, CHURN_ALIAS_HAZARD, buffer, range,
                                 &subject->alias->status.replaced_at, action_name(write));
        return false;
    }
    if (!write && buffer->ring && !churn_ring_check_uploaded(resources, buffer, range.begin, range.end))
        return false;
    return check_races(resources, buffer, range, write) &&
           (write || require_none(resources, CHURN_UNDEFINED_CONTENTS, buffer, &subject->undefined, range,
                                  "host_read"));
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

// `flushes` is set unless the script is to flush. Unlike an immediate call, a write `by_mapping` handles no
// handover.
typedef struct {
    bool flushes, by_mapping;
} write_options;

static bool record_write(churn_resources *resources, history *subject, byte_range range, write_options how) {
    journal *changes = &resources->changes;
    span_value write = {.access = {.site = resources->sink->site,
                                   .frame = resources->sink->frame,
                                   .type = ACCESS_HOST_WRITE}};
    return ((!how.by_mapping || churn_abandon_releases_by_host(subject, changes, range)) &&
            churn_record_host_write(subject, changes, range) &&
            (how.flushes ? erase_spans(changes, &subject->unflushed, whole_atoms(subject, range))
                         : churn_assign_span(changes, &subject->unflushed, range, &write))) ||
           NO_MEMORY(resources);
}

static bool write_bytes(churn_resources *resources, resource *buffer, byte_range range, const void *bytes,
                        write_options how) {
    if (range.begin == range.end) return true;
    // A flush takes whole atoms, so the CPU must first see what the GPU wrote beside these bytes.
    if (!invalidate_really(resources, buffer, (byte_range){range.begin, range.begin + 1}) ||
        !invalidate_really(resources, buffer, (byte_range){range.end - 1, range.end}))
        return false;
    churn_journal_commit(&resources->changes);
    if (!record_write(resources, &buffer->history, range, how)) {
        churn_journal_undo(&resources->changes);
        return false;
    }
    memcpy(buffer->vk.real.mapped + buffer->vk.offset + range.begin, bytes, range.end - range.begin);
    buffer->filled = false;
    resources->uploaded += range.end - range.begin;
    // The checks keep the GPU out of the profile's atoms, which protects the write only if the real ones are
    // no larger.
    bool waits_for_script = !how.flushes && buffer->history.atom >= resources->gpu->info.memory.atom;
    return waits_for_script || flush_really(resources, buffer, range);
}

bool churn_host_write(churn_resources *resources, resource *buffer, uint64_t offset, const void *bytes,
                      uint64_t size) {
    return write_bytes(resources, buffer, (byte_range){offset, offset + size}, bytes,
                       (write_options){.flushes = true});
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
    resource *buffer = find_mapped(resources, mapping, offset, size, action_name(true));
    return buffer && churn_host_may_touch(resources, buffer, offset, size, true) &&
           write_bytes(resources, buffer, (byte_range){offset, offset + size}, bytes,
                       (write_options){.flushes = !buffer->history.needs_flushes, .by_mapping = true});
}

static bool require_acquired(churn_resources *resources, const resource *buffer, byte_range range) {
    const span *release = resources->permissive ? NULL : churn_first_release(&buffer->history, range);
    if (!release) return true;
    churn_fail_host_contents(resources, CHURN_WRONG_OWNER, buffer, clip_span(release, range),
                             &release->value.access, action_name(false));
    return false;
}

bool churn_map_read(churn_resources *resources, churn_mapping mapping, uint64_t offset, uint64_t size,
                    const void **bytes) {
    resource *buffer = find_mapped(resources, mapping, offset, size, action_name(false));
    return buffer && churn_host_may_touch(resources, buffer, offset, size, false) &&
           require_acquired(resources, buffer, (byte_range){offset, offset + size}) &&
           require_none(resources, CHURN_MISSING_INVALIDATE, buffer, &buffer->history.not_invalidated,
                        (byte_range){offset, offset + size}, action_name(false)) &&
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
    if (erase_spans(&resources->changes, &buffer->history.unflushed, atoms)) return true;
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
    if ((churn_record_invalidate(&buffer->history, &resources->changes, atoms, &resources->clock->known) ||
         NO_MEMORY(resources)) &&
        invalidate_really(resources, buffer, atoms))
        return true;
    churn_journal_undo(&resources->changes);
    return false;
}
