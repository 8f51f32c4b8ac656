#include "defrag/job.h"

#include "base/stopwatch.h"
#include "device/device.h"
#include "planner/plan.h"

void churn_set_move_handler(churn_device *dev, churn_move_handler *handler, void *context) {
    dev->move_handler = handler;
    dev->move_context = context;
}

static void stop_running(churn_job *job) {
    const memory_state *memory = &job->dev->memory;
    for (size_t i = 0; i < memory->pools.count; i++) {
        if (!memory->pools.items[i]) continue;
        churn_plan_destroy(memory->pools.items[i]->plan);
        memory->pools.items[i]->plan = NULL;
    }
    for (size_t i = 0; i < job->moves.count; i++)
        churn_storage_destroy(job->dev, &job->moves.items[i].other);
    array_free(&job->listed);
    array_free(&job->moves);
    array_free(&job->barriers);
    job->state = JOB_COMPLETE;
    job->dev->running_job = NULL;
}

static void destroy(churn_job *job) {
    if (job->state != JOB_COMPLETE) stop_running(job);
    *(job->previous ? &job->previous->next : &job->dev->jobs) = job->next;
    if (job->next) job->next->previous = job->previous;
    free(job);
}

void churn_jobs_free(churn_device *dev) {
    for (churn_job *job = dev->jobs, *next; job; job = next) {
        next = job->next;
        destroy(job);
    }
}

void churn_job_drop(churn_job *job) {
    if (job && job->state == JOB_COMPLETE) destroy(job);
}

void churn_job_finish(churn_job *job, bool cancelled) {
    memory_state *memory = &job->dev->memory;
    uint64_t blocks_freed = memory->blocks_freed;

    const pool *roomy = NULL;
    for (size_t i = 0; job->room && i < memory->pools.count; i++) {
        const pool *each = memory->pools.items[i];
        if (each && each->plan && churn_space_largest_free(each->space) >= job->room) roomy = each;
    }
    job->stats.reached = job->room ? roomy != NULL : !cancelled && !job->left_behind;
    stop_running(job);
    // The room that was asked for may be an empty block, which must then stay.
    for (size_t i = 0; i < memory->pools.count; i++) {
        pool *each = memory->pools.items[i];
        if (each && each != roomy && (!job->pool || churn_job_covers(job, each)))
            churn_pool_drop_empty_blocks(job->dev, each);
    }
    job->stats.blocks_freed += memory->blocks_freed - blocks_freed;
}

static churn_job *create(churn_device *dev, const churn_pass_desc *limits) {
    if (dev->running_job) {
        (void)FAIL(dev, CHURN_INVALID_STATE,
                   "one job runs at a time: complete or cancel the one started at %s",
                   churn_where(dev, dev->running_job->site).text);
        return NULL;
    }
    churn_job *job = malloc(sizeof *job);
    if (!job) {
        churn_no_memory(dev);
        return NULL;
    }
    *job = (churn_job){.dev = dev, .next = dev->jobs, .site = dev->site, .limits = *limits};
    if (dev->jobs) dev->jobs->previous = job;
    dev->jobs = dev->running_job = job;
    return job;
}

churn_job *churn_defragment(churn_device *dev, const churn_defrag_desc *desc) {
    churn_job *job = !desc->pool || churn_find_pool(dev, desc->pool) ? create(dev, &desc->pass) : NULL;
    if (!job) return NULL;
    job->pool = desc->pool;
    job->room = desc->room;
    double started = stopwatch_ms();
    if (!churn_choose_start(job, desc)) {
        destroy(job);
        return NULL;
    }
    job->stats.planning_ms = stopwatch_ms() - started;
    return job;
}

static bool list_migrant(churn_job *job, churn_handle handle) {
    churn_device *dev = job->dev;
    const object *found = churn_find(dev, handle, MOVABLE_KINDS);
    if (!found) return false;
    if (!found->range)
        return FAIL_ON(dev, found, CHURN_INVALID_ARGUMENT, "%s is placed in a heap, so it cannot migrate",
                       churn_label(dev, found).text);
    if (churn_pool_residency(dev->memory.pools.items[found->pool]) != CHURN_GPU)
        return FAIL_ON(dev, found, CHURN_RESIDENCY_MISMATCH, "%s is mapped; only \"gpu\" resources migrate",
                       churn_label(dev, found).text);
    return array_push(&job->listed, handle) || NO_MEMORY(dev);
}

churn_job *churn_migrate(churn_device *dev, const churn_migrate_desc *desc) {
    churn_job *job = create(dev, &desc->pass);
    if (!job) return NULL;
    job->source = desc->to_host ? SOURCE_TO_HOST : SOURCE_TO_DEVICE;
    for (size_t i = 0; i < desc->count; i++) {
        if (!list_migrant(job, desc->resources[i])) {
            destroy(job);
            return NULL;
        }
    }
    return job;
}

static bool check_not_busy(churn_job *job) {
    return !job->busy ||
           FAIL(job->dev, CHURN_INVALID_STATE, "a job cannot be driven from one of its own handlers");
}

bool churn_job_begin_pass(churn_job *job, uint64_t *value) {
    if (!check_not_busy(job)) return false;
    if (job->state != JOB_IDLE) {
        return FAIL(job->dev, CHURN_INVALID_STATE, "%s",
                    job->state == JOB_IN_PASS ? "a pass is open: call job:end_pass() first"
                                              : "the job is complete");
    }
    if (!churn_pass_begin(job, false)) return false;
    *value = job->fence ? job->fence : churn_submitted(job->dev, job->limits.queue);
    return true;
}

bool churn_job_end_pass(churn_job *job, bool *complete) {
    if (!check_not_busy(job)) return false;
    if (job->state != JOB_IN_PASS)
        return FAIL(job->dev, CHURN_INVALID_STATE, "no pass is open: call job:begin_pass() first");
    if (!churn_pass_end(job, false)) return false;
    *complete = job->state == JOB_COMPLETE;
    return true;
}

static bool end_pass_if_ready(churn_job *job) {
    moment needs = churn_pass_needs(job);
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        uint64_t completed = job->dev->clock.known.on[queue];
        if (completed < needs.on[queue] && !churn_completed(job->dev, queue, &completed)) return false;
        if (completed < needs.on[queue]) return true;
    }
    return churn_pass_end(job, true);
}

bool churn_job_step(churn_job *job, bool *complete) {
    if (!check_not_busy(job) || (job->state == JOB_IN_PASS && !end_pass_if_ready(job))) return false;
    if (job->state == JOB_IDLE &&
        !(churn_pass_begin(job, true) && (job->moves.count || churn_pass_end(job, true))))
        return false;
    *complete = job->state == JOB_COMPLETE;
    return true;
}

bool churn_job_run(churn_job *job) {
    if (!check_not_busy(job)) return false;
    while (job->state != JOB_COMPLETE)
        if ((job->state == JOB_IDLE && !churn_pass_begin(job, true)) || !churn_pass_end(job, true))
            return false;
    return true;
}

bool churn_job_cancel(churn_job *job) {
    if (!check_not_busy(job) || (job->state == JOB_IN_PASS && !churn_pass_end(job, true))) return false;
    if (job->state != JOB_COMPLETE) churn_job_finish(job, true);
    return true;
}

churn_job_stats churn_job_get_stats(const churn_job *job) {
    return job->stats;
}
