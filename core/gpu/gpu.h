// The Vulkan device that scenarios share.
#ifndef CHURN_GPU_GPU_H
#define CHURN_GPU_GPU_H

#include "base/host_bound.h"
#include "gpu/api.h"
#include "gpu/kernels.h"

#include <volk.h>

struct churn_gpu {
    uint32_t references;
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger; // set only while the validation layer is on
    VkPhysicalDevice physical;
    VkDevice device;
    struct VolkDeviceTable vk;

    churn_gpu_info info;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceFeatures features;
    uint64_t max_buffer_size;
    uint32_t buffer_types; // the memory types that buffers accept
    uint64_t allocations;  // live VkDeviceMemory objects
    host_bound host;       // counts those in use whose memory is the host's
    bool cpu;
    // On a GPU, one dispatch moves, fills or verifies many times faster than copy commands do. A CPU device
    // runs shaders many times slower than it copies.
    bool shaders_beat_copies;

    // What the device has of the optional features that vkchurn can use.
    bool has_8bit_storage, has_astc_hdr, has_scalar_layout;
    uint64_t shader_features; // a bit for each row of the table in capabilities.c
    VkSubgroupFeatureFlags subgroup_operations;
    uint32_t texture_slots;        // how many textures one dispatch can choose among
    uint32_t storable_texel_sizes; // a shader can write texels of n bytes if the bit of value n is set

    VkQueue queues[CHURN_QUEUES];
    uint32_t timestamp_bits[CHURN_QUEUES];
    // Each queue's binds run on that queue if its family has the sparse bit, and else on `sparse_family`.
    VkQueue bind_queues[CHURN_QUEUES];
    uint32_t sparse_family;
    bool binds_itself[CHURN_QUEUES];
    uint64_t sparse_address_space;                 // that live resources take
    uint32_t families[CHURN_QUEUES], family_count; // the distinct ones
    kernel_cache kernels;
    VkSampler sampler; // of users' shaders; made when first needed

    bool lost;
    bool validation_is_on; // the layer has said so
    // The layer may report from a thread of its own: `reports` publishes the first message.
    _Atomic uint32_t reports;
    _Atomic bool reporting;
    char report[1200];
};

// What a call needs to reach Vulkan and to report its failure. These macros take any context that has both
// members.
struct gpu_context {
    churn_fault_sink *sink;
    churn_gpu *gpu;
};

#define GPU_OF(context) (&(gpu_context){(context)->sink, (context)->gpu})
// False, with a fault, unless the result is success.
#define VK_CHECK(context, result, call) churn_vk_check(GPU_OF(context), result, call)
// Calls a function of the device's table that returns a VkResult.
#define VK_TRY(context, function, ...) VK_CHECK(context, (context)->gpu->vk.function(__VA_ARGS__), #function)

bool churn_vk_check(const gpu_context *context, VkResult result, const char *call);

// Loads Vulkan and fills in `instance` and `messenger`.
bool churn_instance_open(churn_gpu *gpu, bool validate, churn_fault *fault);
void churn_instance_close(churn_gpu *gpu);
// Takes the validation layer's report, if there is one.
bool churn_instance_silent(churn_gpu *gpu, churn_fault *fault);

// Chooses the physical device and fills in what describes it.
bool churn_choose_physical(churn_gpu *gpu, const char *select, churn_fault *fault);

// False, with a fault, unless `result` is success.
bool churn_vk_ok(churn_gpu *gpu, VkResult result, const char *call, churn_fault *fault);
// Keeps the gpu open for a new device until one more churn_gpu_close(), under that device's bound on memory.
void churn_gpu_retain(churn_gpu *gpu, uint64_t max_memory);
// Shows the name in the validation layer and in debuggers.
void churn_gpu_name(const churn_gpu *gpu, VkObjectType type, uint64_t handle, const char *name);
// Vulkan allows concurrent sharing only among two families or more.
static inline VkSharingMode churn_sharing_mode(const churn_gpu *gpu, bool exclusive) {
    return exclusive || gpu->family_count == 1 ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT;
}

// A buffer that the core may copy and address.
VkResult churn_gpu_buffer(churn_gpu *gpu, uint64_t size, VkBufferUsageFlags usage, bool exclusive,
                          bool sparse, VkBuffer *out);
VkDeviceAddress churn_gpu_address(const churn_gpu *gpu, VkBuffer buffer);

typedef struct {
    VkImage image;
    VkImageViewType type;
    VkFormat format;
    VkImageUsageFlags usage; // a view in another format need not support all of the image's usages
    VkImageSubresourceRange range;
} image_view_desc;

bool churn_create_image_view(const gpu_context *context, const image_view_desc *desc, VkImageView *out);

#endif
