// Which bytes some work is certain to touch, and which of its accesses touches a byte. It needs the lock.
#ifndef CHURN_LAYER_RACES_FOOTPRINTS_H
#define CHURN_LAYER_RACES_FOOTPRINTS_H

#include "work.h"

// Fills the footprints' `reads`, `writes` and `possible_reads`, which must be empty, from the accesses that
// are not released. Call it only once the work has begun, as it reads indices.
void measure_footprints(work *pending);

typedef enum { CERTAIN_READ, CERTAIN_WRITE, ANY_READ } access_class;

typedef struct {
    const work_access *access;
    byte_range bytes; // those of its bytes that run on from the one that was asked about
} found_access;

// The byte must be in the footprint's set for that class of access.
found_access find_access(const footprint *place, uint64_t offset, access_class wanted);

#endif
