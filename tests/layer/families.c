// A Vulkan layer that shows lavapipe's one queue as three families: graphics, compute and transfer, as most
// GPUs have. It goes below the validation layer, which then checks each ownership transfer, and each queue's
// stages.
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

enum { FAMILIES = 3 };

// Every instance and every device has the same functions below this layer.
static PFN_vkGetInstanceProcAddr next_instance_function;
static PFN_vkGetDeviceProcAddr next_device_function;
static PFN_vkGetPhysicalDeviceQueueFamilyProperties next_get_families;
static PFN_vkCreateDevice next_create_device;

// The validation layer tells queues apart by their handles, so each family gets one of its own.
typedef struct {
    void *loader_data;
    VkDevice device;
    VkQueue real;
} queue_handle;

#define NEXT(instance, name) ((PFN_##name)next_instance_function(instance, #name))
#define NEXT_ON_DEVICE(device, name) ((PFN_##name)next_device_function(device, #name))

// An instance's and a device's link both start with the same three members.
static void *find_link(const void *chain, VkStructureType type) {
    const VkLayerInstanceCreateInfo *each = chain;
    while (each->sType != type || each->function != VK_LAYER_LINK_INFO)
        each = each->pNext;
    return (void *)each;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *host,
                                VkInstance *out) {
    VkLayerInstanceCreateInfo *link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = NEXT(NULL, vkCreateInstance)(info, host, out);
    if (result != VK_SUCCESS) return result;
    next_get_families = NEXT(*out, vkGetPhysicalDeviceQueueFamilyProperties);
    next_create_device = NEXT(*out, vkCreateDevice);
    return result;
}

static void get_families(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *out) {
    static const VkQueueFlags lacking[FAMILIES] = {0, VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_SPARSE_BINDING_BIT,
                                                   VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT};
    if (!out || *count > FAMILIES) *count = FAMILIES;
    for (uint32_t i = 0; out && i < *count; i++) {
        next_get_families(physical, &(uint32_t){1}, &out[i]);
        out[i].queueFlags &= ~lacking[i];
    }
}

static void get_families2(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties2 *out) {
    VkQueueFamilyProperties families[FAMILIES];
    get_families(physical, count, out ? families : NULL);
    for (uint32_t i = 0; out && i < *count; i++)
        out[i].queueFamilyProperties = families[i];
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *host, VkDevice *out) {
    VkLayerDeviceCreateInfo *link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkDeviceCreateInfo with_one_queue = *info;
    with_one_queue.queueCreateInfoCount = 1;
    return next_create_device(physical, &with_one_queue, host, out);
}

// vkchurn asks once for each queue of a device. The handles are never freed.
static void get_queue(VkDevice of, uint32_t family, uint32_t index, VkQueue *out) {
    (void)family;
    queue_handle *made = malloc(sizeof *made);
    if (!made) abort();
    *made = (queue_handle){.loader_data = *(void **)of, .device = of};
    NEXT_ON_DEVICE(of, vkGetDeviceQueue)(of, 0, index, &made->real);
    *out = (VkQueue)made;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence) {
    const queue_handle *handle = (queue_handle *)queue;
    return NEXT_ON_DEVICE(handle->device, vkQueueSubmit2)(handle->real, count, batches, fence);
}

static VkResult submit_plainly(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    const queue_handle *handle = (queue_handle *)queue;
    return NEXT_ON_DEVICE(handle->device, vkQueueSubmit)(handle->real, count, batches, fence);
}

static VkResult bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *batches, VkFence fence) {
    const queue_handle *handle = (queue_handle *)queue;
    return NEXT_ON_DEVICE(handle->device, vkQueueBindSparse)(handle->real, count, batches, fence);
}

static VkResult wait_idle(VkQueue queue) {
    const queue_handle *handle = (queue_handle *)queue;
    return NEXT_ON_DEVICE(handle->device, vkQueueWaitIdle)(handle->real);
}

static VkResult create_pool(VkDevice of, const VkCommandPoolCreateInfo *info,
                            const VkAllocationCallbacks *host, VkCommandPool *out) {
    VkCommandPoolCreateInfo in_first_family = *info;
    in_first_family.queueFamilyIndex = 0;
    return NEXT_ON_DEVICE(of, vkCreateCommandPool)(of, &in_first_family, host, out);
}

static PFN_vkVoidFunction own_function(const char *name) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)vkGetInstanceProcAddr},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)vkGetDeviceProcAddr},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkGetPhysicalDeviceQueueFamilyProperties", (PFN_vkVoidFunction)get_families},
        {"vkGetPhysicalDeviceQueueFamilyProperties2", (PFN_vkVoidFunction)get_families2},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
        {"vkGetDeviceQueue", (PFN_vkVoidFunction)get_queue},
        {"vkQueueSubmit2", (PFN_vkVoidFunction)submit},
        {"vkQueueSubmit", (PFN_vkVoidFunction)submit_plainly},
        {"vkQueueBindSparse", (PFN_vkVoidFunction)bind_sparse},
        {"vkQueueWaitIdle", (PFN_vkVoidFunction)wait_idle},
        {"vkCreateCommandPool", (PFN_vkVoidFunction)create_pool},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(name, own[i].name) == 0) return own[i].function;
    return NULL;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    return own_function(name) ? own_function(name) : next_instance_function(instance, name);
}

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char *name) {
    return own_function(name) ? own_function(name) : next_device_function(device, name);
}
