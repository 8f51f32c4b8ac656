// A pool's blocks: the limits on making one, and when an empty one goes.
#include "base/math.h"
#include "device/device.h"

static block *spare_of(const pool *owner) {
    if (!owner || owner->spare >= owner->blocks.count) return NULL;
    block *spare = &owner->blocks.items[owner->spare];
    return spare->id && !spare->ranges && !spare->dedicated && !spare->kept ? spare : NULL;
}

uint64_t churn_heap_left(const churn_device *dev, uint32_t memory_heap, bool without_spares) {
    const memory_state *memory = &dev->memory;
    uint64_t reserved = memory->reserved[memory_heap];
    for (size_t i = 0; without_spares && i < memory->pools.count; i++) {
        const block *spare = spare_of(memory->pools.items[i]);
        if (spare && memory->pools.items[i]->memory_heap == memory_heap) reserved -= spare->size;
    }
    uint64_t budget = min_u64(memory->budgets[memory_heap], memory->profile.heaps[memory_heap].size);
    return budget - min_u64(budget, reserved);
}

void churn_no_block(churn_device *dev, churn_cause cause) {
    (void)FAIL(dev, CHURN_OUT_OF_MEMORY, "no block");
    dev->fault.cause = cause;
}

// Spare blocks are a cache: they go before a request is refused, but only if that helps.
static bool make_way(churn_device *dev, pool *owner, uint64_t size) {
    memory_state *memory = &dev->memory;
    if (owner->max_blocks && owner->block_count - (spare_of(owner) != NULL) >= owner->max_blocks)
        return NO_BLOCK(dev, CHURN_EXHAUSTED);
    bool short_of_bytes = size > churn_heap_left(dev, owner->memory_heap, false);
    if (short_of_bytes && size > churn_heap_left(dev, owner->memory_heap, true))
        return NO_BLOCK(dev, CHURN_EXHAUSTED);

    if (owner->max_blocks && owner->block_count >= owner->max_blocks)
        churn_pool_remove_block(dev, owner, owner->spare);
    for (size_t i = 0; i < memory->pools.count; i++) {
        bool too_many = memory->blocks >= memory->profile.max_allocations;
        short_of_bytes = size > churn_heap_left(dev, owner->memory_heap, false);
        if (!too_many && !short_of_bytes) break;
        pool *each = memory->pools.items[i];
        if (spare_of(each) && (too_many || each->memory_heap == owner->memory_heap))
            churn_pool_remove_block(dev, each, each->spare);
    }
    return memory->blocks < memory->profile.max_allocations || NO_BLOCK(dev, CHURN_ALLOCATION_COUNT);
}

static bool is_mapped(const pool *owner) {
    return churn_pool_residency(owner) != CHURN_GPU;
}

bool churn_pool_add_block(churn_device *dev, pool *owner, uint64_t size, uint32_t memory_type, bool dedicated,
                          space_block *out) {
    memory_state *memory = &dev->memory;
    if (size > memory->profile.max_allocation_size || size > memory->profile.heaps[owner->memory_heap].size)
        return NO_BLOCK(dev, CHURN_TOO_LARGE);
    if (memory->fail_countdown && !--memory->fail_countdown) return NO_BLOCK(dev, CHURN_EXHAUSTED);
    // A new slot is at most the one after the highest so far, which may itself start from 1.
    if (!array_reserve(&owner->blocks, 2) || !churn_space_prepare_block(owner->space, size))
        return NO_MEMORY(dev);
    if (!make_way(dev, owner, size)) return false;

    backing real = {0};
    if (!memory->emulated && !churn_backing_create(dev, owner->real_type, size, is_mapped(owner), &real))
        return dev->fault.cause == CHURN_BACKING ? NO_BLOCK(dev, CHURN_EXHAUSTED) : false;

    *out = churn_space_add_block(owner->space, size);
    while (owner->blocks.count <= *out)
        *array_next(&owner->blocks) = (block){0};
    block *made = &owner->blocks.items[*out];
    *made = (block){.id = ++memory->last_block_id,
                    .size = size,
                    .memory_type = memory_type,
                    .dedicated = dedicated,
                    .real = real};
    owner->reserved += size;
    owner->block_count++;
    owner->driver_allocations++;
    memory->reserved[owner->memory_heap] += size;
    memory->driver_allocations[owner->memory_heap]++;
    memory->blocks++;
    if (dev->listener)
        churn_emit(
            dev, (churn_event){.type = CHURN_EVENT_BLOCK_ADDED, .block = churn_describe_block(owner, made)});
    return true;
}

bool churn_pool_back(churn_device *dev, pool *owner, space_block slot) {
    block *target = &owner->blocks.items[slot];
    return target->real.memory ||
           churn_backing_create(dev, owner->real_type, target->size, is_mapped(owner), &target->real);
}

void churn_pool_remove_block(churn_device *dev, pool *owner, space_block slot) {
    block *doomed = &owner->blocks.items[slot];
    if (dev->listener)
        churn_emit(dev, (churn_event){.type = CHURN_EVENT_BLOCK_FREED,
                                      .block = churn_describe_block(owner, doomed)});
    // Only a closing device removes blocks that are in use, and their space goes whole.
    if (!doomed->ranges) churn_space_remove_block(owner->space, slot);
    churn_backing_destroy(dev, &doomed->real);
    owner->reserved -= doomed->size;
    owner->block_count--;
    dev->memory.reserved[owner->memory_heap] -= doomed->size;
    dev->memory.blocks--;
    dev->memory.blocks_freed++;
    *doomed = (block){0};
}

void churn_pool_drop_empty_blocks(churn_device *dev, pool *owner) {
    for (space_block slot = 0; slot < owner->blocks.count; slot++) {
        const block *each = &owner->blocks.items[slot];
        if (each->id && !each->ranges && !each->kept) churn_pool_remove_block(dev, owner, slot);
    }
}

void churn_pool_count(pool *owner, space_range range) {
    space_share share = churn_space_share(owner->space, range);
    block *home = &owner->blocks.items[share.block];
    home->ranges++;
    home->used += share.size;
    owner->used += share.size;
}

// Of two empty blocks, the larger is the better spare.
static void keep_one_spare(churn_device *dev, pool *owner, space_block emptied) {
    const block *spare = owner->spare == emptied ? NULL : spare_of(owner);
    const block *candidate = &owner->blocks.items[emptied];
    if (candidate->dedicated || (spare && spare->size >= candidate->size)) {
        churn_pool_remove_block(dev, owner, emptied);
        return;
    }
    if (spare) churn_pool_remove_block(dev, owner, owner->spare);
    owner->spare = emptied;
}

void churn_pool_give_back(churn_device *dev, pool *owner, space_range range) {
    space_share share = churn_space_share(owner->space, range);
    block *home = &owner->blocks.items[share.block];
    churn_space_give_back(owner->space, range);
    home->used -= share.size;
    owner->used -= share.size;
    if (!--home->ranges && !home->kept) keep_one_spare(dev, owner, share.block);
}

bool churn_set_budget(churn_device *dev, uint32_t memory_heap, uint64_t bytes) {
    if (memory_heap >= dev->memory.profile.heap_count) {
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "there is no memory heap %u; they run from 0 to %u",
                    memory_heap, dev->memory.profile.heap_count - 1);
    }
    dev->memory.budgets[memory_heap] = bytes;
    return true;
}

void churn_fail_next(churn_device *dev, uint64_t n) {
    dev->memory.fail_countdown = n;
}

int churn_by_block_id(const void *a, const void *b) {
    uint32_t left = ((const block_address *)a)->id, right = ((const block_address *)b)->id;
    return (left > right) - (left < right);
}
