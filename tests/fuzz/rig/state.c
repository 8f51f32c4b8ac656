// Hashes of all that a script can observe, cheap enough to take around every call.
#include "rig.h"
#include "sync/alias.h"

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

uint64_t rig_hash_memory(churn_device *dev, uint64_t *reserved) {
    churn_stats stats;
    churn_get_stats(dev, CHURN_QUICK_STATS, &stats);
    uint64_t hash = mix(stats.barriers, stats.memory.total.driver_allocations);
    for (uint32_t i = 0; i < churn_ledger_profile(dev->ledger)->heap_count; i++)
        hash = mix(mix(mix(hash, stats.memory.heaps[i].used), stats.memory.heaps[i].allocations),
                   stats.memory.budgets[i]);
    *reserved = stats.memory.total.reserved;
    return hash;
}

uint64_t rig_hash_clock(const churn_device *dev) {
    uint64_t hash = churn_frame(dev->sink);
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        hash = mix(mix(hash, churn_submitted(dev->queues, queue)), dev->queues->clock->known.on[queue]);
        hash = mix(hash, dev->queues->clock->delivered.on[queue]);
        for (int other = 0; other < CHURN_QUEUES; other++)
            hash = mix(hash, dev->queues->clock->timelines[queue].after.on[other]);
    }
    return hash;
}

static uint64_t mix_resource(uint64_t hash, resource *res) {
    hash = mix(mix(mix(hash, res->filled), res->moves), res->has_open_mapping);
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        hash = mix(hash, res->detail.uses[queue].value);
    for (uint32_t i = 0; is_texture(res) && i < subresource_count(res); i++)
        hash = mix(hash, res->history.subresources->layouts[i]);
    hash = mix(hash, is_inactive(&res->history));
    return hash;
}

uint64_t rig_hash_objects(churn_device *dev) {
    uint64_t hash = 0;
    for (uint32_t i = 1; i < dev->resources->objects.count; i++) {
        const object *each = object_at(&dev->resources->objects, i);
        if (each->state == OBJECT_FREE) continue;
        hash = mix(mix(hash, i), each->state);
        if (each->range) hash = mix(mix(hash, block_id(each->range->block)), each->range->node.offset);
        if (as_resource(each)) hash = mix_resource(hash, as_resource(each));
        churn_ring_info ring;
        if (each->label.kind == CHURN_RING && each->state == OBJECT_LIVE &&
            churn_describe_ring(dev->resources, handle_of(each), &ring))
            hash = mix(mix(mix(mix(hash, ring.buffer), ring.offset), ring.count), ring.capacity);
    }
    return hash;
}
