// Prints the JSON dump of a real VMA allocator that holds N allocations with holes between them.
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>

#include "../support/vma_device.h"

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

static VmaAllocator open_allocator() {
    VmaAllocatorCreateInfo info = {};
    info.preferredLargeHeapBlockSize = 16 << 20;

    open_first_device(&info);
    VmaAllocator allocator = nullptr;
    check(vmaCreateAllocator(&info, &allocator), "vmaCreateAllocator");
    return allocator;
}

int main(int argc, char **argv) {
    const size_t live = argc == 2 ? std::strtoul(argv[1], nullptr, 10) : 0;
    if (live == 0) {
        std::fputs("usage: vma_dump ALLOCATIONS\n", stderr);
        return 2;
    }
    VmaAllocator allocator = open_allocator();
    VmaAllocationCreateInfo place = {};
    place.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    place.flags = VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT;

    std::mt19937 random(live);
    std::vector<VmaAllocation> allocations(live + live / 2);
    for (size_t i = 0; i < allocations.size(); i++) {
        const VkMemoryRequirements needs = {64 + random() % 4096, VkDeviceSize{16} << random() % 5, ~0U};
        check(vmaAllocateMemory(allocator, &needs, &place, &allocations[i], nullptr), "vmaAllocateMemory");
        vmaSetAllocationName(allocator, allocations[i], ("mesh \"" + std::to_string(i) + "\"").c_str());
    }
    std::shuffle(allocations.begin(), allocations.end(), random);
    vmaFreeMemoryPages(allocator, allocations.size() - live, allocations.data());

    char *dump = nullptr;
    vmaBuildStatsString(allocator, &dump, VK_TRUE);
    return std::puts(dump) < 0;
}
