// Vulkan's memory functions over the profile, for an allocator that is written against Vulkan.
//
// In open(), give the allocator the handles in `memory->vulkan`. If it loads its functions, give it
// get_instance_proc_addr too. If it calls them by name, define VKCHURN_DEFINE_VULKAN before including this
// header in one file of the plug-in, and do not link libvulkan.
//
// The device has Vulkan 1.1 and VK_EXT_memory_budget, and only the functions that are listed below.
// - A VkDeviceMemory is a block: see vkchurn_block_id().
// - A buffer or an image holds nothing, and wherever it is bound, the place that allocate() returns is what
//   counts. It has the requirements of the request being served, but a buffer keeps its own size.
// - A call that breaks one of Vulkan's valid-usage rules about memory is `bad_placement`.
// - Mapped memory is scratch for the allocator. The resources' contents are elsewhere.
#ifndef VKCHURN_VULKAN_H
#define VKCHURN_VULKAN_H

#include "vkchurn_allocator.h"

#include <vulkan/vulkan_core.h>

// Each of the handles is the address of this structure.
struct vkchurn_vulkan {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    PFN_vkGetDeviceProcAddr get_device_proc_addr;
};

static inline uint32_t vkchurn_block_id(VkDeviceMemory memory) {
    return (uint32_t)(uint64_t)memory;
}

// The parameters are named by position. `h` is the handle that the call is made on.
#define VKCHURN_VULKAN_FUNCTIONS(VOID, RESULT)                                                               \
    VOID(vkGetPhysicalDeviceProperties, (VkPhysicalDevice h, VkPhysicalDeviceProperties * a), (h, a))        \
    VOID(vkGetPhysicalDeviceProperties2, (VkPhysicalDevice h, VkPhysicalDeviceProperties2 * a), (h, a))      \
    VOID(vkGetPhysicalDeviceMemoryProperties, (VkPhysicalDevice h, VkPhysicalDeviceMemoryProperties * a),    \
         (h, a))                                                                                             \
    VOID(vkGetPhysicalDeviceMemoryProperties2, (VkPhysicalDevice h, VkPhysicalDeviceMemoryProperties2 * a),  \
         (h, a))                                                                                             \
    RESULT(vkAllocateMemory,                                                                                 \
           (VkDevice h, const VkMemoryAllocateInfo *a, const VkAllocationCallbacks *b, VkDeviceMemory *c),   \
           (h, a, b, c))                                                                                     \
    VOID(vkFreeMemory, (VkDevice h, VkDeviceMemory a, const VkAllocationCallbacks *b), (h, a, b))            \
    RESULT(vkMapMemory,                                                                                      \
           (VkDevice h, VkDeviceMemory a, VkDeviceSize b, VkDeviceSize c, VkMemoryMapFlags d, void **e),     \
           (h, a, b, c, d, e))                                                                               \
    VOID(vkUnmapMemory, (VkDevice h, VkDeviceMemory a), (h, a))                                              \
    RESULT(vkFlushMappedMemoryRanges, (VkDevice h, uint32_t a, const VkMappedMemoryRange *b), (h, a, b))     \
    RESULT(vkInvalidateMappedMemoryRanges, (VkDevice h, uint32_t a, const VkMappedMemoryRange *b),           \
           (h, a, b))                                                                                        \
    RESULT(vkCreateBuffer,                                                                                   \
           (VkDevice h, const VkBufferCreateInfo *a, const VkAllocationCallbacks *b, VkBuffer *c),           \
           (h, a, b, c))                                                                                     \
    RESULT(vkCreateImage,                                                                                    \
           (VkDevice h, const VkImageCreateInfo *a, const VkAllocationCallbacks *b, VkImage *c),             \
           (h, a, b, c))                                                                                     \
    VOID(vkDestroyBuffer, (VkDevice h, VkBuffer a, const VkAllocationCallbacks *b), (h, a, b))               \
    VOID(vkDestroyImage, (VkDevice h, VkImage a, const VkAllocationCallbacks *b), (h, a, b))                 \
    VOID(vkGetBufferMemoryRequirements, (VkDevice h, VkBuffer a, VkMemoryRequirements * b), (h, a, b))       \
    VOID(vkGetImageMemoryRequirements, (VkDevice h, VkImage a, VkMemoryRequirements * b), (h, a, b))         \
    VOID(vkGetBufferMemoryRequirements2,                                                                     \
         (VkDevice h, const VkBufferMemoryRequirementsInfo2 *a, VkMemoryRequirements2 *b), (h, a, b))        \
    VOID(vkGetImageMemoryRequirements2,                                                                      \
         (VkDevice h, const VkImageMemoryRequirementsInfo2 *a, VkMemoryRequirements2 *b), (h, a, b))         \
    RESULT(vkBindBufferMemory, (VkDevice h, VkBuffer a, VkDeviceMemory b, VkDeviceSize c), (h, a, b, c))     \
    RESULT(vkBindImageMemory, (VkDevice h, VkImage a, VkDeviceMemory b, VkDeviceSize c), (h, a, b, c))       \
    RESULT(vkBindBufferMemory2, (VkDevice h, uint32_t a, const VkBindBufferMemoryInfo *b), (h, a, b))        \
    RESULT(vkBindImageMemory2, (VkDevice h, uint32_t a, const VkBindImageMemoryInfo *b), (h, a, b))

#ifdef VKCHURN_DEFINE_VULKAN
#define VKCHURN_FIND(name) ((PFN_##name)((const vkchurn_vulkan *)h)->get_instance_proc_addr(NULL, #name))
#define VKCHURN_FORWARD_VOID(name, parameters, arguments)                                                    \
    void name parameters {                                                                                   \
        VKCHURN_FIND(name) arguments;                                                                        \
    }
#define VKCHURN_FORWARD_RESULT(name, parameters, arguments)                                                  \
    VkResult name parameters {                                                                               \
        return VKCHURN_FIND(name) arguments;                                                                 \
    }
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
VKCHURN_VULKAN_FUNCTIONS(VKCHURN_FORWARD_VOID, VKCHURN_FORWARD_RESULT)

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice h, const char *name) {
    return VKCHURN_FIND(vkGetDeviceProcAddr)(h, name);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

#endif
