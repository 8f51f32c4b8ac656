#include "resource/table.h"

#include "resource/resources.h"

#include <string.h>

enum { WORD_BITS = 64 };

static bool take_host_memory(const gpu_context *context, descriptor_table *table, uint64_t size) {
    if (!churn_take_host_memory(&context->gpu->host, context->sink, size, context->gpu->info.name,
                                "Release a descriptor table, set fewer of its slots"))
        return false;
    table->host_bytes += size;
    return true;
}

// ---- Vulkan's descriptor sets ----

// All of one slot's descriptors are of the same buffer or image.
static bool points_at(const slot_descriptor *made, const kernel *user, const descriptor_target *target) {
    const descriptor_target *own = &made->target;
    return made->user == user && own->bytes.offset == target->bytes.offset && own->layout == target->layout &&
           memcmp(&own->image.range, &target->image.range, sizeof own->image.range) == 0;
}

// Commands bind a slot's descriptors in the same order each time, so the search mostly ends at its first
// step.
static slot_descriptor *find_descriptor(const table_slot *slot, const kernel *user,
                                        const descriptor_target *target) {
    for (slot_descriptor *each = slot->last_bound; each;) {
        each = each->next;
        if (points_at(each, user, target)) return each;
        if (each == slot->last_bound) break;
    }
    return NULL;
}

static bool add_spare(const gpu_context *context, descriptor_table *table, const kernel *user) {
    if (!take_host_memory(context, table, sizeof(slot_descriptor))) return false;
    slot_descriptor *added = calloc(1, sizeof *added);
    if (!added) return NO_MEMORY(context);
    if (!churn_allocate_descriptor_set(context, &table->pools, user->set_layout, 1, &added->set)) {
        free(added);
        return false;
    }
    added->user = user;
    table->spare[user->index] = added;
    return true;
}

static slot_descriptor *add_descriptor(const gpu_context *context, descriptor_table *table, table_slot *slot,
                                       const kernel *user, const descriptor_target *target) {
    if (!table->spare[user->index] && !add_spare(context, table, user)) return NULL;
    slot_descriptor *added = table->spare[user->index];
    if (!churn_point_descriptor(context, user, added->set, target, &added->views)) return NULL;
    table->spare[user->index] = added->next;
    added->target = *target;
    slot_descriptor *before = slot->last_bound ? slot->last_bound : added;
    added->next = before->next;
    before->next = added;
    return added;
}

bool churn_slot_descriptor_set(const gpu_context *context, descriptor_table *table, uint32_t index,
                               const kernel *user, const descriptor_target *target, VkDescriptorSet *out) {
    table_slot *slot = &table->slots[index];
    slot_descriptor *found = find_descriptor(slot, user, target);
    if (!found) found = add_descriptor(context, table, slot, user, target);
    if (!found) return false;
    slot->last_bound = found;
    *out = found->set;
    return true;
}

static void make_descriptors_spare(const churn_gpu *gpu, descriptor_table *table, table_slot *slot) {
    if (!slot->last_bound) return;
    slot_descriptor *rest = slot->last_bound->next;
    slot->last_bound->next = NULL;
    slot->last_bound = NULL;
    for (slot_descriptor *each; (each = rest);) {
        rest = each->next;
        churn_descriptor_views_destroy(gpu, each->views);
        each->next = table->spare[each->user->index];
        table->spare[each->user->index] = each;
    }
}

void churn_table_free_descriptors(churn_gpu *gpu, descriptor_table *table) {
    for (uint32_t i = 0; table->pools.pools.count && i < table->slot_count; i++)
        make_descriptors_spare(gpu, table, &table->slots[i]);
    for (size_t i = 0; i < COUNT_OF(table->spare); i++) {
        for (slot_descriptor *each; (each = table->spare[i]);) {
            table->spare[i] = each->next;
            free(each);
        }
    }
    churn_descriptor_pools_free(gpu, &table->pools);
    churn_return_host_memory(&gpu->host, table->host_bytes);
}

// ---- Slots ----

bool churn_create_table(churn_resources *resources, const churn_table_desc *desc, churn_handle *out) {
    if (!desc->slots || desc->slots > CHURN_MAX_TABLE_SLOTS)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a descriptor table needs `slots`, from 1 to %d",
                    CHURN_MAX_TABLE_SLOTS);
    object *made = churn_object_prepare(resources, CHURN_TABLE, desc->name);
    if (!made) return false;
    size_t groups = divide_up(desc->slots, WORD_BITS);
    descriptor_table *table =
        calloc(1, sizeof *table + desc->slots * sizeof *table->slots +
                      groups * (sizeof *table->set_slots + sizeof *table->groups_counted));
    if (!table) return NO_MEMORY(resources);
    table->slot_count = desc->slots;
    table->set_slots = (uint64_t *)(table->slots + desc->slots);
    table->groups_counted = (bool *)(table->set_slots + groups);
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
    const access_record *pending = pending_use(slot->uses, CHURN_QUEUES, resources->clock->known.on);
    if (pending) {
        phrase what = churn_phrase("slot %u of %s is set", index, NAME_OF(resources, &found->label));
        phrase advice =
            churn_phrase("Set another slot, and reuse this one once that list is done, or call %s first",
                         churn_wait_in_lua(pending->queue, pending->value).text);
        churn_explain_in_use(&resources->reporter, &found->label, "set", what.text, pending, advice.text);
        return false;
    }
    // The host commits pages only when they are written, so a large table with few slots set takes little.
    bool *counted = &table->groups_counted[index / WORD_BITS];
    if (!*counted && !take_host_memory(GPU_OF(resources), table, WORD_BITS * sizeof *slot)) return false;
    *counted = true;
    if (!slot->entry.resource != !entry.resource) {
        table->set_slots[index / WORD_BITS] ^= (uint64_t)1 << index % WORD_BITS;
        table->set_count = entry.resource ? table->set_count + 1 : table->set_count - 1;
    }
    make_descriptors_spare(resources->gpu, table, slot);
    slot->entry = entry;
    return true;
}

void churn_table_filled_slots(const descriptor_table *table, uint32_t *out) {
    for (uint32_t word = 0, listed = 0; listed < table->set_count; word++)
        for (uint64_t rest = table->set_slots[word]; rest; rest &= rest - 1)
            out[listed++] = word * WORD_BITS + (uint32_t)__builtin_ctzll(rest);
}
