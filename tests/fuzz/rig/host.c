// The core's allocations, and Lua's.
#include "rig.h"

#include <malloc.h>

int64_t rig_host_allocations, rig_host_bytes;

static void *counted(void *memory) {
    rig_host_allocations += memory != NULL;
    rig_host_bytes += (int64_t)malloc_usable_size(memory);
    return memory;
}

static void uncount(size_t bytes) {
    rig_host_allocations -= bytes != 0;
    rig_host_bytes -= (int64_t)bytes;
}

WRAPPED(void *, malloc, size_t size) {
    return rig_fails(FAIL_HOST, "malloc") ? NULL : counted(REAL(malloc)(size));
}

WRAPPED(void *, calloc, size_t count, size_t size) {
    return rig_fails(FAIL_HOST, "calloc") ? NULL : counted(REAL(calloc)(count, size));
}

WRAPPED(void *, realloc, void *memory, size_t size) {
    if (rig_fails(FAIL_HOST, "realloc")) return NULL;
    size_t before = malloc_usable_size(memory);
    void *moved = REAL(realloc)(memory, size);
    if (moved) uncount(before);
    return counted(moved);
}

WRAPPED(char *, strdup, const char *text) {
    return rig_fails(FAIL_HOST, "strdup") ? NULL : counted(REAL(strdup)(text));
}

WRAPPED(void, free, void *memory) {
    uncount(malloc_usable_size(memory));
    REAL(free)(memory);
}

static lua_Alloc lua_allocator;
static bool refused;

// Lua collects garbage and asks once more before it gives up.
static void *allocate(void *context, void *memory, size_t old_size, size_t size) {
    if (size > (memory ? old_size : 0)) {
        bool again = refused;
        refused = !again && rig_fails(FAIL_LUA, "Lua's allocator");
        if (again || refused) return NULL;
    }
    return lua_allocator(context, memory, old_size, size);
}

void rig_hook_lua(lua_State *L, bool hooked) {
    void *context;
    lua_Alloc current = lua_getallocf(L, &context);
    if (current != allocate) lua_allocator = current;
    refused = false;
    lua_setallocf(L, hooked ? allocate : lua_allocator, context);
}
