// The table behind handles.
#ifndef CHURN_RESOURCE_OBJECT_H
#define CHURN_RESOURCE_OBJECT_H

#include "ledger/ledger.h"
#include "resource/api.h"
#include "sync/rules.h"

typedef enum {
    OBJECT_FREE,
    OBJECT_LIVE,
    OBJECT_RETIRED,       // waits for the GPU, or for what it contains
    OBJECT_ENDED_IN_MOVE, // waits for the end of the pass that moves it
} object_state;

// An object's *detail* is the structure of its own kind, such as a resource or a ring. Each starts with this.
// An allocation has none.
typedef struct {
    access_record uses[CHURN_QUEUES]; // the script's latest on each queue
    churn_site ended;
} object_detail;

typedef struct {
    object_label label;
    uint32_t generation, index;
    uint32_t next; // in the free list, or among those that wait for one submission
    object_state state;
    ledger_range *range; // NULL unless it has memory of its own
    churn_handle pool; // the script's pool that it was made for, which it returns to after a stay on the host
    churn_residency residency;
    bool pinned, dedicated;
    bool evicted; // it was spilled or migrated to the host's memory
    bool has_lifetime, watched;
    bool moving;
    bool is_page;           // of a sparse resource; see sparse.h
    bool retired;           // it ended by retire(), and not by release()
    bool awaits_submission; // it is among the retired objects that wait for a list
    union {
        object_detail *detail;
        churn_site ended;     // where there is no detail
        uint64_t page_number; // of a page, until it is unbound
    };
} object;

enum { SLAB_OBJECTS = 256 };

// Objects never move, so the core may hold pointers to them.
typedef struct {
    ARRAY(object *) slabs;
    uint32_t count; // of slots; the first is unused
    uint32_t first_free, last_free, free_count;
    object
        *prepared; // a slot that is not committed yet. If making its object fails, the next object takes it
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

static inline object *holder_of(const object_table *table, const ledger_range *range) {
    return object_at(table, churn_slot(range->holder.handle));
}

static inline object_detail *detail_of(const object *subject) {
    return subject->label.kind == CHURN_ALLOCATION || subject->state == OBJECT_FREE ? NULL : subject->detail;
}

static inline void note_use(object_detail *used, const access_record *access) {
    used->uses[access->queue] = *access;
}

// For an immediate call on that queue that used all of the object. The call has finished, and so has all that
// it was ordered after.
void churn_forget_uses(object_detail *used, churn_queue queue, const uint64_t *ordered_after);

// Faults and gives NULL unless the object is live and of one of those kinds.
object *churn_find(churn_resources *resources, churn_handle handle, uint32_t kinds);

// For hazard_reporter. The context is an object_table.
const object_label *churn_label_of(const void *table, churn_handle handle);

// An object is made in two steps, so that what fails between them has nothing to undo.
object *churn_object_prepare(churn_resources *resources, churn_kind kind, const char *name);
object *churn_object_prepare_placed(churn_resources *resources, churn_kind kind,
                                    const churn_place_desc *place, churn_residency residency);
churn_handle churn_object_commit(churn_resources *resources, object *prepared, object_detail *detail);
void churn_object_recycle(churn_resources *resources, object *freed);
void churn_object_table_free(object_table *table);

#endif
