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

#define IN_DRAW(name, stage) SOURCE(name##_##stage, NONE, NONE)
#define SAMPLERS_IN_DRAW(shape, stage)                                                                       \
    IN_DRAW(sample_##shape##_float, stage), IN_DRAW(sample_##shape##_uint, stage),                           \
        IN_DRAW(sample_##shape##_sint, stage)
#define READING_KERNELS(stage)                                                                               \
    {                                                                                                        \
        [KERNEL_SUM_BYTES] = IN_DRAW(bytes_sum_8bit, stage),                                                 \
        [KERNEL_READ_STORAGE] = IN_DRAW(buffer_storage, stage), IN_DRAW(buffer_uniform, stage),              \
        IN_DRAW(buffer_texel, stage), [KERNEL_SAMPLE] = SAMPLERS_IN_DRAW(1d, stage),                         \
        SAMPLERS_IN_DRAW(2d, stage), SAMPLERS_IN_DRAW(3d, stage), SAMPLERS_IN_DRAW(ms, stage)                \
    }

// Their descriptors are those of `sources`.
static const kernel_source in_draws[][KERNELS] = {READING_KERNELS(vertex), READING_KERNELS(fragment)};
static const kernel_source in_draws_without_8bit_storage[] = {IN_DRAW(bytes_sum_32bit, vertex),
                                                              IN_DRAW(bytes_sum_32bit, fragment)};
static const kernel_source points = IN_DRAW(point, vertex);

static const kernel_source *source_of(const churn_gpu *gpu, kernel_id id, kernel_stage stage) {
    bool by_words = id <= KERNEL_COPY_BYTES && !gpu->has_8bit_storage;
    if (stage == IN_COMPUTE_SHADER) return by_words ? &without_8bit_storage[id] : &sources[id];
    return by_words ? &in_draws_without_8bit_storage[stage - IN_VERTEX_SHADER]
                    : &in_draws[stage - IN_VERTEX_SHADER][id];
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
            .stageFlags = made->stage};
        used[set.bindingCount++] = made->bindings[binding];
    }
    VkPushConstantRange constants = {made->stage, 0, sizeof(kernel_arguments)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &made->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
    return (made->set_layout ||
            VK_TRY(context, vkCreateDescriptorSetLayout, device, &set, NULL, &made->set_layout)) &&
           (made->layout || VK_TRY(context, vkCreatePipelineLayout, device, &layout, NULL, &made->layout));
}

static bool load_stage(const gpu_context *context, const kernel_source *source, VkShaderStageFlagBits stage,
                       VkPipelineShaderStageCreateInfo *out) {
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = source->size,
                                     .pCode = source->words};
    VkShaderModule module;
    if (!VK_TRY(context, vkCreateShaderModule, context->gpu->device, &code, NULL, &module)) return false;
    *out = (VkPipelineShaderStageCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = stage,
                                             .module = module,
                                             .pName = "main"};
    return true;
}

static bool build_compute_pipeline(const gpu_context *context, VkPipelineShaderStageCreateInfo shader,
                                   kernel *made) {
    const churn_gpu *gpu = context->gpu;
    // A CPU runs a group's invocations one vector after another, so a wide group only adds to a small job.
    uint32_t group_size = gpu->cpu ? 16 : gpu->limits.maxComputeWorkGroupInvocations < 256 ? 128 : 256;
    const uint32_t constants[] = {group_size, gpu->texture_slots};
    const VkSpecializationMapEntry entries[] = {{0, 0, sizeof *constants},
                                                {1, sizeof *constants, sizeof *constants}};
    VkSpecializationInfo special = {COUNT_OF(entries), entries, sizeof constants, constants};
    shader.pSpecializationInfo = &special;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = shader, .layout = made->layout};
    return VK_TRY(context, vkCreateComputePipelines, gpu->device, VK_NULL_HANDLE, 1, &info, NULL,
                  &made->pipeline);
}

static bool build_graphics_pipeline(const gpu_context *context, VkPipelineShaderStageCreateInfo shader,
                                    kernel *made) {
    const churn_gpu *gpu = context->gpu;
    bool has_fragments = made->stage == VK_SHADER_STAGE_FRAGMENT_BIT;
    VkPipelineShaderStageCreateInfo shaders[2] = {shader};
    if (has_fragments && !load_stage(context, &points, VK_SHADER_STAGE_VERTEX_BIT, &shaders[1])) return false;

    VkPipelineVertexInputStateCreateInfo no_vertices = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST};
    VkPipelineViewportStateCreateInfo one_pixel = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
        .viewportCount = 1,
        .pViewports = &(VkViewport){.width = 1, .height = 1, .maxDepth = 1},
        .scissorCount = 1,
        .pScissors = &(VkRect2D){.extent = {1, 1}}};
    VkPipelineRasterizationStateCreateInfo rasterization = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
        .rasterizerDiscardEnable = !has_fragments,
        .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo one_sample = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineDepthStencilStateCreateInfo no_tests = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
    VkPipelineColorBlendStateCreateInfo no_blending = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO};
    VkPipelineRenderingCreateInfo no_attachments = {.sType =
                                                        VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .pNext = &no_attachments,
                                         .stageCount = has_fragments ? 2 : 1,
                                         .pStages = shaders,
                                         .pVertexInputState = &no_vertices,
                                         .pInputAssemblyState = &assembly,
                                         .pViewportState = &one_pixel,
                                         .pRasterizationState = &rasterization,
                                         .pMultisampleState = &one_sample,
                                         .pDepthStencilState = &no_tests,
                                         .pColorBlendState = &no_blending,
                                         .layout = made->layout};
    bool built = VK_TRY(context, vkCreateGraphicsPipelines, gpu->device, VK_NULL_HANDLE, 1, &info, NULL,
                        &made->pipeline);
    if (has_fragments) gpu->vk.vkDestroyShaderModule(gpu->device, shaders[1].module, NULL);
    return built;
}

const kernel *churn_kernel(const gpu_context *context, kernel_id id, kernel_stage stage) {
    static const VkShaderStageFlagBits vk_stages[] = {VK_SHADER_STAGE_COMPUTE_BIT, VK_SHADER_STAGE_VERTEX_BIT,
                                                      VK_SHADER_STAGE_FRAGMENT_BIT};
    churn_gpu *gpu = context->gpu;
    kernel *wanted = &gpu->kernels.built[stage][id];
    if (wanted->pipeline) return wanted;
    bool computes = stage == IN_COMPUTE_SHADER;
    wanted->index = stage * KERNELS + id;
    wanted->stage = vk_stages[stage];
    wanted->bind_point = computes ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS;
    VkPipelineShaderStageCreateInfo shader;
    if (!build_layout(context, id, wanted) ||
        !load_stage(context, source_of(gpu, id, stage), wanted->stage, &shader))
        return NULL;
    bool built = computes ? build_compute_pipeline(context, shader, wanted)
                          : build_graphics_pipeline(context, shader, wanted);
    gpu->vk.vkDestroyShaderModule(gpu->device, shader.module, NULL);
    return built ? wanted : NULL;
}

void churn_kernels_free(churn_gpu *gpu) {
    for (int stage = 0; stage < KERNEL_STAGES; stage++) {
        for (kernel *each = gpu->kernels.built[stage]; each < gpu->kernels.built[stage] + KERNELS; each++) {
            gpu->vk.vkDestroyPipeline(gpu->device, each->pipeline, NULL);
            gpu->vk.vkDestroyPipelineLayout(gpu->device, each->layout, NULL);
            gpu->vk.vkDestroyDescriptorSetLayout(gpu->device, each->set_layout, NULL);
        }
    }
}
