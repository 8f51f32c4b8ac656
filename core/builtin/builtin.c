// The built-in allocator's policy: which block a request goes to, and how large a new one is.
#include "builtin/builtin.h"

#include "base/math.h"
#include "profile/types.h"

#include <string.h>

static void *open_allocator(vkchurn_memory *memory, const vkchurn_options *options) {
    builtin_allocator *self = malloc(sizeof *self);
    if (self) {
        *self = (builtin_allocator){.memory = memory, .block_size = options->block_size};
    } else {
        memory->fail(memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    }
    return self;
}

static void close_allocator(void *context) {
    builtin_allocator *self = context;
    FOR_EACH_POOL(pool, self) churn_builtin_destroy_pool(self, pool->number);
    array_free(&self->pools);
    array_free(&self->planned_pools);
    array_free(&self->moves);
    free(self);
}

space_request churn_builtin_space_request(const builtin_pool *pool, const vkchurn_request *request) {
    return (space_request){.size = align_up(request->size, pool->atom),
                           .alignment = max_u64(request->alignment, pool->atom),
                           .image = request->image,
                           .movable = request->movable || request->mapped};
}

static bool take_from_pool(builtin_pool *pool, const space_request *request, vkchurn_place *place) {
    space_range range = churn_space_take(pool->space, request);
    if (range) *place = churn_builtin_claim(pool, range);
    return range;
}

static bool take_free_range(builtin_allocator *self, builtin_pool *pool, const space_request *request,
                            vkchurn_place *place) {
    if (take_from_pool(pool, request, place)) return true;
    if (!pool->is_default || !self->has_dictated_blocks) return false;
    // An imported layout may have left blocks for the same purpose on other heaps.
    FOR_EACH_POOL(other, self) {
        if (other != pool && other->is_default && other->desc.purpose == pool->desc.purpose &&
            other->atom <= pool->atom && churn_space_prepare(other->space) &&
            take_from_pool(other, request, place))
            return true;
    }
    return false;
}

// Halves a default pool's block where the heap is nearly full, which leaves other pools something.
static uint64_t next_block_size(const builtin_allocator *self, const builtin_pool *pool, uint64_t needed) {
    uint64_t size = pool->desc.block_size;
    int64_t bytes_left = self->memory->bytes_left(self->memory, pool->heap);
    if (!pool->is_default || bytes_left >= (int64_t)size) return size;
    bytes_left += (int64_t)churn_builtin_spares(self, pool->heap).bytes;
    uint64_t left = bytes_left > 0 ? (uint64_t)bytes_left : 0;
    while (size > left && size / 2 >= needed)
        size /= 2;
    return max_u64(min_u64(size, left), needed);
}

uint64_t churn_builtin_new_block_size(const builtin_allocator *self, const vkchurn_request *request) {
    const vkchurn_options *options = &self->memory->call_options;
    for (size_t i = 0; i < options->count; i++) {
        double size = options->items[i].number;
        if (strcmp(options->items[i].name, "new_block_size") == 0 && size > (double)request->size)
            return size < (double)CHURN_MAX_SIZE ? (uint64_t)size : CHURN_MAX_SIZE;
    }
    return 0;
}

static bool take_block_of_size(builtin_allocator *self, builtin_pool *pool, space_request request,
                               uint64_t size, bool dedicated, uint64_t bytes_to_follow,
                               vkchurn_place *place) {
    vkchurn_block block = {.size = size, .memory_type = pool->desc.memory_type, .dedicated = dedicated};
    space_block slot;
    if (!churn_builtin_add_block(self, pool, block, request.size + bytes_to_follow, &slot)) return false;
    // Moving what has a block to itself would free nothing.
    request.movable &= !dedicated;
    *place = churn_builtin_claim(pool, churn_space_take_at(pool->space, slot, 0, &request));
    return true;
}

static bool take_new_block(builtin_allocator *self, builtin_pool *pool, space_request request, bool dedicated,
                           uint64_t bytes_to_follow, vkchurn_place *place) {
    if (!dedicated && request.size > pool->desc.block_size) return false;
    uint64_t size = dedicated ? request.size : next_block_size(self, pool, request.size);
    return take_block_of_size(self, pool, request, size, dedicated, bytes_to_follow, place);
}

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    builtin_allocator *self = context;
    builtin_pool *pool = churn_builtin_pool_for(self, request, true);
    if (!pool) return false;
    if (!churn_space_prepare(pool->space)) return out_of_host_memory(self);
    space_request wanted = churn_builtin_space_request(pool, request);
    uint64_t named_size = churn_builtin_new_block_size(self, request);
    if (named_size) {
        return (!request->dedicated && take_free_range(self, pool, &wanted, place)) ||
               take_block_of_size(self, pool, wanted, max_u64(named_size, wanted.size), request->dedicated, 0,
                                  place);
    }
    if (request->dedicated) return take_new_block(self, pool, wanted, true, 0, place);
    // A request above half a block would leave the rest of a shared one hard to use.
    if (pool->is_default && wanted.size > pool->desc.block_size / 2)
        return take_new_block(self, pool, wanted, true, 0, place) ||
               take_free_range(self, pool, &wanted, place);
    return take_free_range(self, pool, &wanted, place) ||
           take_new_block(self, pool, wanted, false, request->bytes_to_follow, place);
}

static void retire(void *context, const vkchurn_place *place) {
    churn_space_pin(pool_of_tag(context, place->tag)->space, range_of_tag(place->tag));
}

static uint32_t add_dictated_block(void *context, const vkchurn_block *desc, vkchurn_purpose purpose,
                                   bool keep) {
    builtin_allocator *self = context;
    vkchurn_request request = {.memory_types = &desc->memory_type, .purpose = purpose, .pool = desc->pool};
    builtin_pool *pool = churn_builtin_pool_for(self, &request, true);
    space_block slot;
    if (!pool || !churn_builtin_add_block(self, pool, *desc, 0, &slot)) return 0;
    // The block's type need not be the pool's, and later requests may go to either.
    pool->atom = max_u64(pool->atom, atom_of(self->memory->profile, desc->memory_type));
    pool->blocks.items[slot].kept = keep;
    self->has_dictated_blocks = true;
    return pool->blocks.items[slot].id;
}

static void allocate_at(void *context, const vkchurn_request *request, vkchurn_place *place) {
    builtin_pool *pool = entry_of(context, place->block)->pool;
    space_block slot = entry_of(context, place->block)->slot;
    if (!churn_space_prepare(pool->space)) {
        out_of_host_memory(context);
        return;
    }
    space_request exact = {.size = request->size,
                           .alignment = request->alignment,
                           .image = request->image,
                           .movable =
                               (request->movable || request->mapped) && !pool->blocks.items[slot].dedicated};
    *place = churn_builtin_claim(pool, churn_space_take_at(pool->space, slot, place->offset, &exact));
}

static void remove_block(void *context, uint32_t id) {
    const block_entry *entry = entry_of(context, id);
    builtin_block *block = &entry->pool->blocks.items[entry->slot];
    block->kept = false;
    if (!block->ranges) churn_builtin_remove_block(context, entry->pool, entry->slot);
}

const vkchurn_allocator churn_builtin_allocator = {
    .version = VKCHURN_ALLOCATOR_VERSION,
    .open = open_allocator,
    .close = close_allocator,
    .allocate = allocate,
    .free = churn_builtin_free,
    .plan = churn_builtin_plan,
    .begin_job = churn_builtin_begin_job,
    .end_move = churn_builtin_end_move,
    .end_pass = churn_builtin_end_pass,
    .end_job = churn_builtin_end_job,
    .rehearse = churn_builtin_rehearse,
    .retire = retire,
    .create_pool = churn_builtin_create_pool,
    .destroy_pool = churn_builtin_destroy_pool,
    .add_block = add_dictated_block,
    .allocate_at = allocate_at,
    .remove_block = remove_block,
};
