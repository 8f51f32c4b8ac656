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

// What the driver knows of a block that has been mapped. The bytes last until the block is freed, and take no
// physical pages until the allocator writes to them.
typedef struct {
    tree_node by_block;
    char *bytes;
    size_t size;
    uint64_t mapped_from, mapped_to; // the second is 0 while it is not mapped
} scratch;

// A buffer or an image.
typedef struct {
    tree_node by_handle;
    VkMemoryRequirements required; // as the allocator was last told
    uint32_t dedicated_block;      // or 0
    bool image, bound;
} resource;

typedef struct {
    vkchurn_vulkan handles;
    churn_allocator *allocator;
    tree_node *scratches, *resources;
    uint64_t last_handle;
} emulated_device;

static churn_allocator *allocator_of(void *handle) {
    return ((emulated_device *)handle)->allocator;
}

static const churn_profile *profile_of(void *handle) {
    return &allocator_of(handle)->ledger->profile;
}

// ---- Valid usage ----

// Reports a rule that the call of `function` has broken. It gives what such a call returns.
static VkResult invalid_call(VkDevice device, const char *function, const char *problem) {
    KEEP_FAULT(allocator_of(device), CHURN_CAUSE_INVALID_CALL, "the allocator's call of %s is invalid: %s",
               function, problem);
    return VK_ERROR_VALIDATION_FAILED_EXT;
}

// Returns from a function whose parameter `device` is the handle, unless the rule is kept.
#define REQUIRE(rule, problem)                                                                               \
    if (!(rule)) return invalid_call(device, function, problem)

static VkResult out_of_host_memory(VkDevice device) {
    vkchurn_memory *services = &allocator_of(device)->services;
    services->fail(services, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

static const ledger_block *find_block(VkDevice device, VkDeviceMemory memory) {
    return churn_ledger_find_block(allocator_of(device)->ledger, vkchurn_block_id(memory));
}

// Reports an invalid call and gives NULL, unless the handle is that of a live resource of that kind.
static resource *find_resource(VkDevice device, const char *function, const void *handle, bool image) {
    tree_node *found = churn_tree_find(((emulated_device *)device)->resources, (uintptr_t)handle);
    if (found && CONTAINER_OF(found, resource, by_handle)->image == image)
        return CONTAINER_OF(found, resource, by_handle);
    invalid_call(device, function, image ? "there is no such image" : "there is no such buffer");
    return NULL;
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
    const char *function = __func__;
    churn_allocator *allocator = allocator_of(device);
    *out = VK_NULL_HANDLE;
    REQUIRE(info->allocationSize, "allocationSize is 0");
    REQUIRE(info->memoryTypeIndex < profile_of(device)->type_count, "there is no such memory type");
    const VkMemoryDedicatedAllocateInfo *dedicated =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    resource *owner = NULL;
    if (dedicated && (dedicated->buffer || dedicated->image)) {
        REQUIRE(!dedicated->buffer || !dedicated->image, "it is dedicated to both a buffer and an image");
        owner = dedicated->image ? find_resource(device, function, dedicated->image, true)
                                 : find_resource(device, function, dedicated->buffer, false);
        REQUIRE(owner && info->allocationSize >= owner->required.size,
                "the memory is smaller than the resource that it is dedicated to");
    }
    vkchurn_block block = {.size = info->allocationSize,
                           .memory_type = info->memoryTypeIndex,
                           .pool = allocator->pool_in_progress,
                           .dedicated = owner};
    uint64_t id = allocator->services.allocate(&allocator->services, &block);
    *out = (VkDeviceMemory)id; // NOLINT(performance-no-int-to-ptr): a handle need not be an address
    if (owner && id) owner->dedicated_block = (uint32_t)id;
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

// NULL unless the memory is mapped now.
static scratch *find_mapping(VkDevice device, VkDeviceMemory memory) {
    scratch *found = find_scratch((emulated_device *)device, vkchurn_block_id(memory));
    return found && found->mapped_to ? found : NULL;
}

static VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                            VkMemoryMapFlags flags, void **out) {
    const char *function = __func__;
    const ledger_block *block = find_block(device, memory);
    REQUIRE(block, "it does not hold that memory");
    REQUIRE(profile_of(device)->types[block->memory_type].flags & CHURN_HOST_VISIBLE,
            "the memory is not host-visible");
    REQUIRE(!find_mapping(device, memory), "the memory is mapped already");
    REQUIRE(size && !flags, "the size is 0, or a flag is set");
    REQUIRE(offset < block->size && (size == VK_WHOLE_SIZE || size <= block->size - offset),
            "the range goes past the end of the memory");
    uint64_t *countdown = &allocator_of(device)->map_countdown;
    if (*countdown && !--*countdown) return VK_ERROR_MEMORY_MAP_FAILED;

    scratch *mapped = find_scratch((emulated_device *)device, block_id(block));
    if (!mapped) mapped = add_scratch((emulated_device *)device, block);
    if (!mapped) return out_of_host_memory(device);
    mapped->mapped_from = offset;
    mapped->mapped_to = size == VK_WHOLE_SIZE ? block->size : offset + size;
    *out = mapped->bytes + offset;
    return VK_SUCCESS;
}

static void vkUnmapMemory(VkDevice device, VkDeviceMemory memory) {
    scratch *mapped = find_mapping(device, memory);
    if (mapped) {
        mapped->mapped_to = 0;
    } else {
        invalid_call(device, __func__, "the memory is not mapped");
    }
}

static VkResult check_ranges(VkDevice device, const char *function, uint32_t count,
                             const VkMappedMemoryRange *ranges) {
    REQUIRE(count, "there are no ranges");
    uint64_t atom = profile_of(device)->atom;
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        const scratch *mapped = find_mapping(device, range->memory);
        REQUIRE(mapped, "the memory is not mapped");
        uint64_t end = range->size == VK_WHOLE_SIZE ? mapped->mapped_to : range->offset + range->size;
        REQUIRE(mapped->mapped_from <= range->offset && range->offset <= end && end <= mapped->mapped_to,
                "the range is not within the mapped one");
        REQUIRE(range->offset % atom == 0 && (end % atom == 0 || end == mapped->size),
                "the range does not start and end at multiples of nonCoherentAtomSize");
    }
    return VK_SUCCESS;
}

static VkResult vkFlushMappedMemoryRanges(VkDevice device, uint32_t count,
                                          const VkMappedMemoryRange *ranges) {
    return check_ranges(device, __func__, count, ranges);
}

static VkResult vkInvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
                                               const VkMappedMemoryRange *ranges) {
    return check_ranges(device, __func__, count, ranges);
}

// ---- Buffers and images ----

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

// Gives the handle, or NULL if the host is out of memory.
static void *create_resource(VkDevice device, uint64_t size, bool image) {
    emulated_device *self = (emulated_device *)device;
    resource *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (resource){.by_handle.key = ++self->last_handle, requirements_of(device, size), .image = image};
    churn_tree_insert(&self->resources, &made->by_handle);
    return (void *)self->last_handle; // NOLINT(performance-no-int-to-ptr): a handle need not be an address
}

static VkResult vkCreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                               UNUSED const VkAllocationCallbacks *callbacks, VkBuffer *out) {
    if (!info->size) return invalid_call(device, __func__, "the size is 0");
    *out = create_resource(device, info->size, false);
    return *out ? VK_SUCCESS : out_of_host_memory(device);
}

static VkResult vkCreateImage(VkDevice device, UNUSED const VkImageCreateInfo *info,
                              UNUSED const VkAllocationCallbacks *callbacks, VkImage *out) {
    const vkchurn_request *request = allocator_of(device)->request_in_progress;
    *out = create_resource(device, request ? request->size : 1, true);
    return *out ? VK_SUCCESS : out_of_host_memory(device);
}

static void destroy_resource(emulated_device *device, resource *destroyed) {
    if (destroyed) churn_tree_remove(&device->resources, &destroyed->by_handle);
    free(destroyed);
}

static void vkDestroyBuffer(VkDevice device, VkBuffer buffer, UNUSED const VkAllocationCallbacks *callbacks) {
    if (buffer) destroy_resource((emulated_device *)device, find_resource(device, __func__, buffer, false));
}

static void vkDestroyImage(VkDevice device, VkImage image, UNUSED const VkAllocationCallbacks *callbacks) {
    if (image) destroy_resource((emulated_device *)device, find_resource(device, __func__, image, true));
}

// An allocator may keep one resource to ask about every request, so the answer follows the request.
static VkMemoryRequirements tell_requirements(VkDevice device, resource *asked) {
    if (!asked) return requirements_of(device, 1);
    if (allocator_of(device)->request_in_progress)
        asked->required = requirements_of(device, asked->required.size);
    return asked->required;
}

static void tell_requirements2(VkDevice device, resource *asked, VkMemoryRequirements2 *out) {
    const vkchurn_request *request = allocator_of(device)->request_in_progress;
    out->memoryRequirements = tell_requirements(device, asked);
    VkMemoryDedicatedRequirements *dedicated =
        churn_find_in_chain(out->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    if (!dedicated) return;
    dedicated->prefersDedicatedAllocation = request && request->dedicated;
    dedicated->requiresDedicatedAllocation = VK_FALSE;
}

static void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out) {
    *out = tell_requirements(device, find_resource(device, __func__, buffer, false));
}

static void vkGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *out) {
    *out = tell_requirements(device, find_resource(device, __func__, image, true));
}

static void vkGetBufferMemoryRequirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
                                           VkMemoryRequirements2 *out) {
    tell_requirements2(device, find_resource(device, __func__, info->buffer, false), out);
}

static void vkGetImageMemoryRequirements2(VkDevice device, const VkImageMemoryRequirementsInfo2 *info,
                                          VkMemoryRequirements2 *out) {
    tell_requirements2(device, find_resource(device, __func__, info->image, true), out);
}

static VkResult bind_resource(VkDevice device, const char *function, const void *handle, bool image,
                              VkDeviceMemory memory, VkDeviceSize offset) {
    resource *subject = find_resource(device, function, handle, image);
    const ledger_block *block = find_block(device, memory);
    REQUIRE(subject && !subject->bound, "the resource is bound already");
    REQUIRE(block, "it does not hold that memory");
    REQUIRE(subject->required.memoryTypeBits >> block->memory_type & 1,
            "the memory's type is not in the resource's memoryTypeBits");
    REQUIRE(offset < block->size && subject->required.size <= block->size - offset,
            "the resource goes past the end of the memory");
    REQUIRE(offset % subject->required.alignment == 0,
            "the offset is no multiple of the resource's alignment");
    REQUIRE(!block->dedicated || (subject->dedicated_block == block_id(block) && offset == 0),
            "dedicated memory takes only its own resource, at offset 0");
    subject->bound = true;
    return VK_SUCCESS;
}

static VkResult vkBindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                   VkDeviceSize offset) {
    return bind_resource(device, __func__, buffer, false, memory, offset);
}

static VkResult vkBindImageMemory(VkDevice device, VkImage image, VkDeviceMemory memory,
                                  VkDeviceSize offset) {
    return bind_resource(device, __func__, image, true, memory, offset);
}

static VkResult vkBindBufferMemory2(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo *binds) {
    VkResult result = count ? VK_SUCCESS : invalid_call(device, __func__, "there are no binds");
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result =
            bind_resource(device, __func__, binds[i].buffer, false, binds[i].memory, binds[i].memoryOffset);
    return result;
}

static VkResult vkBindImageMemory2(VkDevice device, uint32_t count, const VkBindImageMemoryInfo *binds) {
    VkResult result = count ? VK_SUCCESS : invalid_call(device, __func__, "there are no binds");
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result =
            bind_resource(device, __func__, binds[i].image, true, binds[i].memory, binds[i].memoryOffset);
    return result;
}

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
    while (device && device->resources)
        destroy_resource(device, CONTAINER_OF(device->resources, resource, by_handle));
    free(device);
}
