// A profile as the answers to Vulkan's queries. The layer gives them to applications, and core/plugin/ to
// allocators.
#ifndef CHURN_PROFILE_VULKAN_H
#define CHURN_PROFILE_VULKAN_H

#include "interface/vkchurn_allocator.h"

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#endif
#include <vulkan/vulkan_core.h>

// What VK_EXT_memory_budget reports, for each heap.
typedef struct {
    uint64_t budget[VKCHURN_MAX_HEAPS], usage[VKCHURN_MAX_HEAPS];
} heap_budgets;

static inline VkMemoryType shown_type(const vkchurn_profile *profile, uint32_t type) {
    return (VkMemoryType){profile->types[type].flags & ~(uint32_t)VKCHURN_RESERVED_TYPE,
                          profile->types[type].heap};
}

// Each of these overwrites only the members that the profile decides, so it can be applied to a driver's own
// answer. Those that end in 2 also fill in the structures of the pNext chain.
void churn_show_memory(const vkchurn_profile *profile, VkPhysicalDeviceMemoryProperties *out);
void churn_show_memory2(const vkchurn_profile *profile, const heap_budgets *budgets,
                        VkPhysicalDeviceMemoryProperties2 *out);
void churn_show_properties(const vkchurn_profile *profile, VkPhysicalDeviceProperties *out);
void churn_show_properties2(const vkchurn_profile *profile, VkPhysicalDeviceProperties2 *out);

// The structure of that type in a pNext chain, or NULL. Like strchr, it drops the const.
void *churn_find_in_chain(const void *chain, VkStructureType type);

#endif
