// Checks that the layers agree with each other.
#include "device/api.h"
#include "submit/queue.h"

#define REQUIRE(condition) REQUIRE_INVARIANT(dev, condition)

static bool check_accesses(churn_device *dev, const history *subject, const span_map *accesses) {
    uint64_t end = 0;
    FOR_EACH_SPAN(each, accesses, ((byte_range){0, UINT64_MAX})) {
        REQUIRE(each->node.key >= end && each->end > each->node.key && each->end <= subject->size);
        REQUIRE(each->value.access.value <= churn_submitted(dev->queues, each->value.access.queue));
        end = each->end;
    }
    return true;
}

static bool check_history(churn_device *dev, const history *subject) {
    FOR_EACH_LAYER(reads, subject->reads) {
        if (!check_accesses(dev, subject, &reads->accesses)) return false;
    }
    return check_accesses(dev, subject, &subject->writes);
}

static bool check_objects(churn_device *dev) {
    const churn_resources *resources = dev->resources;
    uint64_t placed = 0, with_lifetime = 0, watched = 0;
    for (uint32_t i = 1; i < resources->objects.count; i++) {
        const object *each = object_at(&resources->objects, i);
        if (each->state == OBJECT_FREE) continue;
        const ledger_range *range = each->range;
        REQUIRE(!range || (range->holder.handle == handle_of(each) && !range->leaving &&
                           range->moving == each->moving));
        REQUIRE(!range || range->node.offset % range->alignment == 0);
        placed += range != NULL;
        with_lifetime += each->state == OBJECT_LIVE && each->has_lifetime;
        watched += each->state == OBJECT_LIVE && each->watched;
        REQUIRE(each->state != OBJECT_ENDED_IN_MOVE || each->moving);
        if (as_resource(each) && !check_history(dev, &as_resource(each)->history)) return false;
    }
    REQUIRE(placed + churn_mirror_allocations(dev->mirror) == dev->ledger->stats.total.allocations);
    REQUIRE(with_lifetime == resources->lifetimes.live_expiries && watched == resources->lifetimes.watched);
    return true;
}

bool churn_check_invariants(churn_device *dev) {
    const churn_queues *queues = dev->queues;
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        REQUIRE(queues->clock->known.on[queue] <= churn_submitted(queues, queue));
        REQUIRE(queues->batches.timelines[queue].signalled == churn_submitted(queues, queue));
    }
    churn_allocator_check_totals(dev->allocator);
    return churn_ledger_check(dev->ledger) && check_objects(dev);
}
