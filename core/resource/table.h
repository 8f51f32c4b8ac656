// Bindless descriptor tables. A list looks at a slot when it is submitted, as with UPDATE_AFTER_BIND.
#ifndef CHURN_RESOURCE_TABLE_H
#define CHURN_RESOURCE_TABLE_H

#include "resource/set.h"

typedef struct {
    set_entry entry;                  // its `resource` is 0 while the slot is empty
    access_record uses[CHURN_QUEUES]; // the latest on each queue
} table_slot;

typedef struct {
    object_detail detail;
    uint32_t slot_count, set_count;
    uint64_t *set_slots; // a bit for each slot that is set
    table_slot slots[];
} descriptor_table;

// Faults unless the table has that slot.
bool churn_check_slot(churn_resources *resources, const object *table, uint32_t slot);
// Writes the numbers of the `set_count` slots that are set, in order.
void churn_table_filled_slots(const descriptor_table *table, uint32_t *out);

#endif
