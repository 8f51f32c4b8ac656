// Faults as Lua tables.
#include "bind.h"

#include <stdarg.h>
#include <stdlib.h>

static const char *const fault_type = "vkchurn.fault", *const witness_type = "vkchurn.access";

static void push_bare_fault(lua_State *L, const char *code, const char *message) {
    luaL_checkstack(L, 8, NULL);
    lua_createtable(L, 0, 8);
    luaL_setmetatable(L, fault_type);
    set_string(L, "code", code);
    set_string(L, "message", message);
}

static void blame_caller(lua_State *L) {
    site_finder finder = churn_lua_site_finder(L);
    lua_Debug frame;
    const char *path = churn_lua_caller(L, &finder, &frame);
    if (!path) return;
    set_string(L, "file", path);
    set_integer(L, "line", (uint64_t)frame.currentline);
}

static void set_witness(lua_State *L, const char *key, const churn_device *dev,
                        const churn_witness *witness) {
    if (!witness->access) return;
    lua_createtable(L, 0, 6);
    luaL_setmetatable(L, witness_type);
    set_string(L, "access", witness->access);
    set_string(L, "queue", witness->queue);
    set_integer(L, "frame", witness->frame);
    if (witness->value) set_integer(L, "value", witness->value);
    set_site(L, dev, witness->site);
    lua_setfield(L, -2, key);
}

void churn_lua_push_fault(lua_State *L, const churn_device *dev, const churn_fault *fault) {
    push_bare_fault(L, churn_code_names[fault->code], fault->message);
    if (*fault->resource) set_string(L, "resource", fault->resource);
    if (fault->code == CHURN_CORRUPTED) set_integer(L, "offset", fault->offset);
    if (fault->code == CHURN_OUT_OF_MEMORY) {
        if (fault->pool) set_integer(L, "pool", fault->pool);
        set_string(L, "cause", churn_cause_names[fault->cause]);
        set_integer(L, "requested", fault->requested);
        set_integer(L, "free", fault->free);
        set_integer(L, "largest_free", fault->largest_free);
        set_integer(L, "memory_heap", fault->memory_heap);
    }
    if (!dev) {
        blame_caller(L);
        return;
    }
    set_site(L, dev, fault->site);
    set_integer(L, "frame", churn_frame(dev));
    set_witness(L, "earlier", dev, &fault->earlier);
    set_witness(L, "later", dev, &fault->later);
}

static _Noreturn void throw(lua_State * L) {
    lua_error(L);
    abort();
}

void churn_lua_raise(lua_State *L, const churn_device *dev, const churn_fault *fault) {
    churn_lua_push_fault(L, dev, fault);
    throw(L);
}

void churn_lua_fail(lua_State *L, churn_code code, const char *format, ...) {
    luaL_checkstack(L, 4, NULL);
    va_list arguments;
    va_start(arguments, format);
    const char *message = lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    push_bare_fault(L, churn_code_names[code], message);
    blame_caller(L);
    throw(L);
}

static int new_fault(lua_State *L) {
    push_bare_fault(L, luaL_checkstring(L, 1), luaL_checkstring(L, 2));
    blame_caller(L);
    return 1;
}

static const char *text_of(lua_State *L, const char *key) {
    lua_getfield(L, 1, key);
    return luaL_tolstring(L, -1, NULL);
}

static const char *place_of(lua_State *L, const char *format) {
    return lua_getfield(L, 1, "file") == LUA_TNIL
               ? ""
               : lua_pushfstring(L, format, text_of(L, "file"), text_of(L, "line"));
}

static int fault_text(lua_State *L) {
    lua_pushfstring(L, "%s%s: %s", place_of(L, "%s:%s: "), text_of(L, "code"), text_of(L, "message"));
    return 1;
}

static int witness_text(lua_State *L) {
    lua_pushfstring(L, "%s on %s (frame %s%s)", text_of(L, "access"), text_of(L, "queue"),
                    text_of(L, "frame"), place_of(L, ", %s:%s"));
    return 1;
}

static int join(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    luaL_tolstring(L, 2, NULL);
    lua_concat(L, 2);
    return 1;
}

void churn_lua_open_faults(lua_State *L) {
    luaL_newmetatable(L, witness_type);
    luaL_setfuncs(L, (const luaL_Reg[]){{"__tostring", witness_text}, {"__concat", join}, {0}}, 0);
    lua_pop(L, 1);
    luaL_newmetatable(L, fault_type);
    luaL_setfuncs(L, (const luaL_Reg[]){{"__tostring", fault_text}, {"__concat", join}, {0}}, 0);
    lua_setfield(L, -2, "fault_metatable");
    set_flags(L, "codes", (2U << CHURN_NO_DEVICE) - 1, churn_code_names);
    luaL_setfuncs(L, (const luaL_Reg[]){{"new_fault", new_fault}, {0}}, 0);
}
