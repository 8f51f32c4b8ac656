// What a shader is certain to reach and what it may reach, through each way of binding a buffer.
#include "twins.h"

enum { BOUND_AT = 256 };

#define USED SPANS({BOUND_AT + USED_MEMBER, 16})

// One buffer is both the constants and the storage, though each shader uses at most one of them.
typedef struct {
    VkCommandBuffer commands;
    layouts layout;
    mapped_buffer input;
    VkDescriptorBufferInfo buffers[BINDINGS];
} dispatch;

static void bind_shader(scene *s, const dispatch *d, compute_shader shader) {
    VkPipeline pipeline =
        own(s, VK_OBJECT_TYPE_PIPELINE, new_compute_pipeline(s->device, &d->layout, shader));
    vkCmdBindPipeline(d->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
}

static void push_arguments(const dispatch *d, push_constants arguments) {
    vkCmdPushConstants(d->commands, d->layout.pipeline, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments,
                       &arguments);
}

// Binds all but the descriptors.
static dispatch prepare_on(scene *s, mapped_buffer input, set_kind kind, compute_shader shader) {
    dispatch d = {.commands = record(s),
                  .layout = scene_layouts(s, kind),
                  .input = input,
                  .buffers = {{input.buffer, BOUND_AT, MEMBERS_SIZE},
                              {input.buffer, BOUND_AT, MEMBERS_SIZE},
                              {s->result.buffer, 0, VK_WHOLE_SIZE}}};
    bind_shader(s, &d, shader);
    push_arguments(&d, (push_constants){0});
    return d;
}

static dispatch prepare(scene *s, set_kind kind, compute_shader shader) {
    return prepare_on(s, victim_buffer(s, 2 * KIB, COHERENT), kind, shader);
}

static void bind_set(const dispatch *d, VkDescriptorSet set, const uint32_t dynamic_offsets[2]) {
    vkCmdBindDescriptorSets(d->commands, VK_PIPELINE_BIND_POINT_COMPUTE, d->layout.pipeline, 0, 1, &set,
                            dynamic_offsets ? 2 : 0, dynamic_offsets);
}

static void bind_buffers(scene *s, const dispatch *d) {
    bind_set(d, new_set(s->device, &d->layout, d->buffers), NULL);
}

static void race_with_dispatch(scene *s, const dispatch *d, const span *reads) {
    vkCmdDispatch(d->commands, 1, 1, 1);
    race_with_reads(s, d->commands, d->input, reads);
}

// `index` is the shader's argument.
static void race_with_shader(scene *s, compute_shader shader, uint32_t index, const span *reads) {
    dispatch d = prepare(s, PLAIN_SET, shader);
    bind_buffers(s, &d);
    push_arguments(&d, (push_constants){.index = index});
    race_with_dispatch(s, &d, reads);
}

// ---- Certain accesses ----

static void uniform_member(scene *s) {
    race_with_shader(s, READS_UNIFORM, 0, USED);
}

static void storage_member(scene *s) {
    race_with_shader(s, READS_STORAGE, 0, USED);
}

static void member_in_function(scene *s) {
    race_with_shader(s, READS_IN_FUNCTION, 0, USED);
}

static void member_after_branch(scene *s) {
    race_with_shader(s, READS_AFTER_BRANCH, 0, USED);
}

static void constant_index(scene *s) {
    race_with_shader(s, READS_ELEMENT, 0, SPANS({BOUND_AT + ARRAY_MEMBER + 2 * 16, 16}));
}

static void padded_members(scene *s) {
    enum { PADDED = BOUND_AT + PADDED_MEMBER };
    race_with_shader(s, READS_PADDED, 0, SPANS({PADDED, 4}, {PADDED + 16, 4}, {BOUND_AT + THREE_MEMBER, 12}));
}

static void readback_of_storage(scene *s) {
    dispatch d = prepare_on(s, scene_buffer(s, KIB, COHERENT, "input"), PLAIN_SET, READS_UNIFORM);
    mapped_buffer output = victim_buffer(s, COMPUTED_SIZE, COHERENT);
    d.buffers[RESULT_BINDING].buffer = output.buffer;
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 1, 1, 1);
    VkFence fence = start(s, finish(d.commands));
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_read(s, output, whole(output));
}

static void indirect_dispatch(scene *s) {
    dispatch d = prepare_on(s, scene_buffer(s, KIB, COHERENT, "input"), PLAIN_SET, READS_UNIFORM);
    mapped_buffer arguments = victim_buffer(s, KIB, COHERENT);
    memcpy(arguments.bytes + 20, &(VkDispatchIndirectCommand){1, 1, 1}, sizeof(VkDispatchIndirectCommand));
    bind_buffers(s, &d);
    vkCmdDispatchIndirect(d.commands, arguments.buffer, 20);
    race_with_reads(s, d.commands, arguments, SPANS({20, 12}));
}

// ---- Ways to bind ----

static void dynamic_uniform_offsets(scene *s) {
    dispatch d = prepare(s, DYNAMIC_SET, READS_UNIFORM);
    VkDescriptorSet set = new_set(s->device, &d.layout, d.buffers);
    bind_set(&d, set, (const uint32_t[]){256, 512});
    vkCmdDispatch(d.commands, 1, 1, 1);
    full_barrier(d.commands);
    bind_set(&d, set, (const uint32_t[]){1024, 0});
    race_with_dispatch(s, &d, SPANS({BOUND_AT + 256 + USED_MEMBER, 16}, {BOUND_AT + 1024 + USED_MEMBER, 16}));
}

static void dynamic_storage_offset(scene *s) {
    dispatch d = prepare(s, DYNAMIC_SET, READS_STORAGE);
    bind_set(&d, new_set(s->device, &d.layout, d.buffers), (const uint32_t[]){256, 512});
    race_with_dispatch(s, &d, SPANS({BOUND_AT + 512 + USED_MEMBER, 16}));
}

static void pipeline_changed_under_set(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_UNIFORM);
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 1, 1, 1);
    full_barrier(d.commands);
    bind_shader(s, &d, READS_ELEMENT);
    race_with_dispatch(s, &d, SPANS({BOUND_AT + USED_MEMBER, 16}, {BOUND_AT + ARRAY_MEMBER + 2 * 16, 16}));
}

static void set_replaced_before_dispatch(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_UNIFORM);
    d.buffers[CONSTANTS_BINDING].offset = 0;
    bind_buffers(s, &d);
    d.buffers[CONSTANTS_BINDING].offset = BOUND_AT;
    bind_buffers(s, &d);
    race_with_dispatch(s, &d, USED);
}

static void copied_descriptor(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_UNIFORM);
    VkCopyDescriptorSet copy = {.sType = VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, .descriptorCount = 1};
    copy.srcSet = new_set(s->device, &d.layout, d.buffers);
    d.buffers[CONSTANTS_BINDING].offset = 0;
    copy.dstSet = new_set(s->device, &d.layout, d.buffers);
    vkUpdateDescriptorSets(s->vk, 0, NULL, 1, &copy);
    bind_set(&d, copy.dstSet, NULL);
    race_with_dispatch(s, &d, USED);
}

// The template's data is a dispatch's array of buffers.
static VkDescriptorUpdateTemplate new_template(scene *s, const dispatch *d,
                                               VkDescriptorUpdateTemplateType type) {
    size_t stride = sizeof *d->buffers;
    VkDescriptorUpdateTemplateEntry entries[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        entries[i] =
            (VkDescriptorUpdateTemplateEntry){i, 0, 1, descriptor_type(&d->layout, i), i * stride, stride};
    VkDescriptorUpdateTemplateCreateInfo info = {.sType =
                                                     VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
                                                 .descriptorUpdateEntryCount = BINDINGS,
                                                 .pDescriptorUpdateEntries = entries,
                                                 .templateType = type,
                                                 .descriptorSetLayout = d->layout.set,
                                                 .pipelineBindPoint = VK_PIPELINE_BIND_POINT_COMPUTE,
                                                 .pipelineLayout = d->layout.pipeline};
    VkDescriptorUpdateTemplate made;
    VK(vkCreateDescriptorUpdateTemplate(s->vk, &info, NULL, &made));
    return own(s, VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE, made);
}

static void update_template(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_STORAGE);
    VkDescriptorSet set = allocate_set(s->device, &d.layout);
    VkDescriptorUpdateTemplate update =
        new_template(s, &d, VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET);
    vkUpdateDescriptorSetWithTemplate(s->vk, set, update, d.buffers);
    bind_set(&d, set, NULL);
    race_with_dispatch(s, &d, USED);
}

static void push_descriptors(scene *s) {
    dispatch d = prepare(s, PUSHED_SET, READS_UNIFORM);
    push_set(s->device, &d.layout, d.commands, d.buffers);
    vkCmdDispatch(d.commands, 1, 1, 1);
    full_barrier(d.commands);
    d.buffers[CONSTANTS_BINDING].offset = KIB;
    push_set(s->device, &d.layout, d.commands, d.buffers);
    race_with_dispatch(s, &d, SPANS({BOUND_AT + USED_MEMBER, 16}, {KIB + USED_MEMBER, 16}));
}

static void push_template(scene *s) {
    dispatch d = prepare(s, PUSHED_SET, READS_STORAGE);
    VkDescriptorUpdateTemplate update =
        new_template(s, &d, VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR);
    PFN_vkCmdPushDescriptorSetWithTemplateKHR push =
        EXTENSION(s->device, vkCmdPushDescriptorSetWithTemplateKHR);
    push(d.commands, update, d.layout.pipeline, 0, d.buffers);
    race_with_dispatch(s, &d, USED);
}

// ---- Possible accesses ----

static void indexed_array(scene *s) {
    race_with_shader(s, READS_INDEXED, 1, SPANS({BOUND_AT + ARRAY_MEMBER + 16, 16}));
}

static void branch_taken(scene *s) {
    race_with_shader(s, READS_IN_BRANCH, 1, USED);
}

static void branch_not_taken(scene *s) {
    race_with_shader(s, READS_IN_BRANCH, 0, NO_SPANS);
}

static void early_return(scene *s) {
    race_with_shader(s, READS_AFTER_RETURN, 0, NO_SPANS);
}

static void loop_of_no_rounds(scene *s) {
    race_with_shader(s, READS_IN_LOOP, 0, NO_SPANS);
}

static void specialized_away(scene *s) {
    race_with_shader(s, READS_IF_SPECIALIZED, 0, NO_SPANS);
}

static void point_at(scene *s, const dispatch *d, VkDeviceSize offset) {
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = d->input.buffer};
    push_arguments(d, (push_constants){.pointer = vkGetBufferDeviceAddress(s->vk, &info) + offset});
}

static void device_address(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_ADDRESS);
    bind_buffers(s, &d);
    point_at(s, &d, KIB);
    race_with_dispatch(s, &d, SPANS({KIB, 16}));
}

static void empty_dispatch(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_UNIFORM);
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 4, 0, 1);
    race_with_reads(s, d.commands, d.input, NO_SPANS);
}

static void unused_descriptor(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_STORAGE);
    d.buffers[STORAGE_BINDING].buffer = scene_buffer(s, KIB, COHERENT, "storage").buffer;
    bind_buffers(s, &d);
    race_with_dispatch(s, &d, NO_SPANS);
}

// The shader changes bytes that an earlier copy reads, at a place that only the shader knows.
static void write_after_copy(scene *s, compute_shader shader) {
    dispatch d = prepare(s, PLAIN_SET, shader);
    if (shader == WRITES_INDEXED)
        d.buffers[RESULT_BINDING] = (VkDescriptorBufferInfo){d.input.buffer, KIB, RESULT_SIZE};
    bind_buffers(s, &d);
    if (shader == WRITES_ADDRESS) point_at(s, &d, KIB);
    vkCmdDispatch(d.commands, 1, 1, 1);
    VkCommandBuffer commands = finish(d.commands);
    start(s, reading(s, d.input, whole(d.input)));
    run_and_wait(s, commands);
    cpu_read(s, d.input, whole(d.input));
}

static void shader_writes_what_a_copy_reads(scene *s) {
    write_after_copy(s, WRITES_INDEXED);
}

// The shader could write any byte of the buffer, so a change to those that the copy reads has no culprit.
static void address_may_write_what_it_reads(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, WRITES_ADDRESS);
    bind_buffers(s, &d);
    point_at(s, &d, KIB);
    vkCmdCopyBuffer(d.commands, d.input.buffer, s->result.buffer, 1, &(VkBufferCopy){0, PAGE, KIB});
    vkCmdDispatch(d.commands, 1, 1, 1);
    run_and_wait(s, finish(d.commands));
}

static void address_writes_what_a_copy_reads(scene *s) {
    write_after_copy(s, WRITES_ADDRESS);
}

// ---- Flushes and lifetimes ----

// Runs the shader on non-coherent bytes that the CPU has written, and that only the fixed twin flushes.
static void run_on_new_bytes(scene *s, compute_shader shader, span written) {
    dispatch d = prepare_on(s, victim_buffer(s, KIB, NON_COHERENT), PLAIN_SET, shader);
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 1, 1, 1);
    cpu_write(d.input, written);
    if (s->fixed) flush_range(s->device, d.input.memory, written.offset, written.size);
    run_and_wait(s, finish(d.commands));
}

static void member_not_flushed(scene *s) {
    run_on_new_bytes(s, READS_UNIFORM, (span){BOUND_AT + USED_MEMBER, 16});
}

static void possible_read_never_flushed(scene *s) {
    run_on_new_bytes(s, READS_INDEXED, (span){BOUND_AT + ARRAY_MEMBER, 16});
}

// The next frame's element is written early, and flushed before the work that reads it.
static void possible_read_flushed_later(scene *s) {
    dispatch d = prepare_on(s, victim_buffer(s, KIB, NON_COHERENT), PLAIN_SET, READS_INDEXED);
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 1, 1, 1);
    span last_element = {BOUND_AT + ARRAY_MEMBER + 3 * 16, 16};
    cpu_write(d.input, last_element);
    run_and_wait(s, finish(d.commands));
    flush_range(s->device, d.input.memory, last_element.offset, last_element.size);
    run_and_wait(s, reading(s, d.input, last_element));
}

static void descriptor_destroyed_in_flight(scene *s) {
    dispatch d = prepare(s, PLAIN_SET, READS_UNIFORM);
    bind_buffers(s, &d);
    vkCmdDispatch(d.commands, 1, 1, 1);
    VkCommandBuffer commands = finish(d.commands);
    // The first run compiles the shader, so that the second is over before the buffer goes.
    run_and_wait(s, commands);
    VkFence fence = start(s, commands);
    do_other_work();
    if (s->fixed) wait_for_fence(s->device, fence);
    destroy_now(s, d.input.buffer);
}

const twin dispatch_twins[] = {
    TWIN(uniform_member, host_hazard),
    TWIN(storage_member, host_hazard),
    TWIN(member_in_function, host_hazard),
    TWIN(member_after_branch, host_hazard),
    TWIN(constant_index, host_hazard),
    TWIN(padded_members, host_hazard),
    TWIN(readback_of_storage, host_hazard),
    TWIN(indirect_dispatch, host_hazard),
    TWIN(dynamic_uniform_offsets, host_hazard),
    TWIN(dynamic_storage_offset, host_hazard),
    TWIN(pipeline_changed_under_set, host_hazard),
    TWIN(set_replaced_before_dispatch, host_hazard),
    TWIN(copied_descriptor, host_hazard),
    TWIN(update_template, host_hazard),
    TWIN(push_descriptors, host_hazard),
    TWIN(push_template, host_hazard),
    TWIN(indexed_array, suspect),
    TWIN(branch_taken, suspect),
    TWIN(device_address, suspect),
    TWIN(branch_not_taken, legal),
    TWIN(early_return, legal),
    TWIN(loop_of_no_rounds, legal),
    TWIN(specialized_away, legal),
    TWIN(empty_dispatch, legal),
    TWIN(unused_descriptor, legal),
    TWIN(shader_writes_what_a_copy_reads, legal),
    TWIN(address_writes_what_a_copy_reads, legal),
    TWIN(address_may_write_what_it_reads, legal),
    TWIN(member_not_flushed, missing_flush),
    TWIN(possible_read_never_flushed, missing_flush),
    TWIN(possible_read_flushed_later, legal),
    TWIN(descriptor_destroyed_in_flight, in_use),
    {0},
};
