// Makes coherent memory act as if it were not. The host maps a copy, which meets the real bytes only in a
// flush or an invalidate, so one that is missing shows as wrong bytes. An illegal range aborts.
#include "rig.h"

#include "profile/types.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    VkDeviceMemory memory;
    uint64_t size;
    uint8_t *real, *copy;
    bool coherent;
} shadow;

enum { MOST_SHADOWS = 4096 };
// Vulkan promises one coherent type, which staging relies on. It gets this one, which nothing else can see.
enum { COHERENT_TWIN = CHURN_MAX_TYPES - 1 };

static struct VolkDeviceTable driver;
static shadow shadows[MOST_SHADOWS];
static uint64_t atom;
static uint32_t staging_type;

#define REQUIRE(condition) require(condition, #condition)

static void require(bool holds, const char *condition) {
    if (holds) return;
    (void)fprintf(stderr, "non-coherent memory: not true that %s\n", condition);
    abort();
}

static shadow *find(VkDeviceMemory memory) {
    shadow *each = shadows;
    for (; each->memory != memory; each++)
        REQUIRE(each + 1 < shadows + MOST_SHADOWS);
    return each;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *host,
                         VkDeviceMemory *out) {
    VkMemoryAllocateInfo real = *info;
    bool coherent = real.memoryTypeIndex == COHERENT_TWIN;
    if (coherent) real.memoryTypeIndex = staging_type;
    VkResult result = driver.vkAllocateMemory(device, &real, host, out);
    if (result == VK_SUCCESS)
        *find(VK_NULL_HANDLE) = (shadow){.memory = *out, .size = real.allocationSize, .coherent = coherent};
    return result;
}

void *REAL(calloc)(size_t count, size_t size);
void REAL(free)(void *block);

static void release(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *host) {
    shadow *found = find(memory);
    REAL(free)(found->copy);
    *found = (shadow){0};
    driver.vkFreeMemory(device, memory, host);
}

static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void **out) {
    shadow *found = find(memory);
    REQUIRE(!found->copy && offset == 0 && size == VK_WHOLE_SIZE);
    VkResult result = driver.vkMapMemory(device, memory, offset, size, flags, out);
    if (found->coherent) return result;
    found->real = *out;
    *out = found->copy = REAL(calloc)(1, found->size);
    return result;
}

// The rules are VUID-VkMappedMemoryRange-memory-00684, -size-00685, -offset-00687 and -size-01390.
static VkResult exchange(uint32_t count, const VkMappedMemoryRange *ranges, bool flush) {
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        const shadow *found = find(range->memory);
        uint64_t end = range->offset + range->size;
        REQUIRE(found->copy && end <= found->size);
        REQUIRE(range->offset % atom == 0 && (range->size % atom == 0 || end == found->size));
        uint8_t *real = found->real + range->offset, *copy = found->copy + range->offset;
        memcpy(flush ? real : copy, flush ? copy : real, range->size);
    }
    return VK_SUCCESS;
}

static VkResult flush(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges) {
    (void)device;
    return exchange(count, ranges, true);
}

static VkResult invalidate(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges) {
    (void)device;
    return exchange(count, ranges, false);
}

WRAPPED(int, churn_choose_staging_type, const churn_profile *memory, uint32_t mask) {
    int type = REAL(churn_choose_staging_type)(memory, mask);
    return type < 0 ? COHERENT_TWIN : type;
}

void rig_shadow_memory(churn_gpu *gpu) {
    churn_profile *memory = &gpu->info.memory;
    staging_type = (uint32_t)churn_choose_staging_type(memory, UINT32_MAX);
    memory->types[COHERENT_TWIN] = memory->types[staging_type];
    for (uint32_t i = 0; i < memory->type_count; i++)
        memory->types[i].flags &= ~(uint32_t)CHURN_HOST_COHERENT;
    atom = gpu->limits.nonCoherentAtomSize;

    driver = gpu->vk;
    gpu->vk.vkAllocateMemory = allocate;
    gpu->vk.vkFreeMemory = release;
    gpu->vk.vkMapMemory = map;
    gpu->vk.vkFlushMappedMemoryRanges = flush;
    gpu->vk.vkInvalidateMappedMemoryRanges = invalidate;
}
