// A Vulkan device for allocators that are written against Vulkan. It takes its blocks from the ledger. Each
// function has the name of the Vulkan command that it implements, and is found through the table at the end.
#define _DEFAULT_SOURCE // NOLINT: the C library's own switch for MAP_ANONYMOUS
#define VK_NO_PROTOTYPES

#include "plugin/vulkan.h"

#include "interface/vkchurn_vulkan.h"
#include "profile/vulkan.h"

#include <string.h>
#include <sys/mman.h>

#define UNUSED __attribute__((unused))

// The host memory that vkMapMemory returns for a block. It lasts until the block is freed, and takes no
// physical pages until the allocator writes to it.
typedef struct {
    tree_node by_block;
    char *bytes;
    size_t size;
} scratch;

typedef struct {
    vkchurn_vulkan handles;
    churn_allocator *allocator;
    tree_node *scratches;
} emulated_device;

static churn_allocator *allocator_of(void *handle) {
    return ((emulated_device *)handle)->allocator;
}

static const churn_profile *profile_of(void *handle) {
    return &allocator_of(handle)->ledger->profile;
}

// ---- Properties ----

static void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out) {
    const churn_profile *profile = profile_of(device);
    *out = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_1,
                                        .deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                        .deviceName = "vkchurn",
                                        .limits = {.minMemoryMapAlignment = 64,
                                                   .minTexelBufferOffsetAlignment = 1,
                                                   .minUniformBufferOffsetAlignment = 1,
                                                   .minStorageBufferOffsetAlignment = 1,
                                                   .optimalBufferCopyOffsetAlignment = 1}};
    for (uint32_t heap = 0; heap < profile->heap_count; heap++)
        if (!profile->heaps[heap].device_local) out->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    churn_show_properties(profile, out);
}

static void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out) {
    vkGetPhysicalDeviceProperties(device, &out->properties);
    churn_show_properties2(profile_of(device), out);
}

static void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                                VkPhysicalDeviceMemoryProperties *out) {
    churn_show_memory(profile_of(device), out);
}

static void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                                 VkPhysicalDeviceMemoryProperties2 *out) {
    const churn_memory_stats *stats = churn_running_stats(allocator_of(device)->ledger);
    heap_budgets budgets;
    for (uint32_t heap = 0; heap < CHURN_MAX_HEAPS; heap++) {
        budgets.budget[heap] = stats->budgets[heap];
        budgets.usage[heap] = stats->heaps[heap].reserved;
    }
    churn_show_memory2(profile_of(device), &budgets, out);
}

// ---- Memory ----

static VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                 UNUSED const VkAllocationCallbacks *callbacks, VkDeviceMemory *out) {
    churn_allocator *allocator = allocator_of(device);
    const VkMemoryDedicatedAllocateInfo *owner =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    vkchurn_block block = {.size = info->allocationSize,
                           .memory_type = info->memoryTypeIndex,
                           .pool = allocator->pool_in_progress,
                           .dedicated = owner && (owner->buffer || owner->image)};
    uint64_t id = allocator->services.allocate(&allocator->services, &block);
    *out = (VkDeviceMemory)id; // NOLINT(performance-no-int-to-ptr): a handle need not be an address
    return id ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static scratch *find_scratch(const emulated_device *device, uint32_t block) {
    tree_node *found = churn_tree_find(device->scratches, block);
    return found ? CONTAINER_OF(found, scratch, by_block) : NULL;
}

static scratch *add_scratch(emulated_device *device, const ledger_block *block) {
    scratch *added = malloc(sizeof *added);
    void *bytes = added ? mmap(NULL, block->size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                        : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        free(added);
        return NULL;
    }
    *added = (scratch){.by_block.key = block_id(block), .bytes = bytes, .size = block->size};
    churn_tree_insert(&device->scratches, &added->by_block);
    return added;
}

static void remove_scratch(emulated_device *device, scratch *removed) {
    churn_tree_remove(&device->scratches, &removed->by_block);
    munmap(removed->bytes, removed->size);
    free(removed);
}

static void vkFreeMemory(VkDevice device, VkDeviceMemory memory,
                         UNUSED const VkAllocationCallbacks *callbacks) {
    if (!memory) return;
    vkchurn_memory *services = &allocator_of(device)->services;
    services->free(services, vkchurn_block_id(memory));
    scratch *mapped = find_scratch((emulated_device *)device, vkchurn_block_id(memory));
    if (mapped) remove_scratch((emulated_device *)device, mapped);
}

static VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                            UNUSED VkDeviceSize size, UNUSED VkMemoryMapFlags flags, void **out) {
    churn_allocator *allocator = allocator_of(device);
    const ledger_block *block = churn_ledger_find_block(allocator->ledger, vkchurn_block_id(memory));
    const char *problem = !block ? "it mapped a block that it does not hold"
                          : !(profile_of(device)->types[block->memory_type].flags & CHURN_HOST_VISIBLE)
                              ? "it mapped memory that is not host-visible"
                          : offset >= block->size ? "it mapped an offset past the end of a block"
                                                  : NULL;
    if (problem) {
        allocator->services.fail(&allocator->services, VKCHURN_BUG, problem);
        return VK_ERROR_MEMORY_MAP_FAILED;
    }
    scratch *mapped = find_scratch((emulated_device *)device, block_id(block));
    if (!mapped) mapped = add_scratch((emulated_device *)device, block);
    if (!mapped) {
        allocator->services.fail(&allocator->services, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
        return VK_ERROR_MEMORY_MAP_FAILED;
    }
    *out = mapped->bytes + offset;
    return VK_SUCCESS;
}

// ---- Buffers and images ----
//
// Vulkan allows non-dispatchable objects to share a handle. So a handle here is simply the object's size, and
// no object needs a record.

static VkResult vkCreateBuffer(UNUSED VkDevice device, const VkBufferCreateInfo *info,
                               UNUSED const VkAllocationCallbacks *callbacks, VkBuffer *out) {
    *out = (VkBuffer)info->size; // NOLINT(performance-no-int-to-ptr)
    return VK_SUCCESS;
}

static VkResult vkCreateImage(VkDevice device, UNUSED const VkImageCreateInfo *info,
                              UNUSED const VkAllocationCallbacks *callbacks, VkImage *out) {
    const vkchurn_request *request = allocator_of(device)->request_in_progress;
    *out = (VkImage)(request ? request->size : 1); // NOLINT(performance-no-int-to-ptr)
    return VK_SUCCESS;
}

static uint32_t unreserved_type_bits(const churn_profile *profile) {
    uint32_t bits = 0;
    for (uint32_t type = 0; type < profile->type_count; type++)
        if (!(profile->types[type].flags & CHURN_RESERVED)) bits |= 1U << type;
    return bits;
}

static VkMemoryRequirements requirements_of(VkDevice device, uint64_t size) {
    const vkchurn_request *request = allocator_of(device)->request_in_progress;
    if (!request) return (VkMemoryRequirements){size, 1, unreserved_type_bits(profile_of(device))};
    return (VkMemoryRequirements){size, request->alignment,
                                  type_bits(request->memory_types, request->memory_type_count)};
}

static void set_requirements2(VkDevice device, uint64_t size, VkMemoryRequirements2 *out) {
    const vkchurn_request *request = allocator_of(device)->request_in_progress;
    out->memoryRequirements = requirements_of(device, size);
    VkMemoryDedicatedRequirements *dedicated =
        churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    if (!dedicated) return;
    dedicated->prefersDedicatedAllocation = request && request->dedicated;
    dedicated->requiresDedicatedAllocation = VK_FALSE;
}

static void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out) {
    *out = requirements_of(device, (uint64_t)buffer);
}

static void vkGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *out) {
    *out = requirements_of(device, (uint64_t)image);
}

static void vkGetBufferMemoryRequirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
                                           VkMemoryRequirements2 *out) {
    set_requirements2(device, (uint64_t)info->buffer, out);
}

static void vkGetImageMemoryRequirements2(VkDevice device, const VkImageMemoryRequirementsInfo2 *info,
                                          VkMemoryRequirements2 *out) {
    set_requirements2(device, (uint64_t)info->image, out);
}

// ---- The functions that have nothing to do ----

#define DO_NOTHING(name, ...)                                                                                \
    static void name(UNUSED VkDevice device, __VA_ARGS__) {}
#define SUCCEED(name, ...)                                                                                   \
    static VkResult name(UNUSED VkDevice device, __VA_ARGS__) {                                              \
        return VK_SUCCESS;                                                                                   \
    }

DO_NOTHING(vkUnmapMemory, UNUSED VkDeviceMemory memory)
DO_NOTHING(vkDestroyBuffer, UNUSED VkBuffer buffer, UNUSED const VkAllocationCallbacks *callbacks)
DO_NOTHING(vkDestroyImage, UNUSED VkImage image, UNUSED const VkAllocationCallbacks *callbacks)
SUCCEED(vkFlushMappedMemoryRanges, UNUSED uint32_t count, UNUSED const VkMappedMemoryRange *ranges)
SUCCEED(vkInvalidateMappedMemoryRanges, UNUSED uint32_t count, UNUSED const VkMappedMemoryRange *ranges)
SUCCEED(vkBindBufferMemory, UNUSED VkBuffer buffer, UNUSED VkDeviceMemory memory, UNUSED VkDeviceSize offset)
SUCCEED(vkBindImageMemory, UNUSED VkImage image, UNUSED VkDeviceMemory memory, UNUSED VkDeviceSize offset)
SUCCEED(vkBindBufferMemory2, UNUSED uint32_t count, UNUSED const VkBindBufferMemoryInfo *binds)
SUCCEED(vkBindImageMemory2, UNUSED uint32_t count, UNUSED const VkBindImageMemoryInfo *binds)

// ---- Finding the functions ----

static PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);

static PFN_vkVoidFunction vkGetDeviceProcAddr(UNUSED VkDevice device, const char *name) {
    return vkGetInstanceProcAddr(NULL, name);
}

// VMA asserts that it has found this function, and never calls it.
static void vkCmdCopyBuffer(UNUSED VkCommandBuffer commands, UNUSED VkBuffer from, UNUSED VkBuffer to,
                            UNUSED uint32_t count, UNUSED const VkBufferCopy *regions) {}

#define ENTRY(function, ...) {#function, (PFN_vkVoidFunction)function},

static const struct {
    const char *name;
    PFN_vkVoidFunction address;
} functions[] = {VKCHURN_VULKAN_FUNCTIONS(ENTRY, ENTRY) ENTRY(vkGetInstanceProcAddr, )
                     ENTRY(vkGetDeviceProcAddr, ) ENTRY(vkCmdCopyBuffer, )};

// A core function is also found under its KHR name.
static PFN_vkVoidFunction vkGetInstanceProcAddr(UNUSED VkInstance instance, const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        size_t length = strlen(functions[i].name);
        if (strncmp(name, functions[i].name, length) == 0 &&
            (!name[length] || strcmp(name + length, "KHR") == 0))
            return functions[i].address;
    }
    return NULL;
}

vkchurn_vulkan *churn_vulkan_create(churn_allocator *allocator) {
    emulated_device *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (emulated_device){.handles = {(VkInstance)made, (VkPhysicalDevice)made, (VkDevice)made,
                                          vkGetInstanceProcAddr, vkGetDeviceProcAddr},
                              .allocator = allocator};
    return &made->handles;
}

void churn_vulkan_destroy(vkchurn_vulkan *vulkan) {
    emulated_device *device = (emulated_device *)vulkan;
    while (device && device->scratches)
        remove_scratch(device, CONTAINER_OF(device->scratches, scratch, by_block));
    free(device);
}
