// Gives each request mapped memory of its own, with a buffer bound to it. A request's option `mistake` names
// the one rule of Vulkan's to break.
#define VKCHURN_DEFINE_VULKAN
#include "vkchurn_vulkan.h"

#include <string.h>

static bool makes(const vkchurn_memory *self, const char *mistake) {
    return self->call_options.count && strcmp(self->call_options.items[0].text, mistake) == 0;
}

static void *open_allocator(vkchurn_memory *memory, const vkchurn_options *options) {
    (void)options;
    return vkGetDeviceProcAddr(memory->vulkan->device, "vkMapMemory") ? memory : NULL;
}

static void bind_a_buffer(const vkchurn_memory *self, VkDeviceMemory memory, VkDeviceSize size) {
    VkDevice device = self->vulkan->device;
    VkBuffer buffer;
    vkCreateBuffer(device,
                   &(VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size / 2},
                   NULL, &buffer);
    vkBindBufferMemory(device, buffer, memory,
                       makes(self, "bind_past_end") ? size : makes(self, "bind_misaligned"));
    if (makes(self, "bind_twice")) vkBindBufferMemory(device, buffer, memory, 0);
    vkDestroyBuffer(device, buffer, NULL);
    if (makes(self, "destroy_twice")) vkDestroyBuffer(device, buffer, NULL);
}

static bool map_and_flush(const vkchurn_memory *self, VkDeviceMemory memory, VkDeviceSize size) {
    VkDevice device = self->vulkan->device;
    void *bytes;
    if (vkMapMemory(device, memory, 0, makes(self, "map_past_end") ? size + 1 : size / 2, 0, &bytes))
        return false;
    if (makes(self, "map_twice")) vkMapMemory(device, memory, size / 2, VK_WHOLE_SIZE, 0, &bytes);
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, memory,
                                 makes(self, "flush_misaligned"),
                                 makes(self, "flush_past_mapping") ? size : VK_WHOLE_SIZE};
    vkFlushMappedMemoryRanges(device, 1, &range);
    vkUnmapMemory(device, memory);
    if (makes(self, "unmap_twice")) vkUnmapMemory(device, memory);
    if (makes(self, "invalidate_unmapped")) vkInvalidateMappedMemoryRanges(device, 1, &range);
    return true;
}

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    const vkchurn_memory *self = context;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
                                 makes(self, "above_heap") ? UINT64_MAX / 2 : request->size,
                                 makes(self, "wrong_type") ? 0 : request->memory_types[0]};
    VkDeviceMemory memory;
    if (vkAllocateMemory(self->vulkan->device, &info, NULL, &memory)) return false;
    bind_a_buffer(self, memory, request->size);
    *place = (vkchurn_place){.block = vkchurn_block_id(memory)};
    if (map_and_flush(self, memory, request->size)) return true;
    vkFreeMemory(self->vulkan->device, memory, NULL);
    return false;
}

static void free_place(void *context, const vkchurn_place *place) {
    vkchurn_memory *self = context;
    self->free(self, place->block);
}

// A plug-in of version 1 ends before `totals`, so vkchurn must not read what follows.
static void not_in_version_1(void *self, vkchurn_totals *totals) {
    (void)self;
    totals->blocks = 12345;
}

const vkchurn_allocator vkchurn_plugin = {.version = 1,
                                          .open = open_allocator,
                                          .allocate = allocate,
                                          .free = free_place,
                                          .totals = not_in_version_1};
