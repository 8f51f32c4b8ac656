// The bytes that transfers read and write, and the command buffers that hold them.
#include "twins.h"

enum { SIDE = 32, TEXEL = 4 };

static const VkImageSubresourceLayers COLOR = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1};
static const VkImageSubresourceRange ALL_COLOR = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
                                                  VK_REMAINING_ARRAY_LAYERS};

typedef struct {
    VkImage image;
    mapped_buffer texels; // Only a linear image has these, and they have no buffer.
    VkDeviceSize row_pitch;
} picture;

// The image is in the general layout.
static picture create_picture(scene *s, VkImageCreateInfo info, const char *name) {
    const gpu *base = &s->device->gpu;
    info.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    picture made = {0};
    VK(vkCreateImage(s->vk, &info, NULL, &made.image));
    name_object(base, VK_OBJECT_TYPE_IMAGE, made.image, name);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(s->vk, made.image, &needs);
    bool is_linear = info.tiling == VK_IMAGE_TILING_LINEAR;
    uint32_t type = is_linear ? mappable_type(s->device, COHERENT) : find_type(base, needs.memoryTypeBits, 0);
    VkDeviceMemory memory = own(s, VK_OBJECT_TYPE_DEVICE_MEMORY, try_block(base, needs.size, type, NULL));
    VK(vkBindImageMemory(s->vk, own(s, VK_OBJECT_TYPE_IMAGE, made.image), memory, 0));
    if (is_linear) {
        VkSubresourceLayout layout;
        vkGetImageSubresourceLayout(s->vk, made.image, &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT, 0, 0},
                                    &layout);
        made.texels =
            (mapped_buffer){.size = layout.size, .bytes = (uint8_t *)map_block(base, memory) + layout.offset};
        made.row_pitch = layout.rowPitch;
    }

    VkCommandBuffer commands = record(s);
    VkImageMemoryBarrier transition = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                       .image = made.image,
                                       .subresourceRange = ALL_COLOR};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                         NULL, 0, NULL, 1, &transition);
    run_and_wait(s, finish(commands));
    return made;
}

static VkCommandBuffer clearing(scene *s, picture target, float red) {
    VkCommandBuffer commands = record(s);
    vkCmdClearColorImage(commands, target.image, VK_IMAGE_LAYOUT_GENERAL,
                         &(VkClearColorValue){.float32 = {red}}, 1, &ALL_COLOR);
    return finish(commands);
}

static picture new_picture(scene *s, VkImageTiling tiling, const char *name) {
    VkImageCreateInfo info = image_info(SIDE);
    info.tiling = tiling;
    picture made = create_picture(s, info, name);
    run_and_wait(s, clearing(s, made, 0));
    return made;
}

static void copy_picture_to(VkCommandBuffer commands, picture source, VkBuffer target) {
    VkBufferImageCopy region = {.imageSubresource = COLOR, .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyImageToBuffer(commands, source.image, VK_IMAGE_LAYOUT_GENERAL, target, 1, &region);
}

// ---- What the GPU reads ----

static void copy_regions(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = record(s);
    VkBufferCopy regions[] = {{501, 0, 7}, {3, 100, 50}};
    vkCmdCopyBuffer(commands, source.buffer, s->result.buffer, COUNT_OF(regions), regions);
    race_with_reads(s, commands, source, SPANS({3, 50}, {501, 7}));
}

static void copy_in_shared_block(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    buffer_in(s, block, (span){0, 256}, "neighbour");
    mapped_buffer source = buffer_in(s, block, (span){256, 256}, s->name);
    VkBufferCopy2 region = {.sType = VK_STRUCTURE_TYPE_BUFFER_COPY_2, .srcOffset = 16, .size = 32};
    VkCopyBufferInfo2 copy = {
        VK_STRUCTURE_TYPE_COPY_BUFFER_INFO_2, NULL, source.buffer, s->result.buffer, 1, &region};
    VkCommandBuffer commands = record(s);
    vkCmdCopyBuffer2(commands, &copy);
    block.size = 512;
    race_with_reads(s, commands, block, SPANS({256 + 16, 32}));
}

static void copy_with_row_pitch(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    picture target = new_picture(s, VK_IMAGE_TILING_OPTIMAL, "texture");
    VkBufferImageCopy region = {
        .bufferOffset = 8, .bufferRowLength = 16, .imageSubresource = COLOR, .imageExtent = {5, 3, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdCopyBufferToImage(commands, source.buffer, target.image, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    full_barrier(commands);
    copy_picture_to(commands, target, s->result.buffer);
    race_with_reads(s, commands, source, SPANS({8, 5 * TEXEL}, {72, 5 * TEXEL}, {136, 5 * TEXEL}));
}

// Rows and layers of 4 by 4 texels in 8 bytes, from the second mip. Its 6 texels take two blocks.
static void copy_of_compressed_layers(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkImageCreateInfo info = image_info(12);
    info.format = VK_FORMAT_BC1_RGB_UNORM_BLOCK;
    info.mipLevels = info.arrayLayers = 2;
    picture target = create_picture(s, info, "texture");
    VkBufferImageCopy region = {.bufferRowLength = 16,
                                .bufferImageHeight = 12,
                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 0, 2},
                                .imageExtent = {6, 6, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdCopyBufferToImage(commands, source.buffer, target.image, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    race_with_reads(s, commands, source, SPANS({0, 16}, {32, 16}, {96, 16}, {128, 16}));
}

static void linear_image_read(scene *s) {
    picture source = new_picture(s, VK_IMAGE_TILING_LINEAR, s->name);
    VkBufferImageCopy region = {
        .imageSubresource = COLOR, .imageOffset = {2, 1, 0}, .imageExtent = {3, 2, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdCopyImageToBuffer(commands, source.image, VK_IMAGE_LAYOUT_GENERAL, s->result.buffer, 1, &region);
    VkDeviceSize first = source.row_pitch + 2 * TEXEL;
    race_with_reads(s, commands, source.texels,
                    SPANS({first, 3 * TEXEL}, {first + source.row_pitch, 3 * TEXEL}));
}

static void secondary_commands(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer secondary =
        start_recording(s->device, s->device->gpu.commands, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    vkCmdCopyBuffer(secondary, source.buffer, s->result.buffer, 1, &(VkBufferCopy){64, 0, 64});
    VK(vkEndCommandBuffer(secondary));
    VkCommandBuffer commands = record(s);
    vkCmdExecuteCommands(commands, 1, &secondary);
    race_with_reads(s, commands, source, SPANS({64, 64}));
}

static void resubmitted_commands(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = reading(s, source, whole(source));
    run_and_wait(s, commands);
    cpu_write(source, whole(source));
    VkFence second = start(s, commands), third = start(s, commands);
    wait_for_fence(s->device, s->fixed ? third : second);
    cpu_write(source, whole(source));
}

static void rerecorded_commands(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = reading(s, source, whole(source));
    run_and_wait(s, commands);
    VK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vkCmdCopyBuffer(commands, source.buffer, s->result.buffer, 1, &(VkBufferCopy){64, 0, 64});
    race_with_reads(s, commands, source, SPANS({64, 64}));
}

static void written_between_recording_and_submit(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = reading(s, source, whole(source));
    cpu_write(source, whole(source));
    run_and_wait(s, commands);
}

// vkCmdUpdateBuffer takes its data as it is recorded.
static void source_of_update(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    VkCommandBuffer commands = record(s);
    vkCmdUpdateBuffer(commands, s->result.buffer, 0, source.size, source.bytes);
    race_with_reads(s, commands, source, NO_SPANS);
}

static void read_while_gpu_reads(scene *s) {
    mapped_buffer source = victim_buffer(s, 2 * PAGE, COHERENT);
    start(s, reading(s, source, whole(source)));
    cpu_read(s, source, whole(source));
}

// ---- What the GPU writes ----

// The bug reads before the fence.
static void read_back(scene *s, VkCommandBuffer finished, mapped_buffer target) {
    VkFence fence = start(s, finished);
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_read(s, target, whole(target));
}

static void readback_of_copy(scene *s) {
    mapped_buffer source = scene_buffer(s, PAGE, COHERENT, "source"),
                  target = victim_buffer(s, PAGE, COHERENT);
    cpu_write(source, whole(source));
    VkCommandBuffer commands = record(s);
    vkCmdCopyBuffer(commands, source.buffer, target.buffer, 1, &(VkBufferCopy){.size = PAGE});
    read_back(s, finish(commands), target);
}

static void readback_of_fill(scene *s) {
    mapped_buffer target = victim_buffer(s, 2 * PAGE, COHERENT);
    read_back(s, filling(s, target, (span){PAGE, VK_WHOLE_SIZE}), target);
}

static void readback_of_update(scene *s) {
    mapped_buffer target = victim_buffer(s, 64, COHERENT);
    VkCommandBuffer commands = record(s);
    vkCmdUpdateBuffer(commands, target.buffer, 0, target.size, (const uint8_t[64]){1, 2, 3});
    read_back(s, finish(commands), target);
}

// Timestamps differ from run to run, so this reads only that the last is available.
static void readback_of_queries(scene *s) {
    enum { QUERIES = 4, STRIDE = 16 };
    mapped_buffer target = victim_buffer(s, QUERIES * STRIDE, COHERENT);
    VkQueryPool pool = own(s, VK_OBJECT_TYPE_QUERY_POOL, new_timestamps(s->device, QUERIES));
    VkCommandBuffer commands = record(s);
    for (uint32_t query = 0; query < QUERIES; query++)
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query);
    vkCmdCopyQueryPoolResults(commands, pool, 0, QUERIES, target.buffer, 0, STRIDE,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT |
                                  VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    read_back(s, finish(commands), (mapped_buffer){.bytes = target.bytes + target.size - 8, .size = 8});
}

static void readback_of_image(scene *s) {
    mapped_buffer target = victim_buffer(s, SIDE * SIDE * TEXEL, COHERENT);
    picture source = new_picture(s, VK_IMAGE_TILING_OPTIMAL, "texture");
    VkCommandBuffer commands = record(s);
    copy_picture_to(commands, source, target.buffer);
    read_back(s, finish(commands), target);
}

static void readback_of_linear_image(scene *s) {
    picture source = new_picture(s, VK_IMAGE_TILING_OPTIMAL, "texture");
    picture target = new_picture(s, VK_IMAGE_TILING_LINEAR, s->name);
    cpu_write(target.texels, whole(target.texels));
    VkImageCopy region = {.srcSubresource = COLOR, .dstSubresource = COLOR, .extent = {SIDE, SIDE, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdCopyImage(commands, source.image, VK_IMAGE_LAYOUT_GENERAL, target.image, VK_IMAGE_LAYOUT_GENERAL, 1,
                   &region);
    read_back(s, finish(commands), target.texels);
}

static void write_while_gpu_writes(scene *s) {
    mapped_buffer target = victim_buffer(s, 3 * PAGE, COHERENT);
    start(s, filling(s, target, (span){PAGE - 4, PAGE + 8}));
    cpu_write(target, s->fixed ? (span){2 * PAGE + 4, 4} : (span){PAGE + 4, 4});
    VK(vkDeviceWaitIdle(s->vk));
    cpu_read(s, target, whole(target));
}

// A fill of the whole size stops at the last whole word.
static void past_the_last_filled_word(scene *s) {
    mapped_buffer target = victim_buffer(s, 66, COHERENT);
    start(s, filling(s, target, (span){0, VK_WHOLE_SIZE}));
    cpu_read(s, target, (span){64, 2});
}

static void between_the_rows_that_gpu_writes(scene *s) {
    enum { PITCH = 2 * SIDE * TEXEL, ROW = SIDE * TEXEL };
    mapped_buffer target = victim_buffer(s, SIDE * PITCH, COHERENT);
    picture source = new_picture(s, VK_IMAGE_TILING_OPTIMAL, "texture");
    VkBufferImageCopy region = {
        .bufferRowLength = 2 * SIDE, .imageSubresource = COLOR, .imageExtent = {SIDE, SIDE, 1}};
    VkCommandBuffer commands = record(s);
    vkCmdCopyImageToBuffer(commands, source.image, VK_IMAGE_LAYOUT_GENERAL, target.buffer, 1, &region);
    VkFence fence = start(s, finish(commands));
    for (VkDeviceSize row = 0; row < SIDE; row++)
        cpu_write(target, (span){row * PITCH + ROW, PITCH - ROW});
    wait_for_fence(s->device, fence);
    cpu_read(s, target, whole(target));
}

// ---- The GPU writes what it reads ----

static void gpu_writes_before_and_after_it_reads(scene *s) {
    mapped_buffer shared = victim_buffer(s, 2 * PAGE, COHERENT);
    start(s, filling(s, shared, (span){100, 200}));
    VkFence read = start(s, reading(s, shared, whole(shared)));
    start(s, filling(s, shared, (span){PAGE - 100, PAGE + 100}));
    do_other_work();
    wait_for_fence(s->device, read);
}

// The bytes that the second submission reads do not exist yet when it is made.
static void write_of_what_gpu_wrote_and_reads(scene *s) {
    mapped_buffer shared = victim_buffer(s, KIB, COHERENT);
    VkFence written = start(s, filling(s, shared, whole(shared)));
    VkFence read = start(s, reading(s, shared, whole(shared)));
    wait_for_fence(s->device, s->fixed ? read : written);
    cpu_write(shared, (span){100, 4});
}

static void write_that_gpu_later_covers(scene *s) {
    mapped_buffer shared = victim_buffer(s, KIB, COHERENT);
    VkFence read = start(s, reading(s, shared, whole(shared)));
    if (s->fixed) wait_for_fence(s->device, read);
    cpu_write(shared, (span){100, 4});
    start(s, filling(s, shared, whole(shared)));
}

static void gpu_clears_the_image_that_it_reads(scene *s) {
    picture shared = new_picture(s, VK_IMAGE_TILING_LINEAR, s->name);
    VkCommandBuffer commands = record(s);
    copy_picture_to(commands, shared, s->result.buffer);
    start(s, finish(commands));
    start(s, clearing(s, shared, 1));
    do_other_work();
}

static void gpu_writes_through_an_alias(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    mapped_buffer first = buffer_in(s, block, (span){0, KIB}, s->name);
    mapped_buffer second = buffer_in(s, block, (span){256, KIB}, "alias");
    start(s, reading(s, first, whole(first)));
    start(s, filling(s, second, whole(second)));
    do_other_work();
}

// ---- Mappings ----

// Each frame maps only its own slot.
static void mapped_for_each_frame(scene *s) {
    enum { FRAMES = 6, SLOT = 256 };
    mapped_buffer ring = victim_buffer(s, 2 * SLOT, COHERENT);
    vkUnmapMemory(s->vk, ring.memory);
    VkFence fences[FRAMES];
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= 2) wait_for_fence(s->device, fences[frame - 2]);
        span slot = {s->fixed ? frame % 2 * SLOT : SLOT, SLOT};
        mapped_buffer window = {.size = SLOT};
        VK(vkMapMemory(s->vk, ring.memory, slot.offset, slot.size, 0, (void **)&window.bytes));
        cpu_write(window, whole(window));
        vkUnmapMemory(s->vk, ring.memory);
        fences[frame] = start(s, reading(s, ring, slot));
    }
}

static void mapped_after_submit(scene *s) {
    mapped_buffer target = victim_buffer(s, 2 * PAGE, COHERENT);
    vkUnmapMemory(s->vk, target.memory);
    VkFence fence = start(s, filling(s, target, whole(target)));
    target.bytes = map_block(&s->device->gpu, target.memory);
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_read(s, target, whole(target));
}

const twin transfer_twins[] = {
    TWIN(copy_regions, host_hazard),
    TWIN(copy_in_shared_block, host_hazard),
    TWIN(copy_with_row_pitch, host_hazard),
    TWIN(copy_of_compressed_layers, host_hazard),
    TWIN(linear_image_read, host_hazard),
    TWIN(secondary_commands, host_hazard),
    TWIN(resubmitted_commands, host_hazard),
    TWIN(rerecorded_commands, host_hazard),
    TWIN(written_between_recording_and_submit, legal),
    TWIN(source_of_update, legal),
    TWIN(read_while_gpu_reads, legal),
    TWIN(readback_of_copy, host_hazard),
    TWIN(readback_of_fill, host_hazard),
    TWIN(readback_of_update, host_hazard),
    TWIN(readback_of_queries, host_hazard),
    TWIN(readback_of_image, host_hazard),
    TWIN(readback_of_linear_image, host_hazard),
    TWIN(write_while_gpu_writes, host_hazard),
    TWIN(between_the_rows_that_gpu_writes, legal),
    TWIN(past_the_last_filled_word, legal),
    TWIN(gpu_writes_before_and_after_it_reads, legal),
    TWIN(write_of_what_gpu_wrote_and_reads, host_hazard),
    TWIN(write_that_gpu_later_covers, host_hazard),
    TWIN(gpu_writes_through_an_alias, legal),
    TWIN(gpu_clears_the_image_that_it_reads, legal),
    TWIN(mapped_for_each_frame, host_hazard),
    TWIN(mapped_after_submit, host_hazard),
    {0},
};
