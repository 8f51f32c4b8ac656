#include "lifetimes.h"

#include "coherence.h"
#include "freed_pages.h"
#include "guards.h"
#include "report.h"
#include "strays.h"
#include "timeline.h"
#include "watch.h"

// Whether a page's guard holds depends on which of its bytes are free.
static void outdate_guards_near(block_record *block, byte_range range) {
    byte_range pages = {align_down(range.begin, page_size()), align_up(range.end, page_size())};
    if (meets(&block->watch.view.unreadable, pages)) outdate_guards(&block->watch.view);
}

void bind_plane(block_record *block, resource_record *resource, plane_record *plane) {
    byte_range range = {plane->offset, plane->offset + resource->size};
    // A bind past the block's end is the mirror's to report.
    if (plane->block || !has_bytes(range) || range.end > block->size) return;
    stop_watching_free_bytes(block, range);
    plane->block = block;
    plane->resource = resource;
    plane->in_block = (range_node){.offset = range.begin, .end = range.end};
    churn_range_tree_insert(&block->bound, &plane->in_block, true);
    if (!resource->is_opaque) note_taken(block, range);
    watch_tail(resource);
    outdate_guards_near(block, range);
    update_guards();
}

static void unbind_plane(plane_record *plane) {
    churn_range_tree_remove(&plane->block->bound, &plane->in_block);
    plane->block = NULL;
}

// ---- In use ----

// A CPU device would crash on an object that is gone. That matters when the program keeps going past in_use,
// and when work that could use the object is held.
struct postponed {
    progress after;
    any_destroyer destroy;
    uint64_t handle;
    VkAllocationCallbacks allocator; // zeroed if there is none
    block_record *block;             // if it is memory
};

void postpone(device_record *device, any_destroyer destroy, uint64_t handle,
              const VkAllocationCallbacks *allocator) {
    append(&device->postponed, (struct postponed){submitted_so_far(device->timeline), destroy, handle,
                                                  allocator ? *allocator : (VkAllocationCallbacks){0}, NULL});
}

// `use` may be NULL, and then nothing is reported.
static bool report_use(race_kind kind, const work *user, const work_access *use) {
    if (!use) return false;
    race_report *report = begin_report(kind, use->resource, (byte_range){0});
    name_access(report, user, use);
    add_stack(report, false);
    send_report();
    return true;
}

static bool report_if_in_use(const device_record *device, race_kind kind, const resource_record *resource) {
    const work *user = NULL;
    const work_access *use =
        resource->watch.certain_uses ? find_use(device->timeline, resource, &user) : NULL;
    return report_use(kind, user, use);
}

static bool report_if_pages_in_use(const device_record *device, const block_record *block) {
    const work *user = NULL;
    const work_access *use = block->has_pages ? find_use_of_pages(device->timeline, block, &user) : NULL;
    return report_use(RACE_FREED, user, use);
}

static void free_block(const device_record *device, block_record *block) {
    close_view(&block->watch.view);
    for (size_t type = 0; type < VK_MAX_MEMORY_TYPES; type++)
        if (block->stand_ins[type]) device->next.FreeMemory(device->handle, block->stand_ins[type], NULL);
    free(block->left);
    array_free(&block->unspoiled);
    free(block);
}

// What work finds at an address in freed memory is chance. So a driver that decides what memory holds keeps
// the latest such blocks, up to this count and size.
enum { MAX_KEPT_BLOCKS = 16, MAX_KEPT_BYTES = 64 << 20 };

static void free_oldest_kept(device_record *device) {
    block_record *block = device->kept_blocks.items[0];
    VkDeviceMemory memory = (VkDeviceMemory)block->by_handle.key; // NOLINT(performance-no-int-to-ptr)
    device->kept_bytes -= block->real_size;
    array_drop_first(&device->kept_blocks, 1);
    free_block(device, block);
    device->next.FreeMemory(device->handle, memory, NULL);
}

static bool keep_block(device_record *device, block_record *block) {
    if (link_driver()->fill == FILL_NOTHING ||
        !(block->allocate_flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) || block->watch.is_shared ||
        block->real_size > MAX_KEPT_BYTES)
        return false;
    while (device->kept_blocks.count == MAX_KEPT_BLOCKS ||
           device->kept_bytes + block->real_size > MAX_KEPT_BYTES)
        free_oldest_kept(device);
    append(&device->kept_blocks, block);
    device->kept_bytes += block->real_size;
    return true;
}

void destroy_postponed(device_record *device, bool all) {
    size_t count = 0;
    for (; count < device->postponed.count; count++) {
        const struct postponed *object = &device->postponed.items[count];
        if (!all && !is_retired(device->timeline, &object->after)) break;
        if (object->block) free_block(device, object->block);
        object->destroy(device->handle, (VkBuffer)object->handle, // NOLINT(performance-no-int-to-ptr)
                        object->allocator.pfnFree ? &object->allocator : NULL);
    }
    if (count) array_drop_first(&device->postponed, count);
    if (!all) return;
    array_free(&device->postponed);
    while (device->kept_blocks.count)
        free_oldest_kept(device);
    array_free(&device->kept_blocks);
}

// ---- Ends ----

bool end_resource(device_record *device, resource_record *resource, const VkAllocationCallbacks *allocator) {
    bool is_in_use = report_if_in_use(device, RACE_DESTROYED, resource) || resource->hostile.held_uses;
    if (is_in_use) {
        postpone(device,
                 resource->traits.is_image ? (any_destroyer)device->next.DestroyImage
                                           : device->next.DestroyBuffer,
                 resource->handle, allocator);
    }
    if (!resource->traits.is_image) churn_map_remove(&device->addressed, resource->handle);
    check_tail(resource);
    for (plane_record *plane = resource->planes; plane < resource->planes + resource->plane_count; plane++) {
        block_record *block = plane->block;
        if (!block) continue;
        collect_owed_flushes(block, resource);
        unbind_plane(plane);
        note_given_up(block, range_of_plane(plane));
        watch_vacated(block, resource);
    }
    release_resource(resource);
    update_guards();
    return !is_in_use;
}

void check_for_last_time(block_record *block) {
    check_block(block);
    collect_owed_flushes(block, NULL);
    FOR_EACH_RANGE_NODE(node, &block->bound, 0, UINT64_MAX) check_tail(resource_at(node));
    check_vacated(block);
    update_guards();
}

bool end_block(device_record *device, block_record *block, bool is_freed,
               const VkAllocationCallbacks *allocator) {
    bool is_in_use = report_if_pages_in_use(device, block), is_held = block->has_pages && device->holds_work;
    FOR_EACH_RANGE_NODE(node, &block->bound, 0, UINT64_MAX) {
        is_in_use = is_in_use || report_if_in_use(device, RACE_FREED, resource_at(node));
        is_held |= resource_at(node)->hostile.held_uses;
    }
    check_for_last_time(block);
    detach_footprints(block);
    while (block->bound.root)
        unbind_plane(CONTAINER_OF(block->bound.root, plane_record, in_block));
    stop_watching_free_bytes(block, ALL_BYTES);
    end_cache(block);
    array_free(&block->watch.vacated);
    outdate_guards(&block->watch.view);
    update_guards();

    // A resource whose end is postponed may have been in this block.
    if (is_in_use || is_held || device->postponed.count) {
        postpone(device, (any_destroyer)device->next.FreeMemory, block->by_handle.key, allocator);
        device->postponed.items[device->postponed.count - 1].block = block;
        return false;
    }
    if (is_freed && !allocator && keep_block(device, block)) return false;
    free_block(device, block);
    return true;
}

void share_block(block_record *block) {
    if (!block || block->watch.is_shared) return;
    check_block(block);
    block->watch.is_shared = true;
    outdate_guards(&block->watch.view);
    update_guards();
}
