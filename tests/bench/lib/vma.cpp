// bench.vma: replays a workload on Vulkan Memory Allocator, the peer. It gets every advantage that it offers:
// no locks, and no granularity.
#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1000000
#include <vk_mem_alloc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

extern "C" {
#include "trace.h"
}

namespace {

void check(VkResult result) {
    if (result >= 0) return;
    std::fprintf(stderr, "bench.vma: Vulkan error %d\n", result);
    std::exit(1);
}

// The device that vkchurn opened, by its name. It lasts as long as the process.
VmaAllocatorCreateInfo gpu;

int open_gpu(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    VkInstanceCreateInfo instance = {};
    instance.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    check(vkCreateInstance(&instance, nullptr, &gpu.instance));
    VkPhysicalDevice devices[16];
    uint32_t count = 16;
    check(vkEnumeratePhysicalDevices(gpu.instance, &count, devices));
    for (uint32_t i = count; i-- > 0;) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (!std::strcmp(properties.deviceName, name)) gpu.physicalDevice = devices[i];
    }
    luaL_argcheck(L, gpu.physicalDevice, 1, "no such device");

    float priority = 1;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    VkDeviceCreateInfo device = {};
    device.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    device.queueCreateInfoCount = 1;
    device.pQueueCreateInfos = &queue;
    check(vkCreateDevice(gpu.physicalDevice, &device, nullptr, &gpu.device));
    gpu.flags = VMA_ALLOCATOR_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
    return 0;
}

class Pool {
  public:
    uint64_t blocks = 0, peak_blocks = 0;

    explicit Pool(size_t ids) : allocations(ids) {
        VmaDeviceMemoryCallbacks callbacks = {count_block<1>, count_block<-1>, this};
        VmaAllocatorCreateInfo info = gpu;
        info.pDeviceMemoryCallbacks = &callbacks;
        check(vmaCreateAllocator(&info, &allocator));

        VmaPoolCreateInfo pool = {};
        pool.flags = VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT;
        pool.blockSize = BENCH_BLOCK_SIZE;
        request.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        check(vmaFindMemoryTypeIndex(allocator, UINT32_MAX, &request, &pool.memoryTypeIndex));
        check(vmaCreatePool(allocator, &pool, &request.pool));
    }

    ~Pool() {
        vmaFreeMemoryPages(allocator, allocations.size(), allocations.data());
        vmaDestroyPool(allocator, request.pool);
        vmaDestroyAllocator(allocator);
    }

    void apply(const trace_op &op) {
        if (op.kind == TRACE_ALLOCATE) {
            VkMemoryRequirements needs = {op.size, op.alignment, UINT32_MAX};
            check(vmaAllocateMemory(allocator, &needs, &request, &allocations[op.id], nullptr));
        } else if (op.kind == TRACE_FREE) {
            vmaFreeMemory(allocator, allocations[op.id]);
            allocations[op.id] = nullptr;
        }
    }

  private:
    VmaAllocator allocator = nullptr;
    VmaAllocationCreateInfo request = {};
    std::vector<VmaAllocation> allocations;

    template <int change>
    static void count_block(VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize, void *self) {
        auto *pool = static_cast<Pool *>(self);
        pool->blocks += change;
        pool->peak_blocks = std::max(pool->peak_blocks, pool->blocks);
    }
};

// (trace) -> seconds
int placement(lua_State *L) {
    trace ops = check_trace(L);
    std::vector<VmaVirtualAllocation> allocations(ops.ids);
    VmaVirtualBlockCreateInfo info = {BENCH_VIRTUAL_SIZE, 0, nullptr};
    VmaVirtualBlock block;
    check(vmaCreateVirtualBlock(&info, &block));

    double start = cpu_seconds();
    for (const trace_op *op = ops.begin; op < ops.end; op++) {
        VmaVirtualAllocationCreateInfo request = {op->size, op->alignment, 0, nullptr};
        if (op->kind == TRACE_ALLOCATE)
            check(vmaVirtualAllocate(block, &request, &allocations[op->id], nullptr));
        if (op->kind == TRACE_FREE) vmaVirtualFree(block, allocations[op->id]);
    }
    lua_pushnumber(L, cpu_seconds() - start);
    vmaClearVirtualBlock(block);
    vmaDestroyVirtualBlock(block);
    return 1;
}

// (trace) -> seconds, peak blocks
int pool(lua_State *L) {
    trace ops = check_trace(L);
    Pool pool(ops.ids);
    double start = cpu_seconds();
    for (const trace_op *op = ops.begin; op < ops.end; op++)
        pool.apply(*op);
    lua_pushnumber(L, cpu_seconds() - start);
    lua_pushinteger(L, static_cast<lua_Integer>(pool.peak_blocks));
    return 2;
}

} // namespace

extern "C" __attribute__((visibility("default"))) int luaopen_bench_vma(lua_State *L) {
    const luaL_Reg functions[] = {{"open", open_gpu},
                                  {"placement", placement},
                                  {"pool", pool},

                                  {nullptr, nullptr}};
    luaL_newlib(L, functions);
    return 1;
}
