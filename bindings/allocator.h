// A device's allocator, if it is not the built-in one: a C plug-in, or a table of Lua functions.
#ifndef CHURN_BINDINGS_ALLOCATOR_H
#define CHURN_BINDINGS_ALLOCATOR_H

#include "proxy.h"

// Makes the allocator of the device at index 1, which then owns it. The table on top of the stack is a
// vkchurn.AllocatorSource, which scripts/vkchurn/allocator/init.lua makes.
const churn_allocator_desc *churn_lua_attach_allocator(lua_State *L, uint64_t block_size);

#endif
