// Buffers and textures.
#ifndef CHURN_RESOURCE_RESOURCE_H
#define CHURN_RESOURCE_RESOURCE_H

#include "memory/place.h"
#include "resource/format.h"
#include "sync/list.h"

// The Vulkan object, which a move replaces.
typedef struct storage {
    VkBuffer buffer;
    VkImage image;
    VkDeviceAddress address; // of a buffer that has moved; else 0
    backing real;            // a copy of its block's, unless it is `aside`
    uint64_t offset;
    bool aside; // in memory of its own, because it does not fit a footprint from another driver
} storage;

typedef struct {
    const format_facts *format; // NULL for a buffer
    VkImageType type;
    VkImageCreateFlags flags;
    VkImageUsageFlags vk_usage;
    uint32_t width, height, depth, mips, layers, samples;
    bool mutable_format;
} texture_shape;

// What a description settles.
typedef struct {
    uint64_t size; // of the contents
    uint32_t usage;
    texture_shape shape;
} resource_form;

struct resource {
    object_detail detail;
    object *object;
    union {
        resource_form form;
        struct { // the same, by shorter names
            uint64_t size;
            uint32_t usage;
            texture_shape shape;
        };
    };
    uint32_t moves;
    bool filled; // its last write was the whole pattern of `seed`
    bool is_mapped;
    uint64_t seed, map_turn;
    storage storage;
    access_record last_move;

    object *heap; // these three: if it is placed
    tree_node placement;
    uint64_t placed_size;

    history past; // last: its tail needs no clearing
};

static inline resource *as_resource(const object *subject) {
    return KIND_BIT(subject->kind) & RESOURCE_KINDS ? (resource *)detail_of(subject) : NULL;
}

static inline bool is_texture(const resource *res) {
    return res->shape.format;
}

// Subresources are numbered by mip, then by layer.
static inline uint64_t unit_count(const resource *res) {
    return is_texture(res) ? (uint64_t)res->shape.mips * res->shape.layers : res->size;
}

// Faults and gives NULL unless the handle is a live buffer or texture.
resource *churn_find_resource(churn_device *dev, churn_handle handle);
// Faults unless the resource declared one of the usages.
bool churn_require_usage(churn_device *dev, const resource *res, uint32_t usages, const char *action);

bool churn_resource_create(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                           churn_handle *out);
bool churn_resource_requirements(churn_device *dev, const resource_form *form, const churn_place_desc *place,
                                 churn_requirements *out);
void churn_resource_free(churn_device *dev, resource *doomed);

// The real memory types that it may be bound to.
uint32_t churn_real_types(const churn_device *dev, const resource *res);
// New storage for the resource, bound at a range of a pool.
bool churn_storage_clone(churn_device *dev, const resource *res, spot place, storage *out);
VkDeviceAddress churn_storage_address(const churn_device *dev, const storage *home);
// Takes a zeroed one too.
void churn_storage_destroy(churn_device *dev, storage *doomed);

bool churn_create_vk_buffer(churn_device *dev, const resource_form *form, VkBuffer *out);
bool churn_create_vk_image(churn_device *dev, const resource_form *form, VkImage *out);
bool churn_format_can(const churn_device *dev, VkFormat format, VkFormatFeatureFlags image,
                      VkFormatFeatureFlags buffer);

#endif
