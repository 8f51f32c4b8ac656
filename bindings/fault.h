// Faults as Lua tables, and raising them.
#ifndef CHURN_BINDINGS_FAULT_H
#define CHURN_BINDINGS_FAULT_H

#include "churn.h"

#include <lua.h>

// The registry's key to the function of on_refusal().
#define REFUSAL_LISTENER "vkchurn.on_refusal"

// If `dev` is NULL, the fault's file and line are those of the calling script.
void churn_lua_push_fault(lua_State *L, const churn_device *dev, const churn_fault *fault);
_Noreturn void churn_lua_raise(lua_State *L, const churn_device *dev, const churn_fault *fault);
// Raises a fault that the bindings found themselves. It takes lua_pushfstring's formats.
_Noreturn void churn_lua_fail(lua_State *L, churn_code code, const char *format, ...);

#endif
