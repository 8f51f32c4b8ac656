// Storage that the script lays out itself.
#ifndef CHURN_MEMORY_HEAP_H
#define CHURN_MEMORY_HEAP_H

#include "memory/place.h"
#include "resource/resource.h"

typedef struct {
    object_detail detail;
    uint64_t size;
    churn_residency residency;
    tree_node *placements; // of resources, by offset
} heap;

// Checks the placement against the heap and its neighbours.
bool churn_heap_admits(churn_device *dev, const object *container, const object *guest, uint64_t offset,
                       const memory_needs *needs);
void churn_heap_add(object *container, resource *guest, uint64_t offset, uint64_t size);
void churn_heap_remove(churn_device *dev, resource *guest);

#endif
