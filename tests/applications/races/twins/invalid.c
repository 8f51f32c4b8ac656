// Bugs that are the validation layer's to find. vkchurn passes them, as the README's table says.
#include "twins.h"

static void missing_barrier(scene *s) {
    mapped_buffer between = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = record(s);
    vkCmdFillBuffer(commands, between.buffer, 0, KIB, 7);
    if (s->fixed) full_barrier(commands);
    vkCmdCopyBuffer(commands, between.buffer, s->result.buffer, 1, &(VkBufferCopy){.size = KIB});
    run_and_wait(s, finish(commands));
}

static void clear_image(scene *s, VkImageUsageFlags usage, VkImageLayout layout) {
    VkImageCreateInfo info = image_info(16);
    info.usage = usage;
    VkImage image;
    VK(vkCreateImage(s->vk, &info, NULL, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(s->vk, image, &needs);
    const gpu *base = &s->device->gpu;
    VkDeviceMemory memory = try_block(base, needs.size, find_type(base, needs.memoryTypeBits, 0), NULL);
    own(s, VK_OBJECT_TYPE_DEVICE_MEMORY, memory);
    VK(vkBindImageMemory(s->vk, own(s, VK_OBJECT_TYPE_IMAGE, image), memory, 0));

    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                         NULL, 0, NULL, 1, &barrier);
    vkCmdClearColorImage(commands, image, layout, &(VkClearColorValue){0}, 1, &barrier.subresourceRange);
    run_and_wait(s, finish(commands));
}

static void wrong_layout(scene *s) {
    clear_image(s, VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                s->fixed ? VK_IMAGE_LAYOUT_GENERAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
}

static void missing_usage(scene *s) {
    clear_image(s, s->fixed ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_SAMPLED_BIT,
                VK_IMAGE_LAYOUT_GENERAL);
}

// The index stays within the buffer, but not within the descriptor's range.
static void index_out_of_bounds(scene *s) {
    layouts layout = scene_layouts(s, PLAIN_SET);
    VkBuffer input = victim_buffer(s, KIB, COHERENT).buffer;
    VkDescriptorBufferInfo buffers[BINDINGS] = {
        {input, 0, MEMBERS_SIZE}, {input, 0, MEMBERS_SIZE}, {s->result.buffer, 0, RESULT_SIZE}};
    VkDescriptorSet set = new_set(s->device, &layout, buffers);
    VkCommandBuffer commands = record(s);
    vkCmdBindPipeline(
        commands, VK_PIPELINE_BIND_POINT_COMPUTE,
        own(s, VK_OBJECT_TYPE_PIPELINE, new_compute_pipeline(s->device, &layout, WRITES_INDEXED)));
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.pipeline, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout.pipeline, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(push_constants),
                       &(push_constants){.index = s->fixed ? 1 : 100});
    vkCmdDispatch(commands, 1, 1, 1);
    run_and_wait(s, finish(commands));
}

const twin invalid_twins[] = {
    TWIN(missing_barrier, invalid),
    TWIN(wrong_layout, invalid),
    TWIN(missing_usage, invalid),
    TWIN(index_out_of_bounds, invalid),
    {0},
};
