#include "defrag/job.h"

#include "base/math.h"
#include "base/stopwatch.h"
#include "ledger/repacking.h"

churn_names churn_strategy_names = {"balanced", "fast", "full", "all", NULL};
churn_names churn_move_event_names = {"prepare_move", "moving", "moved", NULL};
churn_names churn_stay_reason_names = {"none",   "no_host_heap", "max_bytes", "no_room",
                                       "pinned", "skipped",      NULL};

void churn_set_move_handler(churn_jobs *jobs, churn_move_handler *handler, void *context) {
    jobs->handler = handler;
    jobs->handler_context = context;
}

static void destroy(churn_job *job) {
    *(job->previous ? &job->previous->next : &job->jobs->all) = job->next;
    if (job->next) job->next->previous = job->previous;
    array_free(&job->listed);
    free(job);
}

// An allocator that plans ahead may finish without another look at the blocks, and cannot know what the
// script has freed since. Then only a block that `max_bytes` kept it from emptying counts against it.
static bool should_have_emptied(const churn_job *job, ledger_block *block) {
    bool has_too_large = false;
    FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
        if (!job_may_move(job, range_of(node)) || range_of(node)->retired) return false;
        has_too_large |= range_size(range_of(node)) > job->goal.max_bytes;
    }
    return has_too_large || job->had_no_moves;
}

// Allocators do not say why they stop. But the least that any strategy asks is to empty the blocks that are
// at most 3/4 full into gaps that exist, so that is tried on paper. Each try visits the whole pool, which is
// why there are few.
static bool left_a_block_to_empty(const churn_job *job, const ledger_pool *pool) {
    enum { MOST_TRIES = 8 };
    ledger_block *emptiest[MOST_TRIES] = {0};
    for (size_t i = 0, count = churn_could_empty_a_block(pool) ? pool->blocks.count : 0; i < count; i++) {
        ledger_block *block = pool->blocks.items[i];
        if (!is_repackable(block) || !block->range_count || block->used > block->size / 4 * 3 ||
            !should_have_emptied(job, block))
            continue;
        for (int rank = 0; block && rank < MOST_TRIES; rank++) {
            ledger_block *displaced = emptiest[rank];
            if (displaced && displaced->used <= block->used) continue;
            emptiest[rank] = block;
            block = displaced;
        }
    }
    for (int rank = 0; rank < MOST_TRIES && emptiest[rank]; rank++)
        if (churn_fits_other_blocks(job->ledger, emptiest[rank])) return true;
    return false;
}

static bool stopped_early(const churn_job *job) {
    const churn_ledger *ledger = job->ledger;
    uint32_t only = job->goal.pool, last = only ? only : (uint32_t)ledger->pools.count;
    for (uint32_t number = only ? only : 1; job->kind == JOB_PLANNED && number <= last; number++) {
        const ledger_pool *pool = pool_by_number(ledger, number);
        if (pool && !pool->mirrored && left_a_block_to_empty(job, pool)) return true;
    }
    return false;
}

void churn_job_finish(churn_job *job, bool cancelled) {
    const churn_ledger *ledger = job->ledger;
    uint64_t blocks_freed = ledger->blocks_freed;
    bool room_fits = churn_allocator_end_job(job->allocator, &job->goal);
    job->stats.blocks_freed += ledger->blocks_freed - blocks_freed;

    for (size_t i = 0; i < job->listed.count; i++) {
        listed_object *listed = &job->listed.items[i];
        const object *subject = live_object(&job->resources->objects, listed->handle);
        if (i >= job->next_listed && subject && subject->range &&
            subject->evicted != (job->kind == JOB_TO_HOST))
            listed->reason = CHURN_LEFT_SKIPPED;
        job->left_behind |= listed->reason != CHURN_NOT_LEFT;
        if (listed->reason && subject && subject->is_page && job->kind != JOB_MOVE_ALL)
            job->listed.items[listed->owner_at].reason = listed->reason;
    }
    job->stats.reached = job->goal.room ? room_fits : !cancelled && !job->left_behind && !stopped_early(job);
    // Only a migration's list is asked about afterwards.
    if (job->kind == JOB_MOVE_ALL) array_free(&job->listed);
    array_free(&job->planned);
    array_free(&job->moves);
    array_free(&job->barriers);
    job->state = JOB_COMPLETE;
    job->jobs->running = NULL;
}

void churn_jobs_free(churn_jobs *jobs) {
    churn_job *running = jobs->running;
    if (running) {
        for (size_t i = 0; i < running->moves.count; i++)
            churn_end_move(running, &running->moves.items[i], VKCHURN_MOVED);
        if (running->state == JOB_IN_PASS) churn_report_pass_end(running);
        churn_job_finish(running, true);
    }
    for (churn_job *job = jobs->all, *next; job; job = next) {
        next = job->next;
        destroy(job);
    }
}

void churn_job_drop(churn_job *job) {
    if (job && job->state == JOB_COMPLETE) destroy(job);
}

static churn_job *create(churn_jobs *jobs, job_kind kind, const churn_pass_desc *pass) {
    if (jobs->running) {
        (void)FAIL(jobs, CHURN_INVALID_STATE,
                   "one job runs at a time: complete or cancel the one started at %s",
                   WHERE(jobs, jobs->running->site));
        return NULL;
    }
    churn_job *job = malloc(sizeof *job);
    if (!job) {
        churn_no_memory(jobs->sink);
        return NULL;
    }
    *job = (churn_job){.jobs = jobs,
                       .sink = jobs->sink,
                       .ledger = jobs->ledger,
                       .allocator = jobs->allocator,
                       .resources = jobs->resources,
                       .queues = jobs->queues,
                       .next = jobs->all,
                       .site = jobs->sink->site,
                       .queue = pass->queue,
                       .kind = kind,
                       .goal = {.strategy = VKCHURN_LISTED,
                                .max_moves = pass->max_moves ? pass->max_moves : UINT64_MAX,
                                .max_bytes = pass->max_bytes ? pass->max_bytes : UINT64_MAX}};
    if (jobs->all) jobs->all->previous = job;
    return jobs->all = job;
}

// Gives the job if it is described and the allocator takes it on, and otherwise destroys it.
static churn_job *start(churn_job *job, bool described) {
    double started = stopwatch_ms();
    if (!described || !churn_allocator_begin_job(job->allocator, &job->goal)) {
        destroy(job);
        return NULL;
    }
    job->stats.planning_ms = stopwatch_ms() - started;
    return job->jobs->running = job;
}

static bool list_if_movable(churn_job *job, const object *subject) {
    bool moves = subject->state == OBJECT_LIVE && subject->range && job_may_move(job, subject->range);
    return !moves || array_push(&job->listed, (listed_object){.handle = handle_of(subject)}) ||
           NO_MEMORY(job);
}

static bool list_everything(churn_job *job) {
    const object_table *objects = &job->resources->objects;
    for (uint32_t i = 1; i < objects->count; i++)
        if (!list_if_movable(job, object_at(objects, i))) return false;
    return true;
}

static int by_object_index(const void *a, const void *b) {
    uint32_t left = churn_slot(((const listed_object *)a)->handle);
    uint32_t right = churn_slot(((const listed_object *)b)->handle);
    return (left > right) - (left < right);
}

// It visits only the pool's own ranges, as a script may run a job on each of thousands of pools. They are
// then put in the order of list_everything(), which stored recordings rely on.
static bool list_pool(churn_job *job, const ledger_pool *pool) {
    for (size_t i = 0; i < pool->blocks.count; i++) {
        ledger_block *block = pool->blocks.items[i];
        FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
            const object *holder = live_object(&job->resources->objects, range_of(node)->holder.handle);
            if (holder && holder->range == range_of(node) && !list_if_movable(job, holder)) return false;
        }
    }
    if (job->listed.count)
        qsort(job->listed.items, job->listed.count, sizeof(listed_object), by_object_index);
    return true;
}

static bool describe_room(churn_job *job, const churn_defrag_desc *desc, ledger_pool *pool) {
    churn_jobs *jobs = job->jobs;
    if (!desc->room) {
        return (!desc->room_alignment && !desc->room_is_image) ||
               FAIL(jobs, CHURN_INVALID_ARGUMENT,
                    "alignment and kind describe the `room` to make, and none is given");
    }
    if (!churn_check_alignment(jobs->resources, desc->room_alignment)) return false;
    uint64_t least_alignment = desc->room_is_image ? jobs->ledger->profile.image_alignment : 1;
    memory_request request = {.size = desc->room,
                              .alignment = max_u64(desc->room_alignment, least_alignment),
                              .image = desc->room_is_image,
                              .purpose = pool ? pool->desc.purpose : VKCHURN_FOR_GPU,
                              .pool = pool};
    job->room = churn_allocator_request(jobs->allocator, &request);
    // The job may outlive the pool whose type the request points at.
    for (uint32_t i = 0; i < job->room.memory_type_count; i++)
        job->room_types[i] = job->room.memory_types[i];
    job->room.memory_types = job->room_types;
    job->goal.room = &job->room;
    return true;
}

// A script that gives only the size of its `room` nearly always means the request that was just refused. If
// the sizes agree, the job takes that request's alignment, kind and pool.
static churn_defrag_desc with_refused_terms(const churn_jobs *jobs, churn_defrag_desc desc) {
    const refused_terms *refused = &jobs->allocator->last_refused;
    bool size_alone = desc.room && desc.room <= refused->size && !desc.room_alignment && !desc.room_is_image;
    bool same_pool = !desc.pool || desc.pool == refused->pool;
    if (!size_alone || !same_pool || align_up(desc.room, refused->alignment) < refused->size) return desc;
    desc.room = refused->size;
    desc.room_alignment = refused->alignment;
    desc.room_is_image = refused->image;
    if (churn_alive(jobs->resources, refused->pool)) desc.pool = refused->pool;
    return desc;
}

churn_job *churn_defragment(churn_jobs *jobs, const churn_defrag_desc *desc) {
    static const vkchurn_strategy strategies[] = {[CHURN_BALANCED] = VKCHURN_BALANCED,
                                                  [CHURN_FAST] = VKCHURN_FAST,
                                                  [CHURN_FULL] = VKCHURN_FULL,
                                                  [CHURN_ALL] = VKCHURN_LISTED};
    const churn_defrag_desc completed = with_refused_terms(jobs, *desc);
    desc = &completed;
    ledger_pool *pool = desc->pool ? churn_find_pool(jobs->resources, desc->pool) : NULL;
    if (desc->pool && !pool) return NULL;
    vkchurn_strategy strategy = desc->room ? VKCHURN_BALANCED : strategies[desc->strategy];
    churn_job *job = create(jobs, strategy == VKCHURN_LISTED ? JOB_MOVE_ALL : JOB_PLANNED, &desc->pass);
    if (!job) return NULL;
    job->goal.strategy = strategy;
    job->goal.mapped = desc->mapped;
    job->goal.pool = pool ? pool->number : 0;
    bool is_ready = describe_room(job, desc, pool);
    if (is_ready && job->kind != JOB_PLANNED) is_ready = pool ? list_pool(job, pool) : list_everything(job);
    return start(job, is_ready);
}

static bool list_for_migration(churn_job *job, churn_handle handle) {
    churn_jobs *jobs = job->jobs;
    const object *found = churn_find(jobs->resources, handle, MOVABLE_KINDS);
    if (!found) return false;
    if (as_resource(found) && as_resource(found)->heap)
        return FAIL_ON(jobs, &found->label, CHURN_INVALID_ARGUMENT,
                       "%s is placed in a heap, so it cannot migrate", NAME_OF(jobs, &found->label));
    if (found->residency != CHURN_GPU)
        return FAIL_ON(jobs, &found->label, CHURN_RESIDENCY_MISMATCH,
                       "%s is mapped; only \"gpu\" resources migrate", NAME_OF(jobs, &found->label));
    return array_push(&job->listed, (listed_object){.handle = handle}) || NO_MEMORY(jobs);
}

// The pages come after all resources, so that each resource keeps the index that the script gave it.
static bool list_pages(churn_job *job, size_t owner_at) {
    const resource *res =
        as_resource(live_object(&job->resources->objects, job->listed.items[owner_at].handle));
    if (!res || !res->sparse) return true;
    FOR_EACH_BOUND_PAGE(page, res->sparse) {
        if (!array_push(&job->listed, (listed_object){.handle = handle_of(page), .owner_at = owner_at}))
            return NO_MEMORY(job);
    }
    return true;
}

churn_job *churn_migrate(churn_jobs *jobs, const churn_migrate_desc *desc) {
    churn_job *job = create(jobs, desc->to_host ? JOB_TO_HOST : JOB_TO_DEVICE, &desc->pass);
    if (!job) return NULL;
    bool listed = true;
    for (size_t i = 0; listed && i < desc->count; i++)
        listed = list_for_migration(job, desc->resources[i]);
    for (size_t i = 0; listed && i < desc->count; i++)
        listed = list_pages(job, i);
    return start(job, listed);
}

churn_stay_reason churn_job_stay_reason(const churn_job *job, size_t index) {
    return index < job->listed.count ? job->listed.items[index].reason : CHURN_NOT_LEFT;
}

static bool check_outside_handlers(churn_job *job) {
    return !job->in_handler ||
           FAIL(job, CHURN_INVALID_STATE, "a job cannot be driven from one of its own handlers");
}

bool churn_job_begin_pass(churn_job *job, uint64_t *value) {
    if (!check_outside_handlers(job)) return false;
    if (job->state != JOB_IDLE) {
        return FAIL(job, CHURN_INVALID_STATE, "%s",
                    job->state == JOB_IN_PASS ? "a pass is open: call job:end_pass() first"
                                              : "the job is complete");
    }
    if (!churn_pass_begin(job, false)) return false;
    *value = job->copy.value ? job->copy.value : churn_submitted(job->queues, job->queue);
    return true;
}

bool churn_job_end_pass(churn_job *job, bool *complete) {
    if (!check_outside_handlers(job)) return false;
    if (job->state != JOB_IN_PASS)
        return FAIL(job, CHURN_INVALID_STATE, "no pass is open: call job:begin_pass() first");
    if (!churn_pass_end(job, false)) return false;
    *complete = job->state == JOB_COMPLETE;
    return true;
}

static bool end_pass_if_ready(churn_job *job) {
    fence_values needs = churn_pass_needs(job);
    bool finished;
    return churn_peek_finished(job->queues, &needs, &finished) && (!finished || churn_pass_end(job, true));
}

bool churn_job_step(churn_job *job, bool *complete) {
    if (!check_outside_handlers(job) || (job->state == JOB_IN_PASS && !end_pass_if_ready(job))) return false;
    if (job->state == JOB_IDLE &&
        !(churn_pass_begin(job, true) && (job->moves.count || churn_pass_end(job, true))))
        return false;
    *complete = job->state == JOB_COMPLETE;
    return true;
}

bool churn_job_run(churn_job *job) {
    if (!check_outside_handlers(job)) return false;
    while (job->state != JOB_COMPLETE)
        if ((job->state == JOB_IDLE && !churn_pass_begin(job, true)) || !churn_pass_end(job, true))
            return false;
    return true;
}

bool churn_job_cancel(churn_job *job) {
    if (!check_outside_handlers(job) || (job->state == JOB_IN_PASS && !churn_pass_end(job, true)))
        return false;
    if (job->state != JOB_COMPLETE) churn_job_finish(job, true);
    return true;
}

churn_job_stats churn_job_get_stats(const churn_job *job) {
    return job->stats;
}
