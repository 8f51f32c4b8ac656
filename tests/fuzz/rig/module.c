// The rig's Lua functions.
#include "rig.h"

#include "proxy.h"

#include <unistd.h>

static struct {
    failure kind;
    lua_Integer countdown;
    int depth; // of rig.call
    const char *fired;
} plan;

bool rig_fails(failure kind, const char *where) {
    if (!plan.depth || kind != plan.kind || !plan.countdown || --plan.countdown) return false;
    plan.fired = where;
    return true;
}

// rig.fail(kind, n): the n-th next chance of that failure, inside rig.call, is taken. 0 calls it off.
static int fail(lua_State *L) {
    static const char *const kinds[] = {"host", "lua", "driver", "device", "lost", NULL};
    plan.kind = (failure)luaL_checkoption(L, 1, NULL, kinds);
    plan.countdown = luaL_checkinteger(L, 2);
    plan.fired = NULL;
    return 0;
}

// What the planned failure hit, once it has.
static int fired(lua_State *L) {
    lua_pushstring(L, plan.fired);
    return 1;
}

// As pcall.
static int protected_call(lua_State *L) {
    lua_pushboolean(L, true);
    lua_insert(L, 1);
    if (!plan.depth++) rig_hook_lua(L, plan.countdown);
    bool succeeded = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0) == LUA_OK;
    if (!--plan.depth) rig_hook_lua(L, false);
    lua_pushboolean(L, succeeded);
    lua_replace(L, 1);
    return lua_gettop(L);
}

// The core's live host allocations, its Vulkan objects, and the bytes of the first.
static int held(lua_State *L) {
    lua_pushinteger(L, rig_host_allocations);
    lua_pushinteger(L, rig_vulkan_objects);
    lua_pushinteger(L, rig_host_bytes);
    return 3;
}

// Hashes of the device's memory, clock and objects, and the bytes in its blocks; nothing once it is closed.
static int state(lua_State *L) {
    churn_device *dev = churn_lua_check_proxy(L, 1, TYPE_BIT(TYPE_DEVICE), NULL, "the device")->device->core;
    if (!dev) return 0;
    uint64_t reserved;
    lua_pushinteger(L, (lua_Integer)rig_hash_memory(dev, &reserved));
    lua_pushinteger(L, (lua_Integer)rig_hash_clock(dev));
    lua_pushinteger(L, (lua_Integer)rig_hash_objects(dev));
    lua_pushinteger(L, (lua_Integer)reserved);
    return 4;
}

// The device that an object belongs to.
static int owner(lua_State *L) {
    const proxy *found = churn_lua_to_proxy(L, 1);
    if (!found || !found->device) return 0;
    churn_lua_push_device(L, 1);
    return 1;
}

// Makes the gpus that open from now on take the paths that lavapipe does not.
static int pretend(lua_State *L) {
    (void)L;
    rig_pretends = true;
    return 0;
}

// rig.mask(names): the gpus that open from now on lack the features and extensions that the text names.
static int mask(lua_State *L) {
    (void)snprintf(rig_masked_features, sizeof rig_masked_features, "%s", luaL_checkstring(L, 1));
    return 0;
}

// Undoes a loss, so that a sweep need not open a gpu for each. With `true`, the gpu is given up instead.
static int after_loss(lua_State *L) {
    rig_latest_gpu->lost = lua_toboolean(L, 1);
    rig_lost_gpu = NULL;
    return 0;
}

// Drops the compiled shaders of an idle device's gpu, so that they are built again.
static int forget_kernels(lua_State *L) {
    churn_gpu *gpu = churn_lua_device(L, 1)->gpu;
    churn_kernels_free(gpu);
    gpu->kernels = (kernel_cache){0};
    return 0;
}

// Ends the process unless it is called again within that many seconds, so that a hang is a failure.
static int deadline(lua_State *L) {
    alarm((unsigned)luaL_checkinteger(L, 1));
    return 0;
}

__attribute__((visibility("default"))) int luaopen_rig(lua_State *L);

int luaopen_rig(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"fail", fail},         {"fired", fired},           {"call", protected_call},
        {"held", held},         {"state", state},           {"pretend", pretend},
        {"mask", mask},         {"after_loss", after_loss}, {"forget_kernels", forget_kernels},
        {"deadline", deadline}, {"owner", owner},           {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
