// Binding buffers and images to memory. vkchurn is told before the driver, so that it hears of a wrong bind
// that crashes the driver.
#include "hooks.h"
#include "hostile/garbage.h"
#include "races/lifetimes.h"

// A *stand-in* is real memory for a resource that the driver does not allow in its block's own; see
// listed_type_bits(). It has the block's size, and all else that the application asked of the block. This
// gives VK_NULL_HANDLE if the device is out of memory.
static VkDeviceMemory stand_in_for(const device_record *device, block_record *block,
                                   const plane_record *plane) {
    uint32_t real_type = closest_real_type(&device->types, block->memory_type, plane->real_types);
    VkDeviceMemory *stand_in = &block->stand_ins[real_type];
    if (*stand_in) return *stand_in;

    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, block->size, real_type};
    VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, info.pNext,
                                           block->export_types};
    if (block->export_types) info.pNext = &exported;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, info.pNext,
                                       block->allocate_flags, block->device_mask};
    if (block->allocate_flags) info.pNext = &flags;
    if (allocate_reported(device, block, &info, NULL, stand_in) != VK_SUCCESS) *stand_in = VK_NULL_HANDLE;
    return *stand_in;
}

// An imported block cannot have one, and a bind that the application was not offered is its own mistake.
static bool needs_stand_in(const block_record *block, const plane_record *plane) {
    return !(plane->real_types >> block->real_type & 1) && !block->imported &&
           plane->needs.memory_types >> block->memory_type & 1;
}

static void note_if_out_of_reach(const block_record *block, resource_traits traits) {
    if (block->export_types || (block->watch.is_mappable && !traits.is_optimal))
        link_post((message){.type = MESSAGE_NOTE},
                  "the real device keeps a resource out of its block's memory, so neither a mapping nor an "
                  "export of that block reaches it");
}

bool use_stand_in(const device_record *device, block_record *block, resource_record *resource,
                  const plane_record *plane, VkDeviceMemory *memory) {
    if (!needs_stand_in(block, plane)) return true;
    *memory = stand_in_for(device, block, plane);
    note_if_out_of_reach(block, resource->traits);
    resource->is_opaque = true;
    return *memory;
}

// Replaces `*memory` with what the driver is to bind. False if the device is out of memory.
static bool follow_bind(const device_record *device, bool is_image, uint64_t handle,
                        VkImageAspectFlags aspect, VkDeviceMemory *memory, uint64_t offset) {
    layer_lock();
    resource_record *resource = find_resource(device, is_image, handle);
    block_record *block = find_block(device, *memory);
    plane_record *plane = resource && block ? plane_with_requirements(device, resource, aspect) : NULL;
    VkDeviceMemory given = *memory;
    bool succeeded = !plane || use_stand_in(device, block, resource, plane, memory);
    if (plane && succeeded) {
        plane->memory = given;
        plane->block_key = block->key;
        plane->offset = offset;
        link_post((message){.type = MESSAGE_BIND,
                            .resource = resource->key + (uint64_t)(plane - resource->planes),
                            .block = block->key,
                            .offset = offset,
                            .needs = plane->needs},
                  resource->name);
        if (is_image) resource->size = plane->real_size;
        fill_at_bind(block, resource, (byte_range){offset, offset + resource->size});
        bind_plane(block, resource, plane);
    }
    layer_unlock();
    return succeeded;
}

static VkResult VKAPI_CALL bind_buffer(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                                       VkDeviceSize offset) {
    const device_record *device = device_of(handle);
    if (!follow_bind(device, false, (uint64_t)buffer, 0, &memory, offset))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

static VkResult VKAPI_CALL bind_image(VkDevice handle, VkImage image, VkDeviceMemory memory,
                                      VkDeviceSize offset) {
    const device_record *device = device_of(handle);
    if (!follow_bind(device, true, (uint64_t)image, 0, &memory, offset)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return device->next.BindImageMemory(handle, image, memory, offset);
}

// ---- Several binds in one call ----
//
// Vulkan wants each bind tried even if another fails, and its own result in its VkBindMemoryStatus.

static void set_status(const void *chain, VkResult result) {
    const VkBindMemoryStatusKHR *status =
        churn_find_in_chain(chain, VK_STRUCTURE_TYPE_BIND_MEMORY_STATUS_KHR);
    if (status) *status->pResult = result;
}

static VkResult VKAPI_CALL bind_buffers(VkDevice handle, uint32_t count,
                                        const VkBindBufferMemoryInfo *infos) {
    const device_record *device = device_of(handle);
    VkResult first_failure = VK_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        VkBindBufferMemoryInfo real = infos[i];
        VkResult result =
            follow_bind(device, false, (uint64_t)real.buffer, 0, &real.memory, real.memoryOffset)
                ? device->next.BindBufferMemory2(handle, 1, &real)
                : VK_ERROR_OUT_OF_DEVICE_MEMORY;
        set_status(real.pNext, result);
        if (first_failure == VK_SUCCESS) first_failure = result;
    }
    return first_failure;
}

static VkImageAspectFlags plane_of(const VkBindImageMemoryInfo *bind) {
    const VkBindImagePlaneMemoryInfo *plane =
        churn_find_in_chain(bind->pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO);
    return plane ? plane->planeAspect : 0;
}

static VkResult bind_planes(const device_record *device, VkBindImageMemoryInfo *planes, uint32_t count) {
    bool succeeded = true;
    for (VkBindImageMemoryInfo *bind = planes; succeeded && bind < planes + count; bind++)
        succeeded = follow_bind(device, true, (uint64_t)bind->image, plane_of(bind), &bind->memory,
                                bind->memoryOffset);
    VkResult result = succeeded ? device->next.BindImageMemory2(device->handle, count, planes)
                                : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        set_status(planes[i].pNext, result);
    return result;
}

// The driver must get all planes of a disjoint image in one call, and they may lie anywhere among the binds.
// This copies the binds that go with `infos[index]`, and gives their number, which is 0 at a later plane.
static uint32_t gather_planes(const VkBindImageMemoryInfo *infos, uint32_t count, uint32_t index,
                              VkBindImageMemoryInfo planes[MAX_PLANES]) {
    uint32_t found = 1;
    planes[0] = infos[index];
    if (!plane_of(&infos[index])) return found;
    for (uint32_t other = 0; other < count && found < MAX_PLANES; other++) {
        if (other == index || infos[other].image != infos[index].image) continue;
        if (other < index) return 0;
        planes[found++] = infos[other];
    }
    return found;
}

static VkResult VKAPI_CALL bind_images(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos) {
    VkResult first_failure = VK_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        VkBindImageMemoryInfo planes[MAX_PLANES];
        uint32_t found = gather_planes(infos, count, i, planes);
        VkResult result = found ? bind_planes(device_of(handle), planes, found) : VK_SUCCESS;
        if (first_failure == VK_SUCCESS) first_failure = result;
    }
    return first_failure;
}

const hook bind_hooks[] = {
    HOOK(vkBindBufferMemory, bind_buffer),
    HOOK(vkBindBufferMemory2, bind_buffers),
    HOOK(vkBindImageMemory, bind_image),
    HOOK(vkBindImageMemory2, bind_images),
    {0},
};
