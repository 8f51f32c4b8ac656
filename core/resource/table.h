// Bindless descriptor tables. A list looks at a slot when it is submitted, as with UPDATE_AFTER_BIND.
#ifndef CHURN_RESOURCE_TABLE_H
#define CHURN_RESOURCE_TABLE_H

#include "gpu/descriptors.h"
#include "resource/set.h"

// A Vulkan descriptor set that points at a slot's entry, or at one mip or one part of it. Descriptor indexing
// is an optional feature, so a table is many such sets and not one array. Each is written when a shader first
// needs it, since only then are the layout and the stage known, and it stays until its slot is set again.
typedef struct slot_descriptor {
    struct slot_descriptor *next; // in a slot's ring, or among the spare ones
    const kernel *user;
    VkDescriptorSet set;
    descriptor_target target;
    descriptor_views views;
} slot_descriptor;

typedef struct {
    set_entry entry;                  // its `resource` is 0 while the slot is empty
    access_record uses[CHURN_QUEUES]; // the latest on each queue
    slot_descriptor *last_bound;      // of a ring, in the order in which they are bound
} table_slot;

typedef struct {
    object_detail detail;
    uint32_t slot_count, set_count;
    uint64_t *set_slots;  // a bit for each slot that is set
    bool *groups_counted; // for each 64 slots, whether they count toward the limit on the host's memory
    uint64_t host_bytes;  // all that counts toward it
    descriptor_pools pools;
    slot_descriptor
        *spare[KERNEL_STAGES * KERNELS]; // for each kernel, the sets that no slot has, with no views
    table_slot slots[];
} descriptor_table;

static inline void note_use_of_slot(descriptor_table *table, uint32_t slot, const access_record *access) {
    table->slots[slot].uses[access->queue] = *access;
}

// Faults unless the table has that slot.
bool churn_check_slot(churn_resources *resources, const object *table, uint32_t slot);
// Writes the numbers of the `set_count` slots that are set, in order.
void churn_table_filled_slots(const descriptor_table *table, uint32_t *out);

// Gives the set through which the kernel reaches that part of the slot's entry.
bool churn_slot_descriptor_set(const gpu_context *context, descriptor_table *table, uint32_t slot,
                               const kernel *user, const descriptor_target *target, VkDescriptorSet *out);
// Frees all but the table itself.
void churn_table_free_descriptors(churn_gpu *gpu, descriptor_table *table);

#endif
