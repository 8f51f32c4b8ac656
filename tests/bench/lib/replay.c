// bench.replay: replays a workload on the core from C, as bench.vma does on the peer.
#include "churn.h"
#include "placement/space.h"
#include "trace.h"

#include <malloc.h>
#include <string.h>

// Collected by Lua, so that an error leaks nothing that matters.
static void *new_array(lua_State *L, size_t count, size_t size) {
    return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

// (trace) -> seconds
static int placement(lua_State *L) {
    trace ops = check_trace(L);
    space_range *ranges = new_array(L, ops.ids, sizeof *ranges);
    churn_space *space = churn_space_create(1);
    if (!space || !churn_space_prepare_block(space, BENCH_VIRTUAL_SIZE))
        return luaL_error(L, "out of memory");
    churn_space_add_block(space, BENCH_VIRTUAL_SIZE);

    double start = cpu_seconds();
    for (const trace_op *op = ops.begin; op < ops.end; op++) {
        if (op->kind == TRACE_ALLOCATE) {
            space_request request = {op->size, op->alignment, op->id, .movable = true};
            if (!churn_space_prepare(space) || !(ranges[op->id] = churn_space_take(space, &request)))
                return luaL_error(L, "no place for an allocation");
        } else if (op->kind == TRACE_FREE) {
            churn_space_give_back(space, ranges[op->id]);
        }
    }
    lua_pushnumber(L, cpu_seconds() - start);
    churn_space_destroy(space);
    return 1;
}

static churn_device *open_device(lua_State *L, const churn_profile *profile) {
    static churn_gpu *gpu; // slow to open, so it lasts as long as the process
    churn_fault fault;
    if (!gpu) gpu = churn_gpu_open(&(churn_gpu_desc){0}, &fault);
    churn_device *dev =
        gpu ? churn_open(gpu, &(churn_device_desc){.profile = profile, .block_size = BENCH_BLOCK_SIZE},
                         &fault)
            : NULL;
    if (!dev) luaL_error(L, "%s", fault.message);
    return dev;
}

static void close_device(churn_device *dev) {
    churn_fault fault;
    churn_close(dev, &fault);
}

static inline void apply(lua_State *L, churn_device *dev, const trace_op *op, churn_handle *handles) {
    static churn_allocation_desc desc;
    bool done = true;
    if (op->kind == TRACE_ALLOCATE) {
        desc.size = op->size;
        desc.place.alignment = op->alignment;
        done = churn_allocate(dev->resources, &desc, &handles[op->id]);
    } else if (op->kind == TRACE_FREE) {
        done = churn_release(dev->resources, handles[op->id]);
    }
    if (!done) luaL_error(L, "%s", churn_last_fault(dev->sink)->message);
}

// (trace) -> seconds
static int pool(lua_State *L) {
    trace ops = check_trace(L);
    churn_handle *handles = new_array(L, ops.ids, sizeof *handles);
    churn_device *dev = open_device(L, NULL);
    double start = cpu_seconds();
    for (const trace_op *op = ops.begin; op < ops.end; op++)
        apply(L, dev, op, handles);
    lua_pushnumber(L, cpu_seconds() - start);
    close_device(dev);
    return 1;
}

typedef struct {
    lua_Integer now, peak;
} block_count;

static void count_blocks(void *context, const churn_event *event) {
    block_count *count = context;
    count->now += (event->type == CHURN_EVENT_BLOCK_ADDED) - (event->type == CHURN_EVENT_BLOCK_FREED);
    if (count->now > count->peak) count->peak = count->now;
}

static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// (trace) -> peak blocks, and the host bytes held at the end. The blocks take no real memory.
static int footprint(lua_State *L) {
    trace ops = check_trace(L);
    churn_handle *handles = new_array(L, ops.ids, sizeof *handles);
    churn_profile roomy = {.heap_count = 1,
                           .type_count = 1,
                           .heaps = {{BENCH_VIRTUAL_SIZE, true}},
                           .types = {{0, CHURN_DEVICE_LOCAL}}};
    churn_device *dev = open_device(L, &roomy);
    block_count blocks = {0};
    churn_listener listener = {.hear = count_blocks, .context = &blocks};
    churn_listen(dev->ledger, &listener);
    size_t before = heap_bytes();
    for (const trace_op *op = ops.begin; op < ops.end; op++)
        apply(L, dev, op, handles);
    churn_stats stats;
    churn_get_stats(dev, CHURN_ALL_STATS, &stats);
    lua_pushinteger(L, blocks.peak);
    lua_pushinteger(L, (lua_Integer)(heap_bytes() - before));
    close_device(dev);
    return 2;
}

// (block size) -> the host bytes of a space with one such block and one range
static int small_space(lua_State *L) {
    enum { SPACES = 100 }; // so that chunks which malloc had at hand count for little
    uint64_t block_size = (uint64_t)luaL_checkinteger(L, 1);
    churn_space *spaces[SPACES];
    size_t before = heap_bytes();
    for (size_t i = 0; i < SPACES; i++) {
        spaces[i] = churn_space_create(1);
        if (!spaces[i] || !churn_space_prepare_block(spaces[i], block_size))
            return luaL_error(L, "out of memory");
        churn_space_add_block(spaces[i], block_size);
        churn_space_take(spaces[i], &(space_request){.size = 1, .alignment = 1});
        churn_space_largest_gap(spaces[i]);
    }
    lua_pushinteger(L, (lua_Integer)((heap_bytes() - before) / SPACES));
    for (size_t i = 0; i < SPACES; i++)
        churn_space_destroy(spaces[i]);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_replay(lua_State *L);

int luaopen_bench_replay(lua_State *L) {
    const luaL_Reg functions[] = {{"placement", placement},
                                  {"pool", pool},
                                  {"footprint", footprint},
                                  {"small_space", small_space},
                                  {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
