// What a job asks of each pool's planner, and whether that would make room for a request.
#include "base/math.h"
#include "builtin/builtin.h"
#include "profile/types.h"

static bool job_covers(const vkchurn_job *job, const builtin_pool *pool) {
    return (job->mapped || residency_of(pool->desc.purpose) == CHURN_GPU) &&
           (!job->pool || job->pool == pool->number);
}

static uint32_t heap_of(const builtin_allocator *self, const vkchurn_request *request) {
    return self->memory->profile->types[request->memory_types[0]].heap;
}

static bool holds_ranges(const churn_space *space, space_block slot) {
    return churn_space_has_block(space, slot) && churn_space_next(space, slot, 0);
}

// The blocks of `space`, which is the pool's own or a rehearsed copy, that are gone by the end of a job.
static space_block_total freeable_blocks(const builtin_pool *pool, const churn_space *space) {
    space_block_total total = {0};
    for (space_block slot = 0; slot < pool->blocks.count; slot++) {
        const builtin_block *block = &pool->blocks.items[slot];
        if (!block->id || block->kept || holds_ranges(space, slot)) continue;
        total.count++;
        total.bytes += block->size;
    }
    return total;
}

// How many more bytes and blocks must be freed, beyond `freed` and the spare blocks, before the budget and
// max_allocations allow the smallest block that could serve the request.
static space_block_total shortage_for(builtin_allocator *self, const vkchurn_request *request,
                                      space_block_total freed) {
    vkchurn_memory *memory = self->memory;
    const builtin_pool *pool = churn_builtin_pool_for(self, request, false);
    uint64_t size = align_up(request->size, atom_of(memory->profile, request->memory_types[0]));
    if (request->pool && !request->dedicated) size = pool->desc.block_size;
    space_block_total spares = churn_builtin_spares(self, heap_of(self, request));
    int64_t missing = (int64_t)size - memory->bytes_left(memory, heap_of(self, request)) -
                      (int64_t)(spares.bytes + freed.bytes);
    return (space_block_total){.count = memory->blocks_left(memory) + spares.count + freed.count == 0,
                               .bytes = missing > 0 ? (uint64_t)missing : 0};
}

bool churn_builtin_block_would_fit(builtin_allocator *self, const vkchurn_request *request,
                                   space_block_total freed) {
    const builtin_pool *pool = request->pool ? find_pool(self, request->pool) : NULL;
    if (pool && pool->desc.max_blocks && pool->block_count >= pool->desc.max_blocks) return false;
    if (request->size > self->memory->profile->max_allocation_size) return false;
    space_block_total shortage = shortage_for(self, request, freed);
    return !shortage.count && !shortage.bytes;
}

typedef struct {
    plan_outcome outcome;
    space_block_total emptied; // beyond the blocks that were empty before
    bool fits;
} rehearsal;

// `request` and `listener` may be NULL.
static bool rehearse_goal(const pool_goal *task, const vkchurn_request *request,
                          const plan_listener *listener, rehearsal *out) {
    const builtin_pool *pool = task->pool;
    churn_space *after = churn_plan_rehearse(pool->space, &task->goal, listener, &out->outcome);
    if (!after) return false;
    space_block_total was = freeable_blocks(pool, pool->space), now = freeable_blocks(pool, after);
    out->emptied = (space_block_total){now.count - min_u64(now.count, was.count),
                                       now.bytes - min_u64(now.bytes, was.bytes)};
    // Only a job for room keeps the empty blocks that a request might go to.
    for (space_block slot = 0; task->goal.strategy != PLAN_ROOM && slot < pool->blocks.count; slot++) {
        const builtin_block *block = &pool->blocks.items[slot];
        if (block->id && !block->kept && churn_space_has_block(after, slot) && !holds_ranges(after, slot))
            churn_space_remove_block(after, slot);
    }
    space_request wanted = request ? churn_builtin_space_request(pool, request) : (space_request){0};
    out->fits = request && !request->dedicated && churn_space_fits(after, &wanted);
    churn_space_destroy(after);
    return true;
}

static plan_goal goal_of(const vkchurn_job *job, plan_strategy strategy) {
    return (plan_goal){.strategy = strategy, .max_size = job->max_bytes == UINT64_MAX ? 0 : job->max_bytes};
}

// Replaces `best` if the room can be opened in this pool by moving fewer bytes.
static bool consider_room(const vkchurn_job *job, builtin_pool *pool, pool_goal *best, uint64_t *best_bytes) {
    pool_goal task = {pool, goal_of(job, PLAN_ROOM)};
    task.goal.room = churn_builtin_space_request(pool, job->room);
    rehearsal tried;
    if (!rehearse_goal(&task, NULL, NULL, &tried)) return false;
    if (tried.outcome.reached && tried.outcome.bytes_moved < *best_bytes) {
        *best = task;
        *best_bytes = tried.outcome.bytes_moved;
    }
    return true;
}

// Asks each pool in turn to empty as many blocks as are still missing, or else as many as it can. If that is
// not enough in the end, nothing moves.
static bool choose_blocks_to_free(builtin_allocator *self, const vkchurn_job *job, pool_goals *goals) {
    space_block_total freed = {0};
    FOR_EACH_POOL(pool, self) {
        space_block_total shortage = shortage_for(self, job->room, freed);
        bool on_heap = pool->heap == heap_of(self, job->room);
        if (!job_covers(job, pool) || !(shortage.count || (shortage.bytes && on_heap))) continue;

        pool_goal task = {pool, goal_of(job, PLAN_EMPTY_BLOCKS)};
        task.goal.empty = churn_space_usage(pool->space).empty;
        task.goal.empty.count += shortage.count;
        task.goal.empty.bytes += on_heap ? shortage.bytes : 0;
        rehearsal tried;
        if (!rehearse_goal(&task, NULL, NULL, &tried)) return false;
        if (!tried.outcome.reached) {
            task.goal = goal_of(job, PLAN_BALANCED);
            if (!rehearse_goal(&task, NULL, NULL, &tried)) return false;
        }
        if (tried.emptied.count && !array_push(goals, task)) return false;
        freed.count += tried.emptied.count;
        freed.bytes += on_heap ? tried.emptied.bytes : 0;
    }
    if (!churn_builtin_block_would_fit(self, job->room, freed)) goals->count = 0;
    return true;
}

// The first choice is to open a gap in the request's own pool. Failing that, a job that names no pool empties
// enough blocks for the budget to allow a new one. If a new block is allowed already, the gap is opened
// instead in whichever of the script's own pools takes the fewest bytes to move.
static bool choose_room_goals(builtin_allocator *self, const vkchurn_job *job, pool_goals *goals) {
    pool_goal best = {0};
    uint64_t best_bytes = UINT64_MAX;
    builtin_pool *own = churn_builtin_pool_for(self, job->room, false);
    if (own && job_covers(job, own) && !consider_room(job, own, &best, &best_bytes)) return false;
    if (!best.pool && !job->pool) {
        if (!churn_builtin_block_would_fit(self, job->room, (space_block_total){0}))
            return choose_blocks_to_free(self, job, goals);
        FOR_EACH_POOL(pool, self) {
            if (!pool->is_default && job_covers(job, pool) && !consider_room(job, pool, &best, &best_bytes))
                return false;
        }
    }
    return !best.pool || array_push(goals, best);
}

bool churn_builtin_choose_goals(builtin_allocator *self, const vkchurn_job *job, pool_goals *goals) {
    static const plan_strategy strategies[] = {
        [VKCHURN_BALANCED] = PLAN_BALANCED, [VKCHURN_FAST] = PLAN_FAST, [VKCHURN_FULL] = PLAN_FULL};
    if (job->room) return choose_room_goals(self, job, goals);
    FOR_EACH_POOL_OF(pool, self, job->pool) {
        if (job->strategy != VKCHURN_LISTED && job_covers(job, pool) &&
            !array_push(goals, (pool_goal){pool, goal_of(job, strategies[job->strategy])}))
            return false;
    }
    return true;
}

typedef struct {
    const builtin_pool *pool;
    space_block spare;
} rehearsed_pool;

// A real job frees blocks as it empties them, even one that a later move was meant to fill again. A promise
// that the job makes room must allow for that.
static void free_as_a_job_would(void *context, churn_space *space, space_block emptied) {
    rehearsed_pool *rehearsed = context;
    if (rehearsed->pool->blocks.items[emptied].kept) return;
    if (holds_ranges(space, rehearsed->spare)) rehearsed->spare = NO_SLOT;
    space_block surplus = churn_builtin_keep_one_spare(rehearsed->pool, &rehearsed->spare, emptied);
    if (surplus != NO_SLOT) churn_space_remove_block(space, surplus);
}

bool churn_builtin_rehearse(void *context, const vkchurn_job *job, const vkchurn_request *request) {
    builtin_allocator *self = context;
    const builtin_pool *own = churn_builtin_pool_for(self, request, false);
    pool_goals goals = {0};
    space_block_total freed = {0};
    bool rehearsed = churn_builtin_choose_goals(self, job, &goals), fits = false;
    for (size_t i = 0; rehearsed && i < goals.count; i++) {
        const pool_goal *task = &goals.items[i];
        rehearsal tried = {0};
        rehearsed_pool state = {task->pool, churn_builtin_spare_slot(task->pool)};
        plan_listener listener = {free_as_a_job_would, &state};
        rehearsed = rehearse_goal(task, task->pool == own ? request : NULL, &listener, &tried);
        fits |= tried.fits;
        freed.count += tried.emptied.count;
        freed.bytes += task->pool->heap == heap_of(self, request) ? tried.emptied.bytes : 0;
    }
    array_free(&goals);
    if (!rehearsed) return out_of_host_memory(self);
    vkchurn_request block = *request;
    uint64_t named_size = churn_builtin_new_block_size(self, request);
    block.size = max_u64(block.size, named_size);
    block.dedicated |= named_size > 0;
    // Freeing blocks is no cure where the limits allow a new one already, and the driver has refused it.
    return fits || (freed.count && churn_builtin_block_would_fit(self, &block, freed) &&
                    !churn_builtin_block_would_fit(self, &block, (space_block_total){0}));
}
