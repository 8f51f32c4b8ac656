// direct_vma DEVICE TRACE STRATEGY MAX_MOVES: drives VMA on the real driver, with no code of vkchurn's, and
// prints each place and each move. tests/support/direct_vma.lua compares that with VMA under test.
#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1000000
#include <vk_mem_alloc.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace {

enum { ALLOCATE, FREE, DEFRAGMENT };

struct operation {
    uint32_t kind, id, size, alignment;
};

VmaAllocatorCreateInfo gpu;
VmaAllocator vma;
std::map<VkDeviceMemory, unsigned> block_ids;

void check(VkResult result) {
    if (result >= 0) return;
    std::fprintf(stderr, "Vulkan error %d\n", result);
    std::exit(1);
}

void open_gpu(const char *name) {
    VkInstanceCreateInfo instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    check(vkCreateInstance(&instance, nullptr, &gpu.instance));
    VkPhysicalDevice devices[16];
    uint32_t count = 16;
    check(vkEnumeratePhysicalDevices(gpu.instance, &count, devices));
    while (count-- > 0) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[count], &properties);
        if (std::strcmp(properties.deviceName, name) == 0) gpu.physicalDevice = devices[count];
    }
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
    check(vkCreateDevice(gpu.physicalDevice, &device, nullptr, &gpu.device));
}

// Lavapipe reports 2 GiB, which is too little for the workloads, but gives whatever is asked of it.
void get_larger_heaps(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *out) {
    vkGetPhysicalDeviceMemoryProperties(device, out);
    for (VkMemoryHeap &heap : out->memoryHeaps)
        heap.size *= 8;
}

void note_block(VmaAllocator, uint32_t, VkDeviceMemory memory, VkDeviceSize, void *) {
    static unsigned last_id;
    block_ids[memory] = ++last_id;
}

void print_place(VmaAllocation allocation) {
    VmaAllocationInfo info;
    vmaGetAllocationInfo(vma, allocation, &info);
    std::printf(" %u:%" PRIu64, block_ids[info.deviceMemory], info.offset);
}

void print_totals() {
    VmaTotalStatistics all;
    vmaCalculateStatistics(vma, &all);
    const VmaStatistics &total = all.total.statistics;
    std::printf("holds %u %" PRIu64 " %" PRIu64 "\n", total.blockCount, total.blockBytes,
                total.allocationBytes);
}

// What a workload aligns to 1 KiB or more stands for a texture. Above a granularity of 256 all are buffers,
// as VMA 3.3.0 would then misplace some.
VmaAllocation allocate(const operation &wanted) {
    const VkPhysicalDeviceProperties *properties;
    vmaGetPhysicalDeviceProperties(vma, &properties);
    bool is_image = wanted.alignment >= 1024 && properties->limits.bufferImageGranularity <= 256;
    VmaAllocationCreateInfo use = {0, VMA_MEMORY_USAGE_AUTO};
    VmaAllocation made;
    VkMemoryRequirements required;
    if (is_image) {
        VkImageCreateInfo info = {
            VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, nullptr, 0, VK_IMAGE_TYPE_2D,      VK_FORMAT_R8G8B8A8_UNORM,
            {512, wanted.size / 2048 + 1, 1},    1,       1, VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_TILING_OPTIMAL,
            VK_IMAGE_USAGE_SAMPLED_BIT};
        VkImage image;
        check(vmaCreateImage(vma, &info, &use, &image, &made, nullptr));
        vkGetImageMemoryRequirements(gpu.device, image, &required);
        vkDestroyImage(gpu.device, image, nullptr);
    } else {
        VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, wanted.size,
                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
        VkBuffer buffer;
        check(vmaCreateBufferWithAlignment(vma, &info, &use, wanted.alignment, &buffer, &made, nullptr));
        vkGetBufferMemoryRequirements(gpu.device, buffer, &required);
        required.alignment = std::max<VkDeviceSize>(required.alignment, wanted.alignment);
        vkDestroyBuffer(gpu.device, buffer, nullptr);
    }
    std::printf("%s %" PRIu64 " %" PRIu64, is_image ? "image" : "buffer", required.size, required.alignment);
    print_place(made);
    std::puts("");
    return made;
}

void defragment(const VmaDefragmentationInfo &info) {
    VmaDefragmentationContext job;
    VmaDefragmentationPassMoveInfo pass;
    check(vmaBeginDefragmentation(vma, &info, &job));
    while (vmaBeginDefragmentationPass(vma, job, &pass) == VK_INCOMPLETE) {
        for (uint32_t i = 0; i < pass.moveCount; i++) {
            std::printf("move");
            print_place(pass.pMoves[i].srcAllocation);
            print_place(pass.pMoves[i].dstTmpAllocation);
            std::puts("");
        }
        if (vmaEndDefragmentationPass(vma, job, &pass) == VK_SUCCESS) break;
    }
    vmaEndDefragmentation(vma, job, nullptr);
}

} // namespace

int main(int count, char **arguments) {
    std::FILE *trace = count == 5 ? std::fopen(arguments[2], "rb") : nullptr;
    if (!trace) return 2;
    open_gpu(arguments[1]);
    VmaDeviceMemoryCallbacks callbacks = {note_block};
    VmaVulkanFunctions functions = {};
    functions.vkGetPhysicalDeviceMemoryProperties = get_larger_heaps;
    gpu.pDeviceMemoryCallbacks = &callbacks;
    gpu.pVulkanFunctions = &functions;
    check(vmaCreateAllocator(&gpu, &vma));

    VmaDefragmentationInfo job = {};
    job.flags = std::strcmp(arguments[3], "fast") == 0   ? VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT
                : std::strcmp(arguments[3], "full") == 0 ? VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT
                                                         : VMA_DEFRAGMENTATION_FLAG_ALGORITHM_BALANCED_BIT;
    job.maxAllocationsPerPass = static_cast<uint32_t>(std::atoi(arguments[4]));
    std::map<uint32_t, VmaAllocation> live;
    for (operation next; std::fread(&next, sizeof next, 1, trace);) {
        if (next.kind == ALLOCATE) live[next.id] = allocate(next);
        if (next.kind == FREE) vmaFreeMemory(vma, live[next.id]);
        if (next.kind != DEFRAGMENT) continue;
        defragment(job);
        print_totals();
    }
}
