#include "gpu/real_memory.h"

#include "base/math.h"
#include "profile/types.h"

#include <string.h>

int churn_choose_real_type(const churn_gpu *gpu, vkchurn_purpose purpose, uint32_t mask) {
    // A type that buffers accept too lets buffers and textures share one allocation.
    if (mask & gpu->buffer_types) mask &= gpu->buffer_types;
    int type = churn_choose_type(&gpu->info.memory, purpose, mask);
    if (type >= 0 || purpose == VKCHURN_FOR_GPU) return type;
    // A profile may have a BAR or a host heap that the real device lacks.
    vkchurn_purpose stand_in = purpose == VKCHURN_FOR_EVICTION ? VKCHURN_FOR_GPU : VKCHURN_FOR_UPLOAD;
    return churn_choose_type(&gpu->info.memory, stand_in, mask);
}

// Drivers need not refuse what is past their limits, so the core does.
static bool within_limits(const churn_gpu *gpu, uint32_t type, uint64_t size) {
    const churn_profile *real = &gpu->info.memory;
    return size <= real->max_allocation_size && size <= real->heaps[real->types[type].heap].size &&
           gpu->allocations < real->max_allocations;
}

bool churn_real_memory_allocate(const gpu_context *context, uint32_t type, uint64_t size, real_memory *out) {
    churn_gpu *gpu = context->gpu;
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = &flags,
                                 .allocationSize = size,
                                 .memoryTypeIndex = type};
    real_memory real = {
        .size = size, .type = type, .coherent = gpu->info.memory.types[type].flags & CHURN_HOST_COHERENT};
    VkResult result = within_limits(gpu, type, size)
                          ? gpu->vk.vkAllocateMemory(gpu->device, &info, NULL, &real.memory)
                          : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
        (void)FAIL_BECAUSE(
            context, CHURN_OUT_OF_MEMORY, CHURN_BACKING,
            "the real device (%s) cannot give a block of %s. Use smaller blocks, or dev:allocate, which "
            "takes no real memory under a profile",
            gpu->info.name, churn_size_phrase(size).text);
        context->sink->fault.requested = size;
        return false;
    }
    if (!VK_CHECK(context, result, "vkAllocateMemory")) return false;
    gpu->allocations++;
    *out = real;
    return true;
}

// Only a discrete card has memory of its own.
static bool is_host_memory(const churn_gpu *gpu, uint32_t type) {
    return strcmp(gpu->info.type, "discrete") != 0 ||
           !(gpu->info.memory.types[type].flags & CHURN_DEVICE_LOCAL);
}

static bool count_host_memory(const gpu_context *context, real_memory *real) {
    churn_gpu *gpu = context->gpu;
    if (real->counted || !is_host_memory(gpu, real->type)) return true;
    real->counted = churn_take_host_memory(&gpu->host, context->sink, real->size, gpu->info.name,
                                           "Release something, use dev:allocate, which takes no real memory");
    return real->counted;
}

bool churn_real_memory_use(const gpu_context *context, real_memory *real, bool map) {
    if (!count_host_memory(context, real)) return false;
    if (!map || real->mapped) return true;
    void *mapped;
    if (!VK_TRY(context, vkMapMemory, context->gpu->device, real->memory, 0, VK_WHOLE_SIZE, 0, &mapped))
        return false;
    real->mapped = mapped;
    return true;
}

void churn_real_memory_free(const gpu_context *context, real_memory *real) {
    churn_gpu *gpu = context->gpu;
    if (!real->memory) return;
    gpu->vk.vkFreeMemory(gpu->device, real->memory, NULL);
    gpu->allocations--;
    if (real->counted) churn_return_host_memory(&gpu->host, real->size);
    *real = (real_memory){0};
}

static VkMappedMemoryRange whole_atoms(const gpu_context *context, const real_memory *real, uint64_t offset,
                                       uint64_t size) {
    uint64_t atom = context->gpu->limits.nonCoherentAtomSize, begin = align_down(offset, atom);
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = real->memory,
                                 .offset = begin,
                                 .size = min_u64(align_up(offset + size, atom), real->size) - begin};
}

bool churn_real_memory_flush(const gpu_context *context, const real_memory *real, uint64_t offset,
                             uint64_t size) {
    if (real->coherent) return true;
    VkMappedMemoryRange range = whole_atoms(context, real, offset, size);
    return VK_TRY(context, vkFlushMappedMemoryRanges, context->gpu->device, 1, &range);
}

bool churn_real_memory_invalidate(const gpu_context *context, const real_memory *real, uint64_t offset,
                                  uint64_t size) {
    if (real->coherent) return true;
    VkMappedMemoryRange range = whole_atoms(context, real, offset, size);
    return VK_TRY(context, vkInvalidateMappedMemoryRanges, context->gpu->device, 1, &range);
}
