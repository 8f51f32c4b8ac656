#include "device/device.h"
#include "memory/heap.h"
#include "resource/ring.h"
#include "sync/hazard.h"

static bool holds_others(const object *subject) {
    if (subject->kind == CHURN_POOL) return ((const pool *)subject->detail)->objects;
    return subject->kind == CHURN_HEAP && ((const heap *)subject->detail)->placements;
}

static void free_detail(churn_device *dev, const object *owner) {
    switch (owner->kind) {
    case CHURN_ALLOCATION: break;
    case CHURN_BUFFER:
    case CHURN_TEXTURE: churn_resource_free(dev, as_resource(owner)); break;
    case CHURN_POOL: churn_pool_destroy(dev, (pool *)owner->detail); break;
    case CHURN_RING: churn_ring_free((ring *)owner->detail); break;
    default: free(owner->detail);
    }
}

void churn_object_destroy(churn_device *dev, object *ended) {
    if (ended->moving) {
        ended->state = OBJECT_DOOMED;
        return;
    }
    const object_detail *detail = detail_of(ended);
    resource *res = as_resource(ended);
    // Before its range goes, which may take the memory under it.
    if (res) churn_storage_destroy(dev, &res->storage);
    if (res && res->heap) churn_heap_remove(dev, res);
    if (ended->range) churn_vacate(dev, ended);
    if (detail) {
        churn_site site = detail->ended;
        free_detail(dev, ended);
        ended->ended = site;
    }
    churn_object_recycle(dev, ended);
}

void churn_objects_free(churn_device *dev) {
    for (uint32_t i = 1; i < dev->objects.count; i++) {
        const object *each = object_at(&dev->objects, i);
        // Pools go last, with their memory.
        if (detail_of(each) && each->kind != CHURN_POOL) free_detail(dev, each);
    }
    churn_object_table_free(&dev->objects);
    array_free(&dev->lifetimes.deaths);
    array_free(&dev->lifetimes.dropped);
}

static const access_record *pending_use(const churn_device *dev, const object *subject) {
    const object_detail *detail = detail_of(subject);
    for (int queue = 0; detail && queue < CHURN_QUEUES; queue++)
        if (detail->uses[queue].value > dev->clock.known.on[queue]) return &detail->uses[queue];
    return NULL;
}

static void park(churn_device *dev, object *retired, churn_queue queue, uint64_t value) {
    submission *awaited = churn_clock_submission(&dev->clock, queue, value);
    retired->next = awaited->parked;
    retired->parked = true;
    awaited->parked = retired->index;
}

static void reconsider(churn_device *dev, object *retired) {
    const access_record *pending = pending_use(dev, retired);
    if (pending) {
        park(dev, retired, pending->queue, pending->value);
    } else if (!holds_others(retired)) {
        churn_object_destroy(dev, retired);
    }
}

void churn_container_emptied(churn_device *dev, object *container) {
    if (container->state == OBJECT_RETIRED && !container->parked) reconsider(dev, container);
}

void churn_collect_retired(churn_device *dev) {
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        for (uint32_t index; churn_clock_forget(&dev->clock, queue, &index);) {
            while (index) {
                object *retired = object_at(&dev->objects, index);
                index = retired->next;
                retired->parked = false;
                reconsider(dev, retired);
            }
        }
    }
}

// From here on the script may not use it.
static void end(churn_device *dev, object *live) {
    object_detail *detail = detail_of(live);
    *(detail ? &detail->ended : &live->ended) = dev->site;
    live->state = OBJECT_RETIRED;
    dev->lifetimes.mortals -= live->mortal;
    if (live->watched) {
        *array_next(&dev->lifetimes.dropped) = handle_of(live);
        dev->lifetimes.watched--;
    }
    dev->polls = 0;
    if (live->kind == CHURN_RING) churn_ring_retire_buffers(dev, (ring *)detail);
}

static void end_later(churn_device *dev, object *live) {
    end(dev, live);
    live->retired = true;
    if (!live->range) return;
    pool *home = dev->memory.pools.items[live->pool];
    churn_space_pin(home->space, live->range);
    home->retired += churn_space_share(home->space, live->range).size;
}

void churn_retire_object(churn_device *dev, object *live) {
    end_later(dev, live);
    reconsider(dev, live);
}

void churn_retire_after(churn_device *dev, object *live, churn_queue queue, uint64_t value) {
    end_later(dev, live);
    park(dev, live, queue, value);
}

object *churn_find_to_end(churn_device *dev, churn_handle handle) {
    object *found = churn_find(dev, handle, EVERY_KIND);
    if (!found || !found->owned) return found;
    (void)FAIL_ON(dev, found, CHURN_INVALID_ARGUMENT,
                  "%s belongs to its ring: release or retire the ring instead", churn_label(dev, found).text);
    return NULL;
}

bool churn_retire(churn_device *dev, churn_handle handle) {
    object *found = churn_find_to_end(dev, handle);
    if (found) churn_retire_object(dev, found);
    return found;
}

bool churn_release(churn_device *dev, churn_handle handle) {
    object *found = churn_find_to_end(dev, handle);
    if (!found) return false;
    const object *buffer =
        found->kind == CHURN_RING ? live_object(&dev->objects, ((const ring *)found->detail)->buffer) : NULL;
    const access_record *pending = pending_use(dev, buffer ? buffer : found);
    if (pending) return churn_fail_in_use(dev, found, pending), false;
    if (holds_others(found)) {
        return FAIL_ON(dev, found, CHURN_IN_USE,
                       "%s still holds resources, live or retired: release them first, or retire it, which "
                       "frees it after them",
                       churn_label(dev, found).text);
    }
    end(dev, found);
    churn_object_destroy(dev, found);
    return true;
}

static void sift_down(lifetimes *state, size_t hole, death sinking) {
    death *deaths = state->deaths.items;
    for (size_t child; (child = 2 * hole + 1) < state->deaths.count; hole = child) {
        child += child + 1 < state->deaths.count && deaths[child + 1].frame < deaths[child].frame;
        if (deaths[child].frame >= sinking.frame) break;
        deaths[hole] = deaths[child];
    }
    deaths[hole] = sinking;
}

// Objects that were released early would otherwise pile up behind long lifetimes.
static void drop_stale_deaths(churn_device *dev) {
    enum { SLACK = 1024 };
    lifetimes *state = &dev->lifetimes;
    if (state->deaths.count < 2 * state->mortals + SLACK) return;
    size_t kept = 0;
    for (size_t i = 0; i < state->deaths.count; i++)
        if (churn_alive(dev, state->deaths.items[i].handle))
            state->deaths.items[kept++] = state->deaths.items[i];
    state->deaths.count = kept;
    for (size_t i = kept / 2; i-- > 0;)
        sift_down(state, i, state->deaths.items[i]);
}

void churn_start_lifetime(churn_device *dev, object *born, uint32_t frames) {
    if (!frames) return;
    drop_stale_deaths(dev);
    lifetimes *state = &dev->lifetimes;
    death *deaths = state->deaths.items, rising = {(uint64_t)dev->frames.current + frames, handle_of(born)};
    size_t hole = state->deaths.count++;
    for (; hole && deaths[(hole - 1) / 2].frame > rising.frame; hole = (hole - 1) / 2)
        deaths[hole] = deaths[(hole - 1) / 2];
    deaths[hole] = rising;
    born->mortal = true;
    state->mortals++;
}

void churn_end_lifetimes(churn_device *dev) {
    lifetimes *state = &dev->lifetimes;
    while (state->deaths.count && state->deaths.items[0].frame <= dev->frames.current) {
        object *due = live_object(&dev->objects, state->deaths.items[0].handle);
        state->deaths.count--;
        sift_down(state, 0, state->deaths.items[state->deaths.count]);
        if (due) churn_retire_object(dev, due);
    }
}

bool churn_watch(churn_device *dev, churn_handle handle) {
    object *found = churn_find(dev, handle, MOVABLE_KINDS);
    if (!found || found->watched) return found;
    if (!array_reserve(&dev->lifetimes.dropped, dev->lifetimes.watched + 1)) return NO_MEMORY(dev);
    found->watched = true;
    dev->lifetimes.watched++;
    return true;
}

churn_handle churn_next_unwatched(churn_device *dev) {
    lifetimes *state = &dev->lifetimes;
    return state->dropped.count ? state->dropped.items[--state->dropped.count] : 0;
}

bool churn_next_leak(churn_device *dev, uint32_t *cursor, churn_object_info *out) {
    while (++*cursor < dev->objects.count) {
        const object *each = object_at(&dev->objects, *cursor);
        if (each->state != OBJECT_LIVE || each->mortal || each->owned) continue;
        *out = (churn_object_info){each->kind, each->name, each->site};
        return true;
    }
    return false;
}
