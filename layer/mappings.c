// Mapping, flushing and invalidating.
#include "base/math.h"
#include "hooks.h"
#include "profile/types.h"

void report_unflushed(const block_record *block, byte_range range, uint64_t resource, const char *occasion) {
    if (!block->shadow.cache) return;
    range.end = min_u64(range.end, block->size);
    byte_range found = shadow_find_unflushed(&block->shadow, range);
    if (found.begin == found.end) return;
    link_post((message){.type = MESSAGE_UNFLUSHED,
                        .block = block->key,
                        .resource = resource,
                        .offset = found.begin,
                        .needs.size = found.end - found.begin},
              occasion);
}

// Many programs exit without freeing anything.
__attribute__((destructor)) static void report_unflushed_at_exit(void) {
    if (!layer_try_lock()) return;
    tree_node *devices = link_generation() ? layer_devices : NULL;
    for (tree_node *device = churn_tree_above(devices, 0); device;
         device = churn_tree_above(devices, device->key)) {
        tree_node *blocks = ((device_record *)device)->blocks;
        for (tree_node *block = churn_tree_above(blocks, 0); block;
             block = churn_tree_above(blocks, block->key))
            report_unflushed((block_record *)block, (byte_range){0, UINT64_MAX}, 0, "it exited");
    }
    layer_unlock();
}

// The real memory stays mapped, and the shadow keeps what was written, until the block is freed: in Vulkan,
// to unmap is not to flush.
static VkResult create_shadow(const device_record *device, VkDeviceMemory memory, block_record *block) {
    void *real;
    VkResult result = device->next.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &real);
    if (result != VK_SUCCESS || shadow_create(&block->shadow, real, block->size)) return result;
    device->next.UnmapMemory(device->handle, memory);
    return VK_ERROR_MEMORY_MAP_FAILED;
}

// False if the driver is to map it.
static bool map_in_layer(const device_record *device, const VkMemoryMapInfoKHR *info, void **out,
                         VkResult *result) {
    layer_lock();
    block_record *block = find_block(device, info->memory);
    bool is_visible = !block || link_profile()->types[block->memory_type].flags & CHURN_HOST_VISIBLE;
    // Others reach imported memory by mappings of their own, and the only flag asks for a mapping at a given
    // address.
    bool is_shadowed =
        block && is_non_coherent(link_profile(), block->memory_type) && !block->imported && !info->flags;
    if (block && !block->ever_mapped) link_post((message){.type = MESSAGE_MAP, .block = block->key}, NULL);
    if (block) block->ever_mapped = true;

    *result = is_visible ? VK_SUCCESS : VK_ERROR_MEMORY_MAP_FAILED;
    if (is_shadowed && !block->shadow.cache) *result = create_shadow(device, info->memory, block);
    if (is_shadowed && *result == VK_SUCCESS) {
        block->mapping_end = info->size == VK_WHOLE_SIZE ? block->size : info->offset + info->size;
        *out = block->shadow.cache + info->offset;
    }
    layer_unlock();
    return is_shadowed || !is_visible;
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

static const block_record *shadowed_block(const device_record *device, VkDeviceMemory memory) {
    layer_lock();
    const block_record *block = find_block(device, memory);
    layer_unlock();
    return block && block->shadow.cache ? block : NULL;
}

static void VKAPI_CALL unmap_memory(VkDevice handle, VkDeviceMemory memory) {
    const device_record *device = device_of(handle);
    if (!shadowed_block(device, memory)) device->next.UnmapMemory(handle, memory);
}

static VkResult VKAPI_CALL unmap_memory2(VkDevice handle, const VkMemoryUnmapInfoKHR *info) {
    const device_record *device = device_of(handle);
    return shadowed_block(device, info->memory) ? VK_SUCCESS : device->next.UnmapMemory2KHR(handle, info);
}

// Reports a range that splits an atom, and rounds it out.
static byte_range whole_atoms(const block_record *block, const VkMappedMemoryRange *range, const char *call) {
    uint64_t atom = link_profile()->atom, offset = min_u64(range->offset, block->size);
    uint64_t end =
        range->size == VK_WHOLE_SIZE ? block->mapping_end : offset + min_u64(range->size, block->size);
    if (offset % atom || (end % atom && end < block->size)) {
        layer_lock();
        link_post((message){.type = MESSAGE_SPLIT_ATOM,
                            .block = block->key,
                            .offset = offset,
                            .needs.size = end - offset},
                  call);
        layer_unlock();
    }
    return (byte_range){align_down(offset, atom), min_u64(align_up(end, atom), block->size)};
}

// Real memory is coherent, so the driver hears of neither call. Its atom may not be the profile's.

static VkResult VKAPI_CALL flush_ranges(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges) {
    const device_record *device = device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        const block_record *block = shadowed_block(device, ranges[i].memory);
        if (block) shadow_flush(&block->shadow, whole_atoms(block, &ranges[i], "vkFlushMappedMemoryRanges"));
    }
    return VK_SUCCESS;
}

static VkResult VKAPI_CALL invalidate_ranges(VkDevice handle, uint32_t count,
                                             const VkMappedMemoryRange *ranges) {
    const device_record *device = device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        const block_record *block = shadowed_block(device, ranges[i].memory);
        if (!block) continue;
        byte_range atoms = whole_atoms(block, &ranges[i], "vkInvalidateMappedMemoryRanges");
        layer_lock();
        report_unflushed(block, atoms, 0, "it invalidated those bytes, which loses the write");
        layer_unlock();
        shadow_invalidate(&block->shadow, atoms);
    }
    return VK_SUCCESS;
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
