#include "type_map.h"

#include "base/math.h"
#include "profile/types.h"

enum { MAPPABLE = CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT };

// Higher is better. What must hold outweighs what is merely alike.
static int likeness(const type_map *map, uint32_t memory_type, uint32_t real_type) {
    uint32_t wanted = map->profile->types[memory_type].flags,
             real = map->real.memoryTypes[real_type].propertyFlags;
    uint64_t wanted_heap = map->profile->heaps[map->profile->types[memory_type].heap].size;
    uint64_t real_heap = map->real.memoryHeaps[map->real.memoryTypes[real_type].heapIndex].size;
    uint32_t unlike = wanted ^ real;
    // A shadow plays what is not coherent, so real memory always is.
    bool can_be_mapped = !(wanted & CHURN_HOST_VISIBLE) || (real & MAPPABLE) == MAPPABLE;
    bool is_itself = map->is_native && real_type == memory_type;
    bool needs_no_feature = real < CHURN_LAZILY_ALLOCATED || real & wanted & CHURN_PROTECTED;
    // A small BAR cannot stand in for a large heap.
    bool is_large_enough = real_heap >= min_u64(wanted_heap, CHURN_GIB);
    bool alike[] = {can_be_mapped,
                    is_itself,
                    needs_no_feature,
                    !(unlike & CHURN_PROTECTED),
                    is_large_enough,
                    !(unlike & CHURN_DEVICE_LOCAL),
                    !(unlike & CHURN_HOST_VISIBLE),
                    !(unlike & CHURN_HOST_CACHED)};
    int score = 0;
    for (size_t i = 0; i < sizeof alike / sizeof *alike; i++)
        score = 2 * score + alike[i];
    return score;
}

uint32_t closest_real_type(const type_map *map, uint32_t memory_type, uint32_t real_bits) {
    uint32_t best = 0;
    int best_score = -1;
    for (uint32_t type = 0; type < map->real.memoryTypeCount; type++) {
        int score = real_bits >> type & 1 ? likeness(map, memory_type, type) : -1;
        if (score <= best_score) continue;
        best = type;
        best_score = score;
    }
    return best;
}

static bool has_same_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real) {
    bool same = profile->type_count == real->memoryTypeCount;
    for (uint32_t type = 0; same && type < profile->type_count; type++) {
        same = (profile->types[type].flags & ~(uint32_t)CHURN_RESERVED) ==
                   real->memoryTypes[type].propertyFlags &&
               profile->types[type].heap == real->memoryTypes[type].heapIndex;
    }
    return same;
}

type_map map_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real,
                   const VkPhysicalDeviceProperties *properties) {
    type_map map = {
        .profile = profile, .real = *real, .is_native = has_same_types(profile, real), .image_page = 1};
    for (uint32_t type = 0; type < profile->type_count; type++)
        map.real_types[type] = closest_real_type(&map, type, UINT32_MAX);
    // A device that is a CPU has no pages that buffers and images could spoil for each other.
    if (properties->limits.bufferImageGranularity > profile->granularity &&
        properties->deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        map.image_page = properties->limits.bufferImageGranularity;
    return map;
}

static bool is_offered(const type_map *map, uint32_t memory_type, resource_traits traits) {
    uint32_t flags = map->profile->types[memory_type].flags;
    if (map->is_native || !(flags & CHURN_RESERVED)) return true;
    if (flags & CHURN_LAZILY_ALLOCATED) return traits.is_transient;
    return map->real.memoryTypes[map->real_types[memory_type]].propertyFlags & CHURN_PROTECTED;
}

uint32_t shown_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits) {
    uint32_t bits = 0, device_local = 0;
    for (uint32_t type = 0; type < map->profile->type_count; type++) {
        if (!is_offered(map, type, traits)) continue;
        bits |= (real_bits >> map->real_types[type] & 1) << type;
        if (map->profile->types[type].flags & CHURN_DEVICE_LOCAL) device_local |= 1U << type;
    }
    // A discrete GPU may keep images out of all mappable memory, and an integrated one's profile has no
    // other. Such an image is offered those types all the same, and is bound to a stand-in for its block.
    bool needs_stand_in = traits.is_optimal && !map->is_native && !(bits & device_local);
    return needs_stand_in ? bits | (device_local & churn_usable_type_bits(map->profile)) : bits;
}

void show_requirements(const type_map *map, resource_traits traits, VkMemoryRequirements *requirements) {
    requirements->memoryTypeBits = shown_type_bits(map, requirements->memoryTypeBits, traits);
    if (!traits.is_optimal) return;
    requirements->alignment =
        max_u64(requirements->alignment, max_u64(map->profile->image_alignment, map->image_page));
    requirements->size = align_up(requirements->size, map->image_page);
}
