// Lua drops the arguments that a function does not take, so a script could pass an option that does nothing
// and never know. Every function and method of the API therefore has a signature, and refuses what goes past
// it.
#ifndef CHURN_BINDINGS_SIGNATURE_H
#define CHURN_BINDINGS_SIGNATURE_H

#include <lua.h>

// A list of these ends with one that has no name.
typedef struct {
    const char *name;
    lua_CFunction function;
    const char *parameters; // as the manual shows them, without self: "res, bytes, region"
} api_function;

// Both add to the table on top of the stack.
void churn_lua_set_functions(lua_State *L, const api_function *functions);
void churn_lua_set_methods(lua_State *L, const char *type_name, const api_function *methods);

#endif
