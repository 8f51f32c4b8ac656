// Mapping, flushing and invalidating.
//
// Once the program has mapped a block, the layer keeps all of it mapped until it is freed. It must still be
// able to compare bytes that were written through a mapping which has since ended.
#include "hooks.h"
#include "hostile/garbage.h"
#include "races/coherence.h"
#include "races/guards.h"
#include "races/lifetimes.h"
#include "races/watch.h"

static VkResult map_for_good(const device_record *device, VkDeviceMemory memory, block_record *block) {
    void *pointer;
    if (!block->watch.view.pointer) {
        VkResult result = device->next.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &pointer);
        if (result != VK_SUCCESS) return result;
        map_once(&block->watch.view, pointer, block->real_size, !device->types.is_cpu);
    }
    fill_at_first_map(block);
    block->watch.is_mapped = true;
    watch_block(block);
    update_guards();
    return VK_SUCCESS;
}

// The only flag asks for a mapping at a given address, which only the driver can make.
static void leave_to_driver(const device_record *device, VkDeviceMemory memory, block_record *block) {
    share_block(block);
    if (block->watch.view.pointer) device->next.UnmapMemory(device->handle, memory);
    block->is_mapped_by_driver = true;
}

// False if the driver is to map it.
static bool map_in_layer(const device_record *device, const VkMemoryMapInfoKHR *info, void **out,
                         VkResult *result) {
    layer_lock();
    block_record *block = find_block(device, info->memory);
    *result = block && !block->watch.is_mappable ? VK_ERROR_MEMORY_MAP_FAILED : VK_SUCCESS;
    resource_needs awaited = awaited_resource(device, &(const char *){NULL});
    if (block) link_post((message){.type = MESSAGE_MAP, .block = block->key, .needs = awaited}, NULL);
    if (block) block->mapping_end = info->size == VK_WHOLE_SIZE ? block->size : info->offset + info->size;
    if (block && info->flags && !block->is_mapped_by_driver) leave_to_driver(device, info->memory, block);
    bool is_own = block && !block->is_mapped_by_driver;
    if (is_own && *result == VK_SUCCESS && !block->watch.is_mapped)
        *result = map_for_good(device, info->memory, block);
    if (is_own && *result == VK_SUCCESS) *out = block->watch.view.pointer + info->offset;
    layer_unlock();
    return is_own || *result != VK_SUCCESS;
}

static VkResult VKAPI_CALL map_memory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset,
                                      VkDeviceSize size, VkMemoryMapFlags flags, void **out) {
    const device_record *device = device_of(handle);
    VkResult result;
    VkMemoryMapInfoKHR info = {.flags = flags, .memory = memory, .offset = offset, .size = size};
    return map_in_layer(device, &info, out, &result)
               ? result
               : device->next.MapMemory(handle, memory, offset, size, flags, out);
}

static VkResult VKAPI_CALL map_memory2(VkDevice handle, const VkMemoryMapInfoKHR *info, void **out) {
    const device_record *device = device_of(handle);
    VkResult result;
    return map_in_layer(device, info, out, &result) ? result : device->next.MapMemory2KHR(handle, info, out);
}

// False if the driver is to unmap it.
static bool unmap_in_layer(const device_record *device, VkDeviceMemory memory) {
    layer_lock();
    const block_record *block = find_block(device, memory);
    if (block) link_post((message){.type = MESSAGE_UNMAP, .block = block->key}, NULL);
    layer_unlock();
    return block && !block->is_mapped_by_driver;
}

static void VKAPI_CALL unmap_memory(VkDevice handle, VkDeviceMemory memory) {
    const device_record *device = device_of(handle);
    if (!unmap_in_layer(device, memory)) device->next.UnmapMemory(handle, memory);
}

static VkResult VKAPI_CALL unmap_memory2(VkDevice handle, const VkMemoryUnmapInfoKHR *info) {
    const device_record *device = device_of(handle);
    return unmap_in_layer(device, info->memory) ? VK_SUCCESS : device->next.UnmapMemory2KHR(handle, info);
}

// Reports a range that splits an atom, and rounds it out.
static byte_range whole_atoms(const block_record *block, const VkMappedMemoryRange *range, const char *call) {
    uint64_t atom = link_profile()->atom, offset = min_u64(range->offset, block->size);
    uint64_t end =
        range->size == VK_WHOLE_SIZE ? block->mapping_end : offset + min_u64(range->size, block->size);
    if (offset % atom || (end % atom && end < block->size)) {
        link_post((message){.type = MESSAGE_SPLIT_ATOM,
                            .block = block->key,
                            .offset = offset,
                            .needs.size = end - offset},
                  call);
    }
    return (byte_range){align_down(offset, atom), min_u64(align_up(end, atom), block->size)};
}

// Real memory is coherent, so the driver hears of neither call. Its atom may not be the profile's.
static VkResult note_ranges(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges,
                            const char *call, void (*note)(block_record *, byte_range)) {
    const device_record *device = device_of(handle);
    layer_lock();
    for (uint32_t i = 0; i < count; i++) {
        block_record *block = find_block(device, ranges[i].memory);
        if (block && block->watch.is_non_coherent && block->mapping_end)
            note(block, whole_atoms(block, &ranges[i], call));
    }
    update_guards();
    layer_unlock();
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL flush_ranges(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges) {
    return note_ranges(handle, count, ranges, "vkFlushMappedMemoryRanges", note_flush);
}

static VkResult VKAPI_CALL invalidate_ranges(VkDevice handle, uint32_t count,
                                             const VkMappedMemoryRange *ranges) {
    return note_ranges(handle, count, ranges, "vkInvalidateMappedMemoryRanges", note_invalidate);
}

const hook mapping_hooks[] = {
    HOOK(vkMapMemory, map_memory),
    HOOK(vkMapMemory2KHR, map_memory2),
    HOOK(vkUnmapMemory, unmap_memory),
    HOOK(vkUnmapMemory2KHR, unmap_memory2),
    HOOK(vkFlushMappedMemoryRanges, flush_ranges),
    HOOK(vkInvalidateMappedMemoryRanges, invalidate_ranges),
    {0},
};
