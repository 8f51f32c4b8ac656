// Finds a request its pool and range, or explains why there is none.
#ifndef CHURN_MEMORY_PLACE_H
#define CHURN_MEMORY_PLACE_H

#include "memory/pool.h"

// What the driver, or the script, asks of the memory.
typedef struct {
    uint64_t size, alignment;
    uint32_t real_types;
    bool image;
    bool real; // something will be bound to it
} memory_needs;

typedef struct {
    pool *pool;
    space_range range;
} spot;

// These two fault and give NULL if there is no such pool.
pool *churn_usual_pool(churn_device *dev, churn_residency residency, uint32_t real_types);
pool *churn_find_pool(churn_device *dev, churn_handle handle);
// Counts a range just taken from the pool's space; false if it is 0.
bool churn_claim(pool *target, space_range range, spot *out);
// Whether the last fault is a refused block, whose message churn_explain_no_room() has yet to write.
bool churn_no_room(const churn_device *dev);

// Checks the parts of a description that are not about its size, and settles its residency.
bool churn_settle_residency(churn_device *dev, const churn_place_desc *desc, churn_residency *out);
// Takes and counts a range for a prepared object. Not for placed resources.
bool churn_place(churn_device *dev, const object *owner, const churn_place_desc *desc,
                 churn_residency residency, const memory_needs *needs, spot *out);
// Takes and counts a range in this pool, with a new block if need be. A fault's message is left unwritten.
bool churn_place_in(churn_device *dev, pool *target, const space_request *request, bool dedicated, spot *out);
// Makes the range the object's own, and gives it back with the object.
void churn_occupy(churn_device *dev, object *owner, const spot *place);
void churn_vacate(churn_device *dev, object *owner);
// Takes back a range that no object came to own, with the block if that was made for it.
void churn_unplace(churn_device *dev, spot place, uint32_t last_block_id);

void churn_explain_no_room(churn_device *dev, const object *owner, pool *target, uint64_t size,
                           bool dedicated);

#endif
