// The bytes that draws read: vertices, instances, indices, indirect arguments, and their shaders' blocks.
#include "twins.h"

typedef enum { VERTICES, INSTANCES, INDICES, ARGUMENTS, CONSTANTS, STORAGE, ROLES } role;

typedef struct {
    VkCommandBuffer commands;
    mapped_buffer buffers[ROLES], victim;
} pass;

// Every offset at which a buffer is bound.
enum { BOUND_AT = 256 };

#define VERTEX(index)                                                                                        \
    { BOUND_AT + (index)*VERTEX_STRIDE + VERTEX_ATTRIBUTE, VERTEX_ATTRIBUTE_SIZE }
#define INSTANCE(index)                                                                                      \
    { BOUND_AT + (index)*INSTANCE_STRIDE, INSTANCE_ATTRIBUTE_SIZE }

static const uint16_t SCATTERED_INDICES[] = {0, 0, 9, 2, 5, 2, 0, 0};

// Begins rendering with everything bound. The buffer of one role is the victim.
static pass begin_pass(scene *s, graphics_kind kind, role victim) {
    pass p = {.commands = record(s)};
    for (role each = 0; each < ROLES; each++)
        p.buffers[each] = scene_buffer(s, 2 * KIB, COHERENT, each == victim ? s->name : "bystander");
    p.victim = p.buffers[victim];
    memcpy(p.buffers[INDICES].bytes + BOUND_AT, SCATTERED_INDICES, sizeof SCATTERED_INDICES);

    layouts layout = scene_layouts(s, PLAIN_SET);
    VkDescriptorBufferInfo blocks[] = {{p.buffers[CONSTANTS].buffer, BOUND_AT, VK_WHOLE_SIZE},
                                       {p.buffers[STORAGE].buffer, BOUND_AT, VK_WHOLE_SIZE},
                                       {s->result.buffer, 0, VK_WHOLE_SIZE}};
    VkDescriptorSet set = new_set(s->device, &layout, blocks);
    graphics_pipeline made = new_graphics_pipeline(s->device, &layout, kind);
    for (int i = 0; i < LIBRARIES; i++)
        own(s, VK_OBJECT_TYPE_PIPELINE, made.libraries[i]);
    VkPipeline pipeline = own(s, VK_OBJECT_TYPE_PIPELINE, made.pipeline);
    vkCmdBindPipeline(p.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBindDescriptorSets(p.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout.pipeline, 0, 1, &set, 0,
                            NULL);
    VkBuffer inputs[] = {p.buffers[VERTICES].buffer, p.buffers[INSTANCES].buffer};
    vkCmdBindVertexBuffers(p.commands, 0, 2, inputs, (const VkDeviceSize[]){BOUND_AT, BOUND_AT});
    vkCmdBindIndexBuffer(p.commands, p.buffers[INDICES].buffer, BOUND_AT, VK_INDEX_TYPE_UINT16);
    begin_rendering(p.commands);
    return p;
}

static void race_with_pass(scene *s, const pass *p, const span *reads) {
    vkCmdEndRendering(p->commands);
    race_with_reads(s, p->commands, p->victim, reads);
}

// ---- Vertices and indices ----

static void interleaved_vertices(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    vkCmdDraw(p.commands, 3, 1, 2, 0);
    race_with_pass(s, &p, SPANS(VERTEX(2), VERTEX(3), VERTEX(4)));
}

static void instances(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, INSTANCES);
    vkCmdDraw(p.commands, 8, 2, 0, 1);
    race_with_pass(s, &p, SPANS(INSTANCE(1), INSTANCE(2)));
}

static void dynamic_stride(scene *s) {
    pass p = begin_pass(s, DYNAMIC_STRIDE, VERTICES);
    VkBuffer inputs[] = {p.victim.buffer, p.buffers[INSTANCES].buffer};
    vkCmdBindVertexBuffers2(p.commands, 0, 2, inputs, (const VkDeviceSize[]){BOUND_AT, BOUND_AT}, NULL,
                            (const VkDeviceSize[]){3 * VERTEX_STRIDE, INSTANCE_STRIDE});
    vkCmdDraw(p.commands, 3, 1, 0, 0);
    race_with_pass(s, &p, SPANS(VERTEX(0), VERTEX(3), VERTEX(6)));
}

static void dynamic_vertex_input(scene *s) {
    pass p = begin_pass(s, DYNAMIC_VERTEX_INPUT, VERTICES);
    VkStructureType type = VK_STRUCTURE_TYPE_VERTEX_INPUT_ATTRIBUTE_DESCRIPTION_2_EXT;
    VkVertexInputAttributeDescription2EXT attributes[] = {{type, NULL, 0, 0, VK_FORMAT_R32G32_UINT, 0},
                                                          {type, NULL, 1, 0, VK_FORMAT_R32_UINT, 20}};
    VkVertexInputBindingDescription2EXT binding = {
        .sType = VK_STRUCTURE_TYPE_VERTEX_INPUT_BINDING_DESCRIPTION_2_EXT, .stride = 100, .divisor = 1};
    PFN_vkCmdSetVertexInputEXT set_input = EXTENSION(s->device, vkCmdSetVertexInputEXT);
    set_input(p.commands, 1, &binding, COUNT_OF(attributes), attributes);
    vkCmdDraw(p.commands, 2, 1, 0, 0);
    race_with_pass(s, &p, SPANS({BOUND_AT, 8}, {BOUND_AT + 20, 4}, {BOUND_AT + 100, 8}, {BOUND_AT + 120, 4}));
}

static void index_range(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, INDICES);
    vkCmdDrawIndexed(p.commands, 4, 1, 2, 0, 0);
    race_with_pass(s, &p, SPANS({BOUND_AT + 4, 8}));
}

static void indexed_vertices(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    vkCmdDrawIndexed(p.commands, 4, 1, 2, 1, 0);
    race_with_pass(s, &p, SPANS(VERTEX(3), VERTEX(6), VERTEX(10)));
}

// With this vertex offset, the index that restarts a strip would be vertex 7.
static void restarted_strips(scene *s) {
    pass p = begin_pass(s, RESTARTING_STRIPS, VERTICES);
    const uint16_t indices[] = {0xfff9, 0xfffa, 0xffff, 0xfffc, 0xfffd};
    memcpy(p.buffers[INDICES].bytes + BOUND_AT, indices, sizeof indices);
    vkCmdDrawIndexed(p.commands, COUNT_OF(indices), 1, 0, -0xfff8, 0);
    race_with_pass(s, &p, SPANS(VERTEX(1), VERTEX(2), VERTEX(4), VERTEX(5)));
}

// The indices that count are those at the submit.
static void indices_written_after_recording(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    vkCmdBindIndexBuffer(p.commands, p.buffers[INDICES].buffer, BOUND_AT, VK_INDEX_TYPE_UINT32);
    vkCmdDrawIndexed(p.commands, 2, 1, 0, -3, 0);
    memcpy(p.buffers[INDICES].bytes + BOUND_AT, (const uint32_t[]){14, 4}, 2 * sizeof(uint32_t));
    race_with_pass(s, &p, SPANS(VERTEX(1), VERTEX(11)));
}

// Starts work that writes words to a buffer of the pass, where it is bound. The work is held back until the
// caller signals, so the buffer has its old words when the pass is submitted.
static timepoint write_later(scene *s, mapped_buffer target, const uint32_t *words, size_t size) {
    timepoint go = {scene_timeline(s), 1};
    VkCommandBuffer commands = record(s);
    vkCmdUpdateBuffer(commands, target.buffer, BOUND_AT, size, words);
    submit(s->device, (submission){.commands = finish(commands), .waits = {go}});
    return go;
}

static void rewrite_after_signal(scene *s, const pass *p, timepoint go, span bytes) {
    vkCmdEndRendering(p->commands);
    start(s, finish(p->commands));
    signal_timeline(s->device, go);
    cpu_write(p->victim, bytes);
}

static void indices_that_gpu_replaces(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    const uint32_t ones[] = {0x00010001, 0x00010001};
    timepoint go = write_later(s, p.buffers[INDICES], ones, sizeof ones);
    vkCmdDrawIndexed(p.commands, 4, 1, 0, 0, 0);
    rewrite_after_signal(s, &p, go, (span)VERTEX(9));
}

static void empty_draws(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, CONSTANTS);
    vkCmdDraw(p.commands, 0, 1, 0, 0);
    vkCmdDraw(p.commands, 3, 0, 0, 0);
    vkCmdDrawIndexed(p.commands, 0, 1, 0, 0, 0);
    vkCmdDrawIndexed(p.commands, 3, 0, 0, 0, 0);
    vkCmdDrawIndirect(p.commands, p.buffers[ARGUMENTS].buffer, 0, 0, sizeof(VkDrawIndirectCommand));
    vkCmdEndRendering(p.commands);
    start(s, finish(p.commands));
    for (role each = 0; each < ROLES; each++)
        cpu_write(p.buffers[each], whole(p.buffers[each]));
}

static void draw_whose_condition_is_false(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    memset(p.buffers[ARGUMENTS].bytes, 0, sizeof(uint32_t));
    VkConditionalRenderingBeginInfoEXT condition = {
        .sType = VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT,
        .buffer = p.buffers[ARGUMENTS].buffer};
    EXTENSION(s->device, vkCmdBeginConditionalRenderingEXT)(p.commands, &condition);
    vkCmdDraw(p.commands, 3, 1, 0, 0);
    EXTENSION(s->device, vkCmdEndConditionalRenderingEXT)(p.commands);
    race_with_pass(s, &p, NO_SPANS);
}

// ---- Indirect arguments ----

static void put_draw(const pass *p, VkDeviceSize offset, VkDrawIndirectCommand draw) {
    memcpy(p->buffers[ARGUMENTS].bytes + offset, &draw, sizeof draw);
}

static void indirect_draws(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, ARGUMENTS);
    put_draw(&p, 64, (VkDrawIndirectCommand){2, 1, 0, 0});
    put_draw(&p, 104, (VkDrawIndirectCommand){2, 1, 4, 0});
    vkCmdDrawIndirect(p.commands, p.victim.buffer, 64, 2, 40);
    race_with_pass(s, &p, SPANS({64, 16}, {104, 16}));
}

static void indirect_indexed_draw(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, ARGUMENTS);
    VkDrawIndexedIndirectCommand draw = {.indexCount = 4, .instanceCount = 1, .firstIndex = 2};
    memcpy(p.victim.bytes + 64, &draw, sizeof draw);
    vkCmdDrawIndexedIndirect(p.commands, p.victim.buffer, 64, 1, sizeof draw);
    race_with_pass(s, &p, SPANS({64, sizeof draw}));
}

// The draws past the count are not read.
static void indirect_count(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, ARGUMENTS);
    put_draw(&p, 64, (VkDrawIndirectCommand){2, 1, 0, 0});
    memcpy(p.victim.bytes + 512, &(uint32_t){1}, sizeof(uint32_t));
    vkCmdDrawIndirectCount(p.commands, p.victim.buffer, 64, p.victim.buffer, 512, 4, 16);
    race_with_pass(s, &p, SPANS({64, 16}, {512, 4}));
}

static void indirect_draw_of_nothing(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, CONSTANTS);
    put_draw(&p, 0, (VkDrawIndirectCommand){.vertexCount = 3, .instanceCount = 0});
    vkCmdDrawIndirect(p.commands, p.buffers[ARGUMENTS].buffer, 0, 1, 16);
    race_with_pass(s, &p, NO_SPANS);
}

static void arguments_that_gpu_replaces(scene *s) {
    pass p = begin_pass(s, WHOLE_PIPELINE, VERTICES);
    put_draw(&p, BOUND_AT, (VkDrawIndirectCommand){8, 1, 0, 0});
    const uint32_t one_vertex[] = {1, 1, 0, 0};
    timepoint go = write_later(s, p.buffers[ARGUMENTS], one_vertex, sizeof one_vertex);
    vkCmdDrawIndirect(p.commands, p.buffers[ARGUMENTS].buffer, BOUND_AT, 1, 16);
    rewrite_after_signal(s, &p, go, (span)VERTEX(5));
}

// ---- Shaders ----

static void race_with_member(scene *s, graphics_kind kind, role victim) {
    pass p = begin_pass(s, kind, victim);
    vkCmdDraw(p.commands, 1, 1, 0, 0);
    race_with_pass(s, &p, SPANS({BOUND_AT + USED_MEMBER, 16}));
}

static void vertex_shader_member(scene *s) {
    race_with_member(s, WHOLE_PIPELINE, CONSTANTS);
}

static void fragment_shader_member(scene *s) {
    race_with_member(s, WHOLE_PIPELINE, STORAGE);
}

static void fragment_shader_that_never_runs(scene *s) {
    pass p = begin_pass(s, DYNAMIC_DISCARD, STORAGE);
    vkCmdSetRasterizerDiscardEnable(p.commands, true);
    vkCmdDraw(p.commands, 1, 1, 0, 0);
    race_with_pass(s, &p, NO_SPANS);
}

static void library_vertex_shader(scene *s) {
    race_with_member(s, FROM_LIBRARIES, CONSTANTS);
}

static void library_fragment_shader(scene *s) {
    race_with_member(s, FROM_LIBRARIES, STORAGE);
}

static void library_vertex_input(scene *s) {
    pass p = begin_pass(s, FROM_LIBRARIES, VERTICES);
    vkCmdDraw(p.commands, 2, 1, 0, 0);
    race_with_pass(s, &p, SPANS(VERTEX(0), VERTEX(1)));
}

const twin draw_twins[] = {
    TWIN(interleaved_vertices, host_hazard),
    TWIN(instances, host_hazard),
    TWIN(dynamic_stride, host_hazard),
    TWIN(dynamic_vertex_input, host_hazard),
    TWIN(index_range, host_hazard),
    TWIN(indexed_vertices, host_hazard),
    TWIN(restarted_strips, host_hazard),
    TWIN(indices_written_after_recording, host_hazard),
    TWIN(indices_that_gpu_replaces, legal),
    TWIN(empty_draws, legal),
    TWIN(draw_whose_condition_is_false, legal),
    TWIN(indirect_draws, host_hazard),
    TWIN(indirect_indexed_draw, host_hazard),
    TWIN(indirect_count, host_hazard),
    TWIN(indirect_draw_of_nothing, legal),
    TWIN(arguments_that_gpu_replaces, legal),
    TWIN(vertex_shader_member, host_hazard),
    TWIN(fragment_shader_member, host_hazard),
    TWIN(fragment_shader_that_never_runs, legal),
    TWIN(library_vertex_shader, host_hazard),
    TWIN(library_fragment_shader, host_hazard),
    TWIN(library_vertex_input, host_hazard),
    {0},
};
