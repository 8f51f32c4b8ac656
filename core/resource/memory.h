// From a script's description to a place in memory, and the objects that are nothing but memory.
#ifndef CHURN_RESOURCE_MEMORY_H
#define CHURN_RESOURCE_MEMORY_H

#include "resource/resources.h"

// The detail of a CHURN_POOL.
typedef struct {
    object_detail detail;
    ledger_pool *pool;
} pool_detail;

// What the driver, or the script, asks of the memory.
typedef struct {
    uint64_t size, alignment;
    bool image, maps_briefly;
    uint32_t usage;
    uint32_t allowed_types;    // a bit for each, or 0 for all
    const object_label *label; // under which its range is shown, if that is not the object's own
    uint64_t rest_of_bind;     // as in memory_request
} memory_needs;

// Faults and gives NULL unless the handle is a live pool.
ledger_pool *churn_find_pool(churn_resources *resources, churn_handle handle);
// An alignment of 0 is none.
bool churn_check_alignment(churn_resources *resources, uint64_t alignment);
// Checks the parts of a description that are not about its size, and works out its residency.
bool churn_resolve_residency(churn_resources *resources, const churn_place_desc *desc, churn_residency *out);

// Gives a prepared object its range, unless it is placed in a heap. The range must then be committed in the
// ledger once the object is, or cancelled with the allocator.
bool churn_place_object(churn_resources *resources, object *prepared, const churn_place_desc *desc,
                        const memory_needs *needs);
// The two halves of that, for an object that is not in a dictated block. The first tells the ledger's
// listeners.
void churn_report_request(churn_resources *resources, const object *prepared, const churn_place_desc *desc,
                          const memory_needs *needs);
bool churn_ask_allocator(churn_resources *resources, object *prepared, const churn_place_desc *desc,
                         const memory_needs *needs);
// The purpose of the memory that the object is in now.
vkchurn_purpose churn_current_purpose(const object *placed);
// Call when a range has left the pool, which frees a retired one that is now empty.
void churn_range_left_pool(churn_resources *resources, const ledger_pool *pool);

#endif
