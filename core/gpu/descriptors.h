// Descriptor sets, from pools that take them all back together.
#ifndef CHURN_GPU_DESCRIPTORS_H
#define CHURN_GPU_DESCRIPTORS_H

#include "base/array.h"
#include "gpu/gpu.h"

typedef struct {
    ARRAY(VkDescriptorPool) pools;
    uint32_t room; // how many more descriptors of each type the last pool is sure to have
} descriptor_pools;

// The layout has at most `most_of_a_type` descriptors of any one type, which is at most MAX_TEXTURE_SLOTS.
bool churn_allocate_descriptor_set(const gpu_context *context, descriptor_pools *from,
                                   VkDescriptorSetLayout layout, uint32_t most_of_a_type,
                                   VkDescriptorSet *out);
// The GPU must be done with all the sets.
void churn_descriptor_pools_free(const churn_gpu *gpu, descriptor_pools *all);

// Only the pointers to the descriptors are read from `contents`.
void churn_write_descriptor_set(const churn_gpu *gpu, const kernel *user, VkDescriptorSet set,
                                const VkWriteDescriptorSet contents[KERNEL_BINDINGS]);

// What the one descriptor of a kernel points at: a buffer's bytes, or else an image.
typedef struct {
    VkDescriptorBufferInfo bytes;
    image_view_desc image;
    VkImageLayout layout;
} descriptor_target;

// The view that a descriptor needs, if any.
typedef struct {
    VkImageView image;
    VkBufferView texels;
} descriptor_views;

// Points the set at the target. The caller owns the views that this makes.
bool churn_point_descriptor(const gpu_context *context, const kernel *user, VkDescriptorSet set,
                            const descriptor_target *target, descriptor_views *out);
void churn_descriptor_views_destroy(const churn_gpu *gpu, descriptor_views views);

#endif
