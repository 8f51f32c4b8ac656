// bench.binds: one plain vkQueueBindSparse of all of a sparse resource, on the device of a Lua `dev`.
#include "churn.h"

#include "base/stopwatch.h"
#include "proxy.h"
#include "resource/sparse.h"

enum { MOST_PAGES = 10000 };

static VkSparseMemoryBind ranges[MOST_PAGES];
static VkSparseImageMemoryBind tiles[MOST_PAGES];

static void list_pages(const resource *res, VkDeviceMemory memory, uint64_t pages_in_a_range) {
    const page_map *map = &res->sparse->map;
    for (uint32_t i = 0; i < map->count; i++) {
        uint64_t size = map->page_size * pages_in_a_range;
        ranges[i] = (VkSparseMemoryBind){i * size, size, memory, i * size, 0};
        if (!is_texture(res)) continue;
        page_corner corner = churn_page_corner(&res->history, i);
        tiles[i] = (VkSparseImageMemoryBind){.subresource.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
                                             .offset = {(int32_t)corner.x, (int32_t)corner.y, 0},
                                             .extent = {map->tile_width, map->tile_height, 1},
                                             .memory = memory,
                                             .memoryOffset = i * map->page_size};
    }
}

// binds.plain(res, as_one_range) gives the seconds from the call until the queue is idle. The memory is at
// hand, and is freed afterwards, so the resource is of no more use. A texture has one mip of whole tiles.
static int plain(lua_State *L) {
    luaL_checktype(L, 1, LUA_TUSERDATA);
    const proxy *given = lua_touserdata(L, 1);
    churn_device *dev = given->device->core;
    churn_gpu *gpu = dev->gpu;
    const resource *res = churn_find_resource(dev->resources, given->binding.object);
    luaL_argcheck(L, res && res->sparse && res->sparse->map.count <= MOST_PAGES, 1,
                  "not a sparse resource that fits");
    uint32_t count = (uint32_t)res->sparse->map.count, in_a_range = lua_toboolean(L, 2) ? count : 1;
    real_memory real;
    if (!churn_real_memory_allocate(GPU_OF(dev),
                                    (uint32_t)churn_choose_real_type(gpu, VKCHURN_FOR_GPU, res->real_types),
                                    count * res->sparse->map.page_size, &real))
        return luaL_error(L, "%s", dev->sink->fault.message);
    list_pages(res, real.memory, in_a_range);

    VkSparseBufferMemoryBindInfo buffer = {res->vk.buffer, count / in_a_range, ranges};
    VkSparseImageMemoryBindInfo image = {res->vk.image, count, tiles};
    VkBindSparseInfo info = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                             .bufferBindCount = !is_texture(res),
                             .pBufferBinds = &buffer,
                             .imageBindCount = is_texture(res),
                             .pImageBinds = &image};
    VkQueue queue = gpu->bind_queues[CHURN_TRANSFER];
    double started = stopwatch_ms();
    bool failed =
        gpu->vk.vkQueueBindSparse(queue, 1, &info, VK_NULL_HANDLE) || gpu->vk.vkQueueWaitIdle(queue);
    lua_pushnumber(L, (stopwatch_ms() - started) / 1000);
    churn_real_memory_free(GPU_OF(dev), &real);
    return failed ? luaL_error(L, "the driver refused the bind") : 1;
}

__attribute__((visibility("default"))) int luaopen_bench_binds(lua_State *L);

int luaopen_bench_binds(lua_State *L) {
    static const luaL_Reg functions[] = {{"plain", plain}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
