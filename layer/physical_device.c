// The queries that tell an application what memory a GPU has.
#include "hooks.h"
#include "hostile/chosen.h"

#include <stdlib.h>

type_map map_types_of(VkPhysicalDevice gpu) {
    const instance_record *instance = instance_of(gpu);
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceMemoryProperties(gpu, &memory);
    instance->next.GetPhysicalDeviceProperties(gpu, &properties);
    return map_types(link_profile(), &memory, &properties, writes_to_memory());
}

static void VKAPI_CALL get_memory(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties *out) {
    type_map types = map_types_of(gpu);
    churn_show_memory(link_profile(), out);
    show_listed_types(&types, out);
}

static void VKAPI_CALL get_memory2(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties2 *out) {
    type_map types = map_types_of(gpu);
    heap_budgets budgets = {0};
    if (churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)) {
        layer_lock();
        reply answer = link_ask((message){.type = MESSAGE_ASK_BUDGETS}, NULL);
        layer_unlock();
        memcpy(budgets.budget, answer.budget, sizeof budgets.budget);
        memcpy(budgets.usage, answer.usage, sizeof budgets.usage);
    }
    churn_show_memory2(link_profile(), &budgets, out);
    show_listed_types(&types, &out->memoryProperties);
}

static void VKAPI_CALL get_properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *out) {
    instance_of(gpu)->next.GetPhysicalDeviceProperties(gpu, out);
    churn_show_properties(link_profile(), out);
}

static void VKAPI_CALL get_properties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *out) {
    instance_of(gpu)->next.GetPhysicalDeviceProperties2(gpu, out);
    churn_show_properties2(link_profile(), out);
}

static VkResult VKAPI_CALL list_extensions(VkPhysicalDevice gpu, const char *layer, uint32_t *count,
                                           VkExtensionProperties *out) {
    static const VkExtensionProperties budget = {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
                                                 VK_EXT_MEMORY_BUDGET_SPEC_VERSION};
    PFN_vkEnumerateDeviceExtensionProperties next = instance_of(gpu)->next.EnumerateDeviceExtensionProperties;
    if (layer && *layer) return next(gpu, layer, count, out);

    uint32_t total;
    VkResult result = next(gpu, NULL, &total, NULL);
    if (result < 0) return result;
    VkExtensionProperties *all = calloc(total + 1, sizeof *all);
    result = all ? next(gpu, NULL, &total, all) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result >= 0) {
        uint32_t index = 0;
        while (index < total && strcmp(all[index].extensionName, budget.extensionName) != 0)
            index++;
        if (index == total) all[total++] = budget;
        result = out && *count < total ? VK_INCOMPLETE : VK_SUCCESS;
        if (result == VK_SUCCESS) *count = total;
        if (out) memcpy(out, all, *count * sizeof *all);
    }
    free(all);
    return result;
}

const hook physical_device_hooks[] = {
    HOOK(vkGetPhysicalDeviceMemoryProperties, get_memory),
    HOOK(vkGetPhysicalDeviceMemoryProperties2, get_memory2),
    HOOK(vkGetPhysicalDeviceProperties, get_properties),
    HOOK(vkGetPhysicalDeviceProperties2, get_properties2),
    HOOK(vkEnumerateDeviceExtensionProperties, list_extensions),
    {0},
};
