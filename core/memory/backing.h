// Real device memory.
#ifndef CHURN_MEMORY_BACKING_H
#define CHURN_MEMORY_BACKING_H

#include "churn.h"

#include <volk.h>

typedef struct {
    VkDeviceMemory memory;
    uint8_t *mapped;
    uint64_t size;
    bool coherent;
} backing;

// A refusal by the device is out_of_memory with the cause "backing".
bool churn_backing_create(churn_device *dev, uint32_t real_type, uint64_t size, bool map, backing *out);
// Takes a zeroed one too.
void churn_backing_destroy(churn_device *dev, backing *real);
// After the CPU has written, and before it reads. Both do nothing on coherent memory.
bool churn_backing_flush(churn_device *dev, const backing *real, uint64_t offset, uint64_t size);
bool churn_backing_invalidate(churn_device *dev, const backing *real, uint64_t offset, uint64_t size);

#endif
