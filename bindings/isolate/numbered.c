#include "numbered.h"

#include <stdlib.h>

// Stands before each allocation, and keeps the alignment that Lua needs.
typedef union {
    uint64_t serial;
    LUAI_MAXALIGN;
} header;

static uint64_t last_serial;

static void *allocate(void *unused, void *old, size_t old_size, size_t size) {
    (void)unused;
    (void)old_size;
    header *start = old ? (header *)old - 1 : NULL;
    if (size == 0) {
        free(start);
        return NULL;
    }
    start = realloc(start, sizeof *start + size);
    if (!start) return NULL;
    if (!old) start->serial = ++last_serial;
    return start + 1;
}

lua_State *numbered_new_state(void) {
    return lua_newstate(allocate, NULL);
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
