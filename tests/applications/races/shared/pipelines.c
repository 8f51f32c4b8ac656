#include "pipelines.h"

#include "race_shaders.inc"

enum { MAX_SETS = 4 };

// ---- Descriptors ----

VkDescriptorType descriptor_type(const layouts *self, uint32_t binding) {
    bool is_dynamic = self->kind == DYNAMIC_SET && binding != RESULT_BINDING;
    if (binding == CONSTANTS_BINDING)
        return is_dynamic ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    return is_dynamic ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

layouts new_layouts(const race_device *device, set_kind kind) {
    layouts self = {.kind = kind};
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    VkDescriptorPoolSize sizes[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++) {
        bindings[i] =
            (VkDescriptorSetLayoutBinding){i, descriptor_type(&self, i), 1, VK_SHADER_STAGE_ALL, NULL};
        sizes[i] = (VkDescriptorPoolSize){descriptor_type(&self, i), MAX_SETS};
    }
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = kind == PUSHED_SET ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
        .bindingCount = BINDINGS,
        .pBindings = bindings};
    VK(vkCreateDescriptorSetLayout(device->gpu.device, &set, NULL, &self.set));

    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(push_constants)};
    VkPipelineLayoutCreateInfo pipeline = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .setLayoutCount = 1,
                                           .pSetLayouts = &self.set,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &pushed};
    VK(vkCreatePipelineLayout(device->gpu.device, &pipeline, NULL, &self.pipeline));

    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = MAX_SETS,
                                       .poolSizeCount = BINDINGS,
                                       .pPoolSizes = sizes};
    VK(vkCreateDescriptorPool(device->gpu.device, &pool, NULL, &self.pool));
    return self;
}

void destroy_layouts(const race_device *device, layouts self) {
    vkDestroyDescriptorPool(device->gpu.device, self.pool, NULL);
    vkDestroyPipelineLayout(device->gpu.device, self.pipeline, NULL);
    vkDestroyDescriptorSetLayout(device->gpu.device, self.set, NULL);
}

VkDescriptorSet allocate_set(const race_device *device, const layouts *self) {
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = self->pool,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &self->set};
    VkDescriptorSet set;
    VK(vkAllocateDescriptorSets(device->gpu.device, &info, &set));
    return set;
}

static void list_writes(const layouts *self, VkDescriptorSet set,
                        const VkDescriptorBufferInfo buffers[BINDINGS], VkWriteDescriptorSet out[BINDINGS]) {
    for (uint32_t i = 0; i < BINDINGS; i++)
        out[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = set,
                                        .dstBinding = i,
                                        .descriptorCount = 1,
                                        .descriptorType = descriptor_type(self, i),
                                        .pBufferInfo = &buffers[i]};
}

VkDescriptorSet new_set(const race_device *device, const layouts *self,
                        const VkDescriptorBufferInfo buffers[BINDINGS]) {
    VkDescriptorSet set = allocate_set(device, self);
    VkWriteDescriptorSet writes[BINDINGS];
    list_writes(self, set, buffers, writes);
    vkUpdateDescriptorSets(device->gpu.device, BINDINGS, writes, 0, NULL);
    return set;
}

void push_set(const race_device *device, const layouts *self, VkCommandBuffer commands,
              const VkDescriptorBufferInfo buffers[BINDINGS]) {
    VkWriteDescriptorSet writes[BINDINGS];
    list_writes(self, VK_NULL_HANDLE, buffers, writes);
    PFN_vkCmdPushDescriptorSetKHR push = EXTENSION(device, vkCmdPushDescriptorSetKHR);
    push(commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->pipeline, 0, BINDINGS, writes);
}

// ---- Pipelines ----

typedef struct {
    const uint32_t *words;
    size_t size;
} spirv;

#define SPIRV(name)                                                                                          \
    { spirv_##name, sizeof spirv_##name }

static VkPipelineShaderStageCreateInfo new_stage(const race_device *device, VkShaderStageFlagBits stage,
                                                 spirv code) {
    VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size, .pCode = code.words};
    VkPipelineShaderStageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .pName = "main"};
    VK(vkCreateShaderModule(device->gpu.device, &module, NULL, &info.module));
    return info;
}

VkPipeline new_compute_pipeline(const race_device *device, const layouts *self, compute_shader shader) {
    static const spirv variants[] = {
        [READS_UNIFORM] = SPIRV(compute_uniform),
        [READS_STORAGE] = SPIRV(compute_storage),
        [READS_IN_FUNCTION] = SPIRV(compute_function),
        [READS_ELEMENT] = SPIRV(compute_element),
        [READS_PADDED] = SPIRV(compute_padded),
        [READS_AFTER_BRANCH] = SPIRV(compute_rejoined),
        [READS_INDEXED] = SPIRV(compute_indexed),
        [READS_IN_BRANCH] = SPIRV(compute_branch),
        [READS_AFTER_RETURN] = SPIRV(compute_returned),
        [READS_IN_LOOP] = SPIRV(compute_loop),
        [READS_IF_SPECIALIZED] = SPIRV(compute_specialized),
        [READS_ADDRESS] = SPIRV(compute_address),
        [WRITES_INDEXED] = SPIRV(compute_scatter),
        [WRITES_ADDRESS] = SPIRV(compute_poke),
        [READS_STORAGE_INDEXED] = SPIRV(compute_gather),
        [READS_SLOT] = SPIRV(bindless),
    };
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage =
                                            new_stage(device, VK_SHADER_STAGE_COMPUTE_BIT, variants[shader]),
                                        .layout = self->pipeline};
    VkPipeline pipeline;
    VK(vkCreateComputePipelines(device->gpu.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device->gpu.device, info.stage.module, NULL);
    return pipeline;
}

static VkPipeline create_graphics(const race_device *device, const VkGraphicsPipelineCreateInfo *info) {
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(device->gpu.device, VK_NULL_HANDLE, 1, info, NULL, &pipeline));
    return pipeline;
}

// Makes a library of each part of the pipeline.
static graphics_pipeline link_libraries(const race_device *device,
                                        const VkGraphicsPipelineCreateInfo *whole) {
    const struct {
        VkGraphicsPipelineLibraryFlagsEXT flags;
        const VkPipelineShaderStageCreateInfo *stage;
    } parts[LIBRARIES] = {
        {VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT, NULL},
        {VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT, &whole->pStages[0]},
        {VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT, &whole->pStages[1]},
        {VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT, NULL}};
    graphics_pipeline made;
    for (size_t i = 0; i < LIBRARIES; i++) {
        VkGraphicsPipelineLibraryCreateInfoEXT part = {
            VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, (void *)whole->pNext,
            parts[i].flags};
        VkGraphicsPipelineCreateInfo info = *whole;
        info.pNext = &part;
        info.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
        info.stageCount = parts[i].stage != NULL;
        info.pStages = parts[i].stage;
        made.libraries[i] = create_graphics(device, &info);
    }
    VkPipelineLibraryCreateInfoKHR all = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                          .libraryCount = LIBRARIES,
                                          .pLibraries = made.libraries};
    VkGraphicsPipelineCreateInfo linked = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, .pNext = &all, .layout = whole->layout};
    made.pipeline = create_graphics(device, &linked);
    return made;
}

graphics_pipeline new_graphics_pipeline(const race_device *device, const layouts *self, graphics_kind kind) {
    VkPipelineShaderStageCreateInfo stages[] = {
        new_stage(device, VK_SHADER_STAGE_VERTEX_BIT,
                  kind == ONLY_READS ? (spirv)SPIRV(vertex_quiet) : (spirv)SPIRV(vertex)),
        new_stage(device, VK_SHADER_STAGE_FRAGMENT_BIT, (spirv)SPIRV(fragment))};
    VkVertexInputBindingDescription bindings[] = {{0, VERTEX_STRIDE, VK_VERTEX_INPUT_RATE_VERTEX},
                                                  {1, INSTANCE_STRIDE, VK_VERTEX_INPUT_RATE_INSTANCE}};
    VkVertexInputAttributeDescription attributes[] = {{0, 0, VK_FORMAT_R32G32_UINT, VERTEX_ATTRIBUTE},
                                                      {1, 1, VK_FORMAT_R32_UINT, 0}};
    VkPipelineVertexInputStateCreateInfo input = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        .vertexBindingDescriptionCount = COUNT_OF(bindings),
        .pVertexBindingDescriptions = bindings,
        .vertexAttributeDescriptionCount = COUNT_OF(attributes),
        .pVertexAttributeDescriptions = attributes};
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology =
            kind == RESTARTING_STRIPS ? VK_PRIMITIVE_TOPOLOGY_LINE_STRIP : VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
        .primitiveRestartEnable = kind == RESTARTING_STRIPS};
    VkPipelineViewportStateCreateInfo viewport = {.sType =
                                                      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                  .viewportCount = 1,
                                                  .pViewports = &(VkViewport){0, 0, 1, 1, 0, 1},
                                                  .scissorCount = 1,
                                                  .pScissors = &(VkRect2D){.extent = {1, 1}}};
    VkPipelineRasterizationStateCreateInfo rasterization = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineDepthStencilStateCreateInfo depth = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
    VkPipelineColorBlendStateCreateInfo blend = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO};
    VkDynamicState state = 0;
    if (kind == DYNAMIC_STRIDE) state = VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE;
    if (kind == DYNAMIC_VERTEX_INPUT) state = VK_DYNAMIC_STATE_VERTEX_INPUT_EXT;
    if (kind == DYNAMIC_DISCARD) state = VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE;
    VkPipelineDynamicStateCreateInfo dynamic = {.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                .dynamicStateCount = 1,
                                                .pDynamicStates = &state};
    VkPipelineRenderingCreateInfo rendering = {.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .pNext = &rendering,
                                         .stageCount = kind == ONLY_READS ? 1 : COUNT_OF(stages),
                                         .pStages = stages,
                                         .pVertexInputState = &input,
                                         .pInputAssemblyState = &assembly,
                                         .pViewportState = &viewport,
                                         .pRasterizationState = &rasterization,
                                         .pMultisampleState = &samples,
                                         .pDepthStencilState = &depth,
                                         .pColorBlendState = &blend,
                                         .pDynamicState = state != 0 ? &dynamic : NULL,
                                         .layout = self->pipeline};
    graphics_pipeline pipeline = kind == FROM_LIBRARIES
                                     ? link_libraries(device, &info)
                                     : (graphics_pipeline){.pipeline = create_graphics(device, &info)};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        vkDestroyShaderModule(device->gpu.device, stages[i].module, NULL);
    return pipeline;
}

void begin_rendering(VkCommandBuffer commands) {
    VkRenderingInfo info = {
        .sType = VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea.extent = {1, 1}, .layerCount = 1};
    vkCmdBeginRendering(commands, &info);
}
