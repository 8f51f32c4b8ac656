// Where a job's moves come from: a plan for each pool, or a list of objects to be placed anew.
#include "base/math.h"
#include "defrag/job.h"
#include "device/device.h"
#include "planner/plan.h"

#define FOR_EACH_POOL(each, dev)                                                                             \
    for (pool **link = (dev)->memory.pools.items, *each;                                                     \
         link && link < (dev)->memory.pools.items + (dev)->memory.pools.count; link++)                       \
        if (((each) = *link))

bool churn_job_covers(const churn_job *job, const pool *candidate) {
    if (churn_pool_residency(candidate) != CHURN_GPU) return false;
    return !job->pool || (candidate->owner && handle_of(candidate->owner) == job->pool);
}

static bool list_everything(churn_job *job) {
    const churn_device *dev = job->dev;
    for (uint32_t i = 1; i < dev->objects.count; i++) {
        const object *each = object_at(&dev->objects, i);
        if (each->state == OBJECT_LIVE && each->range && !each->pinned && !each->dedicated &&
            churn_job_covers(job, dev->memory.pools.items[each->pool]) &&
            !array_push(&job->listed, handle_of(each)))
            return NO_MEMORY(job->dev);
    }
    return true;
}

// Room is wanted for an allocation, so the pool that one would go to comes first, and then the cheapest.
static void keep_best_room_plan(churn_job *job) {
    pool *best = NULL;
    uint64_t best_cost = UINT64_MAX;
    FOR_EACH_POOL(each, job->dev) {
        uint64_t cost = each->plan ? churn_plan_room_cost(each->plan) : UINT64_MAX;
        if (cost < UINT64_MAX) cost = each == job->dev->memory.defaults[CHURN_GPU] ? 0 : cost + 1;
        if (cost < best_cost) {
            best = each;
            best_cost = cost;
        }
    }
    FOR_EACH_POOL(each, job->dev) {
        if (each == best) continue;
        churn_plan_destroy(each->plan);
        each->plan = NULL;
    }
}

bool churn_choose_start(churn_job *job, const churn_defrag_desc *desc) {
    if (desc->strategy == CHURN_ALL && !desc->room) {
        job->source = SOURCE_ALL;
        return list_everything(job);
    }
    plan_strategy strategy = desc->strategy == CHURN_FAST   ? PLAN_FAST
                             : desc->strategy == CHURN_FULL ? PLAN_FULL
                                                            : PLAN_BALANCED;
    plan_goal goal = {desc->room ? PLAN_ROOM : strategy, desc->pass.max_bytes, .room = {desc->room, 1}};
    FOR_EACH_POOL(each, job->dev) {
        if (churn_job_covers(job, each) && !(each->plan = churn_plan_create(each->space, &goal)))
            return NO_MEMORY(job->dev);
    }
    if (desc->room) keep_best_room_plan(job);
    return true;
}

static bool has_room_for_a_move(const churn_job *job) {
    return !job->limits.max_moves || job->moves.count < job->limits.max_moves;
}

static bool queue_can_move(const churn_job *job, const object *subject) {
    if (subject->kind != CHURN_TEXTURE || job->limits.queue == CHURN_GRAPHICS) return true;
    const texture_shape *shape = &as_resource(subject)->shape;
    return shape->samples == 1 || !is_depth_stencil(shape->format);
}

static void add_move(churn_job *job, object *subject, spot to, uint64_t size, uint64_t *bytes_left) {
    move *chosen = array_next(&job->moves);
    *chosen = (move){.object = subject,
                     .from = {job->dev->memory.pools.items[subject->pool], subject->range},
                     .to = to,
                     .size = size,
                     .cursor = (uint32_t)job->cursor,
                     .skipped = !queue_can_move(job, subject)};
    subject->moving = true;
    *bytes_left -= size;
}

static bool follow_plan(churn_job *job, pool *owner, uint64_t *bytes_left) {
    while (has_room_for_a_move(job)) {
        plan_move planned;
        plan_answer answer = array_reserve(&job->moves, 1)
                                 ? churn_plan_next(owner->plan, *bytes_left, &planned)
                                 : PLAN_NO_MEMORY;
        if (answer != PLAN_MOVE) return answer != PLAN_NO_MEMORY || NO_MEMORY(job->dev);
        churn_pool_count(owner, planned.to);
        space_request request = churn_space_place(owner->space, planned.from).request;
        add_move(job, object_at(&job->dev->objects, request.owner), (spot){owner, planned.to}, request.size,
                 bytes_left);
    }
    return true;
}

// NULL if it is where the job wants it already, or can go nowhere.
static pool *destination_of(churn_job *job, const object *subject, bool *failed) {
    churn_device *dev = job->dev;
    pool *home = dev->memory.pools.items[subject->pool];
    if (job->source == SOURCE_ALL) return home;
    bool to_host = job->source == SOURCE_TO_HOST;
    if (to_host == (home->purpose == PURPOSE_SPILLED)) return NULL;

    purpose wanted = to_host ? PURPOSE_SPILLED : (purpose)CHURN_GPU;
    int type = churn_choose_type(&dev->memory.profile, wanted, UINT32_MAX);
    if (type < 0 || subject->pinned) {
        job->left_behind = true;
        return NULL;
    }
    const resource *res = as_resource(subject);
    pool *target =
        churn_default_pool(dev, wanted, (uint32_t)type, res ? churn_real_types(dev, res) : UINT32_MAX);
    *failed = !target;
    return target;
}

typedef enum { LISTED_DEALT_WITH, LISTED_NEXT_PASS, LISTED_FAILED } listed_outcome;

static listed_outcome place_anew(churn_job *job, object *subject, uint64_t *bytes_left) {
    churn_device *dev = job->dev;
    bool failed = false;
    pool *target = destination_of(job, subject, &failed);
    if (!target) return failed ? LISTED_FAILED : LISTED_DEALT_WITH;

    space_request request =
        churn_space_place(dev->memory.pools.items[subject->pool]->space, subject->range).request;
    request.movable = true;
    if (request.size <= *bytes_left) {
        spot to;
        if (churn_place_in(dev, target, &request, subject->dedicated, &to)) {
            add_move(job, subject, to, request.size, bytes_left);
            return LISTED_DEALT_WITH;
        }
        if (!churn_no_room(dev)) return LISTED_FAILED;
        // This pass's old places may make room for it.
        if (job->moves.count && job->source == SOURCE_ALL) return LISTED_NEXT_PASS;
    } else if (request.size <= job->limits.max_bytes) {
        return LISTED_NEXT_PASS;
    }
    job->left_behind = true;
    return LISTED_DEALT_WITH;
}

static bool follow_list(churn_job *job, uint64_t *bytes_left) {
    uint64_t most =
        min_u64(job->listed.count - job->cursor, job->limits.max_moves ? job->limits.max_moves : UINT64_MAX);
    if (!array_reserve(&job->moves, most)) return NO_MEMORY(job->dev);
    for (; job->cursor < job->listed.count && has_room_for_a_move(job); job->cursor++) {
        object *subject = live_object(&job->dev->objects, job->listed.items[job->cursor]);
        listed_outcome outcome =
            subject && !subject->moving ? place_anew(job, subject, bytes_left) : LISTED_DEALT_WITH;
        if (outcome != LISTED_DEALT_WITH) return outcome == LISTED_NEXT_PASS;
    }
    return true;
}

bool churn_choose_moves(churn_job *job) {
    uint64_t bytes_left = job->limits.max_bytes ? job->limits.max_bytes : UINT64_MAX;
    job->last_block_id = job->dev->memory.last_block_id;
    if (job->source != SOURCE_PLANS) return follow_list(job, &bytes_left);
    FOR_EACH_POOL(each, job->dev) {
        if (each->plan && !follow_plan(job, each, &bytes_left)) return false;
    }
    return true;
}

static void end_move(churn_job *job, move *chosen, void (*tell_plan)(churn_plan *, plan_move)) {
    if (job->source == SOURCE_PLANS)
        tell_plan(chosen->from.pool->plan, (plan_move){chosen->from.range, chosen->to.range});
    churn_storage_destroy(job->dev, &chosen->other);
    chosen->object->moving = false;
}

void churn_retract_move(churn_job *job, move *chosen) {
    end_move(job, chosen, churn_plan_retract);
    churn_unplace(job->dev, chosen->to, job->last_block_id);
    job->cursor = chosen->cursor;
}

void churn_decline_move(churn_job *job, move *chosen) {
    end_move(job, chosen, churn_plan_decline);
    churn_unplace(job->dev, chosen->to, job->last_block_id);
    job->left_behind |= chosen->object->state == OBJECT_LIVE;
}

void churn_complete_move(churn_job *job, move *chosen) {
    end_move(job, chosen, churn_plan_complete);
    churn_pool_give_back(job->dev, chosen->from.pool, chosen->from.range);
}

bool churn_nothing_left(churn_job *job) {
    while (job->cursor < job->listed.count && !churn_alive(job->dev, job->listed.items[job->cursor]))
        job->cursor++;
    bool done = job->cursor == job->listed.count;
    FOR_EACH_POOL(each, job->dev) {
        if (each->plan) done &= churn_plan_end_pass(each->plan);
    }
    return done;
}
