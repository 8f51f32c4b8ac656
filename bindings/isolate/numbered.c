#include "numbered.h"

#include <lauxlib.h>

// Stands before each allocation, and keeps the alignment that Lua needs.
typedef union {
    uint64_t serial;
    LUAI_MAXALIGN;
} header;

static uint64_t last_serial;

static void *allocate(void *heap, void *old, size_t old_size, size_t size) {
    header *start = small_heap_resize(heap, old ? (header *)old - 1 : NULL,
                                      old ? sizeof *start + old_size : 0, size ? sizeof *start + size : 0);
    if (!start) return NULL;
    if (!old) start->serial = ++last_serial;
    return start + 1;
}

lua_State *numbered_new_state(small_heap *heap) {
    return lua_newstate(allocate, heap);
}

// In Lua 5.4, lua_topointer() gives the start of a table's or a closure's allocation, and a coroutine's
// starts with its extra space. A C function without upvalues is only a pointer to code.
static const void *allocation_of(lua_State *L, int index) {
    if (lua_isthread(L, index)) return lua_getextraspace(lua_tothread(L, index));
    if (lua_iscfunction(L, index)) {
        if (!lua_getupvalue(L, index, 1)) return NULL;
        lua_pop(L, 1);
    }
    return lua_istable(L, index) || lua_isfunction(L, index) ? lua_topointer(L, index) : NULL;
}

uint64_t numbered_serial(lua_State *L, int index) {
    const header *after = lua_getallocf(L, NULL) == allocate ? allocation_of(L, index) : NULL;
    return after ? after[-1].serial : 0;
}
