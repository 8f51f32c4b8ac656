#include "type_map.h"

#include "base/math.h"
#include "profile/types.h"

#include <string.h>

enum { MAPPABLE = CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT };

// ---- Choosing real types ----

bool is_real_mappable(const type_map *map, uint32_t real_type) {
    return (map->real.memoryTypes[real_type].propertyFlags & MAPPABLE) == MAPPABLE;
}

uint32_t readable_real_type(const type_map *map, uint32_t real_bits) {
    uint32_t best = 0;
    for (uint32_t type = map->real.memoryTypeCount; type--;) {
        bool is_worse = is_real_mappable(map, best) && real_bits >> best & 1 &&
                        map->real.memoryTypes[best].propertyFlags &
                            ~map->real.memoryTypes[type].propertyFlags & CHURN_HOST_CACHED;
        if (real_bits >> type & 1 && is_real_mappable(map, type) && !is_worse) best = type;
    }
    return best;
}

// The layer simulates non-coherent memory itself, so it always asks the driver for a coherent type.
bool maps_like(const type_map *map, uint32_t memory_type, uint32_t real_type) {
    return !(map->profile->types[memory_type].flags & CHURN_HOST_VISIBLE) || is_real_mappable(map, real_type);
}

// Higher is better. Each entry of `alike` outweighs all that follow it.
static int likeness(const type_map *map, uint32_t memory_type, uint32_t real_type) {
    uint32_t wanted = map->profile->types[memory_type].flags,
             real = map->real.memoryTypes[real_type].propertyFlags;
    uint64_t wanted_heap = map->profile->heaps[map->profile->types[memory_type].heap].size;
    uint64_t real_heap = map->real.memoryHeaps[map->real.memoryTypes[real_type].heapIndex].size;
    uint32_t unlike = wanted ^ real;
    bool is_itself = map->is_native && real_type == memory_type;
    bool needs_no_feature = real < CHURN_LAZILY_ALLOCATED || real & wanted & CHURN_PROTECTED;
    // A small BAR cannot stand in for a large heap.
    bool is_large_enough = real_heap >= min_u64(wanted_heap, CHURN_GIB);
    // The layer reads mapped memory to find races, and uncached memory is a thousand times slower to read.
    bool reads_quickly = !(wanted & CHURN_HOST_VISIBLE) || (real & CHURN_HOST_CACHED && needs_no_feature);
    bool is_reachable =
        !map->maps_all || (is_real_mappable(map, real_type) && is_large_enough && needs_no_feature &&
                           !(unlike & (CHURN_DEVICE_LOCAL | CHURN_PROTECTED)));
    bool alike[] = {maps_like(map, memory_type, real_type),
                    reads_quickly,
                    is_reachable,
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

// ---- Listing types ----

// Vulkan puts a type before any that has all its flags and more, and AMD's device-coherent types last.
static bool must_precede(uint32_t flags, uint32_t other_flags) {
    enum { SLOW = CHURN_DEVICE_COHERENT | CHURN_DEVICE_UNCACHED };
    return (flags != other_flags && !(flags & ~other_flags)) || (other_flags & SLOW && !(flags & SLOW));
}

// AMD's and Intel's drivers repeat their types at the end of the list, against that rule. A search finds the
// first of two equal types, so a repeat does no harm, and it stays where the card has it.
static bool is_repeat(const VkMemoryType *types, uint32_t type) {
    for (uint32_t earlier = 0; earlier < type; earlier++)
        if (memcmp(&types[earlier], &types[type], sizeof *types) == 0) return true;
    return false;
}

static bool may_come_next(const VkMemoryType *types, uint32_t type, uint32_t unlisted) {
    for (uint32_t other = 0; other < VK_MAX_MEMORY_TYPES; other++) {
        if (unlisted >> other & 1 && must_precede(types[other].propertyFlags, types[type].propertyFlags) &&
            !is_repeat(types, other))
            return false;
    }
    return unlisted >> type & 1;
}

// Scripts and recordings name a type by its index in the profile, so only the application's list is sorted.
// A profile that is in order already is listed as it is.
static void list_in_order(type_map *map, const VkMemoryType *types) {
    uint32_t unlisted = (uint32_t)((UINT64_C(1) << map->profile->type_count) - 1);
    while (unlisted) {
        uint32_t type = 0;
        while (!may_come_next(types, type, unlisted))
            type++;
        map->listed[map->listed_count++] = (listed_type){type, map->real_types[type]};
        unlisted &= ~(1U << type);
    }
}

// A driver that repeats a type keeps some resources to the repeat alone, as RADV does with descriptor
// buffers. No stand-in can serve mapped memory, so the application gets a repeat of the profile's type too.
static void list_repeats(type_map *map, const VkMemoryType *types) {
    const VkMemoryType *real = map->real.memoryTypes;
    for (uint32_t type = 0; type < map->profile->type_count; type++) {
        uint32_t flags = map->profile->types[type].flags, first = map->real_types[type];
        if (!(flags & CHURN_HOST_VISIBLE) || flags & CHURN_RESERVED || is_repeat(types, type)) continue;
        for (uint32_t repeat = first + 1; repeat < map->real.memoryTypeCount; repeat++) {
            if (map->listed_count < VK_MAX_MEMORY_TYPES &&
                memcmp(&real[first], &real[repeat], sizeof *real) == 0)
                map->listed[map->listed_count++] = (listed_type){type, repeat};
        }
    }
}

static bool has_same_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real) {
    bool same = profile->type_count == real->memoryTypeCount;
    for (uint32_t type = 0; same && type < profile->type_count; type++) {
        VkMemoryType shown = shown_type(profile, type);
        same = memcmp(&shown, &real->memoryTypes[type], sizeof shown) == 0;
    }
    return same;
}

type_map map_types(const vkchurn_profile *profile, const VkPhysicalDeviceMemoryProperties *real,
                   const VkPhysicalDeviceProperties *properties, bool maps_all) {
    type_map map = {
        .profile = profile, .real = *real, .is_native = has_same_types(profile, real), .image_page = 1};
    map.maps_all = maps_all;
    map.is_discrete = properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    map.is_cpu = properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    for (uint32_t type = 0; type < profile->type_count; type++)
        map.real_types[type] = closest_real_type(&map, type, UINT32_MAX);
    VkMemoryType types[VK_MAX_MEMORY_TYPES] = {0};
    for (uint32_t type = 0; type < profile->type_count; type++)
        types[type] = shown_type(profile, type);
    list_in_order(&map, types);
    if (!map.is_native) list_repeats(&map, types);
    // A device that is a CPU has no pages that buffers and images could spoil for each other.
    if (properties->limits.bufferImageGranularity > profile->granularity &&
        properties->deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        map.image_page = properties->limits.bufferImageGranularity;
    return map;
}

void show_listed_types(const type_map *map, VkPhysicalDeviceMemoryProperties *out) {
    out->memoryTypeCount = map->listed_count;
    for (uint32_t index = 0; index < map->listed_count; index++)
        out->memoryTypes[index] = shown_type(map->profile, map->listed[index].memory_type);
}

// ---- Offering types to a resource ----

static bool is_offered(const type_map *map, listed_type type, resource_traits traits) {
    uint32_t flags = map->profile->types[type.memory_type].flags;
    if (map->is_native || !(flags & CHURN_RESERVED)) return true;
    if (flags & CHURN_LAZILY_ALLOCATED) return traits.is_transient;
    return map->real.memoryTypes[type.real_type].propertyFlags & CHURN_PROTECTED;
}

// The bits of the listed types that have the flags `wanted`, leaving out repeats and reserved types.
static uint32_t ordinary_types_with(const type_map *map, uint32_t wanted) {
    uint32_t bits = 0;
    for (uint32_t index = 0; index < map->profile->type_count; index++) {
        uint32_t flags = map->profile->types[map->listed[index].memory_type].flags;
        if ((flags & (wanted | CHURN_RESERVED)) == wanted) bits |= 1U << index;
    }
    return bits;
}

// The listed types whose real types the driver allows. A repeat is offered only where its original is not.
static uint32_t types_that_fit(const type_map *map, uint32_t real_bits, resource_traits traits) {
    uint32_t bits = 0, profile_bits = 0;
    for (uint32_t index = 0; index < map->listed_count; index++) {
        listed_type type = map->listed[index];
        // The device's own profile shows the driver's own answer, whichever type then serves.
        if (!(real_bits >> (map->is_native ? type.memory_type : type.real_type) & 1) ||
            profile_bits >> type.memory_type & 1 || !is_offered(map, type, traits))
            continue;
        bits |= 1U << index;
        profile_bits |= 1U << type.memory_type;
    }
    return bits;
}

uint32_t listed_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits) {
    uint32_t bits = types_that_fit(map, real_bits, traits);
    if (map->is_native || !real_bits) return bits;
    uint32_t local = ordinary_types_with(map, CHURN_DEVICE_LOCAL);
    uint32_t mappable = ordinary_types_with(map, CHURN_HOST_VISIBLE);
    uint32_t coherent = ordinary_types_with(map, MAPPABLE);
    // The application reaches such memory by its own pointer, so the layer cannot make it non-coherent.
    if (traits.is_host_pointer) bits = bits & coherent ? bits & coherent : coherent;

    // Vulkan promises each resource a device-local type. Where the driver allows none of those behind the
    // profile's, the resource is offered them all the same, and is bound to a stand-in for its block. The CPU
    // cannot reach a stand-in, so mappable types are offered only to optimal images, or as a last resort.
    if (!(bits & local) && !traits.is_import) bits |= traits.is_optimal ? local : local & ~mappable;
    return bits ? bits : ordinary_types_with(map, 0);
}

uint32_t shown_type_bits(const type_map *map, uint32_t real_bits, resource_traits traits) {
    uint32_t listed_bits = listed_type_bits(map, real_bits, traits), bits = 0;
    for (uint32_t index = 0; index < map->listed_count; index++)
        bits |= (listed_bits >> index & 1) << map->listed[index].memory_type;
    return bits;
}

void show_requirements(const type_map *map, resource_traits traits, VkMemoryRequirements *requirements) {
    requirements->memoryTypeBits = listed_type_bits(map, requirements->memoryTypeBits, traits);
    // A sparse image's alignment is the size of its tiles, which only the driver can choose.
    if (!traits.is_optimal || traits.is_sparse) return;
    requirements->alignment =
        max_u64(requirements->alignment, max_u64(map->profile->image_alignment, map->image_page));
    requirements->size = align_up(requirements->size, map->image_page);
}

// ---- Heaps ----

uint32_t real_heap_of(const type_map *map, uint32_t heap) {
    for (uint32_t type = 0; type < map->profile->type_count; type++)
        if (map->profile->types[type].heap == heap)
            return map->real.memoryTypes[map->real_types[type]].heapIndex;
    return 0;
}

uint32_t shown_heap_of(const type_map *map, uint32_t real_heap) {
    for (uint32_t type = 0; type < map->profile->type_count; type++)
        if (map->real.memoryTypes[map->real_types[type]].heapIndex == real_heap)
            return map->profile->types[type].heap;
    return map->is_native ? real_heap : 0;
}
