// Real device memory: one VkDeviceMemory.
#ifndef CHURN_GPU_REAL_MEMORY_H
#define CHURN_GPU_REAL_MEMORY_H

#include "gpu/gpu.h"

typedef struct {
    VkDeviceMemory memory;
    uint8_t *mapped;
    uint64_t size;
    uint32_t type; // the real device's
    bool coherent;
    bool counted; // toward the gpu's `host`
} real_memory;

// The real type for a purpose among those in the mask, or -1.
int churn_choose_real_type(const churn_gpu *gpu, vkchurn_purpose purpose, uint32_t mask);

// A refusal by the device is out_of_memory with the cause "backing".
bool churn_real_memory_allocate(const gpu_context *context, uint32_t type, uint64_t size, real_memory *out);
// Call before anything is bound. The host commits pages only when they are touched, so this is when the
// memory starts to count toward the gpu's `host`. Going over that is the same fault.
bool churn_real_memory_use(const gpu_context *context, real_memory *real, bool map);
// Takes a zeroed one too.
void churn_real_memory_free(const gpu_context *context, real_memory *real);

// Call these after the CPU has written, and before it reads. Both do nothing on coherent memory.
bool churn_real_memory_flush(const gpu_context *context, const real_memory *real, uint64_t offset,
                             uint64_t size);
bool churn_real_memory_invalidate(const gpu_context *context, const real_memory *real, uint64_t offset,
                                  uint64_t size);

#endif
