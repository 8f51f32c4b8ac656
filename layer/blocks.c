// Allocating and freeing VkDeviceMemory.
#include "call_site.h"
#include "hooks.h"
#include "hostile/garbage.h"
#include "hostile/held.h"
#include "profile/types.h"
#include "races/lifetimes.h"

#include <stdlib.h>

// It needs the lock.
static block_record describe_block(const device_record *device, const VkMemoryAllocateInfo *info) {
    const VkExportMemoryAllocateInfo *exported =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    const VkMemoryAllocateFlagsInfo *flags =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    // An index past the list's end is past the profile's too, and vkchurn reports it.
    listed_type type = info->memoryTypeIndex < device->types.listed_count
                           ? device->types.listed[info->memoryTypeIndex]
                           : (listed_type){.memory_type = info->memoryTypeIndex};
    const vkchurn_profile *profile = link_profile();
    bool is_mappable =
        type.memory_type < profile->type_count && profile->types[type.memory_type].flags & CHURN_HOST_VISIBLE;
    return (block_record){
        .key = take_keys(1),
        .process = getpid(),
        .watch = {.is_mappable = is_mappable,
                  .is_non_coherent = is_mappable && is_non_coherent(profile, type.memory_type),
                  .is_shared = is_import(info) || (exported && exported->handleTypes)},
        .size = info->allocationSize,
        .memory_type = type.memory_type,
        .real_type = type.real_type,
        .imported = is_import(info),
        .export_types = exported ? exported->handleTypes : 0,
        .allocate_flags = flags ? flags->flags : 0,
        .device_mask = flags ? flags->deviceMask : 0};
}

// The resource that a dedicated allocation is for, or NULL. It needs the lock.
static resource_record *owner_of(const device_record *device, const VkMemoryAllocateInfo *info) {
    const VkMemoryDedicatedAllocateInfo *dedicated =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    if (!dedicated) return NULL;
    return dedicated->image ? find_resource(device, true, (uint64_t)dedicated->image)
                            : find_resource(device, false, (uint64_t)dedicated->buffer);
}

// The driver may not allow the usual real type for what the block is to hold, which is its `owner` or else
// most likely what the thread asked about last. A dedicated or shared block must then take an allowed type.
// Any other does so if it can still be mapped, unless it is for an optimal image, which gets a stand-in.
static uint32_t real_type_for(const device_record *device, const block_record *block, uint32_t listed_index,
                              const plane_record *owner) {
    const plane_record *held = owner ? owner : last_answer_offering(device, listed_index);
    if (!held || held->real_types >> block->real_type & 1) return block->real_type;
    uint32_t allowed = closest_real_type(&device->types, block->memory_type, held->real_types);
    if (owner || block->imported || block->export_types) return allowed;
    return !held->needs.is_optimal && maps_like(&device->types, block->memory_type, allowed)
               ? allowed
               : block->real_type;
}

// Whether the layer may guard the block's pages, or write to them.
static bool takes_over(const type_map *types, const block_record *block) {
    return !block->watch.is_shared &&
           (block->watch.is_mappable || (writes_to_memory() && is_real_mappable(types, block->real_type)));
}

static VkResult allocate_real(const device_record *device, VkMemoryAllocateInfo info,
                              const plane_record *owner, const VkAllocationCallbacks *allocator,
                              block_record *block, VkDeviceMemory *out) {
    const type_map *types = &device->types;
    // A dedicated allocation must have the size that the driver asked for, which the layer may have rounded
    // up.
    if (owner && info.allocationSize == owner->needs.size && !block->imported)
        info.allocationSize = owner->real_size;
    info.memoryTypeIndex = block->real_type;

    uint32_t heap = types->real.memoryTypes[block->real_type].heapIndex;
    if (info.allocationSize > types->real.memoryHeaps[heap].size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;

    // Guards take whole pages. A CPU device gains nothing by a dedicated allocation, so there it is dropped.
    uint64_t in_pages = align_up(info.allocationSize, page_size());
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                                       block->allocate_flags, block->device_mask};
    if (takes_over(types, block) && (!owner || types->is_cpu) &&
        in_pages <= types->real.memoryHeaps[heap].size) {
        if (owner) info.pNext = block->allocate_flags ? &flags : NULL;
        info.allocationSize = in_pages;
    }
    block->real_size = info.allocationSize;
    return allocate_reported(device, block, &info, allocator, out);
}

// A CPU device, or a hostile driver, cannot wait with the mapping until the program asks for one.
static void add_block(device_record *device, block_record *block, VkDeviceMemory memory) {
    void *pointer;
    bool is_mapped =
        (device->types.is_cpu || writes_to_memory()) && takes_over(&device->types, block) &&
        device->next.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &pointer) == VK_SUCCESS;
    if (!is_mapped && writes_to_memory() && !block->watch.is_shared)
        post_note("the device cannot map all of its memory, so the driver leaves garbage only in the rest");
    block->by_handle.key = (uint64_t)memory;
    layer_lock();
    if (is_mapped && device->types.is_cpu) map_twice(&block->watch.view, pointer, block->real_size);
    if (is_mapped && !device->types.is_cpu) map_once(&block->watch.view, pointer, block->real_size, true);
    fill_new_block(block);
    churn_tree_insert(&device->blocks, &block->by_handle);
    layer_unlock();
}

static bool is_shortage(VkResult result) {
    return result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
           result == VK_ERROR_TOO_MANY_OBJECTS;
}

// Only a discrete card has memory of its own. Imported memory was there before.
static bool takes_host_memory(const device_record *device, const block_record *block) {
    VkMemoryPropertyFlags flags = device->types.real.memoryTypes[block->real_type].propertyFlags;
    return !block->imported && !(device->types.is_discrete && flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
}

static bool is_granted(const device_record *device, message request) {
    const char *name;
    layer_lock();
    if (link_driver()->tells_stacks) {
        link_post(
            (message){.type = MESSAGE_STACK, .block_site = request.block_site, .payload = hash_of_stack()},
            NULL);
    }
    request.needs = awaited_resource(device, &name);
    bool granted = link_ask(request, name).granted;
    layer_unlock();
    return granted;
}

static VkResult VKAPI_CALL allocate_memory(VkDevice handle, const VkMemoryAllocateInfo *info,
                                           const VkAllocationCallbacks *allocator, VkDeviceMemory *out) {
    device_record *device = device_of(handle);
    block_record *block = malloc(sizeof *block);
    *out = VK_NULL_HANDLE;
    if (!block) return VK_ERROR_OUT_OF_HOST_MEMORY;

    layer_lock();
    *block = describe_block(device, info);
    resource_record *owner = owner_of(device, info);
    const plane_record *owner_plane = owner ? plane_with_requirements(device, owner, 0) : NULL;
    bool is_valid = info->memoryTypeIndex < device->types.listed_count && block->size;
    if (is_valid) block->real_type = real_type_for(device, block, info->memoryTypeIndex, owner_plane);
    message request = {.type = MESSAGE_ALLOCATE,
                       .block = block->key,
                       .block_size = block->size,
                       .block_site = site_of_caller(CALLER),
                       .memory_type = block->memory_type,
                       .dedicated = owner != NULL,
                       .takes_host_memory = takes_host_memory(device, block),
                       .payload = imported_payload(info, block)};
    layer_unlock();

    // The driver is asked first, so that the ledger never counts a block that does not exist. But a driver
    // that has imported a file descriptor cannot give it back, and an invalid request must not reach it.
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (is_valid && !block->imported) {
        result = allocate_real(device, *info, owner_plane, allocator, block, out);
        request.driver_refused = is_shortage(result);
        if ((result == VK_SUCCESS || request.driver_refused) && !is_granted(device, request)) {
            if (result == VK_SUCCESS) device->next.FreeMemory(handle, *out, allocator);
            result = result == VK_SUCCESS ? VK_ERROR_OUT_OF_DEVICE_MEMORY : result;
        }
    } else if (is_granted(device, request)) {
        result = allocate_real(device, *info, owner_plane, allocator, block, out);
        layer_lock();
        if (result != VK_SUCCESS) link_post((message){.type = MESSAGE_FREE, .block = block->key}, NULL);
        layer_unlock();
    }
    if (result != VK_SUCCESS) {
        *out = VK_NULL_HANDLE;
        free(block);
        return result;
    }
    add_block(device, block, *out);
    return result;
}

// It needs the lock. False if the driver must not free the memory yet.
static bool forget_block(device_record *device, block_record *block, message_type ending,
                         const VkAllocationCallbacks *allocator) {
    message told = {.type = (uint8_t)ending, .block = block->key};
    churn_tree_remove(&device->blocks, &block->by_handle);
    FOR_EACH_RANGE_NODE(node, &block->bound, 0, UINT64_MAX) {
        resource_record *resource = resource_at(node);
        end_held_resource(device, resource);
        if (resource->is_addressed) fill_at_end(resource);
    }
    bool may_go = end_block(device, block, ending == MESSAGE_FREE, allocator);
    link_post(told, NULL);
    return may_go;
}

static void VKAPI_CALL free_memory(VkDevice handle, VkDeviceMemory memory,
                                   const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    layer_lock();
    block_record *block = find_block(device, memory);
    bool may_go = !block || forget_block(device, block, MESSAGE_FREE, allocator);
    layer_unlock();
    if (may_go) device->next.FreeMemory(handle, memory, allocator);
}

void abandon_blocks(device_record *device) {
    while (device->blocks)
        forget_block(device, (block_record *)device->blocks, MESSAGE_ABANDON, NULL);
}

// The driver may be asked only about memory that really is lazily allocated. Where the layer simulates that,
// nothing is ever committed, as in the ledger.
static void VKAPI_CALL get_commitment(VkDevice handle, VkDeviceMemory memory, VkDeviceSize *out) {
    const device_record *device = device_of(handle);
    layer_lock();
    const block_record *block = find_block(device, memory);
    layer_unlock();
    *out = 0;
    if (!block || device->types.real.memoryTypes[block->real_type].propertyFlags &
                      VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT)
        device->next.GetDeviceMemoryCommitment(handle, memory, out);
    if (*out) post_note("the driver has committed lazily allocated memory, which the stats leave out");
}

static void VKAPI_CALL get_peer_features(VkDevice handle, uint32_t heap, uint32_t local_device,
                                         uint32_t remote_device, VkPeerMemoryFeatureFlags *out) {
    const device_record *device = device_of(handle);
    device->next.GetDeviceGroupPeerMemoryFeatures(handle, real_heap_of(&device->types, heap), local_device,
                                                  remote_device, out);
}

const hook block_hooks[] = {
    HOOK(vkAllocateMemory, allocate_memory),
    HOOK(vkFreeMemory, free_memory),
    HOOK(vkGetDeviceMemoryCommitment, get_commitment),
    HOOK(vkGetDeviceGroupPeerMemoryFeatures, get_peer_features),
    {0},
};
