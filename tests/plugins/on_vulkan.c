// An allocator that knows only Vulkan, and calls its functions by name, behind a few lines that make it a
// plug-in.
#define VKCHURN_DEFINE_VULKAN
#include "vkchurn_vulkan.h"

// ---- The engine's code: each buffer gets memory of its own, of the last type that it can use. ----

static VkDeviceMemory engine_allocate(VkPhysicalDevice physical_device, VkDevice device, VkDeviceSize size) {
    VkBuffer buffer;
    VkMemoryRequirements required;
    vkCreateBuffer(device, &(VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size},
                   NULL, &buffer);
    vkGetBufferMemoryRequirements(device, buffer, &required);
    vkDestroyBuffer(device, buffer, NULL);

    VkPhysicalDeviceMemoryProperties properties;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &properties);
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = required.size};
    for (uint32_t type = 0; type < properties.memoryTypeCount; type++)
        if (required.memoryTypeBits >> type & 1) info.memoryTypeIndex = type;
    VkDeviceMemory memory;
    if (vkAllocateMemory(device, &info, NULL, &memory) != VK_SUCCESS) return VK_NULL_HANDLE;

    // It writes a guard byte, as debug builds do.
    void *mapped;
    bool visible =
        properties.memoryTypes[info.memoryTypeIndex].propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    if (visible && vkMapMemory(device, memory, size - 1, 1, 0, &mapped) == VK_SUCCESS) *(char *)mapped = 1;
    return memory;
}

// ---- The plug-in ----

static void *open_engine(vkchurn_memory *memory, const vkchurn_options *options) {
    (void)options;
    return memory;
}

static bool allocate(void *self, const vkchurn_request *request, vkchurn_place *place) {
    const vkchurn_vulkan *vulkan = ((vkchurn_memory *)self)->vulkan;
    VkDeviceMemory memory = engine_allocate(vulkan->physical_device, vulkan->device, request->size);
    *place = (vkchurn_place){.block = vkchurn_block_id(memory), .tag = (uint64_t)memory};
    return memory != VK_NULL_HANDLE;
}

static void free_place(void *self, const vkchurn_place *place) {
    VkDeviceMemory memory = (VkDeviceMemory)place->tag; // NOLINT(performance-no-int-to-ptr)
    vkFreeMemory(((vkchurn_memory *)self)->vulkan->device, memory, NULL);
}

const vkchurn_allocator vkchurn_plugin = {
    .version = VKCHURN_ALLOCATOR_VERSION, .open = open_engine, .allocate = allocate, .free = free_place};
