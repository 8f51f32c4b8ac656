// Buffers and textures.
#ifndef CHURN_RESOURCE_RESOURCE_H
#define CHURN_RESOURCE_RESOURCE_H

#include "gpu/format.h"
#include "gpu/real_memory.h"
#include "resource/memory.h"
#include "sync/command.h"

// The Vulkan object, which a move replaces.
typedef struct vk_resource {
    VkBuffer buffer;
    VkImage image;
    VkImageView exact_view;  // through which a shader reaches its bits; made when first needed
    VkDeviceAddress address; // of a buffer that has moved; else 0
    real_memory real;        // a copy of its block's, unless it has its own
    uint64_t offset;
    bool has_own_memory; // because it does not fit a footprint that was recorded on another driver
} vk_resource;

typedef struct {
    const format_facts *format; // NULL for a buffer
    VkImageType type;
    VkImageCreateFlags flags;
    VkImageUsageFlags vk_usage;
    uint32_t width, height, depth, mips, layers, samples;
    bool mutable_format;
} texture_shape;

// A description, checked and with its defaults filled in.
typedef struct {
    uint64_t size; // of the contents
    uint32_t usage;
    texture_shape shape;
    churn_sharing sharing;
    bool sparse;
} resource_spec;

typedef struct sparse_state sparse_state;

struct resource {
    object_detail detail;
    object *object;
    union {
        resource_spec spec;
        struct { // the same, by shorter names
            uint64_t size;
            uint32_t usage;
            texture_shape shape;
        };
    };
    uint32_t moves;
    bool filled;           // its last write was the whole pattern of `seed`
    bool has_open_mapping; // the script has called map(), and not yet unmap()
    uint64_t seed, unmaps;
    vk_resource vk;
    access_record last_move;
    bool in_open_pass;                                 // the pass of `last_move` has not ended
    span_map holders;                                  // of an exclusive resource; see holders.h
    resource *next_gpu_written, **link_to_gpu_written; // see mapping.h

    uint32_t real_types;  // Vulkan's memoryTypeBits
    sparse_state *sparse; // or NULL
    churn_handle ring;    // the one that it belongs to, or 0

    object *heap; // this and the next: if it is placed in one
    ledger_range *place_in_heap;

    history history;
};

static inline resource *as_resource(const object *subject) {
    return KIND_BIT(subject->label.kind) & RESOURCE_KINDS ? (resource *)detail_of(subject) : NULL;
}

static inline bool is_texture(const resource *res) {
    return res->shape.format;
}

static inline uint32_t subresource_count(const resource *texture) {
    return texture->shape.mips * texture->shape.layers;
}

// Call after a write. `filled` says that it was the whole pattern of the seed.
static inline void note_contents(resource *res, bool filled, uint64_t seed) {
    res->filled = filled;
    res->seed = seed;
}

// Faults and gives NULL unless the handle is a live buffer or texture.
resource *churn_find_resource(churn_resources *resources, churn_handle handle);
// Faults unless the resource declared one of the usages.
bool churn_require_usage(churn_resources *resources, const resource *res, uint32_t usages,
                         const char *action);

// `first_write` is what the same call goes on to write. Those bytes never count as undefined, so that write
// needs no memory, and cannot fail once the resource exists.
bool churn_resource_create(churn_resources *resources, const resource_spec *spec,
                           const churn_place_desc *place, byte_range first_write, churn_handle *out);
bool churn_resource_requirements(churn_resources *resources, const resource_spec *spec,
                                 const churn_place_desc *place, churn_requirements *out);
void churn_resource_free(churn_resources *resources, resource *res);

// A second Vulkan object for the resource, bound at that range, which is memory for that purpose.
bool churn_vk_resource_clone(churn_resources *resources, const resource *res, const ledger_range *range,
                             vkchurn_purpose purpose, vk_resource *out);
VkMemoryRequirements churn_vk_resource_requirements(const churn_gpu *gpu, const vk_resource *made);
// Allocators keep to the profile's granularity. Where the device's is coarser, an image takes whole pages of
// it.
void churn_keep_to_real_granularity(const churn_resources *resources, uint64_t *size, uint64_t *alignment);
// Gives it real memory outside the ledger, in one of those types.
bool churn_allocate_own_memory(churn_resources *resources, vk_resource *made, uint64_t size,
                               uint32_t real_types, vkchurn_purpose purpose);
VkDeviceAddress churn_vk_resource_address(const churn_gpu *gpu, const vk_resource *bound);
// Makes this its `exact_view`, which is destroyed with it.
void churn_vk_resource_keep_view(vk_resource *image, VkImageView view);
// Takes a zeroed one too.
void churn_vk_resource_destroy(churn_resources *resources, vk_resource *ended);

bool churn_create_vk_buffer(churn_resources *resources, const resource_spec *spec, VkBuffer *out);
bool churn_create_vk_image(churn_resources *resources, const resource_spec *spec, VkImage *out);
bool churn_format_can(const churn_resources *resources, VkFormat format, VkFormatFeatureFlags image,
                      VkFormatFeatureFlags buffer);

#endif
