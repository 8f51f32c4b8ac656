// The methods and metamethods of each type of proxy. The tables of methods are the module's `types`, where
// Lua code adds its own methods and hooks.
#ifndef CHURN_BINDINGS_TYPES_H
#define CHURN_BINDINGS_TYPES_H

#include "proxy.h"
#include "signature.h"

// These three add to each type in the mask. The module's table is on top of the stack.
void churn_lua_add_methods(lua_State *L, unsigned types, const api_function *methods);
void churn_lua_add_metamethod(lua_State *L, unsigned types, const char *name, lua_CFunction function);
// Makes `<close>` call that method. It is looked up at each call, so hooks see it.
void churn_lua_close_with(lua_State *L, unsigned types, const char *method);

// The first step of an __index. If the key names a method, or is not a string, this pushes the method or nil,
// and gives NULL. Otherwise it gives the key, which may name a field.
const char *churn_lua_method_or_key(lua_State *L);
// A whole __index, for a proxy that keeps its fields in SLOT_FIELDS.
int churn_lua_index_fields(lua_State *L);
// Has `tostring` show the table on top of the stack as a "vkchurn.stats" or a "vkchurn.location".
void churn_lua_make_printable(lua_State *L, const char *type);

#endif
