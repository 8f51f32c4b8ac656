// The memory types that an application sees, and which of the real device's types stands behind each.
//
// Three kinds of index are in play. vkchurn and the layer's records use the profile's (`memory_type`), the
// driver uses its own (`real_type`), and the application uses an index into `listed`.
#ifndef CHURN_LAYER_TYPE_MAP_H
#define CHURN_LAYER_TYPE_MAP_H

#include "profile/vulkan.h"

typedef struct {
    uint32_t memory_type, real_type;
} listed_type;

typedef struct {
    const vkchurn_profile *profile;
    VkPhysicalDeviceMemoryProperties real;
    uint32_t real_types[VKCHURN_MAX_TYPES]; // by the profile's type
    // The profile's types in the order that Vulkan requires, and after them any repeats; see list_repeats().
    listed_type listed[VK_MAX_MEMORY_TYPES];
    uint32_t listed_count;
    bool is_discrete, is_cpu;
    bool maps_all;  // the layer wants to map even what the application cannot
    bool is_native; // the profile lists the device's own types
    // If the real bufferImageGranularity is above the profile's, images take whole pages of it. Otherwise
    // this is 1.
    uint64_t image_page;
} type_map;

// What decides the memory types that a resource is offered.
typedef struct {
    bool is_image, is_optimal, is_transient, is_sparse;
    bool is_import;       // it is no resource, but memory that the application is about to import
    bool is_host_pointer; // and that by a pointer of its own
} resource_traits;

type_map map_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real,
                   const VkPhysicalDeviceProperties *properties, bool maps_all);
// The real type among `real_bits` that is most like the profile's type.
uint32_t closest_real_type(const type_map *map, uint32_t memory_type, uint32_t real_bits);
// Whether the real type is host-visible and coherent.
bool is_real_mappable(const type_map *map, uint32_t real_type);
// Such a type among `real_bits`, cached if there is one.
uint32_t readable_real_type(const type_map *map, uint32_t real_bits);
// Whether the real type can be mapped wherever the profile's type can.
bool maps_like(const type_map *map, uint32_t memory_type, uint32_t real_type);

// Replaces the profile's types in `out` with the listed ones.
void show_listed_types(const type_map *map, VkPhysicalDeviceMemoryProperties *out);
// A driver's memoryTypeBits as the application is to see them. They are 0 only if the driver's are.
uint32_t listed_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits);
// The profile's types that those bits show.
uint32_t shown_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits);
// Turns all of a driver's answer into what the application is to see.
void show_requirements(const type_map *map, resource_traits traits, VkMemoryRequirements *requirements);

// The real heap behind the profile's heap, and a heap of the profile that the real one stands for.
uint32_t real_heap_of(const type_map *map, uint32_t heap);
uint32_t shown_heap_of(const type_map *map, uint32_t real_heap);

#endif
