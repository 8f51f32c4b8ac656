// bench.probe: reaches into a Lua device, for what only a benchmark may know or change.
#include "churn.h"
#include "proxy.h"
#include "submit/queue.h"

static churn_device *device_at(lua_State *L) {
    luaL_checktype(L, 1, LUA_TUSERDATA);
    return ((device_proxy *)lua_touserdata(L, 1))->core;
}

// The peer of a move by shader: one vkCmdCopyBuffer for each buffer, on the same queue.
static int use_shaders(lua_State *L) {
    device_at(L)->gpu->shaders_beat_copies = lua_toboolean(L, 2);
    return 0;
}

// Those of immediate calls and observers.
static int own_submissions(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)device_at(L)->queues->batches.timelines[INTERNAL_TIMELINE].signalled);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_probe(lua_State *L);

int luaopen_bench_probe(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"use_shaders", use_shaders}, {"own_submissions", own_submissions}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
