#include "profile/vulkan.h"

#include "base/math.h"

void *churn_find_in_chain(const void *chain, VkStructureType type) {
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return (void *)link;
}

void churn_show_memory(const vkchurn_profile *profile, VkPhysicalDeviceMemoryProperties *out) {
    *out = (VkPhysicalDeviceMemoryProperties){.memoryTypeCount = profile->type_count,
                                              .memoryHeapCount = profile->heap_count};
    for (uint32_t type = 0; type < profile->type_count; type++)
        out->memoryTypes[type] = shown_type(profile, type);
    for (uint32_t heap = 0; heap < profile->heap_count; heap++) {
        out->memoryHeaps[heap].size = profile->heaps[heap].size;
        out->memoryHeaps[heap].flags =
            profile->heaps[heap].device_local ? VK_MEMORY_HEAP_DEVICE_LOCAL_BIT : 0;
    }
}

void churn_show_memory2(const vkchurn_profile *profile, const heap_budgets *budgets,
                        VkPhysicalDeviceMemoryProperties2 *out) {
    churn_show_memory(profile, &out->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *asked =
        churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    for (uint32_t heap = 0; asked && heap < VK_MAX_MEMORY_HEAPS; heap++) {
        // Vulkan promises a budget above 0 for each heap that exists, and zeros for the rest.
        bool exists = heap < profile->heap_count;
        asked->heapBudget[heap] = exists ? max_u64(budgets->budget[heap], 1) : 0;
        asked->heapUsage[heap] = exists ? budgets->usage[heap] : 0;
    }
}

void churn_show_properties(const vkchurn_profile *profile, VkPhysicalDeviceProperties *out) {
    out->limits.bufferImageGranularity = profile->granularity;
    out->limits.nonCoherentAtomSize = profile->atom;
    out->limits.maxMemoryAllocationCount = (uint32_t)min_u64(profile->max_allocations, UINT32_MAX);
}

void churn_show_properties2(const vkchurn_profile *profile, VkPhysicalDeviceProperties2 *out) {
    churn_show_properties(profile, &out->properties);
    VkPhysicalDeviceMaintenance3Properties *maintenance3 =
        churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    VkPhysicalDeviceVulkan11Properties *vulkan11 =
        churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    if (maintenance3) maintenance3->maxMemoryAllocationSize = profile->max_allocation_size;
    if (vulkan11) vulkan11->maxMemoryAllocationSize = profile->max_allocation_size;
}
