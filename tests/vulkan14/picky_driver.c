// A Vulkan driver that runs nothing, but has the memory rules that lavapipe lacks, and aborts when one is
// broken. It has RADV's types: optimal images go only in video memory, and descriptor buffers only in the
// repeated types. It prints each bind of an image.
#define VK_NO_PROTOTYPES
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_icd.h>

#include "picky_driver.h"

#define UNUSED __attribute__((unused))
#define INSIST(condition)                                                                                    \
    ((condition) ? (void)0 : (fprintf(stderr, "invalid usage: %s\n", #condition), abort()))

enum { LOCAL = 1, MAPPABLE = 6, CACHED = 8 };
enum { ORDINARY_TYPES = 0x2D, DESCRIPTOR_TYPES = 0x52, IMAGE_TYPES = 0x01 };

static const VkPhysicalDeviceMemoryProperties memory_properties = {
    .memoryTypeCount = 7,
    .memoryTypes = {{LOCAL, 1},
                    {LOCAL, 1},
                    {MAPPABLE, 0},
                    {LOCAL | MAPPABLE, 1},
                    {LOCAL | MAPPABLE, 1},
                    {MAPPABLE | CACHED, 0},
                    {MAPPABLE | CACHED, 0}},
    .memoryHeapCount = 2,
    .memoryHeaps = {{32ULL << 30, 0}, {16ULL << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};

struct VkDeviceMemory_T {
    uint32_t type, export_types, flags;
};

struct VkBuffer_T {
    uint32_t types;
};

struct VkImage_T {
    uint32_t types;
    uint64_t modifier, size;
};

static VK_LOADER_DATA the_instance = {ICD_LOADER_MAGIC}, the_gpu = {ICD_LOADER_MAGIC},
                      the_queue = {ICD_LOADER_MAGIC};

struct VkDevice_T {
    VK_LOADER_DATA loader;
    VkDeviceDeviceMemoryReportCreateInfoEXT report;
};

static const void *find(const void *chain, VkStructureType type) {
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static void *copy_of(const void *bytes, size_t size) {
    void *copy = malloc(size);
    INSIST(copy);
    return memcpy(copy, bytes, size);
}

// ---- Instances and devices ----

static VkResult vkCreateInstance(UNUSED const void *info, UNUSED const void *allocator, void **out) {
    *out = &the_instance;
    return VK_SUCCESS;
}

static VkResult vkEnumerateInstanceVersion(uint32_t *out) {
    *out = VK_API_VERSION_1_4;
    return VK_SUCCESS;
}

static VkResult vkEnumerateInstanceExtensionProperties(UNUSED const char *layer, uint32_t *count,
                                                       UNUSED void *out) {
    *count = 0;
    return VK_SUCCESS;
}

static VkResult vkEnumerateDeviceExtensionProperties(UNUSED void *gpu, UNUSED const char *layer,
                                                     uint32_t *count, UNUSED void *out) {
    *count = 0;
    return VK_SUCCESS;
}

static VkResult vkEnumeratePhysicalDevices(UNUSED void *instance, uint32_t *count, void **out) {
    *count = 1;
    if (out) *out = &the_gpu;
    return VK_SUCCESS;
}

static void vkGetPhysicalDeviceProperties(UNUSED void *gpu, VkPhysicalDeviceProperties *out) {
    *out = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_4,
                                        .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                        .limits.bufferImageGranularity = 1};
}

static void vkGetPhysicalDeviceMemoryProperties(UNUSED void *gpu, VkPhysicalDeviceMemoryProperties *out) {
    *out = memory_properties;
}

static VkResult vkCreateDevice(UNUSED void *gpu, const VkDeviceCreateInfo *info, UNUSED const void *allocator,
                               VkDevice *out) {
    struct VkDevice_T device = {.loader = {ICD_LOADER_MAGIC}};
    const VkDeviceDeviceMemoryReportCreateInfoEXT *report =
        find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT);
    const VkPhysicalDeviceDeviceMemoryReportFeaturesEXT *feature =
        find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_MEMORY_REPORT_FEATURES_EXT);
    INSIST(!report || (feature && feature->deviceMemoryReport));
    if (report) device.report = *report;
    *out = copy_of(&device, sizeof device);
    return VK_SUCCESS;
}

static void vkGetDeviceQueue(UNUSED VkDevice device, UNUSED uint32_t family, UNUSED uint32_t index,
                             void **out) {
    *out = &the_queue;
}

// ---- Memory ----

static void report(VkDevice device, VkObjectType type, uint32_t heap) {
    VkDeviceMemoryReportCallbackDataEXT data = {
        .type = VK_DEVICE_MEMORY_REPORT_EVENT_TYPE_ALLOCATE_EXT, .objectType = type, .heapIndex = heap};
    if (device->report.pfnUserCallback) device->report.pfnUserCallback(&data, device->report.pUserData);
}

static VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                 UNUSED const void *allocator, VkDeviceMemory *out) {
    INSIST(info->memoryTypeIndex < memory_properties.memoryTypeCount);
    if (info->allocationSize == PICKY_REFUSED_SIZE && IMAGE_TYPES >> info->memoryTypeIndex & 1)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const VkExportMemoryAllocateInfo *exported =
        find(info->pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    const VkMemoryAllocateFlagsInfo *flags = find(info->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    struct VkDeviceMemory_T memory = {info->memoryTypeIndex, exported ? exported->handleTypes : 0,
                                      flags ? flags->flags : 0};
    *out = copy_of(&memory, sizeof memory);
    report(device, VK_OBJECT_TYPE_DEVICE_MEMORY, memory_properties.memoryTypes[memory.type].heapIndex);
    return VK_SUCCESS;
}

static void vkGetDeviceMemoryCommitment(UNUSED VkDevice device, VkDeviceMemory memory,
                                        UNUSED VkDeviceSize *out) {
    INSIST(memory_properties.memoryTypes[memory->type].propertyFlags &
           VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT);
}

// The answer is the heap's index, so that a test sees which heap was asked about.
static void vkGetDeviceGroupPeerMemoryFeatures(UNUSED VkDevice device, uint32_t heap, UNUSED uint32_t local,
                                               UNUSED uint32_t remote, VkPeerMemoryFeatureFlags *out) {
    INSIST(heap < memory_properties.memoryHeapCount);
    *out = heap;
}

// ---- Resources ----

static VkResult vkCreateBuffer(UNUSED VkDevice device, const VkBufferCreateInfo *info,
                               UNUSED const void *allocator, VkBuffer *out) {
    struct VkBuffer_T buffer = {
        info->usage & VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT ? DESCRIPTOR_TYPES : ORDINARY_TYPES};
    *out = copy_of(&buffer, sizeof buffer);
    return VK_SUCCESS;
}

static VkResult vkCreateImage(VkDevice device, const VkImageCreateInfo *info, UNUSED const void *allocator,
                              VkImage *out) {
    const VkImageDrmFormatModifierListCreateInfoEXT *list =
        find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT);
    struct VkImage_T image = {list ? ORDINARY_TYPES : IMAGE_TYPES, list ? list->pDrmFormatModifiers[0] : 0,
                              (info->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT ? 16ULL : 1) *
                                  PICKY_RESOURCE_SIZE};
    *out = copy_of(&image, sizeof image);
    report(device, VK_OBJECT_TYPE_IMAGE, 1);
    return VK_SUCCESS;
}

static VkResult vkGetImageDrmFormatModifierPropertiesEXT(UNUSED VkDevice device, VkImage image,
                                                         VkImageDrmFormatModifierPropertiesEXT *out) {
    out->drmFormatModifier = image->modifier;
    return VK_SUCCESS;
}

static void vkGetBufferMemoryRequirements(UNUSED VkDevice device, VkBuffer buffer,
                                          VkMemoryRequirements *out) {
    *out = (VkMemoryRequirements){PICKY_RESOURCE_SIZE, PICKY_RESOURCE_SIZE, buffer->types};
}

static void vkGetImageMemoryRequirements(UNUSED VkDevice device, VkImage image, VkMemoryRequirements *out) {
    *out = (VkMemoryRequirements){image->size, PICKY_RESOURCE_SIZE, image->types};
}

static void vkGetImageSparseMemoryRequirements(UNUSED VkDevice device, UNUSED VkImage image, uint32_t *count,
                                               VkSparseImageMemoryRequirements *out) {
    *count = 2;
    out[0] = out[1] = (VkSparseImageMemoryRequirements){
        {VK_IMAGE_ASPECT_COLOR_BIT, {PICKY_TILE_SIDE, PICKY_TILE_SIDE, 1}, 0},
        1,
        PICKY_RESOURCE_SIZE,
        PICKY_TAIL_OFFSET,
        PICKY_TAIL_STRIDE};
    out[1].formatProperties.aspectMask = VK_IMAGE_ASPECT_METADATA_BIT;
    out[1].formatProperties.flags = VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT;
}

static void vkGetTensorMemoryRequirementsARM(UNUSED VkDevice device, UNUSED const void *info,
                                             VkMemoryRequirements2 *out) {
    out->memoryRequirements = (VkMemoryRequirements){PICKY_RESOURCE_SIZE, PICKY_RESOURCE_SIZE, IMAGE_TYPES};
}

static VkResult vkBindBufferMemory(UNUSED VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                   UNUSED VkDeviceSize offset) {
    INSIST(buffer->types >> memory->type & 1);
    return VK_SUCCESS;
}

static VkResult vkBindImageMemory(UNUSED VkDevice device, VkImage image, VkDeviceMemory memory,
                                  UNUSED VkDeviceSize offset) {
    INSIST(image->types >> memory->type & 1);
    printf("driver: image in type %u, export %u, flags %u\n", memory->type, memory->export_types,
           memory->flags);
    return VK_SUCCESS;
}

static VkResult vkBindImageMemory2(VkDevice device, uint32_t count, const VkBindImageMemoryInfo *infos) {
    for (uint32_t i = 0; i < count; i++)
        vkBindImageMemory(device, infos[i].image, infos[i].memory, infos[i].memoryOffset);
    return VK_SUCCESS;
}

static VkResult vkQueueBindSparse(UNUSED void *queue, UNUSED uint32_t count, const VkBindSparseInfo *info,
                                  UNUSED VkFence fence) {
    const VkSparseImageOpaqueMemoryBindInfo *opaque = info->pImageOpaqueBinds;
    for (uint32_t i = 0; info->imageOpaqueBindCount && i < opaque->bindCount; i++)
        INSIST(!opaque->pBinds[i].memory || opaque->image->types >> opaque->pBinds[i].memory->type & 1);
    return VK_SUCCESS;
}

// ---- Finding functions ----

static VkResult do_nothing(void) {
    return VK_SUCCESS;
}

// The loader would use these in place of the simpler ones above.
static const char *const missing[] = {"vkEnumeratePhysicalDeviceGroups", "vkEnumeratePhysicalDeviceGroupsKHR",
                                      "vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceProperties2KHR",
                                      "vk_icdGetPhysicalDeviceProcAddr"};

static PFN_vkVoidFunction vkGetDeviceProcAddr(UNUSED void *object, const char *name) {
#define FUNCTION(name)                                                                                       \
    { #name, (PFN_vkVoidFunction)(name) }
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } functions[] = {FUNCTION(vkCreateInstance),
                     FUNCTION(vkEnumerateInstanceVersion),
                     FUNCTION(vkEnumerateInstanceExtensionProperties),
                     FUNCTION(vkEnumerateDeviceExtensionProperties),
                     FUNCTION(vkEnumeratePhysicalDevices),
                     FUNCTION(vkGetPhysicalDeviceProperties),
                     FUNCTION(vkGetPhysicalDeviceMemoryProperties),
                     FUNCTION(vkCreateDevice),
                     FUNCTION(vkGetDeviceQueue),
                     FUNCTION(vkAllocateMemory),
                     FUNCTION(vkGetDeviceMemoryCommitment),
                     FUNCTION(vkGetDeviceGroupPeerMemoryFeatures),
                     FUNCTION(vkCreateBuffer),
                     FUNCTION(vkCreateImage),
                     FUNCTION(vkGetImageDrmFormatModifierPropertiesEXT),
                     FUNCTION(vkGetBufferMemoryRequirements),
                     FUNCTION(vkGetImageMemoryRequirements),
                     FUNCTION(vkGetTensorMemoryRequirementsARM),
                     FUNCTION(vkBindBufferMemory),
                     FUNCTION(vkBindImageMemory),
                     FUNCTION(vkBindImageMemory2),
                     FUNCTION(vkGetImageSparseMemoryRequirements),
                     FUNCTION(vkQueueBindSparse),
                     FUNCTION(vkGetDeviceProcAddr)};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0) return functions[i].function;
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        if (strcmp(name, missing[i]) == 0) return NULL;
    return (PFN_vkVoidFunction)do_nothing;
}

// With VK_NO_PROTOTYPES, vk_icd.h leaves these two undeclared.
VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *pVersion);
PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *pName);

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *pVersion) {
    *pVersion = 5;
    return VK_SUCCESS;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *pName) {
    return vkGetDeviceProcAddr(instance, pName);
}
