// The indices, vertices and indirect arguments that draws and dispatches read.
#include "base/math.h"
#include "effects.h"

static bound_buffer bound_range(VkBuffer buffer, uint64_t offset, uint64_t size, uint32_t stride) {
    return (bound_buffer){buffer, offset, size == VK_WHOLE_SIZE ? UINT64_MAX : offset + size, stride};
}

void bind_indices(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, VkIndexType type) {
    r->indices = bound_range(buffer, offset, size,
                             type == VK_INDEX_TYPE_UINT32   ? 4
                             : type == VK_INDEX_TYPE_UINT16 ? 2
                                                            : 1);
}

void bind_vertices(recording *r, uint32_t first, uint32_t count, const VkBuffer *buffers,
                   const VkDeviceSize *offsets, const VkDeviceSize *sizes, const VkDeviceSize *strides) {
    for (uint32_t i = 0; i < count && first + i < MAX_VERTEX_BINDINGS; i++) {
        bound_buffer *bound = &r->vertices[first + i];
        *bound = bound_range(buffers[i], offsets[i], sizes ? sizes[i] : VK_WHOLE_SIZE,
                             strides ? (uint32_t)strides[i] : bound->stride);
    }
}

void set_vertex_input(recording *r, uint32_t binding_count,
                      const VkVertexInputBindingDescription2EXT *bindings, uint32_t attribute_count,
                      const VkVertexInputAttributeDescription2EXT *attributes) {
    for (const VkVertexInputBindingDescription2EXT *each = bindings; binding_count--; each++) {
        if (each->binding >= MAX_VERTEX_BINDINGS) continue;
        r->vertices[each->binding].stride = each->stride;
        r->dynamic_input.bindings[each->binding] = (struct vertex_binding){
            each->stride, each->divisor, each->inputRate == VK_VERTEX_INPUT_RATE_INSTANCE};
    }
    r->dynamic_input.attributes.count = 0;
    for (const VkVertexInputAttributeDescription2EXT *each = attributes; attribute_count--; each++) {
        add_attribute(&r->dynamic_input, (VkVertexInputAttributeDescription){each->location, each->binding,
                                                                             each->format, each->offset});
    }
}

// Conditional rendering may discard a draw or a dispatch.
static certainty ceiling_of(const recording *r) {
    return r->is_conditional ? CERTAIN_RESOURCE : CERTAIN_BYTES;
}

static step bound_step(const bound_buffer *bound, uint64_t offset, uint64_t size, certainty level) {
    step access = bytes_step(bound->buffer, bound->offset + offset, size, READS, level);
    access.limit = bound->limit;
    return access;
}

// ---- Vertices ----

typedef struct {
    enum { IN_ORDER, BY_INDEX, UNSEEN } order;
    int64_t first_vertex; // BY_INDEX adds this to each index
    uint32_t vertex_count, first_instance, instance_count;
} fetched_rows;

// `part` is some adjacent attributes of one binding.
static void fetch(recording *r, vertex_attribute part, struct vertex_binding binding,
                  const fetched_rows *fetched, certainty level) {
    const bound_buffer *bound = &r->vertices[part.binding];
    if (fetched->order == UNSEEN) {
        add_access(r, bound_step(bound, 0, VK_WHOLE_SIZE, at_most(level, CERTAIN_RESOURCE)));
        return;
    }
    int64_t first = binding.per_instance ? fetched->first_instance : fetched->first_vertex;
    step rows = bound_step(bound, part.offset + (uint64_t)first * binding.stride, part.size, level);
    rows.stride = binding.stride;
    if (binding.per_instance) {
        rows.count = binding.divisor ? (uint32_t)divide_up(fetched->instance_count, binding.divisor) : 1;
    } else if (fetched->order == IN_ORDER) {
        rows.count = fetched->vertex_count;
    } else {
        rows.kind = STEP_BY_INDEX;
        add_step(r, rows);
        return;
    }
    add_access(r, rows);
}

static void fetch_vertices(recording *r, fetched_rows fetched) {
    const pipeline_record *pipeline = r->points[VK_PIPELINE_BIND_POINT_GRAPHICS].pipeline;
    if (!pipeline) return;
    const vertex_input *input = pipeline->has_dynamic_input ? &r->dynamic_input : &pipeline->input;
    const vertex_attribute *all = input->attributes.items;
    for (size_t next = 0; next < input->attributes.count;) {
        vertex_attribute part = all[next++];
        if (!(pipeline->others.possible_inputs >> part.location & 1)) continue;
        uint64_t certain = pipeline->others.certain_inputs;
        bool is_certain = certain >> part.location & 1;
        for (; is_certain && next < input->attributes.count; next++) {
            if (all[next].binding != part.binding || all[next].offset != part.offset + part.size ||
                !(certain >> all[next].location & 1))
                break;
            part.size += all[next].size;
        }
        struct vertex_binding binding = input->bindings[part.binding];
        if (pipeline->has_dynamic_input || pipeline->has_dynamic_strides)
            binding.stride = r->vertices[part.binding].stride;
        fetch(r, part, binding, &fetched, is_certain ? ceiling_of(r) : POSSIBLE);
    }
}

// ---- Commands with their arguments ----

void draw(recording *r, VkDrawIndirectCommand drawn) {
    if (!drawn.vertexCount || !drawn.instanceCount) return;
    fetch_vertices(r, (fetched_rows){IN_ORDER, drawn.firstVertex, drawn.vertexCount, drawn.firstInstance,
                                     drawn.instanceCount});
    run_shaders(r, VK_PIPELINE_BIND_POINT_GRAPHICS, ceiling_of(r));
}

void draw_indexed(recording *r, VkDrawIndexedIndirectCommand drawn) {
    if (!drawn.indexCount || !drawn.instanceCount) return;
    uint64_t size = r->indices.stride;
    step indices = bound_step(&r->indices, drawn.firstIndex * size, drawn.indexCount * size, ceiling_of(r));
    indices.kind = STEP_INDICES;
    indices.stride = r->indices.stride;
    add_step(r, indices);
    fetch_vertices(r,
                   (fetched_rows){BY_INDEX, drawn.vertexOffset, 0, drawn.firstInstance, drawn.instanceCount});
    run_shaders(r, VK_PIPELINE_BIND_POINT_GRAPHICS, ceiling_of(r));
}

void draw_many(recording *r, uint32_t count, const void *infos, uint32_t stride, uint32_t instance_count,
               uint32_t first_instance) {
    for (size_t i = 0; i < count; i++) {
        const VkMultiDrawInfoEXT *each = (const void *)((const char *)infos + i * stride);
        draw(r,
             (VkDrawIndirectCommand){each->vertexCount, instance_count, each->firstVertex, first_instance});
    }
}

void draw_many_indexed(recording *r, uint32_t count, const void *infos, uint32_t stride,
                       uint32_t instance_count, uint32_t first_instance, const int32_t *vertex_offset) {
    for (size_t i = 0; i < count; i++) {
        const VkMultiDrawIndexedInfoEXT *each = (const void *)((const char *)infos + i * stride);
        draw_indexed(r, (VkDrawIndexedIndirectCommand){each->indexCount, instance_count, each->firstIndex,
                                                       vertex_offset ? *vertex_offset : each->vertexOffset,
                                                       first_instance});
    }
}

void run_groups(recording *r, VkPipelineBindPoint point, uint32_t x, uint32_t y, uint32_t z) {
    if (x && y && z) run_shaders(r, point, ceiling_of(r));
}

// ---- Commands whose arguments are in a buffer ----

// Any count among those arguments may be 0, so no byte beyond them is certain.
void run_unseen(recording *r, indirect_kind kind) {
    if (kind == INDEXED_DRAWS) add_access(r, bound_step(&r->indices, 0, VK_WHOLE_SIZE, CERTAIN_RESOURCE));
    if (kind == DRAWS || kind == INDEXED_DRAWS) fetch_vertices(r, (fetched_rows){.order = UNSEEN});
    run_shaders(r, kind == DISPATCHES ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS,
                CERTAIN_RESOURCE);
}

static void run_from(recording *r, indirect_kind kind, step arguments, uint32_t count, uint32_t stride) {
    static const uint8_t sizes[] = {[DRAWS] = sizeof(VkDrawIndirectCommand),
                                    [INDEXED_DRAWS] = sizeof(VkDrawIndexedIndirectCommand),
                                    [MESH_DRAWS] = sizeof(VkDrawMeshTasksIndirectCommandEXT),
                                    [DISPATCHES] = sizeof(VkDispatchIndirectCommand)};
    if (!count) return;
    arguments.size = sizes[kind];
    arguments.count = count;
    arguments.stride = stride;
    add_access(r, arguments);
    run_unseen(r, kind);
}

void run_indirect(recording *r, indirect_kind kind, VkBuffer buffer, uint64_t offset, uint32_t count,
                  uint32_t stride) {
    run_from(r, kind, bytes_step(buffer, offset, 0, READS, ceiling_of(r)), count, stride);
}

void run_counted(recording *r, indirect_kind kind, VkBuffer buffer, uint64_t offset, VkBuffer count_buffer,
                 uint64_t count_offset, uint32_t max_count, uint32_t stride) {
    add_access(r, bytes_step(count_buffer, count_offset, sizeof(uint32_t), READS, ceiling_of(r)));
    run_from(r, kind, bytes_step(buffer, offset, 0, READS, CERTAIN_RESOURCE), max_count, stride);
}
