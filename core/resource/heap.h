// dev:heap: memory in which the script chooses the offsets. To the ledger's stats it is one allocation.
#ifndef CHURN_RESOURCE_HEAP_H
#define CHURN_RESOURCE_HEAP_H

#include "resource/resource.h"
#include "sync/alias.h"

typedef struct {
    object_detail detail;
    uint64_t size;
    bool aliasing;
    alias_heap aliases;
    range_tree placed; // a ledger_range for each resource, with offsets from the heap's start
} heap_detail;

// Checks the place against the heap and the resources in it, and takes it.
bool churn_heap_add(churn_resources *resources, object *container, resource *res, uint64_t offset,
                    const memory_needs *needs);
// Call last, once the resource is bound. If the heap allows aliasing, the resource starts active unless it is
// placed over a live one.
bool churn_heap_start_alias(churn_resources *resources, resource *res);
// Tells the ledger's listeners that a resource was placed or is being freed, if its heap allows aliasing.
void churn_report_alias(churn_resources *resources, const resource *res, churn_event_type event);
void churn_heap_remove(churn_resources *resources, resource *res);

#endif
