#include "memory/backing.h"

#include "base/math.h"
#include "device/device.h"

// Drivers need not refuse what is past their limits, so the core does.
static bool within_limits(const churn_gpu *gpu, uint32_t real_type, uint64_t size) {
    const churn_profile *real = &gpu->info.memory;
    return size <= real->max_allocation_size && size <= real->heaps[real->types[real_type].heap].size &&
           gpu->allocations < real->max_allocations;
}

bool churn_backing_create(churn_device *dev, uint32_t real_type, uint64_t size, bool map, backing *out) {
    churn_gpu *gpu = dev->gpu;
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = &flags,
                                 .allocationSize = size,
                                 .memoryTypeIndex = real_type};
    backing real = {.size = size, .coherent = gpu->info.memory.types[real_type].flags & CHURN_HOST_COHERENT};
    VkResult result = within_limits(gpu, real_type, size)
                          ? gpu->vk.vkAllocateMemory(gpu->device, &info, NULL, &real.memory)
                          : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
        (void)FAIL(
            dev, CHURN_OUT_OF_MEMORY,
            "the real device (%s) cannot give a block of %s. Use smaller blocks, or dev:allocate, which "
            "takes no real memory under a profile",
            gpu->info.name, churn_size_phrase(size).text);
        dev->fault.cause = CHURN_BACKING;
        dev->fault.requested = size;
        return false;
    }
    if (!churn_vk(dev, result, "vkAllocateMemory")) return false;
    gpu->allocations++;

    void *mapped = NULL;
    if (map && !VK_TRY(dev, vkMapMemory, gpu->device, real.memory, 0, VK_WHOLE_SIZE, 0, &mapped)) {
        churn_backing_destroy(dev, &real);
        return false;
    }
    real.mapped = mapped;
    *out = real;
    return true;
}

void churn_backing_destroy(churn_device *dev, backing *real) {
    if (!real->memory) return;
    dev->gpu->vk.vkFreeMemory(dev->gpu->device, real->memory, NULL);
    dev->gpu->allocations--;
    *real = (backing){0};
}

static VkMappedMemoryRange whole_atoms(const churn_device *dev, const backing *real, uint64_t offset,
                                       uint64_t size) {
    uint64_t atom = dev->gpu->limits.nonCoherentAtomSize, begin = align_down(offset, atom);
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = real->memory,
                                 .offset = begin,
                                 .size = min_u64(align_up(offset + size, atom), real->size) - begin};
}

bool churn_backing_flush(churn_device *dev, const backing *real, uint64_t offset, uint64_t size) {
    if (real->coherent) return true;
    VkMappedMemoryRange range = whole_atoms(dev, real, offset, size);
    return VK_TRY(dev, vkFlushMappedMemoryRanges, dev->gpu->device, 1, &range);
}

bool churn_backing_invalidate(churn_device *dev, const backing *real, uint64_t offset, uint64_t size) {
    if (real->coherent) return true;
    VkMappedMemoryRange range = whole_atoms(dev, real, offset, size);
    return VK_TRY(dev, vkInvalidateMappedMemoryRanges, dev->gpu->device, 1, &range);
}
