#include "layouts.h"

set_layout *retain_layout(set_layout *layout) {
    layout->references++;
    return layout;
}

void release_layout(void *layout) {
    if (layout && !--((set_layout *)layout)->references) free(layout);
}

static int by_number(const void *left, const void *right) {
    uint32_t a = ((const layout_binding *)left)->number, b = ((const layout_binding *)right)->number;
    return (a > b) - (a < b);
}

const layout_binding *find_binding(const set_layout *layout, uint32_t number) {
    // Most layouts number their bindings from 0, with no gap.
    if (number < layout->binding_count && layout->bindings[number].number == number)
        return &layout->bindings[number];
    return bsearch(&(layout_binding){.number = number}, layout->bindings, layout->binding_count,
                   sizeof(layout_binding), by_number);
}

static set_layout *describe_layout(const VkDescriptorSetLayoutCreateInfo *info) {
    const VkDescriptorSetLayoutBindingFlagsCreateInfo *flags =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
    set_layout *layout = need_zeroed(sizeof *layout + info->bindingCount * sizeof(layout_binding));
    layout->binding_count = info->bindingCount;
    layout->is_pushed = info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
    for (uint32_t i = 0; i < info->bindingCount; i++) {
        const VkDescriptorSetLayoutBinding *given = &info->pBindings[i];
        VkDescriptorBindingFlags own = flags && flags->bindingCount ? flags->pBindingFlags[i] : 0;
        // An inline block's count is of bytes, which are in the set and in no buffer.
        bool is_inline = given->descriptorType == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
        layout->bindings[i] = (layout_binding){
            .number = given->binding,
            .count = is_inline ? 0 : given->descriptorCount,
            .is_dynamic = given->descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
                          given->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
            .is_updated_after_bind = own & VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT};
        layout->has_variable_count |= own & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT && !is_inline;
    }
    qsort(layout->bindings, layout->binding_count, sizeof(layout_binding), by_number);
    for (layout_binding *each = layout->bindings; each < layout->bindings + layout->binding_count; each++) {
        each->first = layout->descriptor_count;
        each->first_dynamic_offset = layout->dynamic_count;
        layout->descriptor_count += each->count;
        layout->dynamic_count += each->is_dynamic ? each->count : 0;
    }
    return retain_layout(layout);
}

static VkResult VKAPI_CALL create_set_layout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo *info,
                                             const VkAllocationCallbacks *allocator,
                                             VkDescriptorSetLayout *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateDescriptorSetLayout(handle, info, allocator, out);
    if (result == VK_SUCCESS)
        release_layout(table_add(&device->set_layouts, (uint64_t)*out, describe_layout(info)));
    return result;
}

// A set brings its own layout, so all that is kept of a pipeline layout is its one set that is pushed.
static VkResult VKAPI_CALL create_pipeline_layout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
                                                  const VkAllocationCallbacks *allocator,
                                                  VkPipelineLayout *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreatePipelineLayout(handle, info, allocator, out);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->setLayoutCount; i++) {
        set_layout *layout = table_find(&device->set_layouts, (uint64_t)info->pSetLayouts[i]);
        if (layout && layout->is_pushed)
            release_layout(table_add(&device->pushed_layouts, (uint64_t)*out, retain_layout(layout)));
    }
    return result;
}

static VkResult VKAPI_CALL create_template(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo *info,
                                           const VkAllocationCallbacks *allocator,
                                           VkDescriptorUpdateTemplate *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateDescriptorUpdateTemplate(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    size_t size = info->descriptorUpdateEntryCount * sizeof(VkDescriptorUpdateTemplateEntry);
    update_template *kept = need_zeroed(sizeof *kept + size);
    *kept = (update_template){info->pipelineBindPoint, info->descriptorUpdateEntryCount};
    memcpy(kept->entries, info->pDescriptorUpdateEntries, size);
    free(table_add(&device->templates, (uint64_t)*out, kept));
    return result;
}

DESTROYER(DescriptorSetLayout, set_layouts, release_layout)
DESTROYER(PipelineLayout, pushed_layouts, release_layout)
DESTROYER(DescriptorUpdateTemplate, templates, free)

void forget_layouts(device_record *device) {
    table_free(&device->set_layouts, release_layout);
    table_free(&device->pushed_layouts, release_layout);
    table_free(&device->templates, free);
}

const hook layout_hooks[] = {
    HOOK(vkCreateDescriptorSetLayout, create_set_layout),
    HOOK(vkCreatePipelineLayout, create_pipeline_layout),
    HOOK(vkCreateDescriptorUpdateTemplate, create_template),
    HOOK(vkDestroyDescriptorSetLayout, destroy_DescriptorSetLayout),
    HOOK(vkDestroyPipelineLayout, destroy_PipelineLayout),
    HOOK(vkDestroyDescriptorUpdateTemplate, destroy_DescriptorUpdateTemplate),
    {0},
};
