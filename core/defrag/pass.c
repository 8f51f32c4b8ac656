// One pass: choose, ask, copy and switch; and later, free the old places.
#include "base/math.h"
#include "base/stopwatch.h"
#include "defrag/job.h"
#include "device/device.h"
#include "sync/hazard.h"
#include "sync/queue.h"
#include "sync/submit.h"

#define FOR_EACH_MOVE(each, job)                                                                             \
    for (move *each = (job)->moves.items; (each) && (each) < (job)->moves.items + (job)->moves.count;        \
         (each)++)

static churn_location location_of(const churn_device *dev, spot place) {
    return churn_pool_location(dev, place.pool, place.range);
}

static bool is_heard(const churn_device *dev, const object *subject) {
    return dev->move_handler && subject->watched && subject->state == OBJECT_LIVE;
}

// A handler calls the device, and so moves the site.
static bool notify(churn_job *job, churn_move_event event, churn_handle handle,
                   const churn_location places[2]) {
    churn_device *dev = job->dev;
    churn_site site = dev->site;
    job->busy = true;
    bool handled = dev->move_handler(dev->move_context, event, handle, &places[0], &places[1]);
    job->busy = false;
    dev->site = site;
    return handled;
}

static bool notify_now(churn_job *job, churn_move_event event, const move *chosen) {
    if (!is_heard(job->dev, chosen->object)) return true;
    churn_location places[2] = {location_of(job->dev, chosen->from), location_of(job->dev, chosen->to)};
    return notify(job, event, handle_of(chosen->object), places);
}

static bool ask_handlers(churn_job *job) {
    FOR_EACH_MOVE(each, job) {
        job->asked = each;
        bool agreed = each->skipped || notify_now(job, CHURN_PREPARE_MOVE, each);
        job->asked = NULL;
        if (!agreed) return FAIL(job->dev, CHURN_INVALID_STATE, "a prepare_move handler failed");
    }
    FOR_EACH_MOVE(each, job) each->skipped |= each->object->state != OBJECT_LIVE;
    return true;
}

static move *asked_move(churn_device *dev, churn_handle handle) {
    move *asked = dev->running_job ? dev->running_job->asked : NULL;
    if (asked && handle_of(asked->object) == handle) return asked;
    (void)FAIL(dev, CHURN_INVALID_STATE,
               "e:skip and e:barrier work only during the move's own prepare_move event");
    return NULL;
}

bool churn_move_skip(churn_device *dev, churn_handle handle) {
    move *asked = asked_move(dev, handle);
    if (asked) asked->skipped = true;
    return asked;
}

bool churn_move_barrier(churn_device *dev, churn_handle handle, const churn_barrier_desc *desc) {
    const move *asked = asked_move(dev, handle);
    if (!asked || !churn_find(dev, handle, MOVABLE_KINDS)) return false;
    const resource *res = as_resource(asked->object);
    churn_job *job = dev->running_job;
    churn_region range;
    // Bare memory is not copied, so it needs no barrier.
    return !res || (churn_settle_barrier(dev, res, desc, &range) &&
                    (array_push(&job->barriers,
                                (handler_barrier){(size_t)(asked - job->moves.items), *desc, dev->site}) ||
                     NO_MEMORY(dev)));
}

static bool record_barriers(churn_job *job, churn_list *list) {
    churn_device *dev = job->dev;
    churn_site site = dev->site;
    bool recorded = true;
    for (size_t i = 0; recorded && i < job->barriers.count; i++) {
        const handler_barrier *wanted = &job->barriers.items[i];
        const move *chosen = &job->moves.items[wanted->move];
        dev->site = wanted->site;
        recorded = chosen->skipped || churn_cmd_barrier(list, handle_of(chosen->object), &wanted->desc);
    }
    dev->site = site;
    return recorded;
}

static bool record_moves(churn_job *job, churn_list *list) {
    FOR_EACH_MOVE(each, job) {
        const resource *res = each->skipped ? NULL : as_resource(each->object);
        if (!res) continue;
        size_t left = job->moves.count - (size_t)(each - job->moves.items);
        if (!churn_list_reserve(list, left, left, 0) ||
            !churn_storage_clone(job->dev, res, each->to, &each->other))
            return false;
        churn_list_add(list, OP_MOVE, handle_of(each->object))->new_home = &each->other;
        churn_list_use(list, handle_of(each->object), 0, unit_count(res), CHURN_TRANSFER_READ)->layouts |=
            LAYOUT_BIT(CHURN_LAYOUT_UNDEFINED);
    }
    return true;
}

static bool copy(churn_job *job, bool managed) {
    churn_list list = {.dev = job->dev, .queue = job->limits.queue};
    // A managed pass brings its own barriers, and keeps every layout.
    bool copied =
        (managed || record_barriers(job, &list)) && record_moves(job, &list) &&
        (!list.commands.count || churn_run_list(&list, managed ? SUBMIT_MANAGED_PASS : SUBMIT_PASS));
    job->fence = copied && list.commands.count ? churn_submitted(job->dev, list.queue) : 0;
    churn_list_clear(&list);
    return copied;
}

// What a handler released has waited for its move to end.
static void free_if_doomed(churn_device *dev, object *subject) {
    if (subject->state == OBJECT_DOOMED) churn_object_destroy(dev, subject);
}

static void call_off(churn_job *job) {
    while (job->moves.count) {
        move *chosen = &job->moves.items[--job->moves.count];
        churn_retract_move(job, chosen);
        free_if_doomed(job->dev, chosen->object);
    }
}

static void drop_skipped(churn_job *job) {
    size_t kept = 0;
    job->bytes = 0;
    FOR_EACH_MOVE(each, job) {
        if (each->skipped) {
            churn_decline_move(job, each);
            free_if_doomed(job->dev, each->object);
        } else {
            job->bytes += each->size;
            if (&job->moves.items[kept++] != each) job->moves.items[kept - 1] = *each;
        }
    }
    job->moves.count = kept;
}

// The new copy has the old one's layouts, and no past but the write that made it.
static void switch_resource(churn_job *job, resource *res, storage *other) {
    storage old = res->storage;
    res->storage = *other;
    *other = old;
    viewpoint seen = job->dev->checker.view;
    seen.now.site = job->dev->site;
    FOR_EACH_SEGMENT(each, churn_history_flatten(&res->past, 0, unit_count(res)), unit_count(res)) {
        churn_apply_access(&each->state, &seen, CHURN_TRANSFER_WRITE);
    }
    res->moves++;
    res->last_move = res->past.first.state.write;
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        if (res->detail.uses[queue].value <= job->old_uses[queue].use.value) continue;
        job->old_uses[queue].use = res->detail.uses[queue];
        job->old_uses[queue].of = res->object;
    }
}

static void emit_move(churn_device *dev, churn_event_type type, const move *chosen) {
    churn_emit(dev, (churn_event){.type = type,
                                  .move = {churn_describe_range(dev, chosen->from.pool, chosen->from.range),
                                           churn_describe_range(dev, chosen->to.pool, chosen->to.range)}});
}

static churn_event pass_event(const churn_job *job, churn_event_type type) {
    return (churn_event){.type = type, .pass = {job->limits.queue, job->fence, job->moves.count, job->bytes}};
}

static void switch_all(churn_job *job) {
    churn_device *dev = job->dev;
    churn_event begun = pass_event(job, CHURN_EVENT_PASS_BEGUN);
    job->stats.passes++;
    job->stats.moves += begun.pass.moves;
    job->stats.bytes_moved += begun.pass.bytes;
    if (dev->listener) churn_emit(dev, begun);

    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        job->old_uses[queue].use.value = 0;
    FOR_EACH_MOVE(each, job) {
        resource *res = as_resource(each->object);
        if (res) switch_resource(job, res, &each->other);
        each->object->pool = each->to.pool->index;
        each->object->range = each->to.range;
        if (dev->listener) emit_move(dev, CHURN_EVENT_MOVE_BEGUN, each);
    }
}

bool churn_pass_begin(churn_job *job, bool managed) {
    double started = stopwatch_ms();
    job->barriers.count = 0;
    bool chosen = churn_choose_moves(job);
    job->stats.planning_ms += stopwatch_ms() - started;
    if (!chosen || !ask_handlers(job) || !copy(job, managed)) {
        call_off(job);
        return false;
    }
    job->state = JOB_IN_PASS;
    drop_skipped(job);
    switch_all(job);
    FOR_EACH_MOVE(each, job) notify_now(job, CHURN_MOVING, each);
    return true;
}

moment churn_pass_needs(const churn_job *job) {
    moment needs = {0};
    churn_clock_include(&job->dev->clock, job->limits.queue, job->fence, &needs);
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++)
        churn_clock_include(&job->dev->clock, queue, job->old_uses[queue].use.value, &needs);
    return needs;
}

static bool check_old_copies_idle(churn_job *job) {
    moment known = churn_known_after(job->dev, job->limits.queue, job->fence);
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        if (job->old_uses[queue].use.value <= known.on[queue]) continue;
        churn_fail_pass_ended_early(job->dev, job->old_uses[queue].of, &job->old_uses[queue].use);
        return false;
    }
    return true;
}

typedef struct {
    churn_handle handle;
    churn_location places[2];
} notice;

static void free_old_place(churn_job *job, move *done) {
    churn_device *dev = job->dev;
    pool *left = done->from.pool;
    if (dev->listener) emit_move(dev, CHURN_EVENT_MOVE_ENDED, done);
    churn_complete_move(job, done);
    done->to.pool->objects++;
    if (!--left->objects && left->owner) churn_container_emptied(dev, left->owner);
    free_if_doomed(dev, done->object);
}

bool churn_pass_end(churn_job *job, bool patient) {
    churn_device *dev = job->dev;
    if (!patient && !check_old_copies_idle(job)) return false;
    // The old places are gone by the time that "moved" is fired, so they are noted first.
    size_t heard = 0;
    FOR_EACH_MOVE(each, job) heard += is_heard(dev, each->object);
    ARRAY(notice) notices = {0};
    moment needs = churn_pass_needs(job);
    if (!(array_reserve(&notices, heard) || NO_MEMORY(dev)) || !churn_wait_and_learn(dev, &needs, false)) {
        array_free(&notices);
        return false;
    }
    churn_event ended = pass_event(job, CHURN_EVENT_PASS_ENDED);
    uint64_t blocks_freed = dev->memory.blocks_freed;
    FOR_EACH_MOVE(each, job) {
        if (notices.count < heard && is_heard(dev, each->object))
            *array_next(&notices) =
                (notice){handle_of(each->object), {location_of(dev, each->from), location_of(dev, each->to)}};
        free_old_place(job, each);
    }
    job->stats.blocks_freed += dev->memory.blocks_freed - blocks_freed;
    job->moves.count = 0;
    job->state = JOB_IDLE;

    double started = stopwatch_ms();
    bool complete = churn_nothing_left(job);
    job->stats.planning_ms += stopwatch_ms() - started;
    if (complete) churn_job_finish(job, false);
    if (dev->listener) churn_emit(dev, ended);
    for (size_t i = 0; i < notices.count; i++)
        if (churn_alive(dev, notices.items[i].handle))
            notify(job, CHURN_MOVED, notices.items[i].handle, notices.items[i].places);
    array_free(&notices);
    return true;
}
