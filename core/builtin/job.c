// Running a job: each pool that has a goal gets a plan, and a pass takes moves from those plans in order.
#include "builtin/builtin.h"

// A pass that is nearly full stops after this many pools in a row had no move small enough for it. Otherwise
// each pass would visit every pool.
enum { MOST_POOLS_WITHOUT_A_MOVE = 16 };

// NULL if the script has released the pool since the job began.
static builtin_pool *planned_pool(const builtin_allocator *self, size_t index) {
    builtin_pool *pool = find_pool(self, self->planned_pools.items[index]);
    return pool && pool->plan ? pool : NULL;
}

static void drop_plans(builtin_allocator *self, const vkchurn_job *job) {
    FOR_EACH_POOL_OF(pool, self, job->pool) {
        churn_plan_destroy(pool->plan);
        pool->plan = NULL;
    }
    self->planned_pools.count = self->first_unfinished = self->pass_end = 0;
}

void churn_builtin_begin_job(void *context, const vkchurn_job *job) {
    builtin_allocator *self = context;
    pool_goals goals = {0};
    bool begun =
        churn_builtin_choose_goals(self, job, &goals) && array_reserve(&self->planned_pools, goals.count);
    for (size_t i = 0; begun && i < goals.count; i++) {
        builtin_pool *pool = goals.items[i].pool;
        pool->plan = churn_plan_create(pool->space, &goals.items[i].goal);
        *array_next(&self->planned_pools) = pool->number;
        begun = pool->plan;
    }
    bool opens_gap = goals.count && goals.items[0].goal.strategy == PLAN_ROOM;
    self->room_pool = opens_gap ? goals.items[0].pool->number : 0;
    self->room_by_new_block = job->room && goals.count && !opens_gap;
    array_free(&goals);
    if (begun) return;
    drop_plans(self, job);
    out_of_host_memory(self);
}

// False if the host is out of memory.
static bool draw_moves(builtin_allocator *self, builtin_pool *pool, uint64_t max_moves,
                       uint64_t *bytes_left) {
    while (self->moves.count < max_moves) {
        plan_move move;
        if (!array_reserve(&self->moves, 1)) return false;
        plan_answer answer = churn_plan_next(pool->plan, *bytes_left, &move);
        if (answer != PLAN_MOVE) return answer != PLAN_NO_MEMORY;
        vkchurn_place to = churn_builtin_claim(pool, move.to);
        *array_next(&self->moves) = (vkchurn_move){churn_builtin_place_of(pool, move.from), to};
        *bytes_left -= to.size;
    }
    return true;
}

size_t churn_builtin_plan(void *context, const vkchurn_job *job, const vkchurn_move **moves) {
    builtin_allocator *self = context;
    uint64_t bytes_left = job->max_bytes;
    unsigned without_a_move = 0;
    self->moves.count = 0;
    self->pass_end = self->first_unfinished;
    while (self->pass_end < self->planned_pools.count && self->moves.count < job->max_moves &&
           without_a_move < MOST_POOLS_WITHOUT_A_MOVE) {
        builtin_pool *pool = planned_pool(self, self->pass_end++);
        size_t before = self->moves.count;
        if (pool && !draw_moves(self, pool, job->max_moves, &bytes_left)) {
            out_of_host_memory(self);
            break;
        }
        without_a_move =
            before && self->moves.count == before && job->max_bytes != UINT64_MAX ? without_a_move + 1 : 0;
    }
    *moves = self->moves.items;
    return self->moves.count;
}

void churn_builtin_end_move(void *context, const vkchurn_move *move, vkchurn_outcome outcome) {
    churn_plan *plan = pool_of_tag(context, move->from.tag)->plan;
    plan_move ranges = {range_of_tag(move->from.tag), range_of_tag(move->to.tag)};
    if (outcome == VKCHURN_MOVED) churn_plan_complete(plan, ranges);
    if (outcome == VKCHURN_DECLINED) churn_plan_decline(plan, ranges);
    if (outcome == VKCHURN_CALLED_OFF) churn_plan_retract(plan, ranges);
    churn_builtin_free(context, outcome == VKCHURN_MOVED ? &move->from : &move->to);
}

static bool is_finished(const builtin_allocator *self, size_t index) {
    const builtin_pool *pool = planned_pool(self, index);
    return !pool || churn_plan_end_pass(pool->plan);
}

bool churn_builtin_end_pass(void *context) {
    builtin_allocator *self = context;
    uint32_t *numbers = self->planned_pools.items;
    // Drops the finished pools from those that this pass drew on. The others shift to the right, in their
    // order, so that they lie next to the pools that the pass did not reach.
    size_t first = self->pass_end;
    for (size_t i = self->pass_end; i-- > self->first_unfinished;)
        if (!is_finished(self, i)) numbers[--first] = numbers[i];
    if (first == self->pass_end)
        while (first < self->planned_pools.count && is_finished(self, first))
            first++;
    self->first_unfinished = self->pass_end = first;
    return first == self->planned_pools.count;
}

static bool has_gap_for(const builtin_pool *pool, const vkchurn_request *request) {
    space_request wanted = pool ? churn_builtin_space_request(pool, request) : (space_request){0};
    return pool && churn_space_fits(pool->space, &wanted);
}

static void drop_empty_blocks(builtin_allocator *self, builtin_pool *pool) {
    for (space_block slot = 0; slot < pool->blocks.count; slot++) {
        const builtin_block *block = &pool->blocks.items[slot];
        if (block->id && !block->ranges && !block->kept) churn_builtin_remove_block(self, pool, slot);
    }
}

bool churn_builtin_end_job(void *context, const vkchurn_job *job) {
    builtin_allocator *self = context;
    const vkchurn_request *room = job->room;
    drop_plans(self, job);
    const builtin_pool *own = room ? churn_builtin_pool_for(self, room, false) : NULL;
    const builtin_pool *planned = find_pool(self, self->room_pool);
    const builtin_pool *with_gap = has_gap_for(own, room) ? own : has_gap_for(planned, room) ? planned : NULL;
    // The gap may be an empty block, which must then stay.
    FOR_EACH_POOL_OF(pool, self, job->pool) {
        if (pool != with_gap) drop_empty_blocks(self, pool);
    }
    if (!room || job->pool || (with_gap && with_gap == own)) return with_gap;

    // The request's own pool has no gap for it, so it needs a new block.
    uint32_t heap = self->memory->profile->types[room->memory_types[0]].heap;
    bool made_room = with_gap || self->room_by_new_block || room->size > churn_builtin_block_size(self, heap);
    return made_room && churn_builtin_block_would_fit(self, room, (space_block_total){0});
}
