#include "fault.h"

#include "open.h"
#include "site.h"
#include "table.h"

#include <lauxlib.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *const fault_type = "vkchurn.fault", *const access_type = "vkchurn.access";

static void push_new_fault(lua_State *L, const char *code, const char *message) {
    luaL_checkstack(L, 8, NULL);
    lua_createtable(L, 0, 8);
    luaL_setmetatable(L, fault_type);
    set_string(L, "code", code);
    set_string(L, "message", message);
}

static void set_caller_site(lua_State *L) {
    lua_Debug frame;
    const char *path = churn_lua_caller(L, &frame);
    if (!path) return;
    set_string(L, "file", path);
    set_integer(L, "line", (uint64_t)frame.currentline);
}

// One of the two accesses that a hazard is between.
static void set_access(lua_State *L, const char *key, const churn_device *dev,
                       const churn_fault_access *access) {
    if (!access->access) return;
    lua_createtable(L, 0, 6);
    luaL_setmetatable(L, access_type);
    set_string(L, "access", access->access);
    set_string(L, "stage", access->stage);
    set_string(L, "queue", access->queue);
    set_integer(L, "frame", access->frame);
    if (access->value) set_integer(L, "value", access->value);
    set_site(L, dev, access->site);
    lua_setfield(L, -2, key);
}

static void set_cure(lua_State *L, const churn_cure *cure) {
    lua_createtable(L, 0, 4);
    if (cure->full) set_string(L, "strategy", "full");
    if (cure->room) set_integer(L, "room", cure->room);
    if (cure->alignment > 1) set_integer(L, "alignment", cure->alignment);
    if (cure->image) set_string(L, "kind", "image");
    // Only a request that names a pool can need one. A script's description is its call's second argument,
    // and a replay has none.
    if (cure->pool && lua_istable(L, 2)) {
        lua_pushliteral(L, "pool");
        lua_rawget(L, 2);
        lua_setfield(L, -2, "pool");
    }
    lua_setfield(L, -2, "cure");
}

void churn_lua_push_fault(lua_State *L, const churn_device *dev, const churn_fault *fault) {
    push_new_fault(L, churn_code_names[fault->code], fault->message);
    if (*fault->resource) set_string(L, "resource", fault->resource);
    if (fault->format) set_integer(L, "wording", churn_checksum(fault->format, strlen(fault->format)));
    if (fault->cause) set_string(L, "cause", churn_cause_names[fault->cause]);
    if (fault->code == CHURN_CORRUPTED) set_integer(L, "offset", fault->offset);
    if (fault->code == CHURN_OUT_OF_MEMORY) {
        if (fault->pool) set_integer(L, "pool", fault->pool);
        if (fault->cure.found) set_cure(L, &fault->cure);
        set_integer(L, "requested", fault->requested);
        set_integer(L, "free", fault->free);
        set_integer(L, "largest_free", fault->largest_free);
        set_integer(L, "memory_heap", fault->memory_heap);
    }
    if (!dev) {
        set_caller_site(L);
        return;
    }
    set_site(L, dev, fault->site);
    set_integer(L, "frame", churn_frame(dev->sink));
    set_access(L, "earlier", dev, &fault->earlier);
    set_access(L, "later", dev, &fault->later);
}

// lua_error() never returns, but is not declared so.
static _Noreturn void raise_top(lua_State *L) {
    lua_error(L);
    abort();
}

void churn_lua_raise(lua_State *L, const churn_device *dev, const churn_fault *fault) {
    churn_lua_push_fault(L, dev, fault);
    raise_top(L);
}

void churn_lua_fail(lua_State *L, churn_code code, const char *format, ...) {
    luaL_checkstack(L, 4, NULL);
    va_list arguments;
    va_start(arguments, format);
    const char *message = lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    push_new_fault(L, churn_code_names[code], message);
    set_caller_site(L);
    raise_top(L);
}

static int new_fault(lua_State *L) {
    push_new_fault(L, luaL_checkstring(L, 1), luaL_checkstring(L, 2));
    set_caller_site(L);
    return 1;
}

// on_refusal(listener?): has listener(dev, fault) called at each refused request, before the script can catch
// the fault. Returns the listener that this one replaces.
static int on_refusal(lua_State *L) {
    lua_settop(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, REFUSAL_LISTENER);
    lua_insert(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, REFUSAL_LISTENER);
    return 1;
}

// scripts/vkchurn/base/fault.lua fills the two metatables.
void churn_lua_open_faults(lua_State *L) {
    luaL_newmetatable(L, access_type);
    lua_setfield(L, -2, "access_metatable");
    luaL_newmetatable(L, fault_type);
    lua_setfield(L, -2, "fault_metatable");
    set_flags(L, "codes", (2U << CHURN_NO_DEVICE) - 1, churn_code_names);
    luaL_setfuncs(L, (const luaL_Reg[]){{"new_fault", new_fault}, {"on_refusal", on_refusal}, {0}}, 0);
}
