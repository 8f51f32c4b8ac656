#include "gpu/gpu.h"

#include "base/math.h"
#include "gpu/capabilities.h"

#include <stdlib.h>

bool churn_vk_ok(churn_gpu *gpu, VkResult result, const char *call, churn_fault *fault) {
    if (result >= VK_SUCCESS) return true;
    if (result == VK_ERROR_DEVICE_LOST) {
        gpu->lost = true;
        return SET_FAULT(fault, CHURN_DEVICE_LOST, "the device was lost (in %s)", call);
    }
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
        bool host = result == VK_ERROR_OUT_OF_HOST_MEMORY;
        churn_set_fault(fault, CHURN_OUT_OF_MEMORY, "%s ran out of %s memory", call,
                        host ? "host" : "device");
        fault->cause = host ? CHURN_HOST : CHURN_BACKING;
        return false;
    }
    return SET_FAULT(fault, CHURN_UNSUPPORTED, "the driver refused %s (VkResult %d)", call, result);
}

bool churn_vk_check(const gpu_context *context, VkResult result, const char *call) {
    if (churn_vk_ok(context->gpu, result, call, &context->sink->fault)) return true;
    churn_blame_call(context->sink);
    return false;
}

void churn_gpu_name(const churn_gpu *gpu, VkObjectType type, uint64_t handle, const char *name) {
    VkDebugUtilsObjectNameInfoEXT info = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                          .objectType = type,
                                          .objectHandle = handle,
                                          .pObjectName = name};
    vkSetDebugUtilsObjectNameEXT(gpu->device, &info);
}

VkResult churn_gpu_buffer(churn_gpu *gpu, uint64_t size, VkBufferUsageFlags usage, bool exclusive,
                          bool sparse, VkBuffer *out) {
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .flags = sparse ? VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT : 0,
        // Without 8-bit storage a shader reaches the last bytes through their word,
        // which must be in the buffer.
        .size = gpu->has_8bit_storage ? size : align_up(size, sizeof(uint32_t)),
        .usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
        .sharingMode = churn_sharing_mode(gpu, exclusive),
        .queueFamilyIndexCount = gpu->family_count,
        .pQueueFamilyIndices = gpu->families};
    return gpu->vk.vkCreateBuffer(gpu->device, &info, NULL, out);
}

VkDeviceAddress churn_gpu_address(const churn_gpu *gpu, VkBuffer buffer) {
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = buffer};
    return gpu->vk.vkGetBufferDeviceAddress(gpu->device, &info);
}

bool churn_create_image_view(const gpu_context *context, const image_view_desc *desc, VkImageView *out) {
    VkImageViewUsageCreateInfo usage = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                        .usage = desc->usage};
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .pNext = &usage,
                                  .image = desc->image,
                                  .viewType = desc->type,
                                  .format = desc->format,
                                  .subresourceRange = desc->range};
    return VK_TRY(context, vkCreateImageView, context->gpu->device, &info, NULL, out);
}

typedef struct {
    VkDeviceQueueCreateInfo families[CHURN_QUEUES + 1];
    uint32_t count;
} queue_requests;

static void request_queue(queue_requests *requests, uint32_t family, uint32_t index) {
    static const float priorities[CHURN_QUEUES] = {1, 1, 1};
    VkDeviceQueueCreateInfo *info = requests->families, *end = info + requests->count;
    while (info < end && info->queueFamilyIndex != family)
        info++;
    if (info == end) {
        requests->count++;
        *info = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueFamilyIndex = family,
                                          .pQueuePriorities = priorities};
    }
    if (index == info->queueCount) info->queueCount++;
}

static void list_families(churn_gpu *gpu, queue_requests *requests) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        request_queue(requests, gpu->info.queues[queue].family, gpu->info.queues[queue].index);
    for (; gpu->family_count < requests->count; gpu->family_count++)
        gpu->families[gpu->family_count] = requests->families[gpu->family_count].queueFamilyIndex;
    // A bind accesses no memory, so resources need not be shared with this family.
    if (gpu->info.sparse) request_queue(requests, gpu->sparse_family, 0);
}

// The features that are always enabled are those that Vulkan 1.3 requires of every device.
static bool create_device(churn_gpu *gpu, churn_fault *fault) {
    queue_requests queues = {0};
    list_families(gpu, &queues);
    VkPhysicalDeviceVulkan13Features v13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                            .synchronization2 = VK_TRUE,
                                            .dynamicRendering = VK_TRUE,
                                            .maintenance4 = VK_TRUE,
                                            .textureCompressionASTC_HDR = gpu->has_astc_hdr};
    VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            .pNext = &v13,
                                            .timelineSemaphore = VK_TRUE,
                                            .bufferDeviceAddress = VK_TRUE,
                                            .storageBuffer8BitAccess = gpu->has_8bit_storage,
                                            .hostQueryReset = VK_TRUE};
    VkPhysicalDeviceFeatures features = {
        .shaderSampledImageArrayDynamicIndexing = gpu->texture_slots > 1,
        .shaderStorageImageArrayDynamicIndexing = gpu->texture_slots > 1,
        .shaderStorageImageMultisample = gpu->features.shaderStorageImageMultisample,
        .vertexPipelineStoresAndAtomics = gpu->features.vertexPipelineStoresAndAtomics,
        .fragmentStoresAndAtomics = gpu->features.fragmentStoresAndAtomics,
        .sparseBinding = gpu->info.sparse,
        .sparseResidencyBuffer = gpu->info.sparse,
        .sparseResidencyImage2D = gpu->info.sparse,
        .imageCubeArray = gpu->features.imageCubeArray,
        .textureCompressionBC = gpu->features.textureCompressionBC,
        .textureCompressionETC2 = gpu->features.textureCompressionETC2,
        .textureCompressionASTC_LDR = gpu->features.textureCompressionASTC_LDR};
    VkPhysicalDeviceVulkan11Features v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            .pNext = &v12};
    churn_enable_shader_features(gpu, &features, &v11, &v12, &v13);
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &v11,
                               .queueCreateInfoCount = queues.count,
                               .pQueueCreateInfos = queues.families,
                               .pEnabledFeatures = &features};
    VkDevice device;
    VkResult result = vkCreateDevice(gpu->physical, &info, NULL, &device);
    if (result != VK_SUCCESS)
        return SET_FAULT(fault, CHURN_NO_DEVICE, "%s could not be opened (VkResult %d)", gpu->info.name,
                         result);

    gpu->device = device;
    volkLoadDeviceTable(&gpu->vk, device);
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        gpu->vk.vkGetDeviceQueue(device, gpu->info.queues[queue].family, gpu->info.queues[queue].index,
                                 &gpu->queues[queue]);
        gpu->bind_queues[queue] = gpu->queues[queue];
        if (gpu->info.sparse && !gpu->binds_itself[queue])
            gpu->vk.vkGetDeviceQueue(device, gpu->sparse_family, 0, &gpu->bind_queues[queue]);
    }
    return true;
}

static bool probe_buffer_types(churn_gpu *gpu, churn_fault *fault) {
    VkBuffer probe;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    if (!churn_vk_ok(gpu, churn_gpu_buffer(gpu, 1, usage, false, false, &probe), "vkCreateBuffer", fault))
        return false;
    VkMemoryRequirements needs;
    gpu->vk.vkGetBufferMemoryRequirements(gpu->device, probe, &needs);
    gpu->vk.vkDestroyBuffer(gpu->device, probe, NULL);
    gpu->buffer_types = needs.memoryTypeBits;
    return true;
}

churn_gpu *churn_gpu_open(const churn_gpu_desc *desc, churn_fault *fault) {
    churn_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        churn_vk_ok(NULL, VK_ERROR_OUT_OF_HOST_MEMORY, "opening the device", fault);
        return NULL;
    }
    gpu->references = 1;
    if (churn_instance_open(gpu, desc->validate, fault) && churn_choose_physical(gpu, desc->select, fault) &&
        create_device(gpu, fault) && probe_buffer_types(gpu, fault))
        return gpu;
    churn_gpu_close(gpu);
    return NULL;
}

void churn_gpu_retain(churn_gpu *gpu, uint64_t max_memory) {
    gpu->host.limit = max_memory;
    gpu->references++;
}

void churn_gpu_close(churn_gpu *gpu) {
    if (!gpu || --gpu->references) return;
    if (gpu->device) {
        churn_kernels_free(gpu);
        gpu->vk.vkDestroySampler(gpu->device, gpu->sampler, NULL);
        gpu->vk.vkDestroyDevice(gpu->device, NULL);
    }
    churn_instance_close(gpu);
    free(gpu);
}

const churn_gpu_info *churn_gpu_describe(const churn_gpu *gpu) {
    return &gpu->info;
}

bool churn_gpu_lost(const churn_gpu *gpu) {
    return gpu->lost;
}
