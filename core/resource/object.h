// The table behind handles.
#ifndef CHURN_RESOURCE_OBJECT_H
#define CHURN_RESOURCE_OBJECT_H

#include "placement/space.h"
#include "sync/rules.h"

typedef enum {
    OBJECT_FREE,
    OBJECT_LIVE,
    OBJECT_RETIRED, // waits for the GPU, or for what it contains
    OBJECT_DOOMED,  // waits for the end of the pass that moves it
} object_state;

// How the detail of every kind but an allocation starts.
typedef struct {
    access_record uses[CHURN_QUEUES]; // the script's latest on each queue
    churn_site ended;
} object_detail;

// This is all that an allocation costs beside its range, so it is kept small.
typedef struct {
    uint32_t generation, index;
    uint32_t next; // in the free list, or among those parked on a submission
    uint32_t pool;
    space_range range;
    unsigned kind : 3, state : 2;
    bool pinned : 1, dedicated : 1, mortal : 1, watched : 1, moving : 1, parked : 1, retired : 1;
    bool owned : 1; // by a ring
    churn_site site;
    char *name;
    union {
        object_detail *detail;
        churn_site ended; // where there is no detail
    };
} object;

enum { SLAB_OBJECTS = 256 };

// Objects never move, so the core may hold pointers to them.
typedef struct {
    ARRAY(object *) slabs;
    uint32_t count; // of slots; the first is unused
    uint32_t first_free, last_free, free_count;
    object *prepared;
} object_table;

#define KIND_BIT(kind) (1U << (kind))
#define RESOURCE_KINDS (KIND_BIT(CHURN_BUFFER) | KIND_BIT(CHURN_TEXTURE))
#define MOVABLE_KINDS (RESOURCE_KINDS | KIND_BIT(CHURN_ALLOCATION))
#define EVERY_KIND UINT32_MAX

static inline object *object_at(const object_table *table, uint32_t index) {
    return &table->slabs.items[index / SLAB_OBJECTS][index % SLAB_OBJECTS];
}

static inline churn_handle handle_of(const object *subject) {
    return (churn_handle)subject->generation << 32 | subject->index;
}

// The slot, in whatever state, unless it has been used again.
static inline object *object_lookup(const object_table *table, churn_handle handle) {
    uint32_t index = churn_slot(handle);
    object *found = index && index < table->count ? object_at(table, index) : NULL;
    return found && found->generation == handle >> 32 ? found : NULL;
}

static inline object *live_object(const object_table *table, churn_handle handle) {
    object *found = object_lookup(table, handle);
    return found && found->state == OBJECT_LIVE ? found : NULL;
}

static inline object_detail *detail_of(const object *subject) {
    return subject->kind == CHURN_ALLOCATION || subject->state == OBJECT_FREE ? NULL : subject->detail;
}

// Faults and gives NULL unless the object is live and of one of those kinds.
object *churn_find(churn_device *dev, churn_handle handle, uint32_t kinds);

// An object is made in two steps, so that what fails between them has nothing to undo.
object *churn_object_prepare(churn_device *dev, churn_kind kind, const char *name);
object *churn_object_prepare_placed(churn_device *dev, churn_kind kind, const churn_place_desc *place,
                                    churn_residency residency);
churn_handle churn_object_commit(churn_device *dev, object *prepared, object_detail *detail);
void churn_object_recycle(churn_device *dev, object *freed);
void churn_object_table_free(object_table *table);

#endif
