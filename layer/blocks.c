// Allocating and freeing VkDeviceMemory.
#include "call_site.h"
#include "hooks.h"

#include <stdlib.h>

static bool is_imported(const VkMemoryAllocateInfo *info) {
    const VkImportMemoryFdInfoKHR *file =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    const VkImportMemoryHostPointerInfoEXT *pointer =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    return (file && file->handleType) || (pointer && pointer->handleType);
}

// The resource that a dedicated allocation is for, or NULL. It needs the lock.
static resource_record *owner_of(const device_record *device, const VkMemoryAllocateInfo *info) {
    const VkMemoryDedicatedAllocateInfo *dedicated =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    if (!dedicated) return NULL;
    return dedicated->image ? find_resource(device, true, (uint64_t)dedicated->image)
                            : find_resource(device, false, (uint64_t)dedicated->buffer);
}

static VkResult allocate_real(const device_record *device, VkMemoryAllocateInfo info,
                              const plane_record *owner, const VkAllocationCallbacks *allocator,
                              block_record *block, VkDeviceMemory *out) {
    const type_map *types = &device->types;
    block->real_type = types->real_types[block->memory_type];
    if (owner && !(owner->real_types >> block->real_type & 1))
        block->real_type = closest_real_type(types, block->memory_type, owner->real_types);
    // A dedicated allocation must have the size that the driver asked for, which the layer may have rounded
    // up.
    if (owner && info.allocationSize == owner->needs.size && !block->imported)
        info.allocationSize = owner->real_size;
    info.memoryTypeIndex = block->real_type;

    uint32_t heap = types->real.memoryTypes[block->real_type].heapIndex;
    if (info.allocationSize > types->real.memoryHeaps[heap].size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return device->next.AllocateMemory(device->handle, &info, allocator, out);
}

static void report_real_failure(const device_record *device, message request, VkResult result) {
    const char *name;
    bool is_short_of_memory = result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                              result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS;
    request.type = is_short_of_memory ? MESSAGE_DRIVER_REFUSED : MESSAGE_FREE;
    awaited_resource(device, &name);
    link_post(request, name);
    if (is_short_of_memory && !device->types.is_native)
        link_post((message){.type = MESSAGE_NOTE}, "the real device refused a block that the profile allows");
}

// vkchurn is asked before the driver, since a driver that has imported a file descriptor cannot give it back.
static VkResult VKAPI_CALL allocate_memory(VkDevice handle, const VkMemoryAllocateInfo *info,
                                           const VkAllocationCallbacks *allocator, VkDeviceMemory *out) {
    device_record *device = device_of(handle);
    block_record *block = malloc(sizeof *block);
    *out = VK_NULL_HANDLE;
    if (!block) return VK_ERROR_OUT_OF_HOST_MEMORY;

    layer_lock();
    *block = (block_record){.key = take_keys(1),
                            .size = info->allocationSize,
                            .memory_type = info->memoryTypeIndex,
                            .imported = is_imported(info)};
    resource_record *owner = owner_of(device, info);
    const plane_record *owner_plane = owner ? plane_with_requirements(device, owner, 0) : NULL;
    const char *name;
    message request = {.type = MESSAGE_ALLOCATE,
                       .block = block->key,
                       .block_size = block->size,
                       .block_site = site_of_caller(CALLER),
                       .memory_type = block->memory_type,
                       .dedicated = owner != NULL,
                       .needs = awaited_resource(device, &name)};
    bool granted = link_ask(request, name).granted;
    layer_unlock();

    VkResult result = granted ? allocate_real(device, *info, owner_plane, allocator, block, out)
                              : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result == VK_SUCCESS) {
        block->by_handle.key = (uint64_t)*out;
        add_record(&device->blocks, &block->by_handle);
        return result;
    }
    layer_lock();
    if (granted) report_real_failure(device, request, result);
    layer_unlock();
    free(block);
    return result;
}

// It needs the lock.
static void forget_block(device_record *device, block_record *block, message_type ending,
                         const char *occasion) {
    report_unflushed(block, (byte_range){0, block->size}, 0, occasion);
    link_post((message){.type = (uint8_t)ending, .block = block->key}, NULL);
    churn_tree_remove(&device->blocks, &block->by_handle);
    shadow_destroy(&block->shadow);
    for (size_t type = 0; type < VK_MAX_MEMORY_TYPES; type++)
        if (block->stand_ins[type]) device->next.FreeMemory(device->handle, block->stand_ins[type], NULL);
    free(block);
}

static void VKAPI_CALL free_memory(VkDevice handle, VkDeviceMemory memory,
                                   const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    layer_lock();
    block_record *block = find_block(device, memory);
    if (block) forget_block(device, block, MESSAGE_FREE, "it freed the block");
    layer_unlock();
    device->next.FreeMemory(handle, memory, allocator);
}

void abandon_blocks(device_record *device) {
    while (device->blocks)
        forget_block(device, (block_record *)device->blocks, MESSAGE_ABANDON, "it destroyed the device");
}

const hook block_hooks[] = {HOOK(vkAllocateMemory, allocate_memory), HOOK(vkFreeMemory, free_memory), {0}};
