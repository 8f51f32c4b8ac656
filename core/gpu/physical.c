// Describes the physical devices, and chooses one.
#include "gpu/gpu.h"

#include "base/array.h"
#include "base/math.h"
#include "gpu/format.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_GPUS = 32, MAX_FAMILIES = 32 };

static const struct {
    const char *name;
    int rank;
} device_types[] = {
    [VK_PHYSICAL_DEVICE_TYPE_OTHER] = {"other", 1},
    [VK_PHYSICAL_DEVICE_TYPE_CPU] = {"cpu", 2},
    [VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU] = {"virtual", 3},
    [VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU] = {"integrated", 4},
    [VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU] = {"discrete", 5},
};

static uint32_t count_texture_slots(const churn_gpu *gpu) {
    if (!gpu->features.shaderSampledImageArrayDynamicIndexing ||
        !gpu->features.shaderStorageImageArrayDynamicIndexing)
        return 1;
    // A move binds a sampled and a storage image for each slot.
    const VkPhysicalDeviceLimits *limits = &gpu->limits;
    const uint32_t bounds[] = {limits->maxPerStageDescriptorSampledImages,
                               limits->maxPerStageDescriptorStorageImages,
                               limits->maxDescriptorSetSampledImages, limits->maxDescriptorSetStorageImages,
                               limits->maxPerStageResources / 2};
    uint64_t slots = MAX_TEXTURE_SLOTS;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        slots = min_u64(slots, bounds[i]);
    return (uint32_t)slots;
}

static void describe_features(churn_gpu *gpu) {
    VkPhysicalDeviceVulkan13Features v13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            .pNext = &v13};
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v12};
    vkGetPhysicalDeviceFeatures2(gpu->physical, &all);
    gpu->features = all.features;
    gpu->has_8bit_storage = v12.storageBuffer8BitAccess;
    gpu->has_astc_hdr = v13.textureCompressionASTC_HDR;
    gpu->texture_slots = count_texture_slots(gpu);
    gpu->storable_texel_sizes = 0;
    for (uint8_t bytes = 1; bytes <= 16; bytes *= 2) {
        VkFormatProperties has;
        vkGetPhysicalDeviceFormatProperties(gpu->physical,
                                            churn_raw_format(&(format_facts){.block_bytes = bytes}), &has);
        if (has.optimalTilingFeatures & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT)
            gpu->storable_texel_sizes |= bytes;
    }
}

static void describe_sparse_support(churn_gpu *gpu, const VkQueueFamilyProperties *families, uint32_t count) {
    gpu->sparse_family = 0;
    while (gpu->sparse_family < count &&
           !(families[gpu->sparse_family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT))
        gpu->sparse_family++;
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        gpu->binds_itself[queue] =
            families[gpu->info.queues[queue].family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT;
    gpu->info.sparse = gpu->sparse_family < count && gpu->features.sparseBinding &&
                       gpu->features.sparseResidencyBuffer && gpu->features.sparseResidencyImage2D;
}

// Gives each logical queue the most specialised family that has a queue to spare, or else shares graphics's.
static bool assign_queues(churn_gpu *gpu) {
    static const VkQueueFlags needs[] = {[CHURN_GRAPHICS] = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT,
                                         [CHURN_COMPUTE] = VK_QUEUE_COMPUTE_BIT,
                                         [CHURN_TRANSFER] = VK_QUEUE_TRANSFER_BIT};
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES, taken[MAX_FAMILIES] = {0};
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);

    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        uint32_t best = count;
        int fewest = 32;
        for (uint32_t i = 0; i < count; i++) {
            VkQueueFlags flags = families[i].queueFlags;
            if (flags & needs[CHURN_GRAPHICS]) flags |= VK_QUEUE_TRANSFER_BIT;
            // A coarser granularity would refuse regions that other devices accept.
            VkExtent3D grain = families[i].minImageTransferGranularity;
            bool fine = grain.width == 1 && grain.height == 1 && grain.depth == 1;
            int abilities =
                __builtin_popcount(flags & ~(VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT));
            if ((flags & needs[queue]) == needs[queue] && fine && taken[i] < families[i].queueCount &&
                abilities < fewest) {
                best = i;
                fewest = abilities;
            }
        }
        if (best < count) {
            gpu->info.queues[queue].family = best;
            gpu->info.queues[queue].index = taken[best]++;
        } else if (queue == CHURN_GRAPHICS) {
            return false;
        } else {
            gpu->info.queues[queue] = gpu->info.queues[CHURN_GRAPHICS];
        }
        gpu->timestamp_bits[queue] = families[gpu->info.queues[queue].family].timestampValidBits;
    }
    describe_sparse_support(gpu, families, count);
    return true;
}

static void describe_memory(churn_gpu *gpu, uint64_t max_allocation_size) {
    _Static_assert((int)CHURN_HOST_CACHED == (int)VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                   "the flags are Vulkan's");
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    churn_profile *profile = &gpu->info.memory;
    *profile = (churn_profile){.heap_count = memory.memoryHeapCount,
                               .type_count = memory.memoryTypeCount,
                               .granularity = gpu->limits.bufferImageGranularity,
                               .atom = gpu->limits.nonCoherentAtomSize,
                               .max_allocations = gpu->limits.maxMemoryAllocationCount,
                               .max_allocation_size = min_u64(max_allocation_size, CHURN_MAX_SIZE),
                               .image_alignment = 1};
    for (uint32_t i = 0; i < memory.memoryHeapCount; i++) {
        profile->heaps[i].size = memory.memoryHeaps[i].size;
        profile->heaps[i].device_local = memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
    }
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
        profile->types[i].heap = memory.memoryTypes[i].heapIndex;
        profile->types[i].flags = churn_memory_flags(flags);
    }
}

// Fills in the gpu's facts, and returns how much to prefer it: 0 if it is unusable.
static int describe(churn_gpu *gpu, VkPhysicalDevice physical, uint32_t index) {
    VkPhysicalDeviceProperties basics;
    vkGetPhysicalDeviceProperties(physical, &basics);
    size_t type =
        basics.deviceType < COUNT_OF(device_types) ? basics.deviceType : VK_PHYSICAL_DEVICE_TYPE_OTHER;
    churn_gpu_info *info = &gpu->info;
    *info = (churn_gpu_info){.index = index, .type = device_types[type].name, .lacking = "Vulkan 1.3"};
    (void)snprintf(info->name, sizeof info->name, "%s", basics.deviceName);
    (void)snprintf(info->api_version, sizeof info->api_version, "%u.%u.%u",
                   VK_API_VERSION_MAJOR(basics.apiVersion), VK_API_VERSION_MINOR(basics.apiVersion),
                   VK_API_VERSION_PATCH(basics.apiVersion));
    if (basics.apiVersion < VK_API_VERSION_1_3) return 0;

    VkPhysicalDeviceVulkan13Properties v13 = {.sType =
                                                  VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, .pNext = &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &v12};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &v11};
    vkGetPhysicalDeviceProperties2(physical, &all);
    (void)snprintf(info->driver, sizeof info->driver, "%s %s", v12.driverName, v12.driverInfo);
    gpu->physical = physical;
    gpu->limits = basics.limits;
    gpu->max_buffer_size = v13.maxBufferSize;
    gpu->subgroup_operations = v11.subgroupSupportedOperations;
    gpu->cpu = type == VK_PHYSICAL_DEVICE_TYPE_CPU;
    gpu->shaders_beat_copies = !gpu->cpu;
    describe_features(gpu);
    describe_memory(gpu, v11.maxMemoryAllocationSize);
    info->lacking = assign_queues(gpu) ? NULL : "a graphics and compute queue";
    return info->lacking ? 0 : device_types[type].rank;
}

static uint32_t enumerate(const churn_gpu *gpu, VkPhysicalDevice physicals[MAX_GPUS]) {
    uint32_t count = MAX_GPUS;
    return vkEnumeratePhysicalDevices(gpu->instance, &count, physicals) >= 0 ? count : 0;
}

static bool selects(const char *select, const churn_gpu_info *info) {
    if (!select) return true;
    // Longer numbers are parts of names, such as "4070".
    if (isdigit((unsigned char)*select) && strspn(select, "0123456789") == strlen(select) &&
        strlen(select) <= 2)
        return strtoul(select, NULL, 10) == info->index;
    return strcasestr(info->name, select) || strcasecmp(select, info->type) == 0 ||
           (strcasecmp(select, "lavapipe") == 0 && strstr(info->name, "llvmpipe"));
}

bool churn_choose_physical(churn_gpu *gpu, const char *select, churn_fault *fault) {
    VkPhysicalDevice physicals[MAX_GPUS];
    uint32_t count = enumerate(gpu, physicals), best = 0;
    int best_rank = 0;
    if (select) {
        churn_set_fault(fault, CHURN_NO_DEVICE, "no usable Vulkan device matches \"%.100s\"", select);
    } else {
        churn_set_fault(fault, CHURN_NO_DEVICE, "no usable Vulkan device");
    }
    if (!count) churn_add_to_fault(fault, "; install your GPU's driver, or lavapipe (mesa-vulkan-drivers)");

    for (uint32_t i = 0; i < count; i++) {
        int rank = describe(gpu, physicals[i], i);
        churn_add_to_fault(fault, "%s %u: %s", i ? "," : "; there is", i, gpu->info.name);
        if (!rank) churn_add_to_fault(fault, " (lacks %s)", gpu->info.lacking);
        if (rank > best_rank && selects(select, &gpu->info)) {
            best = i;
            best_rank = rank;
        }
    }
    return best_rank && (best == count - 1 || describe(gpu, physicals[best], best));
}

bool churn_gpu_list(churn_gpu_info *infos, uint32_t capacity, uint32_t *count, churn_fault *fault) {
    churn_gpu gpu = {0};
    if (!churn_instance_open(&gpu, false, fault)) return false;
    VkPhysicalDevice physicals[MAX_GPUS];
    *count = (uint32_t)min_u64(enumerate(&gpu, physicals), capacity);
    for (uint32_t i = 0; i < *count; i++) {
        describe(&gpu, physicals[i], i);
        infos[i] = gpu.info;
    }
    churn_instance_close(&gpu);
    return true;
}
