// Descriptor set layouts, and the pipeline layouts and templates that push descriptors.
#ifndef CHURN_LAYER_COMMANDS_LAYOUTS_H
#define CHURN_LAYER_COMMANDS_LAYOUTS_H

#include "../hooks.h"

typedef struct {
    uint32_t number;
    uint32_t first, count; // among the set's descriptors, which are in the order of their bindings
    uint32_t first_dynamic_offset;
    bool is_dynamic, is_updated_after_bind;
} layout_binding;

// Sets and pipeline layouts outlive the VkDescriptorSetLayout, so it is counted.
typedef struct {
    _Atomic size_t references;
    uint32_t descriptor_count, dynamic_count, binding_count;
    bool is_pushed, has_variable_count;
    layout_binding bindings[]; // by number
} set_layout;

set_layout *retain_layout(set_layout *layout);
void release_layout(void *layout);
// NULL if the layout has no such binding.
const layout_binding *find_binding(const set_layout *layout, uint32_t number);

typedef struct {
    VkPipelineBindPoint bind_point; // if it pushes
    uint32_t entry_count;
    VkDescriptorUpdateTemplateEntry entries[];
} update_template;

extern const hook layout_hooks[];
void forget_layouts(device_record *device);

#endif
