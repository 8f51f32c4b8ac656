// A workload as traces.lua packs it, for the two modules that replay it.
#ifndef BENCH_TRACE_H
#define BENCH_TRACE_H

#include <lauxlib.h>
#include <lua.h>
#include <stdint.h>
#include <time.h>

#define BENCH_BLOCK_SIZE ((uint64_t)64 << 20)
#define BENCH_VIRTUAL_SIZE ((uint64_t)1 << 40) // one block that holds any workload

enum { TRACE_ALLOCATE, TRACE_FREE, TRACE_DEFRAGMENT };

typedef struct {
    uint32_t kind, id, size, alignment;
} trace_op;

typedef struct {
    const trace_op *begin, *end;
    size_t ids;
} trace;

// The first argument, which keeps the operations alive.
static inline trace check_trace(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_getfield(L, 1, "packed");
    lua_getfield(L, 1, "ids");
    size_t bytes;
    trace result;
    result.begin = (const trace_op *)luaL_checklstring(L, -2, &bytes);
    result.end = result.begin + bytes / sizeof(trace_op);
    result.ids = (size_t)luaL_checkinteger(L, -1);
    lua_pop(L, 2);
    return result;
}

static inline double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
