#include "base/array.h"
#include "gpu/gpu.h"

#include "spirv.inc"

// The kernels' SPIR-V, which mk/build.mk compiles once for each variant.
typedef struct {
    const uint32_t *words;
    size_t size;
    VkDescriptorType types[KERNEL_BINDINGS];
} kernel_source;

#define VK_DESCRIPTOR_TYPE_NONE VK_DESCRIPTOR_TYPE_MAX_ENUM // for a binding that the kernel does not use
#define SOURCE(name, first, second)                                                                          \
    {                                                                                                        \
        spirv_##name, sizeof spirv_##name, {                                                                 \
            VK_DESCRIPTOR_TYPE_##first, VK_DESCRIPTOR_TYPE_##second                                          \
        }                                                                                                    \
    }
#define EACH_NUMERIC_TYPE(name, ...)                                                                         \
    SOURCE(name##_float, __VA_ARGS__), SOURCE(name##_uint, __VA_ARGS__), SOURCE(name##_sint, __VA_ARGS__)
#define EACH_TEXEL_SIZE(name, ...)                                                                           \
    SOURCE(name##_r8, __VA_ARGS__), SOURCE(name##_r16, __VA_ARGS__), SOURCE(name##_r32, __VA_ARGS__),        \
        SOURCE(name##_rg32, __VA_ARGS__), SOURCE(name##_rgba32, __VA_ARGS__)
#define BYTE_KERNELS(access)                                                                                 \
    SOURCE(bytes_sum_##access, NONE, NONE), SOURCE(bytes_verify_##access, NONE, NONE),                       \
        SOURCE(bytes_fill_##access, NONE, NONE), SOURCE(bytes_copy_##access, NONE, NONE)

// In the order of kernel_id.
static const kernel_source sources[] = {
    BYTE_KERNELS(8bit),
    EACH_NUMERIC_TYPE(texels_sum, SAMPLED_IMAGE, NONE),
    EACH_NUMERIC_TYPE(texels_verify, SAMPLED_IMAGE, NONE),
    EACH_TEXEL_SIZE(texels_fill, NONE, STORAGE_IMAGE),
    EACH_TEXEL_SIZE(texels_copy, SAMPLED_IMAGE, STORAGE_IMAGE),
    SOURCE(buffer_storage, STORAGE_BUFFER, NONE),
    SOURCE(buffer_uniform, UNIFORM_BUFFER, NONE),
    SOURCE(buffer_texel, UNIFORM_TEXEL_BUFFER, NONE),
    SOURCE(buffer_write, STORAGE_BUFFER, NONE),
    EACH_TEXEL_SIZE(store_1d, STORAGE_IMAGE, NONE),
    EACH_TEXEL_SIZE(store_2d, STORAGE_IMAGE, NONE),
    EACH_TEXEL_SIZE(store_3d, STORAGE_IMAGE, NONE),
    EACH_NUMERIC_TYPE(sample_1d, SAMPLED_IMAGE, NONE),
    EACH_NUMERIC_TYPE(sample_2d, SAMPLED_IMAGE, NONE),
    EACH_NUMERIC_TYPE(sample_3d, SAMPLED_IMAGE, NONE),
    EACH_NUMERIC_TYPE(sample_ms, SAMPLED_IMAGE, NONE),
};
_Static_assert(COUNT_OF(sources) == KERNELS, "every kernel has a source");

static const kernel_source without_8bit_storage[] = {BYTE_KERNELS(32bit)};

static const kernel_source *source_of(const churn_gpu *gpu, kernel_id id) {
    return id <= KERNEL_COPY_BYTES && !gpu->has_8bit_storage ? &without_8bit_storage[id] : &sources[id];
}

static bool build_layout(const gpu_context *context, kernel_id id, kernel *made) {
    VkDevice device = context->gpu->device;
    VkDescriptorSetLayoutBinding used[KERNEL_BINDINGS];
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .pBindings = used};
    for (uint32_t binding = 0; binding < KERNEL_BINDINGS; binding++) {
        if (sources[id].types[binding] == VK_DESCRIPTOR_TYPE_NONE) continue;
        made->bindings[binding] = (VkDescriptorSetLayoutBinding){
            .binding = binding,
            .descriptorType = sources[id].types[binding],
            .descriptorCount = id < PIECE_KERNELS ? context->gpu->texture_slots : 1,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
        used[set.bindingCount++] = made->bindings[binding];
    }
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
                                     .codeSize = source_of(gpu, id)->size,
                                     .pCode = source_of(gpu, id)->words};
    VkShaderModule module;
    if (!VK_TRY(context, vkCreateShaderModule, gpu->device, &code, NULL, &module)) return false;

    // A CPU runs a group's invocations one vector after another, so a wide group only adds to a small job.
    uint32_t group_size = gpu->cpu ? 16 : gpu->limits.maxComputeWorkGroupInvocations < 256 ? 128 : 256;
    const uint32_t constants[] = {group_size, gpu->texture_slots};
    const VkSpecializationMapEntry entries[] = {{0, 0, sizeof *constants},
                                                {1, sizeof *constants, sizeof *constants}};
    VkSpecializationInfo special = {COUNT_OF(entries), entries, sizeof constants, constants};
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
    bool built =
        wanted->pipeline || (build_layout(context, id, wanted) && build_pipeline(context, id, wanted));
    return built ? wanted : NULL;
}

void churn_kernels_free(churn_gpu *gpu) {
    for (kernel *each = gpu->kernels.built; each < gpu->kernels.built + KERNELS; each++) {
        gpu->vk.vkDestroyPipeline(gpu->device, each->pipeline, NULL);
        gpu->vk.vkDestroyPipelineLayout(gpu->device, each->layout, NULL);
        gpu->vk.vkDestroyDescriptorSetLayout(gpu->device, each->set_layout, NULL);
    }
}
