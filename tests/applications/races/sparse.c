// Twins with sparse buffers and images. They take the arguments of twins/main.c, and need sparse residency.
// Binds go to the device's last queue, and commands to its first.
#include "shared/scene.h"

enum { SIDE = 512, LAYERS = 2, MIPS = 10, TEXEL = 4 };

// A sparse buffer or image, which has the name of the case.
typedef struct {
    VkBuffer buffer;
    VkImage image;
    VkDeviceSize page, size;
    uint32_t types;
    VkSparseImageMemoryRequirements color;
} sparse;

static sparse new_sparse_buffer(scene *s) {
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT |
                                        VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT |
                                        VK_BUFFER_CREATE_SPARSE_ALIASED_BIT,
                               .size = 4 * MIB,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VK(vkCreateBuffer(s->vk, &info, NULL, &buffer));
    name_object(&s->device->gpu, VK_OBJECT_TYPE_BUFFER, own(s, VK_OBJECT_TYPE_BUFFER, buffer), s->name);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(s->vk, buffer, &needs);
    return (sparse){
        .buffer = buffer, .page = needs.alignment, .size = needs.size, .types = needs.memoryTypeBits};
}

static sparse new_sparse_image(scene *s) {
    VkImageCreateInfo info = image_info(SIDE);
    info.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
    info.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    info.mipLevels = MIPS;
    info.arrayLayers = LAYERS;
    VkImage image;
    VK(vkCreateImage(s->vk, &info, NULL, &image));
    name_object(&s->device->gpu, VK_OBJECT_TYPE_IMAGE, own(s, VK_OBJECT_TYPE_IMAGE, image), s->name);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(s->vk, image, &needs);
    sparse made = {
        .image = image, .page = needs.alignment, .size = needs.size, .types = needs.memoryTypeBits};
    vkGetImageSparseMemoryRequirements(s->vk, image, &(uint32_t){1}, &made.color);
    return made;
}

static VkDeviceMemory new_pages_of(scene *s, sparse resource, VkDeviceSize count, uint32_t type) {
    VkDeviceMemory memory = try_block(&s->device->gpu, count * resource.page, type, NULL);
    REQUIRE(memory);
    return own(s, VK_OBJECT_TYPE_DEVICE_MEMORY, memory);
}

static VkDeviceMemory new_pages(scene *s, sparse resource, VkDeviceSize count) {
    return new_pages_of(s, resource, count,
                        find_type(&s->device->gpu, resource.types, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
}

// ---- Binds ----

// Every member may be left out.
typedef struct {
    const VkSparseMemoryBind *bytes;
    const VkSparseImageMemoryBind *tiles;
    uint32_t count; // 0 stands for 1
    timepoint wait, signal;
    bool on_first_queue;
} binds;

static VkFence start_binds(scene *s, sparse resource, binds wanted) {
    uint32_t count = wanted.count ? wanted.count : 1;
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            NULL,
                                            1,
                                            &wanted.wait.value,
                                            1,
                                            &wanted.signal.value};
    VkBindSparseInfo info = {
        .sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
        .pNext = &values,
        .waitSemaphoreCount = wanted.wait.semaphore != VK_NULL_HANDLE,
        .pWaitSemaphores = &wanted.wait.semaphore,
        .bufferBindCount = resource.buffer != VK_NULL_HANDLE,
        .pBufferBinds = &(VkSparseBufferMemoryBindInfo){resource.buffer, count, wanted.bytes},
        .imageOpaqueBindCount = resource.image && wanted.bytes,
        .pImageOpaqueBinds = &(VkSparseImageOpaqueMemoryBindInfo){resource.image, count, wanted.bytes},
        .imageBindCount = wanted.tiles != NULL,
        .pImageBinds = &(VkSparseImageMemoryBindInfo){resource.image, count, wanted.tiles},
        .signalSemaphoreCount = wanted.signal.semaphore != VK_NULL_HANDLE,
        .pSignalSemaphores = &wanted.signal.semaphore};
    VkFence fence = scene_fence(s);
    VK(vkQueueBindSparse(s->device->queues[wanted.on_first_queue ? 0 : s->device->queue_count - 1], 1, &info,
                         fence));
    return fence;
}

static void bind_now(scene *s, sparse resource, binds wanted) {
    wait_for_fence(s->device, start_binds(s, resource, wanted));
}

// `count` pages from `first` on go to the memory, from its page `at` on.
static VkSparseMemoryBind pages(sparse resource, VkDeviceSize first, VkDeviceSize count,
                                VkDeviceMemory memory, VkDeviceSize at) {
    return (VkSparseMemoryBind){first * resource.page, count * resource.page, memory, at * resource.page, 0};
}

typedef struct {
    uint32_t mip, layer, x, y, width, height; // in tiles
} tile_box;

static VkSparseImageMemoryBind tiles(sparse image, tile_box box, VkDeviceMemory memory, VkDeviceSize at) {
    VkExtent3D tile = image.color.formatProperties.imageGranularity;
    return (VkSparseImageMemoryBind){{VK_IMAGE_ASPECT_COLOR_BIT, box.mip, box.layer},
                                     {(int32_t)(box.x * tile.width), (int32_t)(box.y * tile.height), 0},
                                     {box.width * tile.width, box.height * tile.height, 1},
                                     memory,
                                     at * image.page,
                                     0};
}

#define BYTES(...)                                                                                           \
    .bytes = (const VkSparseMemoryBind[]) {                                                                  \
        __VA_ARGS__                                                                                          \
    }
#define TILES(...)                                                                                           \
    .tiles = (const VkSparseImageMemoryBind[]) {                                                             \
        __VA_ARGS__                                                                                          \
    }

// Binds the last layer's smallest mip to new memory. That is its mip tail, or on lavapipe a part of a tile.
static VkDeviceMemory bind_smallest_mip(scene *s, sparse image) {
    VkSparseImageMemoryRequirements color = image.color;
    bool has_tail = color.imageMipTailSize && color.imageMipTailFirstLod < MIPS;
    VkDeviceMemory memory = new_pages(s, image, has_tail ? color.imageMipTailSize / image.page : 1);
    VkSparseMemoryBind tail = {color.imageMipTailOffset, color.imageMipTailSize, memory, 0, 0};
    if (!(color.formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT))
        tail.resourceOffset += (LAYERS - 1) * color.imageMipTailStride;
    VkSparseImageMemoryBind texel = {.subresource = {VK_IMAGE_ASPECT_COLOR_BIT, MIPS - 1, LAYERS - 1},
                                     .extent = {1, 1, 1},
                                     .memory = memory};
    bind_now(s, image, has_tail ? (binds){.bytes = &tail} : (binds){.tiles = &texel});
    return memory;
}

// ---- Commands ----

// Finished commands that fill the start of a page, and copy that to the result.
static VkCommandBuffer using_page(scene *s, sparse resource, VkDeviceSize page) {
    VkCommandBuffer commands = record(s);
    vkCmdFillBuffer(commands, resource.buffer, page * resource.page, KIB, 0x01020304);
    full_barrier(commands);
    vkCmdCopyBuffer(commands, resource.buffer, s->result.buffer, 1,
                    &(VkBufferCopy){page * resource.page, 0, KIB});
    return finish(commands);
}

// The same for the first texel of a mip of the last layer.
static VkCommandBuffer using_mip(scene *s, sparse resource, uint32_t mip) {
    mapped_buffer source = scene_buffer(s, TEXEL, COHERENT, "texel");
    VkCommandBuffer commands = record(s);
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = resource.image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, mip, 1, LAYERS - 1, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                         NULL, 0, NULL, 1, &barrier);
    VkBufferImageCopy texel = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, LAYERS - 1, 1},
                               .imageExtent = {1, 1, 1}};
    vkCmdCopyBufferToImage(commands, source.buffer, resource.image, VK_IMAGE_LAYOUT_GENERAL, 1, &texel);
    full_barrier(commands);
    vkCmdCopyImageToBuffer(commands, resource.image, VK_IMAGE_LAYOUT_GENERAL, s->result.buffer, 1, &texel);
    return finish(commands);
}

// The GPU has long finished, but only the fixed twin knows that.
static void end_after(scene *s, VkFence fence, void *handle) {
    do_other_work();
    if (s->fixed) wait_for_fence(s->device, fence);
    destroy_now(s, handle);
}

// ---- Memory that goes too early ----

static void page_freed_in_flight(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory memory = new_pages(s, buffer, 4);
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 0, 4, memory, 0))});
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 1, 2, VK_NULL_HANDLE, 0))});
    end_after(s, start(s, using_page(s, buffer, 3)), memory);
}

static void alias_freed_in_flight(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory memory = new_pages(s, buffer, 1);
    bind_now(s, buffer,
             (binds){BYTES(pages(buffer, 0, 1, memory, 0), pages(buffer, 5, 1, memory, 0)), .count = 2});
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 0, 1, VK_NULL_HANDLE, 0))});
    end_after(s, start(s, using_page(s, buffer, 5)), memory);
}

static void mip_tail_freed_in_flight(scene *s) {
    sparse image = new_sparse_image(s);
    VkDeviceMemory memory = bind_smallest_mip(s, image);
    end_after(s, start(s, using_mip(s, image, MIPS - 1)), memory);
}

static void opaque_image_freed_in_flight(scene *s) {
    sparse image = new_sparse_image(s);
    VkDeviceMemory memory = new_pages(s, image, image.size / image.page);
    bind_now(s, image, (binds){BYTES(pages(image, 0, image.size / image.page, memory, 0))});
    end_after(s, start(s, using_mip(s, image, 0)), memory);
}

// The unbind rightly waits for the frame, but the program frees the memory at once.
static void freed_before_its_unbind(scene *s) {
    sparse image = new_sparse_image(s);
    VkDeviceMemory memory = new_pages(s, image, 1);
    tile_box first = {.mip = 1, .layer = LAYERS - 1, .width = 1, .height = 1};
    bind_now(s, image, (binds){TILES(tiles(image, first, memory, 0))});
    timepoint drawn = {scene_timeline(s), 1};
    submit(s->device, (submission){.commands = using_mip(s, image, 1), .signals = {drawn}});
    end_after(s, start_binds(s, image, (binds){TILES(tiles(image, first, VK_NULL_HANDLE, 0)), .wait = drawn}),
              memory);
}

// A page moves to other memory, and later work must wait for that, even on the bind's own queue.
static void use_after_rebind(scene *s, bool on_first_queue) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory old = new_pages(s, buffer, 1), fresh = new_pages(s, buffer, 1);
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 2, 1, old, 0))});
    timepoint moved = {scene_timeline(s), 1};
    start_binds(
        s, buffer,
        (binds){BYTES(pages(buffer, 2, 1, fresh, 0)), .signal = moved, .on_first_queue = on_first_queue});
    do_other_work();
    submit(s->device,
           (submission){.commands = using_page(s, buffer, 2), .waits = {s->fixed ? moved : (timepoint){0}}});
    destroy_now(s, old);
}

static void rebind_not_waited_for(scene *s) {
    use_after_rebind(s, false);
}

static void rebind_on_the_same_queue(scene *s) {
    use_after_rebind(s, true);
}

// Before each frame, a page that the last frame used moves to new memory. The old memory is freed at the
// first legal moment, while later moves and frames are pending. The bug is that the last free comes a frame
// early.
static void moved_in_every_frame(scene *s) {
    enum { FRAMES = 24, PAGES = 3, IN_FLIGHT = 3 };
    sparse buffer = new_sparse_buffer(s);
    VkSemaphore moved = scene_timeline(s), drawn = scene_timeline(s);
    VkDeviceMemory used_by[FRAMES + PAGES];
    for (uint64_t i = 0; i < FRAMES + PAGES; i++) {
        // Frame n uses the page that bind n has put in `used_by[n]`. Each signals n + 1 as it ends.
        used_by[i] = new_pages(s, buffer, 1);
        uint64_t frame = i + 1 - PAGES;
        start_binds(s, buffer,
                    (binds){BYTES(pages(buffer, i % PAGES, 1, used_by[i], 0)),
                            .wait = {drawn, i < PAGES ? 0 : frame}, .signal = {moved, i + 1}});
        if (i + 1 < PAGES) continue;
        submit(s->device, (submission){.commands = using_page(s, buffer, frame % PAGES),
                                       .waits = {{moved, i + 1}},
                                       .signals = {{drawn, frame + 1}}});
        if (frame < IN_FLIGHT) continue;
        if (s->fixed || frame < FRAMES)
            wait_for_timeline(s->device, (timepoint){drawn, frame - IN_FLIGHT + 1});
        destroy_now(s, used_by[frame - IN_FLIGHT]);
    }
}

static void freed_during_its_bind(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory memory = new_pages(s, buffer, 1);
    end_after(s, start_binds(s, buffer, (binds){BYTES(pages(buffer, 0, 1, memory, 0))}), memory);
}

static void destroyed_during_its_bind(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory memory = new_pages(s, buffer, 1);
    end_after(s, start_binds(s, buffer, (binds){BYTES(pages(buffer, 0, 1, memory, 0))}), buffer.buffer);
}

// ---- Legal programs that look like those ----

static void freed_beside_pending_work(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory idle = new_pages(s, buffer, 1), busy = new_pages(s, buffer, 1);
    bind_now(s, buffer,
             (binds){BYTES(pages(buffer, 0, 1, idle, 0), pages(buffer, 1, 1, busy, 0)), .count = 2});
    start_binds(s, buffer, (binds){BYTES(pages(buffer, 0, 1, VK_NULL_HANDLE, 0))});
    start(s, using_page(s, buffer, 1));
    destroy_now(s, idle);
}

// The tiles are bound in one box, and leave in two. Those of another mip and another layer stay.
static void tiles_evicted_before_work(scene *s) {
    sparse image = new_sparse_image(s);
    VkDeviceMemory evicted = new_pages(s, image, 4), kept = new_pages(s, image, 2);
    bind_now(s, image,
             (binds){TILES(tiles(image, (tile_box){0, 1, 0, 0, 2, 2}, evicted, 0),
                           tiles(image, (tile_box){1, 1, 0, 0, 1, 1}, kept, 0),
                           tiles(image, (tile_box){0, 0, 0, 0, 1, 1}, kept, 1)),
                     .count = 3});
    bind_now(s, image,
             (binds){TILES(tiles(image, (tile_box){0, 1, 0, 0, 1, 2}, VK_NULL_HANDLE, 0),
                           tiles(image, (tile_box){0, 1, 1, 0, 1, 2}, VK_NULL_HANDLE, 0)),
                     .count = 2});
    start(s, using_mip(s, image, 1));
    destroy_now(s, evicted);
}

static void tiles_replaced_by_opaque_bind(scene *s) {
    sparse image = new_sparse_image(s);
    VkDeviceMemory old = new_pages(s, image, 1), fresh = new_pages(s, image, image.size / image.page);
    bind_now(s, image, (binds){TILES(tiles(image, (tile_box){0, 1, 0, 0, 1, 1}, old, 0))});
    bind_now(s, image, (binds){BYTES(pages(image, 0, image.size / image.page, fresh, 0))});
    start(s, using_mip(s, image, 0));
    destroy_now(s, old);
}

// The work waits for a bind that takes its page out of the freed memory, and that has not begun.
static void rebind_held_back(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    VkDeviceMemory old = new_pages(s, buffer, 1), fresh = new_pages(s, buffer, 1);
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 0, 1, old, 0))});
    timepoint gate = {scene_timeline(s), 1}, moved = {scene_timeline(s), 1};
    start_binds(s, buffer, (binds){BYTES(pages(buffer, 0, 1, fresh, 0)), .wait = gate, .signal = moved});
    submit(s->device, (submission){.commands = using_page(s, buffer, 0), .waits = {moved}});
    destroy_now(s, old);
    signal_timeline(s->device, gate);
}

// The program learns of the work's end only through a bind's semaphores and its fence.
static void learned_through_a_bind(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    timepoint read = {scene_timeline(s), 1};
    submit(s->device, (submission){.commands = reading(s, source, whole(source)), .signals = {read}});
    VkFence fence =
        start_binds(s, buffer, (binds){BYTES(pages(buffer, 0, 1, new_pages(s, buffer, 1), 0)), .wait = read});
    do_other_work();
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_write(source, whole(source));
}

// The GPU reads 2 KiB that the CPU wrote, which no check watches.
static void mapped_pages(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    uint32_t type = find_type(&s->device->gpu, buffer.types, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    if (type == s->device->gpu.memory.memoryTypeCount) return; // A GPU need not allow that.
    VkDeviceMemory memory = new_pages_of(s, buffer, 2, type);
    memset((char *)map_block(&s->device->gpu, memory) + buffer.page, 7, 2 * KIB);
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 0, 1, memory, 1))});
    run_and_wait(s, reading(s, (mapped_buffer){.buffer = buffer.buffer}, (span){0, 2 * KIB}));
    REQUIRE(s->result.bytes[KIB] == 7);
}

// Each step is a frame, after which a test looks at the blocks.
static void streaming(scene *s) {
    sparse buffer = new_sparse_buffer(s), image = new_sparse_image(s);
    VkDeviceMemory linear = new_pages(s, buffer, 8), tiled = new_pages(s, image, 8);
    name_object(&s->device->gpu, VK_OBJECT_TYPE_IMAGE, image.image, "terrain");
    const struct {
        sparse resource;
        binds step;
    } steps[] = {
        {buffer, {BYTES(pages(buffer, 10, 6, linear, 1))}},
        {buffer, {BYTES(pages(buffer, 12, 2, VK_NULL_HANDLE, 0))}},
        {buffer, {BYTES(pages(buffer, 20, 1, linear, 1), pages(buffer, 10, 1, linear, 7)), .count = 2}},
        {image,
         {TILES(tiles(image, (tile_box){0, 0, 1, 1, 3, 2}, tiled, 0),
                tiles(image, (tile_box){0, 1, 1, 1, 1, 1}, tiled, 6),
                tiles(image, (tile_box){1, 0, 1, 1, 1, 1}, tiled, 7)),
          .count = 3}},
        {image, {TILES(tiles(image, (tile_box){0, 0, 2, 0, 1, 4}, VK_NULL_HANDLE, 0))}},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        bind_now(s, steps[i].resource, steps[i].step);
        end_frame(&s->device->gpu);
    }
    name_object(&s->device->gpu, VK_OBJECT_TYPE_BUFFER, buffer.buffer, "meshes");
    destroy_now(s, image.image);
    end_frame(&s->device->gpu);
}

// ---- Wrong binds ----

// Binds two pages to a block of four. Unless it is fixed, the bind is off by these halves of a page.
static void bind_off_by(scene *s, VkDeviceSize in_buffer, VkDeviceSize in_size, VkDeviceSize in_memory) {
    sparse buffer = new_sparse_buffer(s);
    VkSparseMemoryBind bind = pages(buffer, buffer.size / buffer.page - 3, 2, new_pages(s, buffer, 4), 0);
    VkDeviceSize half = s->fixed ? 0 : buffer.page / 2;
    bind.resourceOffset += in_buffer * half;
    bind.size += in_size * half;
    bind.memoryOffset += in_memory * half;
    bind_now(s, buffer, (binds){.bytes = &bind});
}

static void misaligned_in_buffer(scene *s) {
    bind_off_by(s, 1, 0, 0);
}

static void misaligned_size(scene *s) {
    bind_off_by(s, 0, 1, 0);
}

static void misaligned_in_memory(scene *s) {
    bind_off_by(s, 0, 0, 1);
}

static void out_of_bounds_of_buffer(scene *s) {
    bind_off_by(s, 4, 0, 0);
}

static void out_of_bounds_of_memory(scene *s) {
    bind_off_by(s, 0, 0, 6);
}

// The bug takes a type that memoryTypeBits leaves out, which not every card has.
static void memory_type_left_out(scene *s) {
    sparse buffer = new_sparse_buffer(s);
    uint32_t type = find_type(&s->device->gpu, s->fixed ? buffer.types : ~buffer.types, 0);
    bind_now(s, buffer, (binds){BYTES(pages(buffer, 0, 1, new_pages_of(s, buffer, 1, type), 0))});
}

// Binds to a block of four pages. The fixed twin fills it with the whole of mip 1.
static void bind_box(scene *s, tile_box wrong, int32_t shift) {
    sparse image = new_sparse_image(s);
    VkSparseImageMemoryBind bind =
        tiles(image, s->fixed ? (tile_box){1, 1, 0, 0, 2, 2} : wrong, new_pages(s, image, 4), 0);
    if (!s->fixed) bind.offset.y += shift;
    bind_now(s, image, (binds){.tiles = &bind});
}

static void misaligned_tile(scene *s) {
    bind_box(s, (tile_box){0, 0, 0, 0, 1, 1}, 16);
}

static void out_of_bounds_of_mip(scene *s) {
    bind_box(s, (tile_box){1, 0, 2, 0, 1, 1}, 0);
}

static void out_of_bounds_of_layers(scene *s) {
    bind_box(s, (tile_box){0, LAYERS, 0, 0, 1, 1}, 0);
}

static void out_of_bounds_by_last_row(scene *s) {
    bind_box(s, (tile_box){0, 0, 0, 0, 2, 3}, 0);
}

// The name of a wrong bind starts with the fault's cause.
int main(int count, char **arguments) {
    static const twin twins[] = {
        TWIN(page_freed_in_flight, in_use),
        TWIN(alias_freed_in_flight, in_use),
        TWIN(mip_tail_freed_in_flight, in_use),
        TWIN(opaque_image_freed_in_flight, in_use),
        TWIN(freed_before_its_unbind, in_use),
        TWIN(rebind_not_waited_for, in_use),
        TWIN(rebind_on_the_same_queue, in_use),
        TWIN(moved_in_every_frame, in_use),
        TWIN(freed_during_its_bind, in_use),
        TWIN(destroyed_during_its_bind, in_use),
        TWIN(freed_beside_pending_work, legal),
        TWIN(tiles_evicted_before_work, legal),
        TWIN(tiles_replaced_by_opaque_bind, legal),
        TWIN(rebind_held_back, legal),
        TWIN(learned_through_a_bind, host_hazard),
        TWIN(mapped_pages, legal),
        TWIN(streaming, legal),
        TWIN(misaligned_in_buffer, bad_placement),
        TWIN(misaligned_size, bad_placement),
        TWIN(misaligned_in_memory, bad_placement),
        TWIN(out_of_bounds_of_buffer, bad_placement),
        TWIN(out_of_bounds_of_memory, bad_placement),
        TWIN(memory_type_left_out, bad_placement),
        TWIN(misaligned_tile, bad_placement),
        TWIN(out_of_bounds_of_mip, bad_placement),
        TWIN(out_of_bounds_of_layers, bad_placement),
        TWIN(out_of_bounds_by_last_row, bad_placement),
        {0},
    };
    return run_twins((const twin *[]){twins, NULL}, false, count, arguments);
}
