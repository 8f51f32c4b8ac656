// Stands between every gpu and its driver: fails calls, counts objects, and changes the gpu's facts.
#include "rig.h"

#include <string.h>

int64_t rig_vulkan_objects;
churn_gpu *rig_latest_gpu, *rig_lost_gpu;
bool rig_pretends;
char rig_masked_features[256];

static struct VolkDeviceTable driver;

static VkResult shortage(const char *call) {
    if (rig_fails(FAIL_HOST_IN_DRIVER, call)) return VK_ERROR_OUT_OF_HOST_MEMORY;
    return rig_fails(FAIL_DEVICE_MEMORY, call) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

// A lost device stays lost, and uses nothing any more.
static VkResult loss_or_shortage(const char *call) {
    if (!rig_lost_gpu && !rig_fails(FAIL_LOST, call)) return shortage(call);
    rig_lost_gpu = rig_latest_gpu;
    driver.vkDeviceWaitIdle(rig_latest_gpu->device);
    return VK_ERROR_DEVICE_LOST;
}

static VkResult counted(VkResult result) {
    rig_vulkan_objects += result == VK_SUCCESS;
    return result;
}

typedef const VkAllocationCallbacks *callbacks;

#define CREATED(X)                                                                                           \
    X(Buffer)                                                                                                \
    X(BufferView)                                                                                            \
    X(CommandPool)                                                                                           \
    X(DescriptorPool)                                                                                        \
    X(DescriptorSetLayout)                                                                                   \
    X(Image)                                                                                                 \
    X(ImageView)                                                                                             \
    X(PipelineLayout)                                                                                        \
    X(QueryPool)                                                                                             \
    X(Semaphore)                                                                                             \
    X(ShaderModule)

#define DEFINE_CREATE(name, Info, Handle)                                                                    \
    static VkResult rigged_##name(VkDevice device, const Vk##Info *info, callbacks host, Vk##Handle *out) {  \
        VkResult failed = shortage(#name);                                                                   \
        return failed ? failed : counted(driver.name(device, info, host, out));                              \
    }
#define DEFINE_DESTROY(name, Handle)                                                                         \
    static void rigged_##name(VkDevice device, Vk##Handle doomed, callbacks host) {                          \
        rig_vulkan_objects -= doomed != VK_NULL_HANDLE;                                                      \
        driver.name(device, doomed, host);                                                                   \
    }
#define DEFINE_BOTH(Type)                                                                                    \
    DEFINE_CREATE(vkCreate##Type, Type##CreateInfo, Type) DEFINE_DESTROY(vkDestroy##Type, Type)

CREATED(DEFINE_BOTH)
DEFINE_CREATE(vkAllocateMemory, MemoryAllocateInfo, DeviceMemory)
DEFINE_DESTROY(vkFreeMemory, DeviceMemory)
DEFINE_DESTROY(vkDestroyPipeline, Pipeline)

static VkResult rigged_vkCreateGraphicsPipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                                 const VkGraphicsPipelineCreateInfo *infos,
                                                 const VkAllocationCallbacks *host, VkPipeline *out) {
    VkResult failed = shortage("vkCreateGraphicsPipelines");
    return failed ? failed
                  : counted(driver.vkCreateGraphicsPipelines(device, cache, count, infos, host, out));
}

static VkResult rigged_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                                const VkComputePipelineCreateInfo *infos, callbacks host,
                                                VkPipeline *out) {
    VkResult failed = shortage("vkCreateComputePipelines");
    return failed ? failed : counted(driver.vkCreateComputePipelines(device, cache, count, infos, host, out));
}

// How each may fail, its parameters, and the same as arguments.
// clang-format off
#define FALLIBLE(X) \
    X(shortage, vkAllocateCommandBuffers, (VkDevice a, const VkCommandBufferAllocateInfo *b, VkCommandBuffer *c), (a, b, c)) \
    X(shortage, vkAllocateDescriptorSets, (VkDevice a, const VkDescriptorSetAllocateInfo *b, VkDescriptorSet *c), (a, b, c)) \
    X(shortage, vkBeginCommandBuffer, (VkCommandBuffer a, const VkCommandBufferBeginInfo *b), (a, b)) \
    X(shortage, vkEndCommandBuffer, (VkCommandBuffer a), (a)) \
    X(shortage, vkBindBufferMemory, (VkDevice a, VkBuffer b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d)) \
    X(shortage, vkBindImageMemory, (VkDevice a, VkImage b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d)) \
    X(shortage, vkMapMemory, (VkDevice a, VkDeviceMemory b, VkDeviceSize c, VkDeviceSize d, VkFlags e, void **f), (a, b, c, d, e, f)) \
    X(shortage, vkFlushMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c), (a, b, c)) \
    X(shortage, vkInvalidateMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c), (a, b, c)) \
    X(loss_or_shortage, vkQueueSubmit2, (VkQueue a, uint32_t b, const VkSubmitInfo2 *c, VkFence d), (a, b, c, d)) \
    X(loss_or_shortage, vkQueueBindSparse, (VkQueue a, uint32_t b, const VkBindSparseInfo *c, VkFence d), (a, b, c, d)) \
    X(loss_or_shortage, vkWaitSemaphores, (VkDevice a, const VkSemaphoreWaitInfo *b, uint64_t c), (a, b, c)) \
    X(loss_or_shortage, vkGetSemaphoreCounterValue, (VkDevice a, VkSemaphore b, uint64_t *c), (a, b, c)) \
    X(loss_or_shortage, vkGetQueryPoolResults, (VkDevice a, VkQueryPool b, uint32_t c, uint32_t d, size_t e, void *f, VkDeviceSize g, VkFlags h), (a, b, c, d, e, f, g, h))
// clang-format on

#define DEFINE_FALLIBLE(fate, name, parameters, arguments)                                                   \
    static VkResult rigged_##name parameters {                                                               \
        VkResult failed = fate(#name);                                                                       \
        return failed ? failed : driver.name arguments;                                                      \
    }
FALLIBLE(DEFINE_FALLIBLE)

#define PATCH(name) table->name = rigged_##name;
#define PATCH_BOTH(Type) PATCH(vkCreate##Type) PATCH(vkDestroy##Type)
#define PATCH_FALLIBLE(fate, name, ...) PATCH(name)

// A test uses one gpu at a time, so one table serves.
WRAPPED(void, volkLoadDeviceTable, struct VolkDeviceTable *table, VkDevice device) {
    REAL(volkLoadDeviceTable)(table, device);
    rig_latest_gpu = (churn_gpu *)((char *)table - offsetof(churn_gpu, vk));
    if (rig_pretends) {
        rig_latest_gpu->shaders_beat_copies = true;
        rig_shadow_memory(rig_latest_gpu);
        rig_add_mip_tails(rig_latest_gpu);
    }
    driver = *table;
    CREATED(PATCH_BOTH)
    FALLIBLE(PATCH_FALLIBLE)
    PATCH(vkAllocateMemory)
    PATCH(vkFreeMemory)
    PATCH(vkCreateComputePipelines)
    PATCH(vkCreateGraphicsPipelines)
    PATCH(vkDestroyPipeline)
}

static PFN_vkCreateInstance create_instance;
static PFN_vkCreateDevice create_device;
static PFN_vkGetPhysicalDeviceFeatures2 get_features;

static VkResult rigged_vkCreateInstance(const VkInstanceCreateInfo *info, callbacks host, VkInstance *out) {
    VkResult failed = shortage("vkCreateInstance");
    return failed ? failed : create_instance(info, host, out);
}

// Clears the masked features in both structs, and says whether any was set.
static bool mask_features(VkPhysicalDeviceFeatures *v10, VkPhysicalDeviceVulkan12Features *v12) {
#define FEATURE(owner, name)                                                                                 \
    { #name, &(owner)->name }
    const struct {
        const char *name;
        VkBool32 *value;
    } features[] = {
        FEATURE(v10, shaderInt64),
        FEATURE(v10, shaderStorageImageWriteWithoutFormat),
        FEATURE(v10, shaderSampledImageArrayDynamicIndexing),
        FEATURE(v10, shaderStorageImageArrayDynamicIndexing),
        FEATURE(v12, storageBuffer8BitAccess),
    };
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        if (!strstr(rig_masked_features, features[i].name)) continue;
        any |= *features[i].value;
        *features[i].value = VK_FALSE;
    }
    return any;
}

static VkPhysicalDeviceVulkan12Features *find_vulkan12_features(const void *chain) {
    const VkBaseOutStructure *each = chain;
    while (each->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
        each = each->pNext;
    return (VkPhysicalDeviceVulkan12Features *)each;
}

static void rigged_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *out) {
    get_features(physical, out);
    mask_features(&out->features, find_vulkan12_features(out->pNext));
}

static bool uses_masked_feature(const VkDeviceCreateInfo *info) {
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (strstr(rig_masked_features, info->ppEnabledExtensionNames[i])) return true;
    VkPhysicalDeviceFeatures v10 = *info->pEnabledFeatures;
    VkPhysicalDeviceVulkan12Features v12 = *find_vulkan12_features(info->pNext);
    return mask_features(&v10, &v12);
}

static VkResult rigged_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                      callbacks host, VkDevice *out) {
    VkResult failed = shortage("vkCreateDevice");
    if (uses_masked_feature(info)) failed = VK_ERROR_FEATURE_NOT_PRESENT;
    return failed ? failed : create_device(physical, info, host, out);
}

WRAPPED(void, volkLoadInstanceOnly, VkInstance instance) {
    REAL(volkLoadInstanceOnly)(instance);
    create_device = vkCreateDevice;
    vkCreateDevice = rigged_vkCreateDevice;
    get_features = vkGetPhysicalDeviceFeatures2;
    vkGetPhysicalDeviceFeatures2 = rigged_vkGetPhysicalDeviceFeatures2;
}

WRAPPED(VkResult, volkInitialize, void) {
    VkResult result = REAL(volkInitialize)();
    create_instance = vkCreateInstance;
    vkCreateInstance = rigged_vkCreateInstance;
    return result;
}
