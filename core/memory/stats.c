// Reports on memory: locations, totals and snapshots.
#include "base/math.h"
#include "device/device.h"
#include "resource/resource.h"

churn_location churn_pool_location(const churn_device *dev, const pool *owner, space_range range) {
    space_place place = churn_space_place(owner->space, range);
    const block *home = &owner->blocks.items[place.block];
    uint32_t flags = dev->memory.profile.types[home->memory_type].flags;
    return (churn_location){.block = home->id,
                            .memory_type = home->memory_type,
                            .memory_heap = owner->memory_heap,
                            .offset = place.offset,
                            .size = place.request.size,
                            .device_local = flags & CHURN_DEVICE_LOCAL,
                            .host_visible = flags & CHURN_HOST_VISIBLE};
}

bool churn_locate(churn_device *dev, churn_handle handle, churn_location *out) {
    const object *found = churn_find(dev, handle, MOVABLE_KINDS | KIND_BIT(CHURN_HEAP));
    if (!found) return false;
    const resource *res = as_resource(found);
    const object *holder = res && res->heap ? res->heap : found;
    *out = churn_pool_location(dev, dev->memory.pools.items[holder->pool], holder->range);
    if (holder != found) {
        out->offset += res->placement.key;
        out->size = res->placed_size;
    }
    return true;
}

static void add_pool(churn_usage_stats *sum, pool *owner) {
    sum->used += owner->used;
    sum->reserved += owner->reserved;
    sum->free = sum->reserved - sum->used;
    sum->largest_free = max_u64(sum->largest_free, churn_space_largest_free(owner->space));
    sum->blocks += owner->block_count;
    sum->allocations += owner->objects;
    sum->fragmentation = sum->free ? 1 - (double)sum->largest_free / (double)sum->free : 0;
}

void churn_get_stats(churn_device *dev, churn_stats *out) {
    const memory_state *memory = &dev->memory;
    *out =
        (churn_stats){.barriers = dev->barriers, .staging = dev->staging.reserved, .uploaded = dev->uploaded};
    for (size_t i = 0; i < memory->pools.count; i++) {
        pool *each = memory->pools.items[i];
        if (!each) continue;
        add_pool(&out->total, each);
        add_pool(&out->heaps[each->memory_heap], each);
    }
    for (uint32_t i = 0; i < memory->profile.heap_count; i++) {
        out->budgets[i] = memory->budgets[i];
        out->heaps[i].driver_allocations = memory->driver_allocations[i];
        out->total.driver_allocations += memory->driver_allocations[i];
    }
}

bool churn_pool_stats(churn_device *dev, churn_handle handle, churn_usage_stats *out) {
    const object *found = churn_find(dev, handle, KIND_BIT(CHURN_POOL));
    if (!found) return false;
    pool *owner = (pool *)found->detail;
    *out = (churn_usage_stats){.driver_allocations = owner->driver_allocations};
    add_pool(out, owner);
    return true;
}

churn_block_info churn_describe_block(const pool *owner, const block *subject) {
    const char *pool_name = !owner->owner ? NULL : owner->owner->name ? owner->owner->name : "";
    return (churn_block_info){.id = subject->id,
                              .memory_type = subject->memory_type,
                              .memory_heap = owner->memory_heap,
                              .pool = owner->index + 1,
                              .pool_name = pool_name,
                              .residency = churn_pool_residency(owner),
                              .size = subject->size,
                              .used = subject->used,
                              .pool_block_size = owner->block_size,
                              .dedicated = subject->dedicated};
}

churn_range_info churn_describe_range(const churn_device *dev, const pool *owner, space_range range) {
    space_place place = churn_space_place(owner->space, range);
    const object *holder = object_at(&dev->objects, place.request.owner);
    const resource *res = as_resource(holder);
    return (churn_range_info){.handle = handle_of(holder),
                              .kind = holder->kind,
                              .name = holder->name,
                              .site = holder->site,
                              .block = owner->blocks.items[place.block].id,
                              .usage = res ? res->usage : 0,
                              .offset = place.offset,
                              .size = place.request.size,
                              .alignment = place.request.alignment,
                              .image = place.request.image,
                              .pinned = holder->pinned || holder->dedicated,
                              .retired = holder->state != OBJECT_LIVE,
                              .leaving = holder->pool != owner->index || holder->range != range};
}

bool churn_snapshot(churn_device *dev, const churn_visitor *visitor) {
    memory_state *memory = &dev->memory;
    if (!array_reserve(&memory->order, memory->blocks + 1)) return NO_MEMORY(dev);
    block_address *order = memory->order.items;
    size_t count = 0;
    for (size_t i = 0; i < memory->pools.count; i++) {
        const pool *each = memory->pools.items[i];
        for (space_block slot = 0; each && slot < each->blocks.count; slot++)
            if (each->blocks.items[slot].id)
                order[count++] = (block_address){each->blocks.items[slot].id, each->index, slot};
    }
    qsort(order, count, sizeof *order, churn_by_block_id);

    for (size_t i = 0; i < count; i++) {
        const pool *owner = memory->pools.items[order[i].pool];
        churn_block_info info = churn_describe_block(owner, &owner->blocks.items[order[i].slot]);
        visitor->block(visitor->context, &info);
        for (space_range range = 0;
             visitor->range && (range = churn_space_next(owner->space, order[i].slot, range));) {
            churn_range_info held = churn_describe_range(dev, owner, range);
            visitor->range(visitor->context, &held);
        }
    }
    return true;
}
