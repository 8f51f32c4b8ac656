// Descriptor sets that are used once, and all given back together.
#ifndef CHURN_GPU_DESCRIPTORS_H
#define CHURN_GPU_DESCRIPTORS_H

#include "base/array.h"
#include "gpu/gpu.h"

typedef struct {
    ARRAY(VkDescriptorPool) pools;
    size_t pools_in_use;
    uint32_t room; // how many more descriptors of each type the last pool in use is sure to have
} descriptor_pools;

// The layout has at most `most_of_a_type` descriptors of any one type, which is at most MAX_TEXTURE_SLOTS.
bool churn_allocate_descriptor_set(const gpu_context *context, descriptor_pools *from,
                                   VkDescriptorSetLayout layout, uint32_t most_of_a_type,
                                   VkDescriptorSet *out);
// The GPU must be done with all the sets.
void churn_descriptor_pools_reset(const churn_gpu *gpu, descriptor_pools *all);
void churn_descriptor_pools_free(const churn_gpu *gpu, descriptor_pools *all);

#endif
