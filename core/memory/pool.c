#include "base/math.h"
#include "device/device.h"
#include "planner/plan.h"

#define DEFAULT_BLOCK_SIZE (64 * CHURN_MIB)

// A small heap is split into at least this many blocks, so that one pool cannot take it all at once.
enum { BLOCKS_IN_A_SMALL_HEAP = 8 };

bool churn_memory_init(churn_device *dev, const churn_device_desc *desc) {
    memory_state *memory = &dev->memory;
    memory->profile = dev->gpu->info.memory;
    memory->emulated = desc->profile != NULL;
    memory->block_size = desc->block_size;
    if (desc->block_size > CHURN_MAX_SIZE)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "block_size is above 2^48 bytes");
    if (desc->profile &&
        !churn_complete_profile(desc->profile, &dev->gpu->info.memory, &memory->profile, &dev->fault))
        return false;
    for (uint32_t i = 0; i < memory->profile.heap_count; i++)
        memory->budgets[i] = memory->profile.heaps[i].size;
    return true;
}

void churn_memory_free(churn_device *dev) {
    for (size_t i = 0; i < dev->memory.pools.count; i++)
        if (dev->memory.pools.items[i]) churn_pool_destroy(dev, dev->memory.pools.items[i]);
    array_free(&dev->memory.pools);
    array_free(&dev->memory.presets);
    array_free(&dev->memory.order);
}

const churn_profile *churn_device_profile(const churn_device *dev) {
    return &dev->memory.profile;
}

int churn_residency_type(const churn_device *dev, churn_residency residency) {
    int type = churn_choose_type(&dev->memory.profile, (purpose)residency, UINT32_MAX);
    if (type >= 0 || residency != CHURN_GPU_UPLOAD) return type;
    return churn_choose_type(&dev->memory.profile, (purpose)CHURN_UPLOAD, UINT32_MAX);
}

bool churn_check_memory_type(churn_device *dev, uint32_t memory_type) {
    uint32_t count = dev->memory.profile.type_count;
    return memory_type < count ||
           FAIL(dev, CHURN_INVALID_ARGUMENT, "there is no memory type %u; they run from 0 to %u", memory_type,
                count - 1);
}

churn_residency churn_pool_residency(const pool *owner) {
    return owner->purpose == PURPOSE_SPILLED ? CHURN_GPU : (churn_residency)owner->purpose;
}

static bool needs_flushes(uint32_t flags) {
    return flags & CHURN_HOST_VISIBLE && !(flags & CHURN_HOST_COHERENT);
}

uint64_t churn_atom_of(const churn_device *dev, uint32_t memory_type, int real_type) {
    const churn_profile *profile = &dev->memory.profile, *real = &dev->gpu->info.memory;
    bool listed = needs_flushes(profile->types[memory_type].flags);
    if (real_type < 0) return listed ? profile->atom : 1;
    return listed || needs_flushes(real->types[real_type].flags) ? max_u64(profile->atom, real->atom) : 1;
}

int churn_choose_real_type(const churn_gpu *gpu, purpose wanted, uint32_t real_types) {
    // A type that buffers accept too lets buffers and textures share blocks.
    uint32_t mask = real_types & gpu->buffer_types ? real_types & gpu->buffer_types : real_types;
    int type = churn_choose_type(&gpu->info.memory, wanted, mask);
    if (type >= 0) return type;
    purpose stand_in = (purpose)(wanted == PURPOSE_SPILLED ? CHURN_GPU : CHURN_UPLOAD);
    return wanted == (purpose)CHURN_GPU ? -1 : churn_choose_type(&gpu->info.memory, stand_in, mask);
}

static pool *create_pool(churn_device *dev, purpose wanted, uint32_t memory_type, uint32_t real_types) {
    memory_state *memory = &dev->memory;
    int real_type = churn_choose_real_type(dev->gpu, wanted, real_types);
    if (real_type < 0) {
        (void)FAIL(dev, CHURN_UNSUPPORTED, "the device has no memory for this resource in this residency");
        return NULL;
    }
    size_t index = 0;
    while (index < memory->pools.count && memory->pools.items[index])
        index++;
    pool *made = calloc(1, sizeof *made);
    churn_space *space =
        made && array_reserve(&memory->pools, 1) ? churn_space_create(memory->profile.granularity) : NULL;
    if (!space) {
        free(made);
        churn_no_memory(dev);
        return NULL;
    }
    uint32_t heap = memory->profile.types[memory_type].heap;
    uint64_t share = max_u64(memory->profile.heaps[heap].size / BLOCKS_IN_A_SMALL_HEAP, 1);
    uint64_t block_size = memory->block_size ? memory->block_size : min_u64(DEFAULT_BLOCK_SIZE, share);
    *made = (pool){.index = (uint32_t)index,
                   .purpose = wanted,
                   .memory_type = memory_type,
                   .memory_heap = heap,
                   .real_type = (uint32_t)real_type,
                   .atom = churn_atom_of(dev, memory_type, -1),
                   .real_atom = churn_atom_of(dev, memory_type, real_type),
                   .block_size = min_u64(block_size, memory->profile.max_allocation_size),
                   .space = space};
    memory->pools.count += index == memory->pools.count;
    memory->pools.items[index] = made;
    return made;
}

pool *churn_default_pool(churn_device *dev, purpose wanted, uint32_t memory_type, uint32_t real_types) {
    const memory_state *memory = &dev->memory;
    for (size_t i = 0; i < memory->pools.count; i++) {
        pool *each = memory->pools.items[i];
        if (each && !each->owner && each->purpose == wanted && real_types >> each->real_type & 1 &&
            each->memory_heap == memory->profile.types[memory_type].heap)
            return each;
    }
    return create_pool(dev, wanted, memory_type, real_types);
}

bool churn_create_pool(churn_device *dev, const churn_pool_desc *desc, churn_handle *out) {
    if (desc->block_size > CHURN_MAX_SIZE)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "block_size is above 2^48 bytes");
    if (desc->memory_type_given && !churn_check_memory_type(dev, desc->memory_type)) return false;
    int type = desc->memory_type_given ? (int)desc->memory_type : churn_residency_type(dev, desc->residency);
    if (type < 0) return FAIL(dev, CHURN_UNSUPPORTED, "the profile has no host-visible memory");
    object *owner = churn_object_prepare(dev, CHURN_POOL, desc->name);
    pool *made = owner ? create_pool(dev, (purpose)desc->residency, (uint32_t)type, UINT32_MAX) : NULL;
    if (!made) return false;
    made->owner = owner;
    made->max_blocks = desc->max_blocks;
    if (desc->block_size) made->block_size = desc->block_size;
    *out = churn_object_commit(dev, owner, &made->detail);
    return true;
}

void churn_pool_destroy(churn_device *dev, pool *doomed) {
    churn_plan_destroy(doomed->plan);
    for (size_t slot = 0; slot < doomed->blocks.count; slot++)
        if (doomed->blocks.items[slot].id) churn_pool_remove_block(dev, doomed, (space_block)slot);
    churn_space_destroy(doomed->space);
    array_free(&doomed->blocks);
    dev->memory.pools.items[doomed->index] = NULL;
    free(doomed);
}
