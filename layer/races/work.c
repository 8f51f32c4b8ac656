// Finds the resources and the blocks behind the steps of a command buffer.
#include "work.h"

#include "../commands/sets.h"

// ---- Bytes ----

static byte_range in_block(const work_access *access, uint64_t start, uint64_t size) {
    uint64_t limit = min_u64(access->step.limit, access->resource->size);
    if (start >= limit) return (byte_range){0};
    uint64_t begin = access->resource->planes[0].offset + start;
    return (byte_range){begin, begin + min_u64(size, limit - start)};
}

byte_range row_of(const work_access *access, uint64_t row) {
    const step *rows = &access->step;
    byte_range range = in_block(access, rows->offset + row * rows->stride, rows->size);
    // vkCmdFillBuffer leaves the odd bytes at a buffer's end.
    if (rows->size == VK_WHOLE_SIZE) range.end = range.begin + align_down(size_of(range), sizeof(uint32_t));
    return range;
}

byte_range span_of(const work_access *access) {
    const step *rows = &access->step;
    if (rows->kind == STEP_BY_INDEX) return in_block(access, 0, VK_WHOLE_SIZE);
    if (rows->count <= 1) return in_block(access, rows->offset, rows->count ? rows->size : 0);
    return in_block(access, rows->offset, (uint64_t)(rows->count - 1) * rows->stride + rows->size);
}

uint64_t end_of_gpu_writes(const block_record *block, uint64_t offset) {
    uint64_t end = 0;
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        if (each->work->is_with_driver) end = max_u64(end, range_at(&each->possible_writes, offset).end);
    }
    return end;
}

bool gpu_may_write(const block_record *block, byte_range range) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        if (meets(&each->possible_writes, range)) return true;
    }
    return false;
}

// ---- Adding accesses ----

static void free_footprint(footprint *place) {
    array_free(&place->possible_writes);
    free(place);
}

static footprint *add_footprint(work *pending, block_record *block) {
    footprint *made = need_zeroed(sizeof *made);
    *made = (footprint){.work = pending, .block = block};
    append(&block->watch.footprints, made);
    append(&pending->footprints, made);
    return made;
}

// NULL unless the program can map the block. A work's footprint is the block's newest until that work is
// complete.
static footprint *footprint_in(work *pending, block_record *block) {
    if (!block || !block->watch.is_mappable) return NULL;
    size_t count = block->watch.footprints.count;
    if (count && block->watch.footprints.items[count - 1]->work == pending)
        return block->watch.footprints.items[count - 1];
    return add_footprint(pending, block);
}

// The heir may last as long as the program, so it forgets the blocks that have been freed.
void inherit_writes(work *heir, const footprint *place) {
    if (!place->possible_writes.count) return;
    footprint *found = NULL;
    for (size_t i = heir->footprints.count; i--;) {
        footprint *each = heir->footprints.items[i];
        if (each->block == place->block) found = each;
        if (each->block) continue;
        heir->footprints.items[i] = heir->footprints.items[--heir->footprints.count];
        free_footprint(each);
    }
    if (!found) found = add_footprint(heir, place->block);
    add_ranges(&found->possible_writes, &place->possible_writes);
}

// The bytes of an opaque image mean nothing to the program, but their change must not be blamed on it.
static void excuse_opaque_write(work *pending, const resource_record *image) {
    for (const plane_record *plane = image->planes; plane < image->planes + image->plane_count; plane++) {
        footprint *found = footprint_in(pending, plane->block);
        if (found) gather_range(&found->possible_writes, range_of_plane(plane));
    }
}

static void add_resolved(work *pending, resource_record *resource, const step *added) {
    if (!resource) return;
    if (resource->is_opaque && added->writes) excuse_opaque_write(pending, resource);
    work_access access = {*added, resource,
                          resource->is_opaque ? NULL : footprint_in(pending, resource->planes[0].block)};
    if (access.footprint && added->writes) gather_range(&access.footprint->possible_writes, span_of(&access));

    // Without bytes, all that matters is that the resource is used.
    resource_watch *watch = &resource->watch;
    bool is_repeat = watch->last_work == pending->id.number && watch->last_certainty >= added->certainty;
    if (!is_repeat) {
        watch->last_work = pending->id.number;
        watch->last_certainty = added->certainty;
    }
    bool has_bytes_in_pages = resource->pages && !resource->traits.is_image && added->size;
    if (is_repeat && !access.footprint && !has_bytes_in_pages && added->kind != STEP_INDICES) return;
    pending->uses_sparse |= resource->pages != NULL;
    watch->references++;
    watch->certain_uses += added->certainty != POSSIBLE;
    append(&pending->accesses, access);
}

static void add_by_handle(device_record *device, work *pending, const step *added) {
    resource_record *resource = find_resource(device, added->kind == STEP_IMAGE, added->handle);
    // Later steps must not take the indices of an earlier draw for these.
    if (!resource && added->kind == STEP_INDICES) append(&pending->accesses, (work_access){.step = *added});
    add_resolved(pending, resource, added);
}

// A whole array is gone through once for each work, and so counts as read or written in full.
static void add_descriptors(device_record *device, work *pending, step added) {
    descriptor_set *set = table_find(&device->sets.members, added.handle);
    const layout_binding *binding = set ? find_binding(set->layout, added.stride) : NULL;
    if (!binding) return;
    descriptor_span span = find_descriptors(set, binding, added.count);
    if (added.count == ANY_ELEMENT && span.begin < span.end) {
        uint64_t *last_work = &set->descriptors[span.begin].last_work[added.writes];
        if (*last_work == pending->id.number) return;
        *last_work = pending->id.number;
        added.offset = 0;
        added.size = VK_WHOLE_SIZE;
    }
    for (const descriptor *each = set->descriptors + span.begin; span.begin++ < span.end; each++) {
        step access = through_descriptor(added, each, 0);
        if (each->handle) add_by_handle(device, pending, &access);
    }
}

static void add_addressed(device_record *device, work *pending, const step *added) {
    if (pending->takes_addresses[added->writes]) return;
    pending->takes_addresses[added->writes] = true;
    step access = bytes_step(VK_NULL_HANDLE, 0, VK_WHOLE_SIZE, added->writes, POSSIBLE);
    access.command = added->command;
    access.site = added->site;
    for (size_t i = 0; i < device->addressed.capacity; i++)
        add_resolved(pending, device->addressed.entries[i].value, &access);
}

static void add_unknown(work *pending, const char *command) {
    race_totals *totals = link_totals();
    if (!*totals->unknown_command)
        snprintf(totals->unknown_command, sizeof totals->unknown_command, "%s", command);
    pending->has_unknown_command = true;
}

void add_to_work(device_record *device, work *pending, const step *added) {
    switch (added->kind) {
    case STEP_DESCRIPTORS: add_descriptors(device, pending, *added); break;
    case STEP_BY_ADDRESS: add_addressed(device, pending, added); break;
    case STEP_UNKNOWN: add_unknown(pending, added->command); break;
    default: add_by_handle(device, pending, added); break;
    }
}

// An unknown command may change what any other does, and may write anywhere.
static void doubt_everything(device_record *device, work *pending) {
    link_totals()->with_unknown_command++;
    FOR_EACH(work_access, access, pending->accesses) {
        if (access->resource) access->resource->watch.certain_uses -= access->step.certainty != POSSIBLE;
        access->step.certainty = POSSIBLE;
    }
    FOR_EACH_BLOCK(block, device) {
        footprint *found = footprint_in(pending, block);
        if (found) gather_range(&found->possible_writes, (byte_range){0, block->size});
    }
}

void complete_work(device_record *device, work *pending) {
    if (pending->has_unknown_command || (pending->id.number && device->has_unseen_commands))
        doubt_everything(device, pending);
    FOR_EACH_POINTER(footprint, each, pending->footprints)
        sort_ranges(&each->possible_writes);
}

// ---- Ends ----

void release_resource(resource_record *resource) {
    if (!resource || --resource->watch.references) return;
    free(resource->name);
    free(resource);
}

void free_work(work *pending) {
    FOR_EACH(const work_access, access, pending->accesses)
        release_resource(access->resource);
    FOR_EACH_POINTER(footprint, each, pending->footprints)
        free_footprint(each);
    array_free(&pending->accesses);
    array_free(&pending->footprints);
    array_free(&pending->gates);
    array_free(&pending->binds);
    free(pending);
}
