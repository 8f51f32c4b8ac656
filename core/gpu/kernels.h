// A *kernel* is one of the core's own shaders, with its pipeline, which is built on first use. The GLSL is in
// shaders/.
#ifndef CHURN_GPU_KERNELS_H
#define CHURN_GPU_KERNELS_H

#include "gpu/format.h"

#include <volk.h>

typedef struct gpu_context gpu_context;

typedef enum { SHAPE_1D, SHAPE_2D, SHAPE_3D, SHAPE_MULTISAMPLE } kernel_shape;

// How many variants a kernel has for what a fetch gives (a numeric_type), and for the size of a texel that it
// stores (1, 2, 4, 8 or 16 bytes).
enum { NUMERIC_TYPES = 3, TEXEL_SIZES = 5 };

typedef enum {
    // These work through a list of pieces, of buffers (bytes.comp) or of textures (texels.comp).
    KERNEL_SUM_BYTES,
    KERNEL_VERIFY_BYTES,
    KERNEL_FILL_BYTES,
    KERNEL_COPY_BYTES,
    KERNEL_SUM_TEXELS,                                         // plus a numeric_type
    KERNEL_VERIFY_TEXELS = KERNEL_SUM_TEXELS + NUMERIC_TYPES,  // plus a numeric_type
    KERNEL_FILL_TEXELS = KERNEL_VERIFY_TEXELS + NUMERIC_TYPES, // plus texel_size_variant()
    KERNEL_COPY_TEXELS = KERNEL_FILL_TEXELS + TEXEL_SIZES,     // plus texel_size_variant()
    PIECE_KERNELS = KERNEL_COPY_TEXELS + TEXEL_SIZES,

    // These reach one entry of a set through its own kind of descriptor.
    KERNEL_READ_STORAGE = PIECE_KERNELS,
    KERNEL_READ_UNIFORM,
    KERNEL_READ_TEXEL,
    KERNEL_WRITE_STORAGE,
    KERNEL_STORE, // plus TEXEL_SIZES * kernel_shape + texel_size_variant(); there is none for multisample
    KERNEL_SAMPLE = KERNEL_STORE + 3 * TEXEL_SIZES, // plus NUMERIC_TYPES * kernel_shape + numeric_type
    KERNELS = KERNEL_SAMPLE + 4 * NUMERIC_TYPES,
} kernel_id;

static inline unsigned texel_size_variant(uint32_t texel_bytes) {
    return (unsigned)__builtin_ctz(texel_bytes);
}

enum {
    UNIFORM_CHUNK = 16384,   // the uniform range that every device has
    MAX_TEXTURE_SLOTS = 256, // the most textures that one dispatch binds
    KERNEL_BINDINGS = 2,
};

// The push constants. A kernel that works through pieces uses only the first two.
typedef struct {
    VkDeviceAddress reports, pieces;
    uint32_t count, per_group, first;
    uint32_t key; // of the pattern; sample.comp has none, and takes 1 to verify and 0 to sum
    uint32_t width, height, samples, unused;
    float expected[4], tolerance[4];
} kernel_arguments;

// One workgroup's share of a buffer or a texture.
typedef struct {
    uint32_t size, key;
    uint32_t first_word, first_byte; // where it starts in the pattern: a word, and a byte of that word
    union {
        struct {
            VkDeviceAddress address, destination;
            word_masks masks;
            uint32_t unused;
        } buffer;
        struct {
            uint32_t slot, mip, layer, width;
            uint32_t first_texel, texel_bytes;
            uint8_t component_bits[4], component_shifts[4];
        } texture;
    };
} piece;

// The kernels of cmd:read also run in a draw, which has a point for each group and no attachment.
typedef enum { IN_COMPUTE_SHADER, IN_VERTEX_SHADER, IN_FRAGMENT_SHADER, KERNEL_STAGES } kernel_stage;

typedef struct {
    uint32_t index; // below KERNEL_STAGES * KERNELS
    VkShaderStageFlagBits stage;
    VkPipelineBindPoint bind_point;
    VkDescriptorSetLayoutBinding bindings[KERNEL_BINDINGS]; // one that it does not use has no descriptors
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} kernel;

typedef struct {
    kernel built[KERNEL_STAGES][KERNELS];
} kernel_cache;

// Faults and gives NULL if it cannot be built.
const kernel *churn_kernel(const gpu_context *context, kernel_id id, kernel_stage stage);
void churn_kernels_free(churn_gpu *gpu);

#endif
