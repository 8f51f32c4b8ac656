// Stands between every gpu and its driver: fails calls, counts objects, and changes the gpu's facts.
#include "rig.h"

int64_t rig_vulkan_objects;
churn_gpu *rig_lost_gpu;
bool rig_pretends;

static struct VolkDeviceTable driver;
static churn_gpu *latest_gpu;

static VkResult shortage(const char *call) {
    if (rig_fails(FAIL_HOST_IN_DRIVER, call)) return VK_ERROR_OUT_OF_HOST_MEMORY;
    return rig_fails(FAIL_DEVICE_MEMORY, call) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

// A lost device stays lost, and uses nothing any more.
static VkResult loss_or_shortage(const char *call) {
    if (!rig_lost_gpu && !rig_fails(FAIL_LOST, call)) return shortage(call);
    rig_lost_gpu = latest_gpu;
    driver.vkDeviceWaitIdle(latest_gpu->device);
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
    X(shortage, vkBeginCommandBuffer, (VkCommandBuffer a, const VkCommandBufferBeginInfo *b), (a, b)) \
    X(shortage, vkEndCommandBuffer, (VkCommandBuffer a), (a)) \
    X(shortage, vkBindBufferMemory, (VkDevice a, VkBuffer b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d)) \
    X(shortage, vkBindImageMemory, (VkDevice a, VkImage b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d)) \
    X(shortage, vkMapMemory, (VkDevice a, VkDeviceMemory b, VkDeviceSize c, VkDeviceSize d, VkFlags e, void **f), (a, b, c, d, e, f)) \
    X(shortage, vkFlushMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c), (a, b, c)) \
    X(shortage, vkInvalidateMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c), (a, b, c)) \
    X(loss_or_shortage, vkQueueSubmit2, (VkQueue a, uint32_t b, const VkSubmitInfo2 *c, VkFence d), (a, b, c, d)) \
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
    latest_gpu = (churn_gpu *)((char *)table - offsetof(churn_gpu, vk));
    if (rig_pretends) {
        latest_gpu->moves_by_shader = true;
        rig_shadow_memory(latest_gpu);
    }
    driver = *table;
    CREATED(PATCH_BOTH)
    FALLIBLE(PATCH_FALLIBLE)
    PATCH(vkAllocateMemory)
    PATCH(vkFreeMemory)
    PATCH(vkCreateComputePipelines)
    PATCH(vkDestroyPipeline)
}

static PFN_vkCreateInstance create_instance;
static PFN_vkCreateDevice create_device;

static VkResult rigged_vkCreateInstance(const VkInstanceCreateInfo *info, callbacks host, VkInstance *out) {
    VkResult failed = shortage("vkCreateInstance");
    return failed ? failed : create_instance(info, host, out);
}

static VkResult rigged_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                      callbacks host, VkDevice *out) {
    VkResult failed = shortage("vkCreateDevice");
    return failed ? failed : create_device(physical, info, host, out);
}

WRAPPED(void, volkLoadInstanceOnly, VkInstance instance) {
    REAL(volkLoadInstanceOnly)(instance);
    create_device = vkCreateDevice;
    vkCreateDevice = rigged_vkCreateDevice;
}

WRAPPED(VkResult, volkInitialize, void) {
    VkResult result = REAL(volkInitialize)();
    create_instance = vkCreateInstance;
    vkCreateInstance = rigged_vkCreateInstance;
    return result;
}
