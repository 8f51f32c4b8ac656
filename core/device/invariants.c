// Recounts what the running totals claim.
#include "device/device.h"
#include "resource/resource.h"

#define REQUIRE(condition)                                                                                   \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return FAIL(dev, CHURN_CORRUPTED, "a bug in vkchurn: not true that %s", #condition);             \
    } while (0)

static bool check_block(churn_device *dev, const pool *owner, space_block slot) {
    const block *subject = &owner->blocks.items[slot];
    uint64_t used = 0, ranges = 0, end = 0;
    for (space_range range = 0; (range = churn_space_next(owner->space, slot, range)); ranges++) {
        space_place place = churn_space_place(owner->space, range);
        const object *holder = object_at(&dev->objects, place.request.owner);
        bool own = holder->range == range && holder->pool == owner->index;
        REQUIRE(holder->state != OBJECT_FREE && (own || holder->moving));
        REQUIRE(place.offset >= end && place.offset % place.request.alignment == 0);
        end = place.offset + place.request.size;
        used += place.request.size;
    }
    REQUIRE(end <= subject->size && used == subject->used && ranges == subject->ranges);
    return true;
}

static bool check_pool(churn_device *dev, const pool *owner) {
    uint64_t used = 0, reserved = 0, blocks = 0;
    REQUIRE(churn_space_consistent(owner->space));
    for (space_block slot = 0; slot < owner->blocks.count; slot++) {
        const block *each = &owner->blocks.items[slot];
        if (each->id && !check_block(dev, owner, slot)) return false;
        used += each->used;
        reserved += each->size;
        blocks += each->id != 0;
    }
    REQUIRE(used == owner->used && reserved == owner->reserved && blocks == owner->block_count);
    return true;
}

static bool check_history(churn_device *dev, resource *res) {
    uint64_t end = 0, count = 0;
    FOR_EACH_SEGMENT(each, &res->past.first, UINT64_MAX) {
        REQUIRE(each->node.key == end && each->end > end && churn_history_at(&res->past, end) == each);
        REQUIRE(each->state.write.value <= churn_submitted(dev, each->state.write.queue));
        end = each->end;
        count++;
    }
    REQUIRE(end == unit_count(res) && count == res->past.count + 1);
    return true;
}

static bool check_objects(churn_device *dev, uint64_t in_pools) {
    uint64_t placed = 0, mortals = 0, watched = 0;
    for (uint32_t i = 1; i < dev->objects.count; i++) {
        const object *each = object_at(&dev->objects, i);
        if (each->state == OBJECT_FREE) continue;
        placed += each->range != 0;
        mortals += each->state == OBJECT_LIVE && each->mortal;
        watched += each->state == OBJECT_LIVE && each->watched;
        REQUIRE(each->state != OBJECT_DOOMED || each->moving);
        if (as_resource(each) && !check_history(dev, as_resource(each))) return false;
    }
    REQUIRE(placed == in_pools && mortals == dev->lifetimes.mortals && watched == dev->lifetimes.watched);
    return true;
}

bool churn_check_invariants(churn_device *dev) {
    const memory_state *memory = &dev->memory;
    uint64_t reserved[CHURN_MAX_HEAPS] = {0}, blocks = 0, objects = 0;
    for (size_t i = 0; i < memory->pools.count; i++) {
        const pool *each = memory->pools.items[i];
        if (!each) continue;
        if (!check_pool(dev, each)) return false;
        reserved[each->memory_heap] += each->reserved;
        blocks += each->block_count;
        objects += each->objects;
    }
    REQUIRE(blocks == memory->blocks);
    for (uint32_t i = 0; i < memory->profile.heap_count; i++)
        REQUIRE(reserved[i] == memory->reserved[i] && reserved[i] <= memory->profile.heaps[i].size);
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        REQUIRE(dev->clock.known.on[queue] <= churn_submitted(dev, queue) &&
                dev->lanes[queue].signalled == churn_submitted(dev, queue));
    return check_objects(dev, objects);
}
