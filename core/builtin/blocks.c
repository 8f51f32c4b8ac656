// A pool's blocks: making one, and when an empty one goes.
#include "base/math.h"
#include "builtin/builtin.h"

static const builtin_block *spare_of(const builtin_pool *pool) {
    if (pool->spare >= pool->blocks.count) return NULL;
    const builtin_block *spare = &pool->blocks.items[pool->spare];
    return spare->id && !spare->ranges && !spare->dedicated && !spare->kept ? spare : NULL;
}

space_block_total churn_builtin_spares(const builtin_allocator *self, uint32_t heap) {
    space_block_total spares = {0};
    FOR_EACH_POOL(pool, self) {
        const builtin_block *spare = spare_of(pool);
        spares.count += spare != NULL;
        if (spare && pool->heap == heap) spares.bytes += spare->size;
    }
    return spares;
}

// Whether a sparse bind's new blocks, of at most `size` each, could all be had if no pool kept a spare.
static bool could_hold(const builtin_allocator *self, const builtin_pool *pool, uint64_t size,
                       uint64_t bytes) {
    vkchurn_memory *memory = self->memory;
    space_block_total spares = churn_builtin_spares(self, pool->heap);
    uint64_t blocks = divide_up(bytes, size), max_blocks = pool->desc.max_blocks;
    // Only a default pool makes its last blocks smaller.
    if (!pool->is_default) bytes = blocks * size;
    return (!max_blocks || pool->block_count - (spare_of(pool) != NULL) + blocks <= max_blocks) &&
           (blocks <= spares.count || blocks - spares.count <= memory->blocks_left(memory)) &&
           (int64_t)bytes - (int64_t)spares.bytes <= memory->bytes_left(memory, pool->heap);
}

// Spare blocks are a cache, so they go before a new block is refused, but only if that helps.
static void drop_spares_for(builtin_allocator *self, builtin_pool *pool, uint64_t size) {
    vkchurn_memory *memory = self->memory;
    if (size > memory->profile->max_allocation_size || memory->next_block_fails(memory)) return;
    uint32_t max_blocks = pool->desc.max_blocks;
    bool at_max_blocks = max_blocks && pool->block_count >= max_blocks;
    if (at_max_blocks && !spare_of(pool)) return;
    int64_t shortage = (int64_t)size - memory->bytes_left(memory, pool->heap);
    if (shortage > 0 && (uint64_t)shortage > churn_builtin_spares(self, pool->heap).bytes) return;

    if (at_max_blocks) churn_builtin_remove_block(self, pool, pool->spare);
    FOR_EACH_POOL(other, self) {
        bool too_many = !memory->blocks_left(memory);
        if (!too_many && (int64_t)size <= memory->bytes_left(memory, pool->heap)) return;
        if (spare_of(other) && (too_many || other->heap == pool->heap))
            churn_builtin_remove_block(self, other, other->spare);
    }
}

bool churn_builtin_add_block(builtin_allocator *self, builtin_pool *pool, vkchurn_block desc,
                             uint64_t bytes_of_call, space_block *out) {
    if (desc.size > self->memory->profile->heaps[pool->heap].size) return false;
    // The space numbers a new block at most one past its highest so far.
    bool prepared = array_reserve(&pool->blocks, 2) && churn_space_prepare_block(pool->space, desc.size);
    block_entry *entry = prepared ? malloc(sizeof *entry) : NULL;
    if (!entry) return out_of_host_memory(self);
    if (bytes_of_call <= desc.size || could_hold(self, pool, desc.size, bytes_of_call))
        drop_spares_for(self, pool, desc.size);
    desc.pool = pool->number;
    uint32_t id = self->memory->allocate(self->memory, &desc);
    if (!id) {
        free(entry);
        return false;
    }

    *out = churn_space_add_block(pool->space, desc.size);
    while (pool->blocks.count <= *out)
        *array_next(&pool->blocks) = (builtin_block){0};
    pool->blocks.items[*out] = (builtin_block){.id = id, .size = desc.size, .dedicated = desc.dedicated};
    pool->block_count++;
    *entry = (block_entry){.by_id.key = id, .pool = pool, .slot = *out};
    churn_tree_insert(&self->block_entries, &entry->by_id);
    return true;
}

void churn_builtin_remove_block(builtin_allocator *self, builtin_pool *pool, space_block slot) {
    uint32_t id = pool->blocks.items[slot].id;
    self->memory->free(self->memory, id);
    block_entry *entry = entry_of(self, id);
    churn_tree_remove(&self->block_entries, &entry->by_id);
    free(entry);
    churn_space_remove_block(pool->space, slot);
    pool->blocks.items[slot] = (builtin_block){0};
    pool->block_count--;
}

vkchurn_place churn_builtin_place_of(const builtin_pool *pool, space_range range) {
    space_place place = churn_space_place(pool->space, range);
    return (vkchurn_place){pool->blocks.items[place.block].id, place.offset, place.request.size,
                           make_tag(pool, range)};
}

vkchurn_place churn_builtin_claim(builtin_pool *pool, space_range range) {
    pool->blocks.items[churn_space_place(pool->space, range).block].ranges++;
    return churn_builtin_place_of(pool, range);
}

// Of two empty blocks, the larger is the better spare.
space_block churn_builtin_keep_one_spare(const builtin_pool *pool, space_block *spare, space_block emptied) {
    const builtin_block *candidate = &pool->blocks.items[emptied];
    space_block old = *spare == emptied ? NO_SLOT : *spare;
    if (candidate->dedicated || (old != NO_SLOT && pool->blocks.items[old].size >= candidate->size))
        return emptied;
    *spare = emptied;
    return old;
}

space_block churn_builtin_spare_slot(const builtin_pool *pool) {
    return spare_of(pool) ? pool->spare : NO_SLOT;
}

void churn_builtin_free(void *context, const vkchurn_place *place) {
    builtin_pool *pool = pool_of_tag(context, place->tag);
    space_range range = range_of_tag(place->tag);
    space_block slot = churn_space_place(pool->space, range).block;
    churn_space_give_back(pool->space, range);
    builtin_block *block = &pool->blocks.items[slot];
    if (--block->ranges || block->kept) return;
    space_block spare = churn_builtin_spare_slot(pool);
    space_block surplus = churn_builtin_keep_one_spare(pool, &spare, slot);
    if (surplus != slot) pool->spare = spare;
    if (surplus != NO_SLOT) churn_builtin_remove_block(context, pool, surplus);
}
