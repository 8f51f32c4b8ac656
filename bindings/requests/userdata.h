// Methods for a userdata that no script sees, and so is no proxy.
#ifndef CHURN_BINDINGS_REQUESTS_USERDATA_H
#define CHURN_BINDINGS_REQUESTS_USERDATA_H

#include <lauxlib.h>

// Gives them to the userdata on top of the stack.
static inline void set_methods(lua_State *L, const char *type_name, const luaL_Reg *methods) {
    if (luaL_newmetatable(L, type_name)) {
        luaL_setfuncs(L, methods, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
}

#endif
