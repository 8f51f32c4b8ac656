// A user's compute shader: validated, held to the device's limits, reflected, and built into a pipeline.
#ifndef CHURN_GPU_SHADER_H
#define CHURN_GPU_SHADER_H

#include "gpu/gpu.h"
#include "reflect/interface.h"
#include "reflect/reach.h"

// One pool must have room for a set's descriptors.
enum { MAX_SHADER_BINDINGS = MAX_TEXTURE_SLOTS };

// A binding that takes an entry of the set, which is every binding but a sampler.
typedef struct {
    shader_descriptor declared;
    const shader_access *accesses;
    size_t access_count;
    bool reads, writes;
    uint32_t first_write; // the least `order` of its writes, or UINT32_MAX
} shader_binding;

typedef struct {
    ARRAY(shader_binding) bindings; // by their numbers
    shader_reach reach;
    push_block push;
    uint32_t push_bytes; // the block's size, in whole words
    uint32_t address_alignment;
    uint32_t descriptor_count; // with its samplers
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} compute_shader;

// `spirv` need not be aligned. On failure there is nothing to free.
bool churn_shader_build(const gpu_context *context, const void *spirv, size_t size, compute_shader *out);
void churn_shader_free(const churn_gpu *gpu, compute_shader *shader);

static inline bool is_block(const shader_descriptor *descriptor) {
    return descriptor->type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
           descriptor->type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

#endif
