#include "gpu/gpu.h"

#include "spirv.inc"

#define CODE(name, type)                                                                                     \
    { spirv_##name, sizeof spirv_##name, VK_DESCRIPTOR_TYPE_##type }
#define SAMPLERS(shape)                                                                                      \
    CODE(sample_##shape##_float, SAMPLED_IMAGE), CODE(sample_##shape##_uint, SAMPLED_IMAGE),                 \
        CODE(sample_##shape##_sint, SAMPLED_IMAGE)

// In the order of kernel_id.
static const struct {
    const uint32_t *words;
    size_t size;
    VkDescriptorType type;
} sources[KERNELS] = {
    CODE(pieces_sum, STORAGE_BUFFER),
    CODE(pieces_verify, STORAGE_BUFFER),
    CODE(pieces_fill, STORAGE_BUFFER),
    CODE(pieces_copy, STORAGE_BUFFER),
    CODE(buffer_storage, STORAGE_BUFFER),
    CODE(buffer_uniform, UNIFORM_BUFFER),
    CODE(buffer_texel, UNIFORM_TEXEL_BUFFER),
    CODE(buffer_write, STORAGE_BUFFER),
    CODE(store_1d, STORAGE_IMAGE),
    CODE(store_2d, STORAGE_IMAGE),
    CODE(store_3d, STORAGE_IMAGE),
    SAMPLERS(1d),
    SAMPLERS(2d),
    SAMPLERS(3d),
    SAMPLERS(ms),
};

static bool build_layout(const gpu_context *context, kernel *made) {
    VkDevice device = context->gpu->device;
    VkDescriptorSetLayoutBinding binding = {
        .descriptorType = made->type, .descriptorCount = 1, .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
                                           .bindingCount = 1,
                                           .pBindings = &binding};
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(kernel_arguments)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &made->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    return (made->set_layout ||
            VK_TRY(context, vkCreateDescriptorSetLayout, device, &set, NULL, &made->set_layout)) &&
           (made->layout || VK_TRY(context, vkCreatePipelineLayout, device, &layout, NULL, &made->layout));
}

static bool build_pipeline(const gpu_context *context, kernel_id id, kernel *made) {
    const churn_gpu *gpu = context->gpu;
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sources[id].size,
                                     .pCode = sources[id].words};
    VkShaderModule module;
    if (!VK_TRY(context, vkCreateShaderModule, gpu->device, &code, NULL, &module)) return false;

    // A CPU runs a group's invocations one vector after another, so a wide group only adds to a small job.
    uint32_t group_size = gpu->cpu ? 16 : gpu->limits.maxComputeWorkGroupInvocations < 256 ? 128 : 256;
    VkSpecializationMapEntry entry = {0, 0, sizeof group_size};
    VkSpecializationInfo special = {1, &entry, sizeof group_size, &group_size};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &special},
        .layout = made->layout};
    bool built = VK_TRY(context, vkCreateComputePipelines, gpu->device, VK_NULL_HANDLE, 1, &info, NULL,
                        &made->pipeline);
    gpu->vk.vkDestroyShaderModule(gpu->device, module, NULL);
    return built;
}

const kernel *churn_kernel(const gpu_context *context, kernel_id id) {
    kernel *wanted = &context->gpu->kernels.built[id];
    wanted->type = sources[id].type;
    return wanted->pipeline || (build_layout(context, wanted) && build_pipeline(context, id, wanted)) ? wanted
                                                                                                      : NULL;
}

void churn_kernels_free(churn_gpu *gpu) {
    for (kernel *each = gpu->kernels.built; each < gpu->kernels.built + KERNELS; each++) {
        gpu->vk.vkDestroyPipeline(gpu->device, each->pipeline, NULL);
        gpu->vk.vkDestroyPipelineLayout(gpu->device, each->layout, NULL);
        gpu->vk.vkDestroyDescriptorSetLayout(gpu->device, each->set_layout, NULL);
    }
}
