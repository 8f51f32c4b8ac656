#include "profile.h"

#include "fault.h"
#include "options.h"
#include "table.h"

typedef struct {
    uint64_t size;
    bool device_local;
} heap_entry;

typedef struct {
    uint32_t heap, flags;
} type_entry;

static const field heap_fields[] = {
    PLAIN_FIELD(heap_entry, size, size), PLAIN_FIELD(heap_entry, device_local, bool), {0}};

static const field type_fields[] = {
    PLAIN_FIELD(type_entry, heap, index),
    FIELD(type_entry, "flags", flags, flags, .names = churn_memory_flag_names, .mask = UINT32_MAX),
    {0},
};

static const field profile_fields[] = {
    {.key = "heaps", .read = churn_lua_read_by_caller}, {.key = "types", .read = churn_lua_read_by_caller},
    PLAIN_FIELD(churn_profile, granularity, size),      PLAIN_FIELD(churn_profile, atom, size),
    PLAIN_FIELD(churn_profile, max_allocations, size),  PLAIN_FIELD(churn_profile, max_allocation_size, size),
    PLAIN_FIELD(churn_profile, image_alignment, size),  {0},
};

// Pushes the list that the table on top of the stack has under that key, and gives its length.
static uint32_t push_list(lua_State *L, const char *key, size_t most) {
    size_t count = churn_lua_raw_field(L, -1, key) == LUA_TNIL ? 0 : churn_lua_whole_list(L, -1, key, false);
    if (count > most)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "a profile has at most %d %s", (int)most, key);
    return (uint32_t)count;
}

static void read_item(const reader *from, uint32_t i, const char *what, const field *fields, void *out) {
    lua_rawgeti(from->L, -1, i + 1);
    churn_lua_read_options(from, -1, what, fields, out);
    lua_pop(from->L, 1);
}

void churn_lua_read_profile(const reader *from, const field *spec, void *out) {
    churn_profile *profile = out;
    churn_lua_read_options(from, -1, spec->key, profile_fields, profile);
    profile->heap_count = push_list(from->L, "heaps", CHURN_MAX_HEAPS);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        heap_entry heap = {0};
        read_item(from, i, "a profile's heap", heap_fields, &heap);
        profile->heaps[i].size = heap.size;
        profile->heaps[i].device_local = heap.device_local;
    }
    lua_pop(from->L, 1);
    profile->type_count = push_list(from->L, "types", CHURN_MAX_TYPES);
    for (uint32_t i = 0; i < profile->type_count; i++) {
        type_entry type = {0};
        read_item(from, i, "a profile's type", type_fields, &type);
        profile->types[i].heap = type.heap;
        profile->types[i].flags = type.flags;
    }
    lua_pop(from->L, 1);
}

void churn_lua_push_profile(lua_State *L, const churn_profile *profile) {
    lua_newtable(L);
    set_integer(L, "granularity", profile->granularity);
    set_integer(L, "atom", profile->atom);
    set_integer(L, "max_allocations", profile->max_allocations);
    set_integer(L, "max_allocation_size", profile->max_allocation_size);
    set_integer(L, "image_alignment", profile->image_alignment);
    lua_newtable(L);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        lua_newtable(L);
        set_integer(L, "size", profile->heaps[i].size);
        set_boolean(L, "device_local", profile->heaps[i].device_local);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "heaps");
    lua_newtable(L);
    for (uint32_t i = 0; i < profile->type_count; i++) {
        lua_newtable(L);
        set_integer(L, "heap", profile->types[i].heap);
        set_flags(L, "flags", profile->types[i].flags, churn_memory_flag_names);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "types");
}
