#include "resource/heap.h"
#include "resource/ring.h"
#include "resource/shader.h"
#include "resource/sparse.h"
#include "resource/table.h"

static bool holds_others(const object *subject) {
    if (subject->label.kind == CHURN_POOL) return ((const pool_detail *)subject->detail)->pool->ranges;
    return subject->label.kind == CHURN_HEAP && ((const heap_detail *)subject->detail)->placed.root;
}

static void free_detail(churn_resources *resources, const object *owner) {
    switch (owner->label.kind) {
    case CHURN_BUFFER:
    case CHURN_TEXTURE: churn_resource_free(resources, as_resource(owner)); return;
    case CHURN_RING: churn_ring_free(resources->gpu, (ring *)owner->detail); return;
    case CHURN_TABLE: churn_table_free_descriptors(resources->gpu, (descriptor_table *)owner->detail); break;
    case CHURN_SHADER: churn_shader_free(resources->gpu, shader_of(owner)); break;
    case CHURN_HEAP: churn_alias_heap_free(&((heap_detail *)owner->detail)->aliases); break;
    case CHURN_POOL:
        churn_allocator_destroy_pool(resources->allocator, ((pool_detail *)owner->detail)->pool);
        break;
    default: break;
    }
    free(owner->detail);
}

// The Vulkan object goes before the range, whose block may take the real memory with it.
static void free_object(churn_resources *resources, object *ended) {
    const object_detail *detail = detail_of(ended);
    resource *res = as_resource(ended);
    if (res) churn_report_alias(resources, res, CHURN_EVENT_FREED);
    if (res) churn_vk_resource_destroy(resources, &res->vk);
    if (ended->range) churn_allocator_free(resources->allocator, ended->range);
    if (detail) {
        churn_site site = detail->ended;
        free_detail(resources, ended);
        ended->ended = site;
    }
    churn_object_recycle(resources, ended);
}

void churn_object_destroy(churn_resources *resources, object *ended) {
    if (ended->moving) {
        ended->state = OBJECT_ENDED_IN_MOVE;
        return;
    }
    const resource *res = as_resource(ended);
    object *container = res ? res->heap : NULL;
    const ledger_pool *pool = ended->range ? ended->range->block->pool : NULL;
    free_object(resources, ended);
    if (container && !holds_others(container)) churn_container_emptied(resources, container);
    if (pool) churn_range_left_pool(resources, pool);
}

void churn_objects_free(churn_resources *resources) {
    // Each kind goes before those that may contain it.
    static const uint32_t kinds_in_order[] = {~(KIND_BIT(CHURN_HEAP) | KIND_BIT(CHURN_POOL)),
                                              KIND_BIT(CHURN_HEAP), KIND_BIT(CHURN_POOL)};
    for (size_t round = 0; round < COUNT_OF(kinds_in_order); round++) {
        for (uint32_t i = 1; i < resources->objects.count; i++) {
            object *each = object_at(&resources->objects, i);
            if (each->state != OBJECT_FREE && kinds_in_order[round] & KIND_BIT(each->label.kind))
                free_object(resources, each);
        }
    }
    churn_object_table_free(&resources->objects);
    churn_journal_free(&resources->changes);
    array_free(&resources->lifetimes.expiries);
    array_free(&resources->lifetimes.dropped);
}

static const access_record *pending_use_of(const churn_resources *resources, const object *subject) {
    const object_detail *detail = detail_of(subject);
    const uint64_t *known = resources->clock->known.on;
    const access_record *pending = detail ? pending_use(detail->uses, CHURN_QUEUES, known) : NULL;
    // An immediate call can finish all uses of a resource, but the pages that were unbound still wait.
    const resource *res = as_resource(subject);
    return !pending && res && res->sparse ? pending_use(res->sparse->unbinds, CHURN_QUEUES, known) : pending;
}

static void await_submission(churn_resources *resources, object *retired, churn_queue queue, uint64_t value) {
    retired->next = churn_push_retired(resources->clock, queue, value, retired->index);
    retired->awaits_submission = true;
}

static void free_if_unused(churn_resources *resources, object *retired) {
    const access_record *pending = pending_use_of(resources, retired);
    if (pending) {
        await_submission(resources, retired, pending->queue, pending->value);
    } else if (!holds_others(retired)) {
        churn_object_destroy(resources, retired);
    }
}

void churn_container_emptied(churn_resources *resources, object *container) {
    if (container->state == OBJECT_RETIRED && !container->awaits_submission)
        free_if_unused(resources, container);
}

void churn_collect_retired(churn_resources *resources) {
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        for (uint32_t index; churn_next_retired(resources->clock, queue, &index);) {
            while (index) {
                object *retired = object_at(&resources->objects, index);
                index = retired->next;
                retired->awaits_submission = false;
                free_if_unused(resources, retired);
            }
        }
    }
}

// They are freed with their resource, and until then no job moves them.
static void end_pages(churn_resources *resources, const sparse_state *sparse) {
    FOR_EACH_BOUND_PAGE(page, sparse) {
        page->state = OBJECT_RETIRED;
        churn_allocator_retire(resources->allocator, page->range);
    }
}

// From here on the script may not use it.
static void mark_ended(churn_resources *resources, object *live) {
    object_detail *detail = detail_of(live);
    *(detail ? &detail->ended : &live->ended) = resources->sink->site;
    live->state = OBJECT_RETIRED;
    resources->lifetimes.live_expiries -= live->has_lifetime;
    if (live->watched) {
        *array_next(&resources->lifetimes.dropped) = handle_of(live);
        resources->lifetimes.watched--;
    }
    churn_reset_idle_polls(resources->clock);
    if (as_resource(live)) churn_alias_end(&as_resource(live)->history);
    if (live->label.kind == CHURN_RING) churn_ring_retire_buffers(resources, (ring *)detail);
    if (as_resource(live) && as_resource(live)->sparse) end_pages(resources, as_resource(live)->sparse);
}

static void mark_retired(churn_resources *resources, object *live) {
    mark_ended(resources, live);
    live->retired = true;
    const resource *res = as_resource(live);
    if (res && res->heap) res->place_in_heap->retired = true;
    if (live->range) churn_allocator_retire(resources->allocator, live->range);
}

void churn_retire_object(churn_resources *resources, object *live) {
    mark_retired(resources, live);
    free_if_unused(resources, live);
}

void churn_retire_after(churn_resources *resources, object *live, churn_queue queue, uint64_t value) {
    mark_retired(resources, live);
    await_submission(resources, live, queue, value);
}

static bool belongs_to_ring(const object *subject) {
    return as_resource(subject) && as_resource(subject)->ring;
}

object *churn_find_to_end(churn_resources *resources, churn_handle handle) {
    object *found = churn_find(resources, handle, EVERY_KIND);
    if (!found || !belongs_to_ring(found)) return found;
    (void)FAIL_ON(resources, &found->label, CHURN_INVALID_ARGUMENT,
                  "%s belongs to its ring: release or retire the ring instead",
                  NAME_OF(resources, &found->label));
    return NULL;
}

bool churn_retire(churn_resources *resources, churn_handle handle) {
    object *found = churn_find_to_end(resources, handle);
    if (found) churn_retire_object(resources, found);
    return found;
}

bool churn_release(churn_resources *resources, churn_handle handle) {
    object *found = churn_find_to_end(resources, handle);
    if (!found) return false;
    const object *buffer = found->label.kind == CHURN_RING
                               ? live_object(&resources->objects, ((const ring *)found->detail)->buffer)
                               : NULL;
    const access_record *pending = pending_use_of(resources, buffer ? buffer : found);
    if (pending) {
        phrase what = churn_phrase("%s is released", NAME_OF(resources, &found->label));
        phrase advice = churn_phrase("Use retire() or cmd:track(), or call %s first",
                                     churn_wait_in_lua(pending->queue, pending->value).text);
        churn_explain_in_use(&resources->reporter, &found->label, "release", what.text, pending, advice.text);
        return false;
    }
    if (holds_others(found)) {
        return FAIL_ON(resources, &found->label, CHURN_IN_USE,
                       "%s still holds resources, live or retired: release them first, or retire it, which "
                       "frees it after them",
                       NAME_OF(resources, &found->label));
    }
    mark_ended(resources, found);
    churn_object_destroy(resources, found);
    return true;
}

static void sift_down(lifetimes *state, size_t hole, expiry sinking) {
    expiry *expiries = state->expiries.items;
    for (size_t child; (child = 2 * hole + 1) < state->expiries.count; hole = child) {
        child += child + 1 < state->expiries.count && expiries[child + 1].frame < expiries[child].frame;
        if (expiries[child].frame >= sinking.frame) break;
        expiries[hole] = expiries[child];
    }
    expiries[hole] = sinking;
}

// Objects that were released early would otherwise pile up behind long lifetimes.
static void drop_stale_expiries(churn_resources *resources) {
    enum { SLACK = 1024 };
    lifetimes *state = &resources->lifetimes;
    if (state->expiries.count < 2 * state->live_expiries + SLACK) return;
    size_t kept = 0;
    for (size_t i = 0; i < state->expiries.count; i++)
        if (churn_alive(resources, state->expiries.items[i].handle))
            state->expiries.items[kept++] = state->expiries.items[i];
    state->expiries.count = kept;
    for (size_t i = kept / 2; i-- > 0;)
        sift_down(state, i, state->expiries.items[i]);
}

void churn_start_lifetime(churn_resources *resources, object *made, uint32_t frames) {
    if (!frames) return;
    drop_stale_expiries(resources);
    lifetimes *state = &resources->lifetimes;
    expiry *expiries = state->expiries.items,
           rising = {(uint64_t)resources->sink->frame + frames, handle_of(made)};
    size_t hole = state->expiries.count++;
    for (; hole && expiries[(hole - 1) / 2].frame > rising.frame; hole = (hole - 1) / 2)
        expiries[hole] = expiries[(hole - 1) / 2];
    expiries[hole] = rising;
    made->has_lifetime = true;
    state->live_expiries++;
}

void churn_end_lifetimes(churn_resources *resources) {
    lifetimes *state = &resources->lifetimes;
    while (state->expiries.count && state->expiries.items[0].frame <= resources->sink->frame) {
        object *due = live_object(&resources->objects, state->expiries.items[0].handle);
        state->expiries.count--;
        sift_down(state, 0, state->expiries.items[state->expiries.count]);
        if (due) churn_retire_object(resources, due);
    }
}

bool churn_watch(churn_resources *resources, churn_handle handle) {
    object *found = churn_find(resources, handle, MOVABLE_KINDS);
    if (!found || found->watched) return found;
    if (!array_reserve(&resources->lifetimes.dropped, resources->lifetimes.watched + 1))
        return NO_MEMORY(resources);
    found->watched = true;
    resources->lifetimes.watched++;
    return true;
}

churn_handle churn_next_unwatched(churn_resources *resources) {
    lifetimes *state = &resources->lifetimes;
    return state->dropped.count ? state->dropped.items[--state->dropped.count] : 0;
}

bool churn_next_leak(churn_resources *resources, uint32_t *cursor, churn_object_info *out) {
    while (++*cursor < resources->objects.count) {
        const object *each = object_at(&resources->objects, *cursor);
        if (each->state != OBJECT_LIVE || each->has_lifetime || each->is_page || belongs_to_ring(each))
            continue;
        *out = (churn_object_info){each->label.kind, each->label.name, each->label.site};
        return true;
    }
    return false;
}
