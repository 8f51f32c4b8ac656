#include "profile.h"

#include "fault.h"
#include "open.h"
#include "options.h"
#include "signature.h"
#include "table.h"

typedef struct {
    uint64_t size;
    bool device_local, device_local_given;
} heap_entry;

typedef struct {
    uint32_t heap, flags;
} type_entry;

static const field heap_fields[] = {
    PLAIN_FIELD(heap_entry, size, size),
    FIELD(heap_entry, "device_local", device_local, bool, .given = offsetof(heap_entry, device_local_given)),
    {0},
};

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

// Reads the table on top of the stack.
static churn_profile_desc read_desc(const reader *from) {
    churn_profile_desc desc = {0};
    churn_profile *profile = &desc.given;
    churn_lua_read_options(from, -1, "profile", profile_fields, profile);
    profile->heap_count = push_list(from->L, "heaps", CHURN_MAX_HEAPS);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        heap_entry heap = {0};
        read_item(from, i, "a profile's heap", heap_fields, &heap);
        profile->heaps[i].size = heap.size;
        profile->heaps[i].device_local = heap.device_local;
        desc.device_local_given |= (uint32_t)heap.device_local_given << i;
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
    return desc;
}

void churn_lua_read_profile(const reader *from, const field *spec, void *out) {
    (void)spec;
    *(churn_profile *)out = read_desc(from).given;
}

static void set_heaps(lua_State *L, const churn_profile *profile) {
    lua_newtable(L);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        lua_newtable(L);
        set_integer(L, "size", profile->heaps[i].size);
        set_boolean(L, "device_local", profile->heaps[i].device_local);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "heaps");
}

static void set_types(lua_State *L, const churn_profile *profile) {
    lua_newtable(L);
    for (uint32_t i = 0; i < profile->type_count; i++) {
        lua_newtable(L);
        set_integer(L, "heap", profile->types[i].heap);
        set_flags(L, "flags", profile->types[i].flags, churn_memory_flag_names);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "types");
}

static void set_limit(lua_State *L, const char *key, uint64_t limit) {
    if (limit) set_integer(L, key, limit);
}

void churn_lua_push_profile(lua_State *L, const churn_profile *profile) {
    lua_newtable(L);
    set_limit(L, "granularity", profile->granularity);
    set_limit(L, "atom", profile->atom);
    set_limit(L, "max_allocations", profile->max_allocations);
    set_limit(L, "max_allocation_size", profile->max_allocation_size);
    set_limit(L, "image_alignment", profile->image_alignment);
    if (profile->heap_count) set_heaps(L, profile);
    if (profile->type_count) set_types(L, profile);
}

// Returns the profile, or nil and what is wrong: a message, a key and, within a list, a position.
static int overlay_profile(lua_State *L) {
    const reader from = {L, NULL};
    churn_profile_desc desc = read_desc(&from);
    lua_pop(L, 1);
    churn_profile profile = read_desc(&from).given;
    churn_profile_error error;
    if (churn_overlay_profile(&desc, &profile, &error)) {
        churn_lua_push_profile(L, &profile);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, error.message);
    lua_pushstring(L, error.key);
    if (!error.position) return 3;
    lua_pushinteger(L, error.position);
    return 4;
}

void churn_lua_open_profile(lua_State *L) {
    static const api_function functions[] = {{"overlay_profile", overlay_profile, "base, given"}, {0}};
    churn_lua_set_functions(L, functions);
    set_integer(L, "max_heaps", CHURN_MAX_HEAPS);
    set_integer(L, "max_types", CHURN_MAX_TYPES);
    set_flags(L, "memory_flags", 2 * CHURN_RESERVED - 1, churn_memory_flag_names);
}
