// bench.floor: the least that a transfer can cost, in plain libc and Vulkan on the device of a Lua `dev`.
#include "churn.h"
#include "gpu/gpu.h"
#include "profile/types.h"
#include "proxy.h"
#include "resource/region.h"

#include <string.h>

#define LINK "bench.link"

// A mapped buffer, a device-local one of the same size, and what it takes to copy between them.
typedef struct {
    churn_gpu *gpu;
    churn_queue queue;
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

// floor.link(dev, size, for_textures). Close it before the device. A link for textures has no mapped buffer,
// and uses the graphics queue, as only that one copies every format.
static int open_link(lua_State *L) {
    luaL_checktype(L, 1, LUA_TUSERDATA);
    churn_gpu *gpu = ((device_proxy *)lua_touserdata(L, 1))->core->gpu;
    size_t size = (size_t)luaL_checkinteger(L, 2);
    bool for_textures = lua_toboolean(L, 3);
    copy_link *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (copy_link){.gpu = gpu, .queue = for_textures ? CHURN_GRAPHICS : CHURN_TRANSFER, .size = size};
    luaL_setmetatable(L, LINK);

    make_buffer(L, self, false, &self->device.buffer, &self->device.memory);
    if (!for_textures) {
        make_buffer(L, self, true, &self->host.buffer, &self->host.memory);
        TRY(vkMapMemory, gpu->device, self->host.memory, 0, VK_WHOLE_SIZE, 0, &self->mapped);
    }
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         .queueFamilyIndex = gpu->info.queues[self->queue].family};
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

static void begin_commands(lua_State *L, const copy_link *self) {
    TRY(vkBeginCommandBuffer, self->commands,
        &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
}

static void run_commands(lua_State *L, const copy_link *self) {
    const churn_gpu *gpu = self->gpu;
    TRY(vkEndCommandBuffer, self->commands);
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &self->commands};
    TRY(vkQueueSubmit, gpu->queues[self->queue], 1, &submit, self->fence);
    TRY(vkWaitForFences, gpu->device, 1, &self->fence, VK_TRUE, UINT64_MAX);
    TRY(vkResetFences, gpu->device, 1, &self->fence);
}

// link:run("up" | "down"): one command on the transfer queue, recorded, submitted and waited for.
static int link_run(lua_State *L) {
    enum { UP, DOWN };
    copy_link *self = luaL_checkudata(L, 1, LINK);
    int what = luaL_checkoption(L, 2, NULL, (const char *const[]){"up", "down", NULL});
    const churn_gpu *gpu = self->gpu;
    VkBuffer host = self->host.buffer, device = self->device.buffer;
    begin_commands(L, self);
    gpu->vk.vkCmdCopyBuffer(self->commands, what == UP ? host : device, what == UP ? device : host, 1,
                            &(VkBufferCopy){.size = self->size});
    run_commands(L, self);
    return 0;
}

static void copy_texture(const copy_link *self, const resource *texture, uint64_t offset, bool to_texture) {
    VkBufferImageCopy regions[32];
    uint32_t count = texture->shape.mips;
    for (uint32_t mip = 0; mip < count; mip++) {
        churn_region plane = churn_whole_plane(&texture->shape, mip, 0, first_aspect(texture->shape.format));
        regions[mip] = (VkBufferImageCopy){.bufferOffset = offset,
                                           .imageSubresource = {vk_aspect(plane.aspect), mip, 0, 1},
                                           .imageExtent = {plane.width, plane.height, 1}};
        offset += churn_host_layout(&texture->shape, &plane).packed;
    }
    const struct VolkDeviceTable *vk = &self->gpu->vk;
    VkImage image = texture->vk.image;
    if (to_texture) {
        vk->vkCmdCopyBufferToImage(self->commands, self->device.buffer, image, VK_IMAGE_LAYOUT_GENERAL, count,
                                   regions);
    } else {
        vk->vkCmdCopyImageToBuffer(self->commands, image, VK_IMAGE_LAYOUT_GENERAL, self->device.buffer, count,
                                   regions);
    }
}

// link:copy_textures("in" | "out", textures): one copy command for each, from or to the device-local buffer.
// Each is idle and in the general layout, and has one layer and one aspect.
static int link_copy_textures(lua_State *L) {
    copy_link *self = luaL_checkudata(L, 1, LINK);
    bool to_texture = luaL_checkoption(L, 2, NULL, (const char *const[]){"out", "in", NULL});
    uint64_t offset = 0;
    begin_commands(L, self);
    for (lua_Integer i = 1; lua_geti(L, 3, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        const proxy *given = lua_touserdata(L, -1);
        const resource *texture = churn_find_resource(given->device->core->resources, given->binding.object);
        copy_texture(self, texture, offset, to_texture);
        offset += texture->size;
    }
    run_commands(L, self);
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
    static const luaL_Reg methods[] = {{"write", link_write},   {"read", link_read},
                                       {"run", link_run},       {"copy_textures", link_copy_textures},
                                       {"__close", link_close}, {0}};
    static const luaL_Reg functions[] = {{"link", open_link}, {"same_bytes", same_bytes}, {0}};
    luaL_newmetatable(L, LINK);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
