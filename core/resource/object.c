#include "resource/resources.h"

#include <string.h>

// A freed slot is not reused at once, so that a use after release can still name the object and its end.
enum { SLOTS_BEFORE_REUSE = 256 };

static void fail_released(churn_resources *resources, const object *dead) {
    if (!dead) {
        (void)FAIL(resources, CHURN_RELEASED, "the object was released or retired long before this use");
        return;
    }
    const object_detail *detail = detail_of(dead);
    churn_site ended = detail ? detail->ended : dead->ended;
    const char *how = !dead->retired       ? "released"
                      : dead->has_lifetime ? "retired (it has a lifetime)"
                                           : "retired";
    (void)FAIL_ON(resources, &dead->label, CHURN_RELEASED, "%s was %s at %s, and is used at %s",
                  NAME_OF(resources, &dead->label), how, WHERE(resources, ended),
                  WHERE(resources, resources->sink->site));
}

object *churn_find(churn_resources *resources, churn_handle handle, uint32_t kinds) {
    object *found = object_lookup(&resources->objects, handle);
    if (!found || found->state != OBJECT_LIVE) {
        fail_released(resources, found);
        return NULL;
    }
    if (!(kinds & KIND_BIT(found->label.kind))) {
        (void)FAIL_ON(resources, &found->label, CHURN_INVALID_ARGUMENT,
                      "%s is the wrong kind of object for this call", NAME_OF(resources, &found->label));
        return NULL;
    }
    return found;
}

bool churn_alive(const churn_resources *resources, churn_handle handle) {
    return live_object(&resources->objects, handle) != NULL;
}

const object_label *churn_label_of(const void *table, churn_handle handle) {
    const object *found = object_lookup(table, handle);
    return found ? &found->label : NULL;
}

static object *take_slot(object_table *table) {
    if (table->free_count > SLOTS_BEFORE_REUSE) {
        object *slot = object_at(table, table->first_free);
        table->first_free = slot->next;
        table->free_count--;
        return slot;
    }
    if (table->count == table->slabs.count * SLAB_OBJECTS) {
        object *slab = array_reserve(&table->slabs, 1) ? calloc(SLAB_OBJECTS, sizeof *slab) : NULL;
        if (!slab) return NULL;
        *array_next(&table->slabs) = slab;
    }
    // Slot 0 is never used, so that the handle 0 can mean no object.
    if (table->count == 0) table->count = 1;
    object *slot = object_at(table, table->count);
    slot->index = table->count++;
    return slot;
}

object *churn_object_prepare(churn_resources *resources, churn_kind kind, const char *name) {
    object_table *table = &resources->objects;
    if (!table->prepared) table->prepared = take_slot(table);
    object *slot = table->prepared;
    char *copy = slot && name ? strdup(name) : NULL;
    if (!slot || (name && !copy)) {
        churn_no_memory(resources->sink);
        return NULL;
    }
    free(slot->label.name);
    *slot = (object){.generation = slot->generation + 1,
                     .index = slot->index,
                     .label = {.name = copy, .site = resources->sink->site, .kind = kind}};
    return slot;
}

object *churn_object_prepare_placed(churn_resources *resources, churn_kind kind,
                                    const churn_place_desc *place, churn_residency residency) {
    if (place->lifetime && !array_reserve(&resources->lifetimes.expiries, 1)) {
        churn_no_memory(resources->sink);
        return NULL;
    }
    object *slot = churn_object_prepare(resources, kind, place->name);
    if (!slot) return NULL;
    slot->pinned = place->pinned || place->heap;
    slot->residency = residency;
    slot->dedicated = place->dedicated;
    return slot;
}

churn_handle churn_object_commit(churn_resources *resources, object *prepared, object_detail *detail) {
    resources->objects.prepared = NULL;
    prepared->state = OBJECT_LIVE;
    prepared->detail = detail;
    return handle_of(prepared);
}

void churn_object_recycle(churn_resources *resources, object *freed) {
    object_table *table = &resources->objects;
    freed->state = OBJECT_FREE;
    if (table->free_count++) {
        object_at(table, table->last_free)->next = freed->index;
    } else {
        table->first_free = freed->index;
    }
    table->last_free = freed->index;
}

void churn_object_table_free(object_table *table) {
    for (uint32_t i = 1; i < table->count; i++)
        free(object_at(table, i)->label.name);
    for (size_t i = 0; i < table->slabs.count; i++)
        free(table->slabs.items[i]);
    array_free(&table->slabs);
}

void churn_forget_uses(object_detail *used, churn_queue queue, const uint64_t *ordered_after) {
    for (churn_queue each = 0; each < CHURN_QUEUES; each++)
        if (each == queue || used->uses[each].value <= ordered_after[each]) used->uses[each].value = 0;
}
