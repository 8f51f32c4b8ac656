// Where a job's moves come from: the allocator's plan, or a list of objects to be placed anew.
#include "base/math.h"
#include "defrag/job.h"
#include "resource/move.h"

// Only the graphics queue copies depth that has several samples, or a page of it through a buffer.
static bool queue_can_move(const churn_job *job, object *subject) {
    const resource *res = as_resource(script_object(subject));
    if (!res || !is_texture(res) || job->queue == CHURN_GRAPHICS) return true;
    return !is_depth_stencil(res->shape.format) || (res->shape.samples == 1 && !subject->is_page);
}

// An allocator may not know what is pinned, so it is no fault to offer that; the move is declined.
static void add_move(churn_job *job, ledger_move places) {
    object *subject = holder_of(&job->resources->objects, places.from);
    bool pinned = job->kind == JOB_PLANNED && !job_may_move(job, places.from);
    *array_next(&job->moves) = (move){.object = subject,
                                      .places = places,
                                      .listed_at = job->next_listed,
                                      .skipped = pinned || !queue_can_move(job, subject)};
    churn_keep_for_move(subject);
}

static bool follow_plan(churn_job *job) {
    churn_allocator *allocator = job->allocator;
    if (!churn_allocator_plan(allocator, &job->goal, &job->planned)) return false;
    if (!array_reserve(&job->moves, job->planned.count)) {
        while (job->planned.count)
            churn_allocator_end_move(allocator, job->planned.items[--job->planned.count], VKCHURN_CALLED_OFF);
        return NO_MEMORY(job);
    }
    for (size_t i = 0; i < job->planned.count; i++)
        add_move(job, job->planned.items[i]);
    return true;
}

vkchurn_purpose churn_destination_purpose(const churn_job *job, const object *subject) {
    if (subject->residency != CHURN_GPU) return churn_current_purpose(subject);
    bool evicted = job->kind == JOB_TO_HOST || (subject->evicted && job->kind != JOB_TO_DEVICE);
    return evicted ? VKCHURN_FOR_EVICTION : VKCHURN_FOR_GPU;
}

static memory_request request_for_move(const churn_job *job, const object *subject) {
    const ledger_range *range = subject->range;
    vkchurn_purpose purpose = churn_destination_purpose(job, subject);
    // The script may have released the pool while the object was on the host. It then goes to the default
    // one.
    const object *pool =
        purpose == VKCHURN_FOR_GPU ? live_object(&job->resources->objects, subject->pool) : NULL;
    memory_request request = {.size = range_size(range),
                              .alignment = range->alignment,
                              .image = range->image,
                              .dedicated = subject->dedicated,
                              .purpose = purpose,
                              .pool = pool ? ((const pool_detail *)pool->detail)->pool : NULL,
                              .holder = range->holder,
                              .is_destination = true};
    if (job->kind == JOB_MOVE_ALL) {
        request.pool = range->block->pool->handle ? range->block->pool : NULL;
        request.same_type_as = range->block;
    }
    return request;
}

static churn_stay_reason obstacle_to(const churn_job *job, const object *subject) {
    if (!job->allocator->types_for[churn_destination_purpose(job, subject)].count)
        return CHURN_LEFT_NO_HOST_HEAP;
    if (subject->pinned) return CHURN_LEFT_PINNED;
    return range_size(subject->range) > job->goal.max_bytes ? CHURN_LEFT_MAX_BYTES : CHURN_NOT_LEFT;
}

typedef enum { LISTED_DEALT_WITH, LISTED_NEXT_PASS, LISTED_FAILED } listed_outcome;

static listed_outcome place_anew(churn_job *job, listed_object *listed, uint64_t *bytes_left) {
    object *subject = live_object(&job->resources->objects, listed->handle);
    listed->reason = CHURN_NOT_LEFT;
    // A sparse resource has no range, and its pages are listed too.
    if (!subject || subject->moving || !subject->range) return LISTED_DEALT_WITH;
    bool already_there = job->kind != JOB_MOVE_ALL && subject->evicted == (job->kind == JOB_TO_HOST);
    if (already_there || (listed->reason = obstacle_to(job, subject))) return LISTED_DEALT_WITH;
    if (range_size(subject->range) > *bytes_left) return LISTED_NEXT_PASS;

    memory_request request = request_for_move(job, subject);
    ledger_move places = {.from = subject->range};
    memory_answer answer = churn_allocator_try(job->allocator, &request, &places.to);
    if (answer == ANSWER_FAULT) return LISTED_FAILED;
    if (answer == ANSWER_GIVEN) {
        add_move(job, places);
        *bytes_left -= request.size;
        return LISTED_DEALT_WITH;
    }
    // The places that this pass frees may make room for it.
    if (job->moves.count && job->kind == JOB_MOVE_ALL) return LISTED_NEXT_PASS;
    listed->reason = CHURN_LEFT_NO_ROOM;
    return LISTED_DEALT_WITH;
}

static bool follow_list(churn_job *job) {
    uint64_t bytes_left = job->goal.max_bytes;
    if (!array_reserve(&job->moves, min_u64(job->listed.count - job->next_listed, job->goal.max_moves)))
        return NO_MEMORY(job);
    for (; job->next_listed < job->listed.count && job->moves.count < job->goal.max_moves;
         job->next_listed++) {
        listed_outcome outcome = place_anew(job, &job->listed.items[job->next_listed], &bytes_left);
        if (outcome != LISTED_DEALT_WITH) return outcome == LISTED_NEXT_PASS;
    }
    return true;
}

bool churn_choose_moves(churn_job *job) {
    job->last_block_id = job->ledger->last_block_id;
    bool chosen = job->kind == JOB_PLANNED ? follow_plan(job) : follow_list(job);
    job->had_no_moves = !job->moves.count;
    return chosen;
}

void churn_end_move(churn_job *job, move *chosen, vkchurn_outcome outcome) {
    churn_resources *resources = job->resources;
    object *subject = chosen->object;
    const ledger_pool *left =
        (outcome == VKCHURN_MOVED ? chosen->places.from : chosen->places.to)->block->pool;
    churn_vk_resource_destroy(resources, &chosen->other);
    if (job->kind == JOB_PLANNED) {
        churn_allocator_end_move(resources->allocator, chosen->places, outcome);
    } else {
        churn_allocator_end_listed_move(resources->allocator, chosen->places, outcome, job->last_block_id);
    }
    if (outcome == VKCHURN_CALLED_OFF) job->next_listed = chosen->listed_at;
    if (outcome == VKCHURN_DECLINED && subject->state == OBJECT_LIVE) {
        // What is pinned was never meant to move, though an allocator may offer it.
        job->left_behind |= job_may_move(job, chosen->places.from);
        if (job->kind != JOB_PLANNED) job->listed.items[chosen->listed_at].reason = CHURN_LEFT_SKIPPED;
    }
    churn_range_left_pool(resources, left);
    churn_end_keeping(resources, subject);
}

bool churn_report_pass_end(churn_job *job) {
    if (job->kind == JOB_PLANNED) return churn_allocator_end_pass(job->allocator, job->had_no_moves);
    while (job->next_listed < job->listed.count &&
           !churn_alive(job->resources, job->listed.items[job->next_listed].handle))
        job->next_listed++;
    return job->next_listed == job->listed.count;
}
