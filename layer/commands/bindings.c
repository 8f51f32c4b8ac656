// The pipeline and the descriptor sets that are bound, and what a shader reaches through them.
#include "effects.h"

VkShaderStageFlags stages_of(VkPipelineBindPoint point) {
    if (point == VK_PIPELINE_BIND_POINT_COMPUTE) return VK_SHADER_STAGE_COMPUTE_BIT;
    if (point != VK_PIPELINE_BIND_POINT_GRAPHICS) return 0;
    return VK_SHADER_STAGE_ALL_GRAPHICS | VK_SHADER_STAGE_TASK_BIT_EXT | VK_SHADER_STAGE_MESH_BIT_EXT;
}

#define FOR_EACH_BIND_POINT(each, r, stages)                                                                 \
    for (bind_point *each = (r)->points; each < (r)->points + COUNT_OF((r)->points); each++)                 \
        if ((stages)&stages_of((VkPipelineBindPoint)(each - (r)->points)))

void bind_pipeline(recording *r, VkPipelineBindPoint point, VkPipeline pipeline) {
    if (stages_of(point)) r->points[point].pipeline = table_find(&r->device->pipelines, (uint64_t)pipeline);
}

void bind_sets(recording *r, VkShaderStageFlags stages, uint32_t first, uint32_t count,
               const VkDescriptorSet *sets, const uint32_t *dynamic_offsets) {
    for (uint32_t i = 0; i < count && first + i < MAX_BOUND_SETS; i++) {
        const descriptor_set *contents = table_find(&r->device->sets.members, (uint64_t)sets[i]);
        uint32_t dynamic_count = contents ? contents->layout->dynamic_count : 0;
        FOR_EACH_BIND_POINT(point, r, stages) {
            bound_set *bound = &point->sets[first + i];
            bound->handle = sets[i];
            bound->contents = contents;
            bound->dynamic_offsets.count = 0;
            for (uint32_t each = 0; each < dynamic_count; each++)
                append(&bound->dynamic_offsets, dynamic_offsets[each]);
        }
        if (dynamic_count) dynamic_offsets += dynamic_count;
    }
}

// Gives the set to write into, or NULL. Earlier pushes stay for as long as the layout has the same shape.
static descriptor_set *bind_pushed(recording *r, bind_point *point, VkPipelineLayout handle, uint32_t set) {
    set_layout *layout = table_find(&r->device->pushed_layouts, (uint64_t)handle);
    if (!layout || set >= MAX_BOUND_SETS) return NULL;
    descriptor_set *earlier = point->pushed;
    if (!earlier || earlier->layout != layout) {
        point->pushed = create_set(layout, layout->descriptor_count);
        if (earlier && earlier->count == layout->descriptor_count)
            memcpy(point->pushed->descriptors, earlier->descriptors, earlier->count * sizeof(descriptor));
        for (size_t i = 0; earlier && i < MAX_BOUND_SETS; i++)
            if (point->sets[i].contents == earlier) point->sets[i].contents = NULL;
        destroy_set(earlier);
    }
    point->sets[set].handle = VK_NULL_HANDLE;
    point->sets[set].contents = point->pushed;
    return point->pushed;
}

void push_set(recording *r, VkShaderStageFlags stages, VkPipelineLayout layout, uint32_t set, uint32_t count,
              const VkWriteDescriptorSet *writes) {
    FOR_EACH_BIND_POINT(point, r, stages) {
        descriptor_set *pushed = bind_pushed(r, point, layout, set);
        for (uint32_t i = 0; i < count; i++)
            write_descriptors(r->device, pushed, &writes[i]);
    }
}

void push_by_template(recording *r, VkDescriptorUpdateTemplate how, VkPipelineLayout layout, uint32_t set,
                      const void *data) {
    const update_template *found = table_find(&r->device->templates, (uint64_t)how);
    if (found && stages_of(found->bind_point))
        write_by_template(r->device, bind_pushed(r, &r->points[found->bind_point], layout, set), found, data);
}

// ---- What shaders reach ----

static void add_unknown(recording *r) {
    add_access(r, (step){.kind = STEP_UNKNOWN});
}

static void use_descriptors(recording *r, const bound_set *bound, const shader_access *used,
                            certainty ceiling) {
    const layout_binding *binding = find_binding(bound->contents->layout, used->binding);
    if (!binding) return;
    step access =
        bytes_step(VK_NULL_HANDLE, used->offset, used->size, used->writes, at_most(used->certainty, ceiling));

    // Some descriptors may yet change, and a bindless array is too long to go through for each draw.
    bool is_array = used->element == ANY_ELEMENT && !binding->is_dynamic;
    if (bound->handle && (is_array || binding->is_updated_after_bind)) {
        access.kind = STEP_DESCRIPTORS;
        access.handle = (uint64_t)bound->handle;
        access.stride = used->binding;
        access.count = used->element;
        add_access(r, access);
        return;
    }
    descriptor_span span = find_descriptors(bound->contents, binding, used->element);
    for (uint32_t i = span.begin; i < span.end; i++) {
        const descriptor *each = &bound->contents->descriptors[i];
        uint32_t dynamic_offset =
            binding->is_dynamic
                ? bound->dynamic_offsets.items[binding->first_dynamic_offset + i - binding->first]
                : 0;
        if (each->handle) add_access(r, through_descriptor(access, each, dynamic_offset));
    }
}

static void use_reach(recording *r, const bind_point *point, const shader_reach *reach, certainty ceiling) {
    FOR_EACH(const shader_access, used, reach->accesses) {
        if (used->set < MAX_BOUND_SETS && point->sets[used->set].contents) {
            use_descriptors(r, &point->sets[used->set], used, ceiling);
        } else {
            add_unknown(r);
        }
    }
    if (reach->reads_by_address) add_access(r, (step){.kind = STEP_BY_ADDRESS});
    if (reach->writes_by_address) add_access(r, (step){.kind = STEP_BY_ADDRESS, .writes = true});
}

void run_shaders(recording *r, VkPipelineBindPoint point, certainty ceiling) {
    const pipeline_record *pipeline = r->points[point].pipeline;
    if (!pipeline || pipeline->has_unread_shader) add_unknown(r);
    if (!pipeline) return;
    use_reach(r, &r->points[point], &pipeline->others, ceiling);
    if (!(pipeline->has_dynamic_discard ? r->discards : pipeline->discards))
        use_reach(r, &r->points[point], &pipeline->fragment, ceiling);
}
