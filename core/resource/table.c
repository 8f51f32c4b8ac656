#include "resource/table.h"

#include "resource/hazard.h"

enum { WORD_BITS = 64 };

bool churn_create_table(churn_resources *resources, const churn_table_desc *desc, churn_handle *out) {
    if (!desc->slots || desc->slots > CHURN_MAX_TABLE_SLOTS)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a descriptor table needs `slots`, from 1 to %d",
                    CHURN_MAX_TABLE_SLOTS);
    object *made = churn_object_prepare(resources, CHURN_TABLE, desc->name);
    if (!made) return false;
    size_t bitmap_size = divide_up(desc->slots, WORD_BITS) * sizeof(uint64_t);
    descriptor_table *table = calloc(1, sizeof *table + desc->slots * sizeof *table->slots + bitmap_size);
    if (!table) return NO_MEMORY(resources);
    table->slot_count = desc->slots;
    table->set_slots = (uint64_t *)(table->slots + desc->slots);
    *out = churn_object_commit(resources, made, &table->detail);
    return true;
}

bool churn_check_slot(churn_resources *resources, const object *table, uint32_t slot) {
    uint32_t count = ((const descriptor_table *)table->detail)->slot_count;
    return slot < count ||
           FAIL_ON(resources, &table->label, CHURN_OUT_OF_BOUNDS, "slot %u is outside %s, which has 0 to %u",
                   slot, NAME_OF(resources, &table->label), count - 1);
}

bool churn_table_set(churn_resources *resources, churn_handle handle, uint32_t index,
                     const churn_binding *binding) {
    const object *found = churn_find(resources, handle, KIND_BIT(CHURN_TABLE));
    set_entry entry = {0};
    if (!found || !churn_check_slot(resources, found, index) ||
        (binding && !churn_resolve_entry(resources, binding, &entry)))
        return false;
    descriptor_table *table = (descriptor_table *)found->detail;
    table_slot *slot = &table->slots[index];
    for (int queue = 0; !resources->permissive && queue < CHURN_QUEUES; queue++) {
        if (has_finished(&slot->uses[queue], &resources->clock->known)) continue;
        churn_fail_slot_in_use(resources, found, index, &slot->uses[queue]);
        return false;
    }
    if (!slot->entry.resource != !entry.resource) {
        table->set_slots[index / WORD_BITS] ^= (uint64_t)1 << index % WORD_BITS;
        table->set_count = entry.resource ? table->set_count + 1 : table->set_count - 1;
    }
    slot->entry = entry;
    return true;
}

void churn_table_filled_slots(const descriptor_table *table, uint32_t *out) {
    for (uint32_t word = 0, listed = 0; listed < table->set_count; word++)
        for (uint64_t rest = table->set_slots[word]; rest; rest &= rest - 1)
            out[listed++] = word * WORD_BITS + (uint32_t)__builtin_ctzll(rest);
}
