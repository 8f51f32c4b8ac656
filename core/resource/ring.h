// Upload rings: one mapped buffer, with a region for each frame in flight.
#ifndef CHURN_RESOURCE_RING_H
#define CHURN_RESOURCE_RING_H

#include "resource/resource.h"

// Bytes of one of a ring's buffers.
typedef struct {
    churn_handle buffer;
    uint32_t slot;
    uint64_t begin, end;
} ring_bytes;

// A ring that is refilled each frame counts in bytes, and a persistent one in records.
typedef struct {
    object_detail detail;
    churn_ring_desc desc;
    churn_handle buffer;
    uint64_t buffer_stride; // lags behind `stride` until the next upload
    uint64_t stride, capacity, count;
    uint32_t slot; // the number of the current region
    bool begun;
    bool sent;                        // this region has been uploaded, so a list may refer to `buffer`
    ARRAY(churn_handle) outgrown;     // since the region began
    ARRAY(ring_bytes) never_uploaded; // in regions, and buffers, that the ring has moved on from
    ARRAY(byte_range) runs;           // of the buffer, that the upload in progress writes
    uint8_t *host;
    uint64_t *dirty;                   // persistent: for each region, a bit for each record that it lacks
    uint64_t uploaded;                 // refilled: the bytes that this region already has
    uint64_t last_bytes, last_regions; // of the last upload; these regions are the runs that it copied
} ring;

// Faults if some of these bytes of a ring's buffer were pushed or set, but not uploaded.
bool churn_ring_check_uploaded(churn_resources *resources, const resource *buffer, uint64_t begin,
                               uint64_t end);
void churn_ring_retire_buffers(churn_resources *resources, ring *ended);
void churn_ring_free(churn_gpu *gpu, ring *ended);

#endif
