// Which of a real device's memory types stands behind each of the profile's.
#ifndef CHURN_LAYER_TYPE_MAP_H
#define CHURN_LAYER_TYPE_MAP_H

#include "profile/vulkan.h"

typedef struct {
    const vkchurn_profile *profile;
    VkPhysicalDeviceMemoryProperties real;
    uint32_t real_types[VKCHURN_MAX_TYPES]; // by the profile's type
    bool is_native;                         // the profile lists the device's own types
    // If the real bufferImageGranularity is above the profile's, images take whole pages of it. Otherwise
    // this is 1.
    uint64_t image_page;
} type_map;

// What decides the memory types that a resource is offered.
typedef struct {
    bool is_image, is_optimal, is_transient;
} resource_traits;

type_map map_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real,
                   const VkPhysicalDeviceProperties *properties);
// The real type among `real_bits` that is most like the profile's type.
uint32_t closest_real_type(const type_map *map, uint32_t memory_type, uint32_t real_bits);
// A driver's memoryTypeBits in the profile's terms.
uint32_t shown_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits);
// The same for all of a driver's answer.
void show_requirements(const type_map *map, resource_traits traits, VkMemoryRequirements *requirements);

#endif
