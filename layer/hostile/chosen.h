// Which resources the driver is hostile to; see mirror/driver_settings.h.
#ifndef CHURN_LAYER_HOSTILE_CHOSEN_H
#define CHURN_LAYER_HOSTILE_CHOSEN_H

#include "../objects.h"

static inline bool is_late(void) {
    return link_driver()->pace == PACE_LATE;
}

static inline bool is_dirty(void) {
    return link_driver()->fill == FILL_GARBAGE;
}

// Whether the layer may write to the program's memory itself.
static inline bool writes_to_memory(void) {
    return link_driver()->pace >= PACE_LATE || link_driver()->fill != FILL_NOTHING;
}

// `submission` is 0 where no work is involved.
bool is_chosen(const resource_record *resource, uint64_t submission);

// The rest need the lock.

// Threads create resources in another order on each run. So an identity counts only those that were created
// alike, and `likeness` is any number that sums up how.
uint64_t take_identity(uint64_t likeness);
// Tells the search that a chosen resource was exposed.
void expose(resource_record *resource, exposure how, submission_id work);
// Tells it again, with the name that the resource has now.
void expose_renamed(resource_record *resource);

#endif
