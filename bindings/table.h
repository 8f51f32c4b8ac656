// Setters for the table on top of the stack.
#ifndef CHURN_BINDINGS_TABLE_H
#define CHURN_BINDINGS_TABLE_H

#include "churn.h"

#include <lauxlib.h>

static inline void set_integer(lua_State *L, const char *key, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

static inline void set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

// NULL sets nil.
static inline void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_site(lua_State *L, const churn_device *dev, churn_site site) {
    if (!site.file) return;
    set_string(L, "file", churn_source_path(dev->sink, site.file));
    set_integer(L, "line", site.line);
}

// Pushes a list of the names of a mask's bits.
static inline void push_flags(lua_State *L, uint32_t flags, const char *const *names) {
    lua_newtable(L);
    for (lua_Integer count = 0; flags; flags &= flags - 1) {
        lua_pushstring(L, names[__builtin_ctz(flags)]);
        lua_rawseti(L, -2, ++count);
    }
}

static inline void set_flags(lua_State *L, const char *key, uint32_t flags, const char *const *names) {
    push_flags(L, flags, names);
    lua_setfield(L, -2, key);
}

// For a userdata that no script sees, and so is no proxy.
static inline void set_methods(lua_State *L, const char *type_name, const luaL_Reg *methods) {
    if (luaL_newmetatable(L, type_name)) {
        luaL_setfuncs(L, methods, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
}

#endif
