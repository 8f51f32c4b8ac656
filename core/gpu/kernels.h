// The compute pipelines, each built on first use.
#ifndef CHURN_GPU_KERNELS_H
#define CHURN_GPU_KERNELS_H

#include "gpu/api.h"

#include <volk.h>

typedef struct gpu_context gpu_context;

typedef enum { SHAPE_1D, SHAPE_2D, SHAPE_3D, SHAPE_MULTISAMPLE } kernel_shape;

typedef enum {
    KERNEL_SUM_PIECES,
    KERNEL_VERIFY_PIECES,
    KERNEL_FILL_PIECES,
    KERNEL_COPY_PIECES,
    KERNEL_READ_STORAGE,
    KERNEL_READ_UNIFORM,
    KERNEL_READ_TEXEL,
    KERNEL_WRITE_STORAGE,
    KERNEL_STORE,                     // plus a kernel_shape, but not multisample
    KERNEL_SAMPLE = KERNEL_STORE + 3, // plus 3 * kernel_shape + numeric_type
    KERNELS = KERNEL_SAMPLE + 4 * 3,
} kernel_id;

enum { UNIFORM_CHUNK = 16384 }; // the uniform range that every device has

typedef struct {
    VkDeviceAddress reports, pieces;
    uint32_t count, per_group, first, key;
    uint32_t width, height, samples, texel_bytes;
    float expected[4], tolerance[4];
} kernel_arguments;

typedef struct {
    VkDeviceAddress address, destination;
    uint32_t size, first_word, key, unused;
} piece;

// A kernel has one push descriptor, at binding 0.
typedef struct {
    VkDescriptorType type;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} kernel;

typedef struct {
    kernel built[KERNELS];
} kernel_cache;

// Faults and gives NULL if it cannot be built.
const kernel *churn_kernel(const gpu_context *context, kernel_id id);
void churn_kernels_free(churn_gpu *gpu);

#endif
