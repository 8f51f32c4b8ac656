// The allocator interface, served by Lua functions.
#ifndef CHURN_BINDINGS_LUA_ALLOCATOR_H
#define CHURN_BINDINGS_LUA_ALLOCATOR_H

#include "proxy.h"

// The registry's key for the last table that a call was given as its `allocator_options`.
#define LAST_CALL_OPTIONS "vkchurn.call_options"

// For the device at index 1, from the vkchurn.AllocatorSource at that index. It pushes some values, which
// must be kept for as long as the device is.
churn_allocator_desc *churn_lua_push_lua_allocator(lua_State *L, int source);

#endif
