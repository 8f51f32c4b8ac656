// The inside of the built-in allocator: pools of blocks, with a space for each pool's offsets and a plan for
// its moves. It reaches vkchurn only through the allocator interface, as a plug-in does.
//
// Recordings replay on it, so where it puts a request must stay the same from one release to the next.
#ifndef CHURN_BUILTIN_BUILTIN_H
#define CHURN_BUILTIN_BUILTIN_H

#include "base/array.h"
#include "base/tree.h"
#include "builtin/api.h"
#include "planner/plan.h"

typedef struct {
    uint32_t id; // 0 marks an unused slot
    uint32_t ranges;
    uint64_t size;
    bool dedicated;
    bool kept; // the script added it with `keep`, so it stays when it is empty
} builtin_block;

typedef struct {
    uint32_t number, heap;
    vkchurn_pool desc;
    bool is_default; // it serves the requests that name no pool
    uint64_t atom;   // what sizes and offsets are rounded to; 1 where memory is coherent

    churn_space *space;
    ARRAY(builtin_block) blocks; // by space_block
    uint32_t block_count;
    space_block spare; // the one empty block that is kept for reuse, if it is still empty
    churn_plan *plan;  // the running job's
} builtin_pool;

// Finds a block by its id.
typedef struct {
    tree_node by_id;
    builtin_pool *pool;
    space_block slot;
} block_entry;

typedef struct {
    vkchurn_memory *memory;
    uint64_t block_size;         // the scenario's, or 0
    ARRAY(builtin_pool *) pools; // by number, less one; NULL where there is none
    builtin_pool *default_pools[VKCHURN_PURPOSES][VKCHURN_MAX_HEAPS];
    builtin_pool *other_type_pools[VKCHURN_PURPOSES][VKCHURN_MAX_TYPES];
    tree_node *block_entries;
    bool has_dictated_blocks; // the script has added blocks itself, with dev:add_block

    // The running job.
    ARRAY(uint32_t) planned_pools;     // by number; those from `first_unfinished` on may have moves left
    size_t first_unfinished, pass_end; // the open pass drew on those before `pass_end`
    uint32_t room_pool;                // where the job opens a gap, or 0
    bool room_by_new_block;            // the job empties blocks instead, so that the budget allows a new one
    ARRAY(vkchurn_move) moves;
} builtin_allocator;

// Loops over the pool with the number `only`, or over all of them if that is 0.
#define FOR_EACH_POOL_OF(each, self, only)                                                                   \
    for (size_t index = (only) ? (only)-1 : 0; index < ((only) ? (only) : (self)->pools.count); index++)     \
        for (builtin_pool *each = find_pool(self, (uint32_t)index + 1); (each); (each) = NULL)

#define FOR_EACH_POOL(each, self) FOR_EACH_POOL_OF(each, self, 0)

static inline builtin_pool *find_pool(const builtin_allocator *self, uint32_t number) {
    return number && number <= self->pools.count ? self->pools.items[number - 1] : NULL;
}

// A place's tag is its pool's number, and its range in that pool's space.
static inline uint64_t make_tag(const builtin_pool *pool, space_range range) {
    return (uint64_t)pool->number << 32 | range;
}

static inline builtin_pool *pool_of_tag(const builtin_allocator *self, uint64_t tag) {
    return find_pool(self, (uint32_t)(tag >> 32));
}

static inline space_range range_of_tag(uint64_t tag) {
    return (space_range)tag;
}

static inline block_entry *entry_of(const builtin_allocator *self, uint32_t block_id) {
    return CONTAINER_OF(churn_tree_floor(self->block_entries, block_id), block_entry, by_id);
}

// Is false, so that a caller can return it.
static inline bool out_of_host_memory(const builtin_allocator *self) {
    self->memory->fail(self->memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    return false;
}

// ---- builtin.c ----

// The option `new_block_size` of the script's call, or 0. It stands in for an allocator that asks for a block
// of that size or for none.
uint64_t churn_builtin_new_block_size(const builtin_allocator *self, const vkchurn_request *request);

// ---- pools.c ----

// The pool that serves the request. With `create` a default pool is made if need be; otherwise it may be
// NULL.
builtin_pool *churn_builtin_pool_for(builtin_allocator *self, const vkchurn_request *request, bool create);
// The block size of a pool on this heap that is given none.
uint64_t churn_builtin_block_size(const builtin_allocator *self, uint32_t heap);
void churn_builtin_create_pool(void *context, uint32_t number, vkchurn_pool *desc);
void churn_builtin_destroy_pool(void *context, uint32_t number);

// ---- blocks.c ----

// A block's *slot* is its number in its pool's space. Its *id* is the number that vkchurn gave it.
#define NO_SLOT UINT32_MAX

// The pool's spare block, or NO_SLOT.
space_block churn_builtin_spare_slot(const builtin_pool *pool);
// Decides whether a block that was just emptied takes the place of `spare`, which may be NO_SLOT. Returns the
// block that must be freed, or NO_SLOT.
space_block churn_builtin_keep_one_spare(const builtin_pool *pool, space_block *spare, space_block emptied);
// The empty blocks that pools keep for reuse: the bytes of those on one heap, and how many there are in all.
space_block_total churn_builtin_spares(const builtin_allocator *self, uint32_t heap);
// `bytes_of_call` is how much the script's call needs in new blocks, if that may be more than this one.
bool churn_builtin_add_block(builtin_allocator *self, builtin_pool *pool, vkchurn_block desc,
                             uint64_t bytes_of_call, space_block *out);
void churn_builtin_remove_block(builtin_allocator *self, builtin_pool *pool, space_block slot);
// Counts a range that was just taken from the pool's space, and gives its place.
vkchurn_place churn_builtin_claim(builtin_pool *pool, space_range range);
vkchurn_place churn_builtin_place_of(const builtin_pool *pool, space_range range);
void churn_builtin_free(void *context, const vkchurn_place *place);

// ---- builtin.c ----

// The request as the pool's space is to see it.
space_request churn_builtin_space_request(const builtin_pool *pool, const vkchurn_request *request);

// ---- goals.c: what a job asks of each pool's planner ----

typedef struct {
    builtin_pool *pool;
    plan_goal goal;
} pool_goal;

typedef ARRAY(pool_goal) pool_goals;

// False if the host is out of memory. The caller frees `goals` either way.
bool churn_builtin_choose_goals(builtin_allocator *self, const vkchurn_job *job, pool_goals *goals);
// Whether the request could have a new block, once `freed` and the spare blocks were gone.
bool churn_builtin_block_would_fit(builtin_allocator *self, const vkchurn_request *request,
                                   space_block_total freed);
bool churn_builtin_rehearse(void *context, const vkchurn_job *job, const vkchurn_request *request);

// ---- job.c ----

void churn_builtin_begin_job(void *context, const vkchurn_job *job);
size_t churn_builtin_plan(void *context, const vkchurn_job *job, const vkchurn_move **moves);
void churn_builtin_end_move(void *context, const vkchurn_move *move, vkchurn_outcome outcome);
bool churn_builtin_end_pass(void *context);
bool churn_builtin_end_job(void *context, const vkchurn_job *job);

#endif
