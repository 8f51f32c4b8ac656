// The harness's own mapped memory. It is outside the script's pools and a profile's limits.
#ifndef CHURN_TRANSFER_STAGING_H
#define CHURN_TRANSFER_STAGING_H

#include "memory/backing.h"
#include "sync/list.h"

// Filled from front to back, and used again once no list or batch refers to it.
struct staging_chunk {
    backing real;
    VkBuffer buffer;
    VkDeviceAddress address;
    uint64_t size, used;
    uint32_t references;
    staging_chunk *next_idle;
};

typedef struct {
    staging_chunk *current, *idle;
    uint64_t reserved, idle_bytes;
} staging;

// Takes bytes that `holder` keeps until churn_staging_release(). The alignment need not be a power of two.
bool churn_stage(churn_device *dev, chunk_refs *holder, uint64_t size, uint64_t alignment, staged *out);
void churn_staging_release(churn_device *dev, chunk_refs *holder);
void churn_staging_free(churn_device *dev);

static inline uint8_t *staged_bytes(staged at) {
    return at.chunk->real.mapped + at.offset;
}

static inline VkDeviceAddress staged_address(staged at) {
    return at.chunk->address + at.offset;
}

#endif
