// Pools of blocks, and the totals that they add up to.
#ifndef CHURN_MEMORY_POOL_H
#define CHURN_MEMORY_POOL_H

#include "memory/backing.h"
#include "memory/types.h"
#include "placement/space.h"
#include "resource/object.h"

typedef struct {
    uint32_t id; // 0 marks an unused slot
    uint32_t ranges;
    uint64_t size, used;
    uint32_t memory_type;
    bool dedicated, kept;
    backing real; // under a profile, empty until a resource is bound
} block;

typedef struct pool {
    object_detail detail;
    object *owner; // NULL for a default pool
    uint32_t index;
    purpose purpose;
    uint32_t memory_type, memory_heap, real_type;
    uint64_t atom, real_atom; // what allocations and real resources are rounded to; 1 where coherent
    uint64_t block_size;
    uint32_t max_blocks;

    churn_space *space;
    ARRAY(block) blocks; // by space_block
    space_block spare;   // the empty block kept for reuse, if it is still empty
    uint32_t objects;
    uint64_t retired; // of the bytes in use, those that only wait for the GPU
    uint64_t used, reserved, block_count, driver_allocations;
    struct churn_plan *plan; // the running job's
} pool;

typedef struct {
    uint32_t id, pool;
    space_block slot;
} block_address;

typedef struct {
    churn_profile profile;
    bool emulated;
    uint64_t block_size; // the script's choice, or 0
    ARRAY(pool *) pools; // NULL where one was released
    pool *defaults[CHURN_RESIDENCIES];
    ARRAY(block_address) presets; // in order of id
    ARRAY(block_address) order;   // a snapshot's, kept here because its visitor may leave by longjmp
    uint64_t budgets[CHURN_MAX_HEAPS], reserved[CHURN_MAX_HEAPS], driver_allocations[CHURN_MAX_HEAPS];
    uint64_t blocks, blocks_freed;
    uint32_t last_block_id;
    uint64_t fail_countdown;
} memory_state;

bool churn_memory_init(churn_device *dev, const churn_device_desc *desc);
void churn_memory_free(churn_device *dev);

// The default pool of that type's heap whose real memory suits `real_types`, made if need be.
pool *churn_default_pool(churn_device *dev, purpose wanted, uint32_t memory_type, uint32_t real_types);
void churn_pool_destroy(churn_device *dev, pool *doomed);
bool churn_check_memory_type(churn_device *dev, uint32_t memory_type);
churn_residency churn_pool_residency(const pool *owner);
// -1 if none of `real_types` will do.
int churn_choose_real_type(const churn_gpu *gpu, purpose wanted, uint32_t real_types);
// The rounding that memory of that type needs. A real resource also meets the real device's.
uint64_t churn_atom_of(const churn_device *dev, uint32_t memory_type, int real_type);

// The bytes that the heap's budget has left for new blocks, with and without its pools' spare blocks.
uint64_t churn_heap_left(const churn_device *dev, uint32_t memory_heap, bool without_spares);
// Is false, with an out_of_memory fault of that cause and no message yet.
#define NO_BLOCK(dev, cause) (churn_no_block(dev, cause), false)
void churn_no_block(churn_device *dev, churn_cause cause);
// A fault's `cause` says which limit refused the block; its message is the caller's to write.
bool churn_pool_add_block(churn_device *dev, pool *owner, uint64_t size, uint32_t memory_type, bool dedicated,
                          space_block *out);
// Gives the block real memory if it has none.
bool churn_pool_back(churn_device *dev, pool *owner, space_block slot);
void churn_pool_drop_empty_blocks(churn_device *dev, pool *owner);
void churn_pool_remove_block(churn_device *dev, pool *owner, space_block slot);

// Adds a range that was taken from the pool's space to the totals.
void churn_pool_count(pool *owner, space_range range);
void churn_pool_give_back(churn_device *dev, pool *owner, space_range range);

// Orders block addresses, for qsort and bsearch.
int churn_by_block_id(const void *a, const void *b);
churn_location churn_pool_location(const churn_device *dev, const pool *owner, space_range range);
churn_block_info churn_describe_block(const pool *owner, const block *subject);
churn_range_info churn_describe_range(const churn_device *dev, const pool *owner, space_range range);

#endif
