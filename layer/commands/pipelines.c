#include "pipelines.h"

#include "gpu/format.h"

// ---- Shaders ----

// Specialization constants decide what a shader reaches, so a module's code is kept until a pipeline needs
// it.
typedef struct {
    size_t word_count;
    uint32_t code[];
} module_record;

static VkResult VKAPI_CALL create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkShaderModule *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateShaderModule(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    module_record *module = need_zeroed(sizeof *module + info->codeSize);
    module->word_count = info->codeSize / sizeof(uint32_t);
    memcpy(module->code, info->pCode, info->codeSize);
    free(table_add(&device->modules, (uint64_t)*out, module));
    return result;
}

static void add_reach(shader_reach *sum, const shader_reach *added) {
    FOR_EACH(const shader_access, access, added->accesses)
        append(&sum->accesses, *access);
    sum->possible_inputs |= added->possible_inputs;
    sum->certain_inputs |= added->certain_inputs;
    sum->reads_by_address |= added->reads_by_address;
    sum->writes_by_address |= added->writes_by_address;
}

static void add_stage(device_record *device, pipeline_record *pipeline,
                      const VkPipelineShaderStageCreateInfo *stage) {
    const module_record *module = table_find(&device->modules, (uint64_t)stage->module);
    const VkShaderModuleCreateInfo *chained =
        churn_find_in_chain(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    shader_reach reach = {0};
    bool was_read = module ? churn_reflect(module->code, module->word_count, stage, &reach)
                           : chained && churn_reflect(chained->pCode, chained->codeSize / sizeof(uint32_t),
                                                      stage, &reach);
    pipeline->has_unread_shader |= !was_read;
    add_reach(stage->stage == VK_SHADER_STAGE_FRAGMENT_BIT ? &pipeline->fragment : &pipeline->others, &reach);
    array_free(&reach.accesses);
}

// ---- Vertex input ----

void add_attribute(vertex_input *input, VkVertexInputAttributeDescription attribute) {
    const format_facts *format = churn_facts_of_vk_format(attribute.format);
    if (!format || attribute.binding >= MAX_VERTEX_BINDINGS || attribute.location >= MAX_VERTEX_LOCATIONS)
        return;
    vertex_attribute added = {attribute.location, attribute.binding, attribute.offset, format->block_bytes};
    append(&input->attributes, added);
    vertex_attribute *place = &input->attributes.items[input->attributes.count - 1];
    for (; place > input->attributes.items; place--) {
        if (place[-1].binding != added.binding ? place[-1].binding < added.binding
                                               : place[-1].offset <= added.offset)
            break;
        *place = place[-1];
    }
    *place = added;
}

static void read_vertex_input(vertex_input *input, const VkPipelineVertexInputStateCreateInfo *info) {
    for (uint32_t i = 0; i < info->vertexBindingDescriptionCount; i++) {
        VkVertexInputBindingDescription given = info->pVertexBindingDescriptions[i];
        if (given.binding < MAX_VERTEX_BINDINGS) {
            input->bindings[given.binding] =
                (struct vertex_binding){given.stride, 1, given.inputRate == VK_VERTEX_INPUT_RATE_INSTANCE};
        }
    }
    const VkPipelineVertexInputDivisorStateCreateInfoEXT *divisors = churn_find_in_chain(
        info->pNext, VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT);
    for (uint32_t i = 0; divisors && i < divisors->vertexBindingDivisorCount; i++) {
        VkVertexInputBindingDivisorDescriptionEXT given = divisors->pVertexBindingDivisors[i];
        if (given.binding < MAX_VERTEX_BINDINGS) input->bindings[given.binding].divisor = given.divisor;
    }
    for (uint32_t i = 0; i < info->vertexAttributeDescriptionCount; i++)
        add_attribute(input, info->pVertexAttributeDescriptions[i]);
}

// ---- Pipelines ----

static void add_library(pipeline_record *pipeline, const pipeline_record *library) {
    pipeline->has_unread_shader |= !library || library->has_unread_shader;
    if (!library) return;
    add_reach(&pipeline->fragment, &library->fragment);
    add_reach(&pipeline->others, &library->others);
    if (library->input.attributes.count)
        memcpy(pipeline->input.bindings, library->input.bindings, sizeof library->input.bindings);
    FOR_EACH(const vertex_attribute, each, library->input.attributes)
        append(&pipeline->input.attributes, *each);
    pipeline->has_dynamic_input |= library->has_dynamic_input;
    pipeline->has_dynamic_strides |= library->has_dynamic_strides;
    pipeline->discards |= library->discards;
    pipeline->has_dynamic_discard |= library->has_dynamic_discard;
}

// Vulkan ignores the members that are for other parts than these, so their pointers may be garbage.
static VkGraphicsPipelineLibraryFlagsEXT parts_in(const VkGraphicsPipelineCreateInfo *info, bool links) {
    const VkGraphicsPipelineLibraryCreateInfoEXT *listed =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    const VkPipelineCreateFlags2CreateInfoKHR *wider =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR);
    bool is_library = (wider ? wider->flags : info->flags) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    return listed ? listed->flags : is_library || links ? 0 : UINT32_MAX;
}

static bool is_dynamic(const VkGraphicsPipelineCreateInfo *info, VkDynamicState state) {
    for (uint32_t i = 0; info->pDynamicState && i < info->pDynamicState->dynamicStateCount; i++)
        if (info->pDynamicState->pDynamicStates[i] == state) return true;
    return false;
}

static pipeline_record *describe_graphics(device_record *device, const VkGraphicsPipelineCreateInfo *info) {
    pipeline_record *pipeline = need_zeroed(sizeof *pipeline);
    const VkPipelineLibraryCreateInfoKHR *linked =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
    for (uint32_t i = 0; linked && i < linked->libraryCount; i++)
        add_library(pipeline, table_find(&device->pipelines, (uint64_t)linked->pLibraries[i]));

    VkGraphicsPipelineLibraryFlagsEXT parts = parts_in(info, linked && linked->libraryCount);
    bool has_early_stages = parts & VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
    bool has_stages = has_early_stages || parts & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
    bool has_meshes = false;
    for (uint32_t i = 0; has_stages && i < info->stageCount; i++) {
        add_stage(device, pipeline, &info->pStages[i]);
        has_meshes |= info->pStages[i].stage == VK_SHADER_STAGE_MESH_BIT_EXT;
    }
    if (has_early_stages) {
        pipeline->has_dynamic_discard = is_dynamic(info, VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE);
        pipeline->discards = !pipeline->has_dynamic_discard && info->pRasterizationState &&
                             info->pRasterizationState->rasterizerDiscardEnable;
    }
    if (parts & VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT && !has_meshes) {
        pipeline->has_dynamic_input = is_dynamic(info, VK_DYNAMIC_STATE_VERTEX_INPUT_EXT);
        pipeline->has_dynamic_strides = is_dynamic(info, VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE);
        if (!pipeline->has_dynamic_input && info->pVertexInputState)
            read_vertex_input(&pipeline->input, info->pVertexInputState);
    }
    return pipeline;
}

static void free_pipeline(void *record) {
    pipeline_record *pipeline = record;
    if (!pipeline) return;
    array_free(&pipeline->fragment.accesses);
    array_free(&pipeline->others.accesses);
    array_free(&pipeline->input.attributes);
    free(pipeline);
}

// Whatever these two return, each pipeline that they could not make is VK_NULL_HANDLE.

static VkResult VKAPI_CALL create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                           const VkGraphicsPipelineCreateInfo *infos,
                                           const VkAllocationCallbacks *allocator, VkPipeline *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateGraphicsPipelines(handle, cache, count, infos, allocator, out);
    for (uint32_t i = 0; i < count; i++) {
        if (!out[i]) continue;
        free_pipeline(table_add(&device->pipelines, (uint64_t)out[i], describe_graphics(device, &infos[i])));
    }
    return result;
}

static VkResult VKAPI_CALL create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                          const VkComputePipelineCreateInfo *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateComputePipelines(handle, cache, count, infos, allocator, out);
    for (uint32_t i = 0; i < count; i++) {
        if (!out[i]) continue;
        pipeline_record *pipeline = need_zeroed(sizeof *pipeline);
        add_stage(device, pipeline, &infos[i].stage);
        free_pipeline(table_add(&device->pipelines, (uint64_t)out[i], pipeline));
    }
    return result;
}

DESTROYER(ShaderModule, modules, free)
DESTROYER(Pipeline, pipelines, free_pipeline)

void forget_pipelines(device_record *device) {
    table_free(&device->modules, free);
    table_free(&device->pipelines, free_pipeline);
}

const hook pipeline_hooks[] = {
    HOOK(vkCreateShaderModule, create_module),      HOOK(vkCreateGraphicsPipelines, create_graphics),
    HOOK(vkCreateComputePipelines, create_compute), HOOK(vkDestroyShaderModule, destroy_ShaderModule),
    HOOK(vkDestroyPipeline, destroy_Pipeline),      {0},
};
