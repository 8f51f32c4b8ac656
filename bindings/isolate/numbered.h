// An allocator for Lua states that numbers each allocation, so that tables can be ordered by when they were
// made.
#ifndef CHURN_BINDINGS_ISOLATE_NUMBERED_H
#define CHURN_BINDINGS_ISOLATE_NUMBERED_H

#include <lua.h>
#include <stdint.h>

// A state that uses it, or NULL if there is no memory.
lua_State *numbered_new_state(void);

// The number of the table, closure or coroutine at that index. It is 0 for other values, and in other states.
uint64_t numbered_serial(lua_State *L, int index);

#endif
