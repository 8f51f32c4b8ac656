#include "screens.h"

#include "discards.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// What it takes to copy one image to the host.
typedef struct {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *texels;
} readback;

static bool create_readback(const device_record *device, uint32_t family, uint64_t size, readback *out) {
    VkDevice handle = device->handle;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (device->next.CreateCommandPool(handle, &pool, NULL, &out->pool) != VK_SUCCESS ||
        device->next.CreateBuffer(handle, &buffer, NULL, &out->buffer) != VK_SUCCESS)
        return false;
    VkMemoryRequirements needs;
    device->next.GetBufferMemoryRequirements(handle, out->buffer, &needs);
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                   readable_real_type(&device->types, needs.memoryTypeBits)};
    VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = out->pool, .commandBufferCount = 1};
    if (device->next.AllocateMemory(handle, &memory, NULL, &out->memory) != VK_SUCCESS ||
        device->next.BindBufferMemory(handle, out->buffer, out->memory, 0) != VK_SUCCESS ||
        device->next.MapMemory(handle, out->memory, 0, VK_WHOLE_SIZE, 0, &out->texels) != VK_SUCCESS ||
        device->next.AllocateCommandBuffers(handle, &commands, &out->commands) != VK_SUCCESS)
        return false;
    // The loader does this for the application's command buffers, and the layers below rely on it.
    *(void **)out->commands = *(void **)handle;
    return true;
}

static void destroy_readback(const device_record *device, const readback *used) {
    device->next.DestroyCommandPool(device->handle, used->pool, NULL);
    device->next.DestroyBuffer(device->handle, used->buffer, NULL);
    device->next.FreeMemory(device->handle, used->memory, NULL);
}

static void record_copy(const device_record *device, const readback *into, VkImage image, VkExtent2D extent) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkImageSubresourceRange range = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {extent.width, extent.height, 1}};
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    device->next.BeginCommandBuffer(into->commands, &begin);
    change_layout(device, into->commands, image, range, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
                  VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    device->next.CmdCopyImageToBuffer(into->commands, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                      into->buffer, 1, &region);
    change_layout(device, into->commands, image, range, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                  VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    device->next.CmdPipelineBarrier(into->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    device->next.EndCommandBuffer(into->commands);
}

// It takes over the present's semaphores, which then has none left to wait for.
static bool submit_copy(const device_record *device, VkQueue queue, const readback *into,
                        VkPresentInfoKHR *info) {
    VkPipelineStageFlags *stages = need_zeroed(info->waitSemaphoreCount * sizeof *stages);
    for (uint32_t i = 0; i < info->waitSemaphoreCount; i++)
        stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .waitSemaphoreCount = info->waitSemaphoreCount,
                           .pWaitSemaphores = info->pWaitSemaphores,
                           .pWaitDstStageMask = stages,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &into->commands};
    bool was_sent = device->next.QueueSubmit(queue, 1, &submit, VK_NULL_HANDLE) == VK_SUCCESS;
    free(stages);
    if (was_sent) info->waitSemaphoreCount = 0;
    return was_sent && device->next.QueueWaitIdle(queue) == VK_SUCCESS;
}

// Keeps the top 8 bits of red, green and blue, in place. False unless the texels are 32 bits of such
// integers.
static bool pack_as_rgb(const format_facts *format, void *texels, uint64_t count) {
    if (format->block_bytes != sizeof(uint32_t) || format->color_bits[0] != format->color_bits[2] ||
        format->color_bits[0] < 8)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t texel;
        memcpy(&texel, (const char *)texels + i * sizeof texel, sizeof texel);
        for (size_t channel = 0; channel < 3; channel++) {
            unsigned shift = format->color_shifts[channel] + format->color_bits[channel] - 8U;
            ((uint8_t *)texels)[3 * i + channel] = (uint8_t)(texel >> shift);
        }
    }
    return true;
}

// Alpha is left out, as a window seldom shows it.
static void tell_of_image(const resource_record *image, void *texels) {
    static uint64_t presented;
    uint64_t count = (uint64_t)image->extent.width * image->extent.height;
    bool is_rgb = pack_as_rgb(image->format, texels, count);
    uint64_t size = count * (is_rgb ? 3 : image->format->block_bytes);
    link_post((message){.type = MESSAGE_PRESENTED, .payload = XXH3_64bits(texels, size)}, NULL);

    FILE *file =
        ++presented == link_driver()->kept_image && is_rgb ? fopen(link_driver()->kept_path, "wbe") : NULL;
    if (!file) return;
    fprintf(file, "P6\n%u %u\n255\n", image->extent.width, image->extent.height);
    fwrite(texels, 1, size, file);
    fclose(file);
}

static bool observe(device_record *device, VkQueue queue, VkPresentInfoKHR *info, uint32_t index) {
    const swapchain_record *swapchain = table_find(&device->swapchains, (uint64_t)info->pSwapchains[index]);
    const VkQueueFamilyProperties *family = table_find(&device->queue_families, (uint64_t)queue);
    if (!family || !swapchain || !swapchain->is_readable ||
        info->pImageIndices[index] >= swapchain->images.count)
        return false;
    VkImage handle = swapchain->images.items[info->pImageIndices[index]].handle;
    const resource_record *image = find_resource(device, true, (uint64_t)handle);
    if (!image || !image->format) return false;

    readback into = {0};
    uint64_t size = (uint64_t)image->extent.width * image->extent.height * image->format->block_bytes;
    bool succeeded = create_readback(device, (uint32_t)(family - device->families), size, &into);
    if (succeeded) record_copy(device, &into, handle, image->extent);
    succeeded = succeeded && submit_copy(device, queue, &into, info);
    if (succeeded) tell_of_image(image, into.texels);
    destroy_readback(device, &into);
    return succeeded;
}

VkResult present_and_observe(device_record *device, VkQueue queue, const VkPresentInfoKHR *info) {
    VkPresentInfoKHR rest = *info;
    for (uint32_t i = 0; link_driver()->is_searching && i < info->swapchainCount; i++) {
        if (!observe(device, queue, &rest, i))
            link_post((message){.type = MESSAGE_NOTE},
                      "a presented image cannot be read back, so it is not compared");
    }
    return device->next.QueuePresentKHR(queue, &rest);
}
