// One pass. Beginning it chooses the moves, asks the script's handlers, submits the copies, and switches each
// resource to its new place. Ending it frees the old places.
#include "base/math.h"
#include "base/stopwatch.h"
#include "defrag/job.h"
#include "resource/move.h"
#include "resource/stale.h"
#include "submit/queue.h"
#include "submit/submit.h"

#define FOR_EACH_MOVE(each, job)                                                                             \
    for (move *each = (job)->moves.items; (each) && (each) < (job)->moves.items + (job)->moves.count;        \
         (each)++)

// What a handler is told of a move.
typedef struct {
    churn_handle handle;
    churn_location from, to;
} move_notice;

static move_notice notice_of(const churn_jobs *jobs, const move *chosen) {
    const churn_ledger *ledger = jobs->ledger;
    return (move_notice){handle_of(script_object(chosen->object)),
                         churn_range_location(ledger, chosen->places.from),
                         churn_range_location(ledger, chosen->places.to)};
}

// A sparse resource's handlers hear the move of each of its pages.
static bool has_handler(const churn_jobs *jobs, object *subject) {
    return jobs->handler && script_object(subject)->watched && subject->state == OBJECT_LIVE;
}

// A handler calls the device, which changes the site that faults are blamed on.
static bool notify(churn_job *job, churn_move_event event, const move_notice *notice) {
    churn_jobs *jobs = job->jobs;
    churn_site site = jobs->sink->site;
    job->in_handler = true;
    bool handled = jobs->handler(jobs->handler_context, event, notice->handle, &notice->from, &notice->to);
    job->in_handler = false;
    jobs->sink->site = site;
    return handled;
}

static bool notify_now(churn_job *job, churn_move_event event, const move *chosen) {
    if (!has_handler(job->jobs, chosen->object)) return true;
    move_notice notice = notice_of(job->jobs, chosen);
    return notify(job, event, &notice);
}

static bool ask_handlers(churn_job *job) {
    FOR_EACH_MOVE(each, job) {
        job->asked = each;
        bool agreed = each->skipped || notify_now(job, CHURN_PREPARE_MOVE, each);
        job->asked = NULL;
        if (!agreed) return FAIL(job, CHURN_INVALID_STATE, "a prepare_move handler failed");
    }
    FOR_EACH_MOVE(each, job) each->skipped |= each->object->state != OBJECT_LIVE;
    return true;
}

static move *asked_move(churn_jobs *jobs, churn_handle handle) {
    move *asked = jobs->running ? jobs->running->asked : NULL;
    if (asked && handle_of(script_object(asked->object)) == handle) return asked;
    (void)FAIL(jobs, CHURN_INVALID_STATE,
               "e:skip and e:barrier work only during the move's own prepare_move event");
    return NULL;
}

bool churn_move_skip(churn_jobs *jobs, churn_handle handle) {
    move *asked = asked_move(jobs, handle);
    if (asked) asked->skipped = true;
    return asked;
}

bool churn_move_barrier(churn_jobs *jobs, churn_handle handle, const churn_barrier_desc *desc) {
    const move *asked = asked_move(jobs, handle);
    if (!asked || !churn_find(jobs->resources, handle, MOVABLE_KINDS)) return false;
    const resource *res = as_resource(script_object(asked->object));
    churn_job *job = jobs->running;
    handler_barrier wanted = {(size_t)(asked - job->moves.items), *desc, jobs->sink->site};
    wanted.desc.purpose = job->managed ? CHURN_BARRIER_UNUSED : CHURN_BARRIER_BEFORE_MOVE;
    resolved_barrier resolved;
    // Bare memory is not copied, so it needs no barrier.
    return !res || (churn_resolve_barrier(jobs->resources, job->queue, res, &wanted.desc, &resolved) &&
                    (array_push(&job->barriers, wanted) || NO_MEMORY(jobs)));
}

static bool record_barriers(churn_job *job, churn_list *list) {
    churn_jobs *jobs = job->jobs;
    churn_site site = jobs->sink->site;
    bool recorded = true;
    for (size_t i = 0; recorded && i < job->barriers.count; i++) {
        const handler_barrier *wanted = &job->barriers.items[i];
        const move *chosen = &job->moves.items[wanted->move];
        jobs->sink->site = wanted->site;
        recorded = chosen->skipped ||
                   churn_cmd_barrier(list, handle_of(script_object(chosen->object)), &wanted->desc);
    }
    jobs->sink->site = site;
    return recorded;
}

static bool record_moves(churn_job *job, churn_list *list) {
    FOR_EACH_MOVE(each, job) {
        const resource *res = each->skipped ? NULL : as_resource(each->object);
        if (!res) continue;
        size_t left = job->moves.count - (size_t)(each - job->moves.items);
        if (!churn_list_reserve(list, left, left, 0) ||
            !churn_vk_resource_clone(job->resources, res, each->places.to,
                                     churn_destination_purpose(job, each->object), &each->other))
            return false;
        churn_list_add(list, OP_MOVE, handle_of(each->object))->destination = &each->other;
        churn_region whole = churn_whole_range(res);
        churn_list_use_region(list, res, &whole, CHURN_TRANSFER_READ)->layouts |=
            LAYOUT_BIT(CHURN_LAYOUT_UNDEFINED);
    }
    return true;
}

static bool record_page_moves(churn_job *job, churn_list *list) {
    FOR_EACH_MOVE(each, job) {
        if (each->skipped || !each->object->is_page) continue;
        const resource *res = as_resource(owner_of_page(each->object));
        uint64_t number = each->new_page.page = each->object->page_number;
        if (!churn_list_reserve(list, 1, 0, 0) ||
            !churn_find_page_memory(job->resources, res, each->places.to,
                                    churn_destination_purpose(job, each->object), &each->new_page))
            return false;
        churn_list_add(list, OP_MOVE, handle_of(res->object))->new_page = &each->new_page;
        if (!churn_list_use_pages(list, res, (page_range){number, number + 1}, ACCESS_TRANSFER_READ))
            return false;
    }
    return true;
}

static bool submit_copies(churn_job *job) {
    churn_list list = internal_list(job->queues->commands, job->queue);
    job->copy = (access_record){0};
    // A managed pass brings its own barriers, and keeps every layout.
    bool copied =
        (job->managed || record_barriers(job, &list)) && record_moves(job, &list) &&
        record_page_moves(job, &list) &&
        (!list.recorded.commands.count || churn_submit_pass(job->queues, &list, job->managed, &job->copy));
    churn_list_clear(&list);
    return copied;
}

static void decline_skipped(churn_job *job) {
    size_t kept = 0;
    job->bytes = 0;
    FOR_EACH_MOVE(each, job) {
        if (each->skipped) {
            churn_end_move(job, each, VKCHURN_DECLINED);
        } else {
            job->bytes += range_size(each->places.from);
            job->moves.items[kept++] = *each;
        }
    }
    job->moves.count = kept;
}

static void note_uses_of_old_copy(churn_job *job, const resource *res) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        if (res->detail.uses[queue].value <= job->old_uses[queue].use.value) continue;
        job->old_uses[queue].use = res->detail.uses[queue];
        job->old_uses[queue].of = res->object;
    }
}

static void switch_all(churn_job *job) {
    job->stats.passes++;
    job->stats.moves += job->moves.count;
    job->stats.bytes_moved += job->bytes;
    churn_report_work(job->queues,
                      (churn_work_event){CHURN_WORK_PASS_BEGUN, .queue = job->queue, .value = job->copy.value,
                                         .moves = job->moves.count, .bytes = job->bytes});

    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        job->old_uses[queue].use.value = 0;
    FOR_EACH_MOVE(each, job) {
        object *subject = each->object;
        if (as_resource(subject)) note_uses_of_old_copy(job, as_resource(subject));
        churn_switch_place(job->resources, subject, each->places.to, churn_destination_purpose(job, subject),
                           &each->other, &job->copy);
        churn_ledger_begin_move(job->ledger, each->places.from, each->places.to);
    }
}

bool churn_pass_begin(churn_job *job, bool managed) {
    churn_report_work(job->queues, (churn_work_event){CHURN_WORK_PASS_PLANNING, .queue = job->queue});
    double started = stopwatch_ms();
    job->barriers.count = 0;
    job->managed = managed;
    bool chosen = churn_choose_moves(job);
    job->stats.planning_ms += stopwatch_ms() - started;
    if (!chosen || !ask_handlers(job) || !submit_copies(job)) {
        while (job->moves.count)
            churn_end_move(job, &job->moves.items[--job->moves.count], VKCHURN_CALLED_OFF);
        return false;
    }
    job->state = JOB_IN_PASS;
    decline_skipped(job);
    switch_all(job);
    FOR_EACH_MOVE(each, job) notify_now(job, CHURN_MOVING, each);
    return true;
}

// What the host would know if it waited for the pass's copies.
static fence_values known_after_copies(const churn_job *job) {
    return churn_known_after(job->queues->clock, job->queue, job->copy.value);
}

fence_values churn_pass_needs(const churn_job *job) {
    fence_values needs = known_after_copies(job);
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        fence_values more = churn_known_after(job->queues->clock, queue, job->old_uses[queue].use.value);
        include_values(&needs, &more);
    }
    return needs;
}

static bool check_old_copies_idle(churn_job *job) {
    fence_values known = known_after_copies(job);
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        if (job->old_uses[queue].use.value <= known.on[queue]) continue;
        churn_fail_pass_ended_early(job->resources, job->old_uses[queue].of, &job->old_uses[queue].use);
        return false;
    }
    return true;
}

bool churn_pass_end(churn_job *job, bool wait) {
    churn_jobs *jobs = job->jobs;
    churn_ledger *ledger = jobs->ledger;
    if (!wait && !job->managed && !check_old_copies_idle(job)) return false;
    // The old places are gone by the time that "moved" is fired, so they are noted first.
    size_t handled = 0;
    FOR_EACH_MOVE(each, job) handled += has_handler(jobs, each->object);
    ARRAY(move_notice) notices = {0};
    fence_values needs = churn_pass_needs(job);
    if (!(array_reserve(&notices, handled) || NO_MEMORY(jobs)) ||
        !churn_wait_for_pass(job->queues, &job->copy, &needs)) {
        array_free(&notices);
        return false;
    }
    uint64_t blocks_freed = ledger->blocks_freed;
    FOR_EACH_MOVE(each, job) {
        if (notices.count < handled && has_handler(jobs, each->object))
            *array_next(&notices) = notice_of(jobs, each);
        churn_end_move(job, each, VKCHURN_MOVED);
    }
    job->moves.count = 0;
    job->state = JOB_IDLE;

    double started = stopwatch_ms();
    bool complete = churn_report_pass_end(job);
    job->stats.planning_ms += stopwatch_ms() - started;
    job->stats.blocks_freed += ledger->blocks_freed - blocks_freed;
    if (complete) churn_job_finish(job, false);
    churn_report_work(jobs->queues, (churn_work_event){CHURN_WORK_PASS_ENDED, .queue = job->queue,
                                                       .value = job->copy.value});
    for (size_t i = 0; i < notices.count; i++)
        if (churn_alive(jobs->resources, notices.items[i].handle))
            notify(job, CHURN_MOVED, &notices.items[i]);
    array_free(&notices);
    return true;
}
