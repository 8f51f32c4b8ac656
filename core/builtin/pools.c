// Pools: those that the script makes, and a default one for each purpose and heap.
#include "base/math.h"
#include "builtin/builtin.h"
#include "profile/types.h"

#define DEFAULT_BLOCK_SIZE (64 * CHURN_MIB)

// A small heap is split into at least this many blocks, so that one pool cannot take it all at once.
enum { BLOCKS_IN_A_SMALL_HEAP = 8 };

uint64_t churn_builtin_block_size(const builtin_allocator *self, uint32_t heap) {
    const churn_profile *profile = self->memory->profile;
    uint64_t share = max_u64(profile->heaps[heap].size / BLOCKS_IN_A_SMALL_HEAP, 1);
    uint64_t size = self->block_size ? self->block_size : min_u64(DEFAULT_BLOCK_SIZE, share);
    return min_u64(size, profile->max_allocation_size);
}

// The pool has no number yet.
static builtin_pool *new_pool(const builtin_allocator *self, vkchurn_pool desc) {
    const churn_profile *profile = self->memory->profile;
    builtin_pool *pool = malloc(sizeof *pool);
    churn_space *space = pool ? churn_space_create(profile->granularity) : NULL;
    if (!space) {
        free(pool);
        out_of_host_memory(self);
        return NULL;
    }
    uint32_t heap = profile->types[desc.memory_type].heap;
    if (!desc.block_size) desc.block_size = churn_builtin_block_size(self, heap);
    *pool = (builtin_pool){
        .heap = heap, .desc = desc, .atom = atom_of(profile, desc.memory_type), .space = space};
    return pool;
}

static void free_pool(builtin_pool *pool) {
    churn_plan_destroy(pool->plan);
    churn_space_destroy(pool->space);
    array_free(&pool->blocks);
    free(pool);
}

// Frees the pool if it cannot be listed.
static bool list_pool(builtin_allocator *self, builtin_pool *pool, uint32_t number) {
    while (self->pools.count < number && array_push(&self->pools, NULL)) {
    }
    if (!number || self->pools.count < number) {
        free_pool(pool);
        return out_of_host_memory(self);
    }
    pool->number = number;
    self->pools.items[number - 1] = pool;
    return true;
}

builtin_pool *churn_builtin_pool_for(builtin_allocator *self, const vkchurn_request *request, bool create) {
    if (request->pool) return find_pool(self, request->pool);
    uint32_t type = request->memory_types[0];
    builtin_pool **known = &self->default_pools[request->purpose][self->memory->profile->types[type].heap];
    // A resource's memoryTypeBits may leave out the type of the heap's usual pool.
    if (*known && (*known)->desc.memory_type != type && !self->has_dictated_blocks &&
        request->memory_type_count)
        known = &self->other_type_pools[request->purpose][type];
    if (*known || !create) return *known;

    builtin_pool *pool = new_pool(self, (vkchurn_pool){.purpose = request->purpose, .memory_type = type});
    if (!pool || !list_pool(self, pool, self->memory->add_pool(self->memory, &pool->desc))) return NULL;
    pool->is_default = true;
    return *known = pool;
}

void churn_builtin_create_pool(void *context, uint32_t number, vkchurn_pool *desc) {
    builtin_pool *pool = new_pool(context, *desc);
    if (pool && list_pool(context, pool, number)) *desc = pool->desc;
}

void churn_builtin_destroy_pool(void *context, uint32_t number) {
    builtin_allocator *self = context;
    builtin_pool *pool = find_pool(self, number);
    churn_plan_destroy(pool->plan);
    pool->plan = NULL;
    for (space_block slot = 0; slot < pool->blocks.count; slot++)
        if (pool->blocks.items[slot].id) churn_builtin_remove_block(self, pool, slot);
    self->pools.items[number - 1] = NULL;
    free_pool(pool);
}
