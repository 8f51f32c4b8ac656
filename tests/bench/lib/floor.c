// bench.floor: the least that a transfer can cost, in plain libc and Vulkan on the device of a Lua `dev`.
#include "churn.h"
#include "gpu/gpu.h"
#include "profile/types.h"
#include "proxy.h"

#include <string.h>

#define LINK "bench.link"

// A mapped buffer, a device-local one of the same size, and what it takes to copy between them.
typedef struct {
    churn_gpu *gpu;
    size_t size;
    struct {
        VkBuffer buffer;
        VkDeviceMemory memory;
    } host, device;
    void *mapped;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} copy_link;

#define TRY(function, ...)                                                                                   \
    (void)(self->gpu->vk.function(__VA_ARGS__) == VK_SUCCESS || luaL_error(L, #function " failed"))

static void make_buffer(lua_State *L, copy_link *self, bool staging, VkBuffer *buffer,
                        VkDeviceMemory *memory) {
    churn_gpu *gpu = self->gpu;
    VkBufferCreateInfo description = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = self->size,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    TRY(vkCreateBuffer, gpu->device, &description, NULL, buffer);
    VkMemoryRequirements needs;
    gpu->vk.vkGetBufferMemoryRequirements(gpu->device, *buffer, &needs);
    VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex =
            (uint32_t)(staging
                           ? churn_choose_staging_type(&gpu->info.memory, needs.memoryTypeBits)
                           : churn_choose_type(&gpu->info.memory, VKCHURN_FOR_GPU, needs.memoryTypeBits))};
    TRY(vkAllocateMemory, gpu->device, &allocation, NULL, memory);
    TRY(vkBindBufferMemory, gpu->device, *buffer, *memory, 0);
}

// floor.link(dev, size). Close it before the device.
static int open_link(lua_State *L) {
    luaL_checktype(L, 1, LUA_TUSERDATA);
    churn_gpu *gpu = ((device_proxy *)lua_touserdata(L, 1))->core->gpu;
    size_t size = (size_t)luaL_checkinteger(L, 2);
    copy_link *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (copy_link){.gpu = gpu, .size = size};
    luaL_setmetatable(L, LINK);

    make_buffer(L, self, true, &self->host.buffer, &self->host.memory);
    make_buffer(L, self, false, &self->device.buffer, &self->device.memory);
    TRY(vkMapMemory, gpu->device, self->host.memory, 0, VK_WHOLE_SIZE, 0, &self->mapped);
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         .queueFamilyIndex = gpu->info.queues[CHURN_TRANSFER].family};
    TRY(vkCreateCommandPool, gpu->device, &pool_info, NULL, &self->pool);
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = self->pool,
                                            .commandBufferCount = 1};
    TRY(vkAllocateCommandBuffers, gpu->device, &commands, &self->commands);
    TRY(vkCreateFence, gpu->device, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL,
        &self->fence);
    return 1;
}

static int link_close(lua_State *L) {
    copy_link *self = luaL_checkudata(L, 1, LINK);
    const struct VolkDeviceTable *vk = &self->gpu->vk;
    VkDevice device = self->gpu->device;
    vk->vkDestroyFence(device, self->fence, NULL);
    vk->vkDestroyCommandPool(device, self->pool, NULL);
    vk->vkDestroyBuffer(device, self->host.buffer, NULL);
    vk->vkDestroyBuffer(device, self->device.buffer, NULL);
    vk->vkFreeMemory(device, self->host.memory, NULL);
    vk->vkFreeMemory(device, self->device.memory, NULL);
    return 0;
}

// One memcpy into the mapped buffer.
static int link_write(lua_State *L) {
    copy_link *self = luaL_checkudata(L, 1, LINK);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    luaL_argcheck(L, size <= self->size, 2, "too long");
    memcpy(self->mapped, bytes, size);
    return 0;
}

// One memcpy out of it, into a new string: bytes cannot reach Lua for less.
static int link_read(lua_State *L) {
    const copy_link *self = luaL_checkudata(L, 1, LINK);
    lua_pushlstring(L, self->mapped, self->size);
    return 1;
}

// link:run("up" | "down" | "fill"): one command on the transfer queue, recorded, submitted and waited for.
static int link_run(lua_State *L) {
    enum { UP, DOWN, FILL };
    copy_link *self = luaL_checkudata(L, 1, LINK);
    int what = luaL_checkoption(L, 2, NULL, (const char *const[]){"up", "down", "fill", NULL});
    const churn_gpu *gpu = self->gpu;
    VkBuffer host = self->host.buffer, device = self->device.buffer;
    TRY(vkBeginCommandBuffer, self->commands,
        &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    if (what == FILL) {
        gpu->vk.vkCmdFillBuffer(self->commands, device, 0, VK_WHOLE_SIZE, 1);
    } else {
        gpu->vk.vkCmdCopyBuffer(self->commands, what == UP ? host : device, what == UP ? device : host, 1,
                                &(VkBufferCopy){.size = self->size});
    }
    TRY(vkEndCommandBuffer, self->commands);
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &self->commands};
    TRY(vkQueueSubmit, gpu->queues[CHURN_TRANSFER], 1, &submit, self->fence);
    TRY(vkWaitForFences, gpu->device, 1, &self->fence, VK_TRUE, UINT64_MAX);
    TRY(vkResetFences, gpu->device, 1, &self->fence);
    return 0;
}

static int same_bytes(lua_State *L) {
    size_t size, other_size;
    const char *one = luaL_checklstring(L, 1, &size), *other = luaL_checklstring(L, 2, &other_size);
    lua_pushboolean(L, size == other_size && memcmp(one, other, size) == 0);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_floor(lua_State *L);

int luaopen_bench_floor(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"write", link_write}, {"read", link_read}, {"run", link_run}, {"__close", link_close}, {0}};
    static const luaL_Reg functions[] = {{"link", open_link}, {"same_bytes", same_bytes}, {0}};
    luaL_newmetatable(L, LINK);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
