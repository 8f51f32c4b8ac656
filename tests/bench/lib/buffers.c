// bench.buffers: a buffer's whole life in bare Vulkan calls, on the device of a Lua `dev`.
#include "churn.h"

#include "gpu/real_memory.h"
#include "proxy.h"

enum { LIVE = 1024, STRIDE = 8192 };

// buffers.churn(dev, count) replaces the oldest of 1,024 live buffers, `count` times. Sizes are as in
// objects.lua, and each has a fixed place, so there is no allocator to pay for.
static int churn(lua_State *L) {
    luaL_checktype(L, 1, LUA_TUSERDATA);
    churn_device *dev = ((device_proxy *)lua_touserdata(L, 1))->core;
    lua_Integer count = luaL_checkinteger(L, 2);
    churn_gpu *gpu = dev->gpu;
    real_memory real;
    if (!churn_real_memory_allocate(GPU_OF(dev), (uint32_t)__builtin_ctz(gpu->buffer_types),
                                    (uint64_t)LIVE * STRIDE, &real))
        return luaL_error(L, "%s", dev->sink->fault.message);

    VkBuffer live[LIVE] = {0};
    bool failed = false;
    for (lua_Integer i = 1; i <= count && !failed; i++) {
        VkBuffer *slot = &live[i % LIVE];
        VkMemoryRequirements needs;
        gpu->vk.vkDestroyBuffer(gpu->device, *slot, NULL);
        *slot = VK_NULL_HANDLE;
        failed =
            churn_gpu_buffer(gpu, 256 + i % 64 * 64, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, false, false, slot);
        if (failed) break;
        gpu->vk.vkGetBufferMemoryRequirements(gpu->device, *slot, &needs);
        failed = gpu->vk.vkBindBufferMemory(gpu->device, *slot, real.memory, i % LIVE * STRIDE);
    }
    for (size_t i = 0; i < LIVE; i++)
        gpu->vk.vkDestroyBuffer(gpu->device, live[i], NULL);
    churn_real_memory_free(GPU_OF(dev), &real);
    return failed ? luaL_error(L, "the driver refused a buffer") : 0;
}

__attribute__((visibility("default"))) int luaopen_bench_buffers(lua_State *L);

int luaopen_bench_buffers(lua_State *L) {
    static const luaL_Reg functions[] = {{"churn", churn}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
