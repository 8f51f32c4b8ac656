// Twins whose bugs no checker of commands can be certain of, for --stress to find. Each works on a driver
// that is quick and hands out zeros. Its resource hides among innocent ones: 1,000, or as many as INNOCENTS
// says.
#include "shared/scene.h"

enum {
    SIDE = 16,
    FRAMES = 6,
    SLOT = 16,
    INNOCENT_SIZE = 256,
    MAX_INNOCENTS = 1000,
    INNOCENT_RESULTS = 2 * PAGE
};

// ---- Innocent resources ----

static VkDeviceAddress address_of(const scene *s, VkBuffer buffer) {
    return vkGetBufferDeviceAddress(
        s->vk, &(VkBufferDeviceAddressInfo){VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer});
}

// A compute pipeline whose constants and storage are both one buffer.
typedef struct {
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorSet set;
} program;

static program new_program(scene *s, compute_shader shader, VkBuffer input, VkBuffer output) {
    layouts made = scene_layouts(s, PLAIN_SET);
    VkDescriptorBufferInfo buffers[BINDINGS] = {
        {input, 0, MEMBERS_SIZE}, {input, 0, MEMBERS_SIZE}, {output, 0, RESULT_SIZE}};
    return (program){made.pipeline,
                     own(s, VK_OBJECT_TYPE_PIPELINE, new_compute_pipeline(s->device, &made, shader)),
                     new_set(s->device, &made, buffers)};
}

static VkCommandBuffer dispatching(scene *s, program used, push_constants pushed) {
    VkCommandBuffer commands = record(s);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, used.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, used.layout, 0, 1, &used.set, 0, NULL);
    vkCmdPushConstants(commands, used.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof pushed, &pushed);
    vkCmdDispatch(commands, 1, 1, 1);
    full_barrier(commands);
    return commands;
}

// Each is a ring whose second slot is written while work reads its first. That work also follows a device
// address, so for all that a checker can tell it reads every slot.
static void use_innocents(scene *s) {
    const char *wanted = getenv("INNOCENTS");
    uint32_t count = wanted ? (uint32_t)strtoul(wanted, NULL, 10) : MAX_INNOCENTS;
    REQUIRE(count >= 1 && count <= MAX_INNOCENTS);
    mapped_buffer block = scene_block(s, count * INNOCENT_SIZE, COHERENT);
    VkBuffer rings[MAX_INNOCENTS];
    for (uint32_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "innocent %u", i);
        rings[i] = bind_new_buffer(s->device, block.memory, i * INNOCENT_SIZE, INNOCENT_SIZE, name);
        cpu_write(block, (span){i * INNOCENT_SIZE, SLOT});
    }
    program follows = new_program(s, READS_ADDRESS, rings[0], s->result.buffer);
    VkCommandBuffer commands = dispatching(s, follows, (push_constants){.pointer = address_of(s, rings[0])});
    for (uint32_t i = 0; i < count; i++)
        vkCmdCopyBuffer(commands, rings[i], s->result.buffer, 1,
                        &(VkBufferCopy){0, INNOCENT_RESULTS + 4 * i, 4});
    VkFence fence = start(s, finish(commands));
    for (uint32_t i = 0; i < count; i++)
        cpu_write(block, (span){i * INNOCENT_SIZE + SLOT, SLOT});
    wait_for_fence(s->device, fence);
    for (uint32_t i = 0; i < count; i++)
        vkDestroyBuffer(s->vk, rings[i], NULL);
}

// ---- Late work ----

// Three frames are in flight. The bug has two slots for them, from the frame `first_wrong` on.
static void run_ring(scene *s, compute_shader shader, uint32_t first_wrong) {
    use_innocents(s);
    mapped_buffer ring = victim_buffer(s, MEMBERS_SIZE, COHERENT);
    program reads = new_program(s, shader, ring.buffer, s->result.buffer);
    VkFence fences[FRAMES];
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= 3) wait_for_fence(s->device, fences[frame - 3]);
        uint32_t slot = s->fixed || frame < first_wrong ? frame % 3 : (frame - first_wrong) % 2;
        span bytes = {ARRAY_MEMBER + slot * SLOT, SLOT};
        cpu_write(ring, bytes);
        VkCommandBuffer commands =
            dispatching(s, reads, (push_constants){address_of(s, ring.buffer) + bytes.offset, slot});
        vkCmdCopyBuffer(commands, s->result.buffer, s->result.buffer, 1,
                        &(VkBufferCopy){0, PAGE + frame * SLOT, SLOT});
        fences[frame] = start(s, finish(commands));
    }
}

static void ring_by_index(scene *s) {
    run_ring(s, READS_STORAGE_INDEXED, 0);
}

// The innocents take submission 1, so the first that reads a wrong slot is submission 5.
static void ring_in_uniform_block(scene *s) {
    run_ring(s, READS_INDEXED, 3);
}

static void ring_by_address(scene *s) {
    run_ring(s, READS_ADDRESS, 0);
}

static void early_read(scene *s) {
    use_innocents(s);
    mapped_buffer written = victim_buffer(s, RESULT_SIZE, COHERENT);
    program writes = new_program(s, WRITES_INDEXED, s->result.buffer, written.buffer);
    VkFence fence = start(s, finish(dispatching(s, writes, (push_constants){.index = 5})));
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_read(s, written, (span){COMPUTED_SIZE + 5 * sizeof(uint32_t), sizeof(uint32_t)});
}

static void free_while_pending(scene *s, VkFence fence, mapped_buffer victim) {
    if (s->fixed) wait_for_fence(s->device, fence);
    destroy_now(s, victim.buffer);
    destroy_now(s, victim.memory);
}

static void freed_behind_address(scene *s) {
    use_innocents(s);
    mapped_buffer victim = victim_buffer(s, PAGE, COHERENT),
                  other = scene_buffer(s, PAGE, COHERENT, "innocent");
    program reads = new_program(s, READS_ADDRESS, other.buffer, s->result.buffer);
    VkCommandBuffer commands =
        dispatching(s, reads, (push_constants){.pointer = address_of(s, victim.buffer)});
    free_while_pending(s, start(s, finish(commands)), victim);
}

static void dangling_address(scene *s) {
    use_innocents(s);
    mapped_buffer victim = victim_buffer(s, PAGE, COHERENT),
                  other = scene_buffer(s, PAGE, COHERENT, "innocent");
    program reads = new_program(s, READS_ADDRESS, other.buffer, s->result.buffer);
    push_constants pushed = {.pointer = address_of(s, victim.buffer)};
    if (!s->fixed) {
        destroy_now(s, victim.buffer);
        destroy_now(s, victim.memory);
    }
    run_and_wait(s, finish(dispatching(s, reads, pushed)));
}

// It has the bindings of shaders/bindless.comp: a partly bound table, and the result.
static program new_bindless_program(scene *s) {
    enum { TABLE_SLOTS = 8 };
    REQUIRE(s->device->binds_partly);
    VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[] = {{0, storage, TABLE_SLOTS, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
                                               {1, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutBindingFlagsCreateInfo flags = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, NULL, 2,
        (VkDescriptorBindingFlags[]){VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT, 0}};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &flags, 0, 2,
                                           bindings};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,    NULL, 0, 1, 1,
                                       &(VkDescriptorPoolSize){storage, TABLE_SLOTS + 1}};
    layouts made = {0};
    VK(vkCreateDescriptorSetLayout(s->vk, &set, NULL, &made.set));
    VK(vkCreateDescriptorPool(s->vk, &pool, NULL, &made.pool));
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        NULL,
        0,
        1,
        &made.set,
        1,
        &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(push_constants)}};
    VK(vkCreatePipelineLayout(s->vk, &layout, NULL, &made.pipeline));
    own(s, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, made.set);
    own(s, VK_OBJECT_TYPE_DESCRIPTOR_POOL, made.pool);
    own(s, VK_OBJECT_TYPE_PIPELINE_LAYOUT, made.pipeline);
    VkPipeline pipeline = new_compute_pipeline(s->device, &made, READS_SLOT);
    return (program){made.pipeline, own(s, VK_OBJECT_TYPE_PIPELINE, pipeline),
                     allocate_set(s->device, &made)};
}

static void put_in_slot(const scene *s, VkDescriptorSet set, uint32_t binding, uint32_t slot,
                        VkBuffer buffer) {
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = binding,
                                  .dstArrayElement = slot,
                                  .descriptorCount = 1,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(s->vk, 1, &write, 0, NULL);
}

// Both twins free the buffer of another slot early, which is legal, as the shader does not read that slot.
static void freed_behind_slot(scene *s) {
    use_innocents(s);
    mapped_buffer victim = victim_buffer(s, PAGE, COHERENT),
                  unread = scene_buffer(s, PAGE, COHERENT, "innocent");
    program reads = new_bindless_program(s);
    put_in_slot(s, reads.set, 0, 2, unread.buffer);
    put_in_slot(s, reads.set, 0, 5, victim.buffer);
    put_in_slot(s, reads.set, 1, 0, s->result.buffer);
    VkFence fence = start(s, finish(dispatching(s, reads, (push_constants){.index = 5})));
    destroy_now(s, unread.buffer);
    destroy_now(s, unread.memory);
    free_while_pending(s, fence, victim);
}

// ---- Undefined contents ----

static void unwritten_buffer(scene *s) {
    use_innocents(s);
    mapped_buffer victim = scene_block(s, PAGE, COHERENT);
    victim.buffer =
        own(s, VK_OBJECT_TYPE_BUFFER, bind_new_buffer(s->device, victim.memory, 0, PAGE, s->name));
    if (s->fixed) run_and_wait(s, filling(s, victim, whole(victim)));
    run_and_wait(s, reading(s, victim, whole(victim)));
}

// The counter is shorter than a word of garbage, and lies where another buffer has left something.
static void inherited_counter(scene *s) {
    use_innocents(s);
    span counter = {0, sizeof(uint32_t)};
    mapped_buffer victim = scene_block(s, PAGE, COHERENT);
    VkBuffer earlier = bind_new_buffer(s->device, victim.memory, 0, PAGE, "innocent");
    cpu_write(victim, counter);
    vkDestroyBuffer(s->vk, earlier, NULL);
    victim.buffer =
        own(s, VK_OBJECT_TYPE_BUFFER, bind_new_buffer(s->device, victim.memory, 0, counter.size, s->name));
    if (s->fixed) cpu_write(victim, counter);
    run_and_wait(s, reading(s, victim, counter));
}

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

static void make_general(VkCommandBuffer commands, VkImage image, VkImageLayout from) {
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = image,
                                    .subresourceRange = whole_image};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         0, NULL, 0, NULL, 1, &barrier);
}

// An image in the layout GENERAL, and the commands that have put it there.
typedef struct {
    VkImage image;
    VkCommandBuffer commands;
} canvas;

static canvas start_canvas(scene *s, bool clears) {
    use_innocents(s);
    VkImageCreateInfo info = image_info(SIDE);
    info.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                 VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    canvas made = {.commands = record(s)};
    VK(vkCreateImage(s->vk, &info, NULL, &made.image));
    name_object(&s->device->gpu, VK_OBJECT_TYPE_IMAGE, made.image, s->name);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(s->vk, made.image, &needs);
    VkDeviceMemory memory =
        try_block(&s->device->gpu, needs.size, find_type(&s->device->gpu, needs.memoryTypeBits, 0), NULL);
    VK(vkBindImageMemory(s->vk, made.image, own(s, VK_OBJECT_TYPE_DEVICE_MEMORY, memory), 0));
    own(s, VK_OBJECT_TYPE_IMAGE, made.image);
    make_general(made.commands, made.image, VK_IMAGE_LAYOUT_UNDEFINED);
    VkClearColorValue colour = {{0.2F, 0.4F, 0.6F, 1}};
    if (clears)
        vkCmdClearColorImage(made.commands, made.image, VK_IMAGE_LAYOUT_GENERAL, &colour, 1, &whole_image);
    full_barrier(made.commands);
    return made;
}

static void read_canvas(scene *s, canvas drawn) {
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {SIDE, SIDE, 1}};
    full_barrier(drawn.commands);
    vkCmdCopyImageToBuffer(drawn.commands, drawn.image, VK_IMAGE_LAYOUT_GENERAL, s->result.buffer, 1,
                           &region);
    run_and_wait(s, finish(drawn.commands));
}

static void unwritten_image(scene *s) {
    read_canvas(s, start_canvas(s, s->fixed));
}

static void discarded_by_layout(scene *s) {
    canvas drawn = start_canvas(s, true);
    make_general(drawn.commands, drawn.image, s->fixed ? VK_IMAGE_LAYOUT_GENERAL : VK_IMAGE_LAYOUT_UNDEFINED);
    read_canvas(s, drawn);
}

typedef struct {
    VkAttachmentLoadOp load;
    VkAttachmentStoreOp store;
} operations;

static const VkRect2D whole_area = {.extent = {SIDE, SIDE}};

static void render_in_pass(scene *s, VkCommandBuffer commands, VkImageView view, operations chosen) {
    VkAttachmentDescription attachment = {.format = image_info(SIDE).format,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = chosen.load,
                                          .storeOp = chosen.store,
                                          .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {
        .colorAttachmentCount = 1, .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL}};
    VkRenderPassCreateInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .attachmentCount = 1,
                                   .pAttachments = &attachment,
                                   .subpassCount = 1,
                                   .pSubpasses = &subpass};
    VkRenderPassBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderArea = whole_area};
    VK(vkCreateRenderPass(s->vk, &pass, NULL, &begin.renderPass));
    VkFramebufferCreateInfo framebuffer = {
        VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, NULL, 0, begin.renderPass, 1, &view, SIDE, SIDE, 1};
    VK(vkCreateFramebuffer(s->vk, &framebuffer, NULL, &begin.framebuffer));
    own(s, VK_OBJECT_TYPE_RENDER_PASS, begin.renderPass);
    own(s, VK_OBJECT_TYPE_FRAMEBUFFER, begin.framebuffer);
    vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdEndRenderPass(commands);
}

static void render_dynamically(VkCommandBuffer commands, VkImageView view, operations chosen) {
    VkRenderingAttachmentInfo attachment = {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                            .imageView = view,
                                            .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                            .loadOp = chosen.load,
                                            .storeOp = chosen.store};
    VkRenderingInfo info = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                            .renderArea = whole_area,
                            .layerCount = 1,
                            .colorAttachmentCount = 1,
                            .pColorAttachments = &attachment};
    vkCmdBeginRendering(commands, &info);
    vkCmdEndRendering(commands);
}

// Nothing is drawn, so the result is the colour that the image was cleared to before.
static void render_over_old_contents(scene *s, bool in_pass, operations wrong) {
    canvas drawn = start_canvas(s, true);
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = drawn.image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = image_info(SIDE).format,
                                  .subresourceRange = whole_image};
    VkImageView view;
    VK(vkCreateImageView(s->vk, &info, NULL, &view));
    own(s, VK_OBJECT_TYPE_IMAGE_VIEW, view);
    operations chosen =
        s->fixed ? (operations){VK_ATTACHMENT_LOAD_OP_LOAD, VK_ATTACHMENT_STORE_OP_STORE} : wrong;
    if (in_pass)
        render_in_pass(s, drawn.commands, view, chosen);
    else
        render_dynamically(drawn.commands, view, chosen);
    read_canvas(s, drawn);
}

static void not_loaded_by_pass(scene *s) {
    render_over_old_contents(s, true, (operations){.load = VK_ATTACHMENT_LOAD_OP_DONT_CARE});
}

static void not_stored_by_pass(scene *s) {
    render_over_old_contents(s, true, (operations){.store = VK_ATTACHMENT_STORE_OP_DONT_CARE});
}

static void not_loaded_dynamically(scene *s) {
    render_over_old_contents(s, false, (operations){.load = VK_ATTACHMENT_LOAD_OP_DONT_CARE});
}

static void not_stored_dynamically(scene *s) {
    render_over_old_contents(s, false, (operations){.store = VK_ATTACHMENT_STORE_OP_DONT_CARE});
}

int main(int count, char **arguments) {
    static const twin twins[] = {
        TWIN(ring_by_index, host_hazard),
        TWIN(ring_in_uniform_block, host_hazard),
        TWIN(ring_by_address, host_hazard),
        TWIN(early_read, host_hazard),
        TWIN(freed_behind_address, in_use),
        TWIN(freed_behind_slot, in_use),
        TWIN(dangling_address, in_use),
        TWIN(unwritten_buffer, undefined_contents),
        TWIN(inherited_counter, undefined_contents),
        TWIN(unwritten_image, undefined_contents),
        TWIN(discarded_by_layout, undefined_contents),
        TWIN(not_loaded_by_pass, undefined_contents),
        TWIN(not_stored_by_pass, undefined_contents),
        TWIN(not_loaded_dynamically, undefined_contents),
        TWIN(not_stored_dynamically, undefined_contents),
        {0},
    };
    return run_twins((const twin *[]){twins, NULL}, false, count, arguments);
}
