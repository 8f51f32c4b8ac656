#include "device/device.h"

#include <string.h>

// Freed slots rest for a while, so that a use after release can still name the object and its end.
enum { RESTING_SLOTS = 256 };

static void fail_released(churn_device *dev, const object *dead) {
    if (!dead) {
        (void)FAIL(dev, CHURN_RELEASED, "the object was released or retired long before this use");
        return;
    }
    const object_detail *detail = detail_of(dead);
    churn_site ended = detail ? detail->ended : dead->ended;
    const char *how = !dead->retired ? "released" : dead->mortal ? "retired (it has a lifetime)" : "retired";
    (void)FAIL_ON(dev, dead, CHURN_RELEASED, "%s was %s at %s, and is used at %s",
                  churn_label(dev, dead).text, how, churn_where(dev, ended).text,
                  churn_where(dev, dev->site).text);
}

object *churn_find(churn_device *dev, churn_handle handle, uint32_t kinds) {
    object *found = object_lookup(&dev->objects, handle);
    if (!found || found->state != OBJECT_LIVE) {
        fail_released(dev, found);
        return NULL;
    }
    if (!(kinds & KIND_BIT(found->kind))) {
        (void)FAIL_ON(dev, found, CHURN_INVALID_ARGUMENT, "%s is the wrong kind of object for this call",
                      churn_label(dev, found).text);
        return NULL;
    }
    return found;
}

bool churn_alive(const churn_device *dev, churn_handle handle) {
    return live_object(&dev->objects, handle) != NULL;
}

static object *take_slot(object_table *table) {
    if (table->free_count > RESTING_SLOTS) {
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
    table->count += !table->count;
    object *slot = object_at(table, table->count);
    slot->index = table->count++;
    return slot;
}

object *churn_object_prepare(churn_device *dev, churn_kind kind, const char *name) {
    object_table *table = &dev->objects;
    if (!table->prepared) table->prepared = take_slot(table);
    object *slot = table->prepared;
    char *copy = slot && name ? strdup(name) : NULL;
    if (!slot || (name && !copy)) {
        churn_no_memory(dev);
        return NULL;
    }
    if (slot->name) free(slot->name);
    *slot = (object){.generation = slot->generation + 1,
                     .index = slot->index,
                     .kind = kind,
                     .site = dev->site,
                     .name = copy};
    return slot;
}

object *churn_object_prepare_placed(churn_device *dev, churn_kind kind, const churn_place_desc *place,
                                    churn_residency residency) {
    if (place->lifetime && !array_reserve(&dev->lifetimes.deaths, 1)) {
        churn_no_memory(dev);
        return NULL;
    }
    object *slot = churn_object_prepare(dev, kind, place->name);
    if (!slot) return NULL;
    slot->pinned = place->pinned || place->heap || residency != CHURN_GPU;
    slot->dedicated = place->dedicated;
    return slot;
}

churn_handle churn_object_commit(churn_device *dev, object *prepared, object_detail *detail) {
    dev->objects.prepared = NULL;
    prepared->state = OBJECT_LIVE;
    prepared->detail = detail;
    return handle_of(prepared);
}

void churn_object_recycle(churn_device *dev, object *freed) {
    object_table *table = &dev->objects;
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
        free(object_at(table, i)->name);
    for (size_t i = 0; i < table->slabs.count; i++)
        free(table->slabs.items[i]);
    array_free(&table->slabs);
}
