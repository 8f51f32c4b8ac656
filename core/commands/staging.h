// The harness's own memory, for data on its way to and from resources. It is outside the script's pools and a
// profile's limits.
#ifndef CHURN_COMMANDS_STAGING_H
#define CHURN_COMMANDS_STAGING_H

#include "gpu/real_memory.h"
#include "sync/command.h"

// Filled from front to back, and used again once no list or batch refers to it.
struct staging_chunk {
    real_memory real;
    VkBuffer buffer;
    VkDeviceAddress address;
    uint64_t size, used;
    uint32_t references;
    staging_chunk *next_idle;
};

typedef ARRAY(staging_chunk *) chunk_refs;

typedef struct {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    bool on_device; // its chunks are device-local and not mapped
    staging_chunk *current, *idle;
    uint64_t reserved, idle_bytes;
} staging;

// Takes bytes that `holder` keeps until churn_staging_release(). The alignment need not be a power of two.
bool churn_staging_take(staging *state, chunk_refs *holder, uint64_t size, uint64_t alignment, staged *out);
// Makes `holder` keep all that `held` does. False if the host is out of memory.
bool churn_staging_share(const chunk_refs *held, chunk_refs *holder);
void churn_staging_release(staging *state, chunk_refs *holder);
void churn_staging_free(staging *state);

static inline uint8_t *staged_bytes(staged at) {
    return at.chunk->real.mapped + at.offset;
}

static inline VkDeviceAddress staged_address(staged at) {
    return at.chunk->address + at.offset;
}

#endif
