// Binding buffers and images to memory. vkchurn is told first, so that it hears of a wrong bind that crashes
// the driver.
#include "hooks.h"

#include <stdlib.h>

// Real memory for an image that the block's own cannot hold; see shown_type_bits(). The CPU cannot read such
// an image, so the application cannot tell. It gives VK_NULL_HANDLE if the device is out of memory.
static VkDeviceMemory stand_in_for(const device_record *device, block_record *block,
                                   const plane_record *plane) {
    uint32_t real_type = closest_real_type(&device->types, block->memory_type, plane->real_types);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, block->size, real_type};
    VkDeviceMemory *stand_in = &block->stand_ins[real_type];
    if (!*stand_in && device->next.AllocateMemory(device->handle, &info, NULL, stand_in) != VK_SUCCESS)
        *stand_in = VK_NULL_HANDLE;
    return *stand_in;
}

// Replaces `*memory` with what the driver is to bind. False if the device is out of memory.
static bool follow_bind(const device_record *device, bool is_image, uint64_t handle,
                        VkImageAspectFlags aspect, VkDeviceMemory *memory, uint64_t offset) {
    bool succeeded = true;
    layer_lock();
    resource_record *resource = find_resource(device, is_image, handle);
    block_record *block = find_block(device, *memory);
    if (resource && block) {
        plane_record *plane = plane_with_requirements(device, resource, aspect);
        plane->memory = *memory;
        plane->block_key = block->key;
        plane->offset = offset;
        link_post((message){.type = MESSAGE_BIND,
                            .resource = resource->key + (uint64_t)(plane - resource->planes),
                            .block = block->key,
                            .offset = offset,
                            .needs = plane->needs},
                  resource->name);
        if (resource->traits.is_optimal && !block->imported && !(plane->real_types >> block->real_type & 1)) {
            *memory = stand_in_for(device, block, plane);
            succeeded = *memory != VK_NULL_HANDLE;
        }
    }
    layer_unlock();
    return succeeded;
}

static VkResult VKAPI_CALL bind_buffer(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                                       VkDeviceSize offset) {
    const device_record *device = device_of(handle);
    follow_bind(device, false, (uint64_t)buffer, 0, &memory, offset);
    return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

static VkResult VKAPI_CALL bind_buffers(VkDevice handle, uint32_t count,
                                        const VkBindBufferMemoryInfo *infos) {
    const device_record *device = device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        VkDeviceMemory memory = infos[i].memory;
        follow_bind(device, false, (uint64_t)infos[i].buffer, 0, &memory, infos[i].memoryOffset);
    }
    return device->next.BindBufferMemory2(handle, count, infos);
}

static VkResult VKAPI_CALL bind_image(VkDevice handle, VkImage image, VkDeviceMemory memory,
                                      VkDeviceSize offset) {
    const device_record *device = device_of(handle);
    if (!follow_bind(device, true, (uint64_t)image, 0, &memory, offset)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return device->next.BindImageMemory(handle, image, memory, offset);
}

static VkResult VKAPI_CALL bind_images(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos) {
    const device_record *device = device_of(handle);
    VkBindImageMemoryInfo *real = calloc(count + 1, sizeof *real);
    if (!real) return VK_ERROR_OUT_OF_HOST_MEMORY;
    bool succeeded = true;
    for (uint32_t i = 0; succeeded && i < count; i++) {
        const VkBindImagePlaneMemoryInfo *plane =
            churn_find_in_chain(infos[i].pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO);
        real[i] = infos[i];
        succeeded = follow_bind(device, true, (uint64_t)real[i].image, plane ? plane->planeAspect : 0,
                                &real[i].memory, real[i].memoryOffset);
    }
    VkResult result =
        succeeded ? device->next.BindImageMemory2(handle, count, real) : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    free(real);
    return result;
}

const hook bind_hooks[] = {
    HOOK(vkBindBufferMemory, bind_buffer),
    HOOK(vkBindBufferMemory2, bind_buffers),
    HOOK(vkBindImageMemory, bind_image),
    HOOK(vkBindImageMemory2, bind_images),
    {0},
};
