#include "allocator.h"

#include "fault.h"
#include "lua_allocator.h"
#include "options.h"
#include "table.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(((const vkchurn_option *)a)->name, ((const vkchurn_option *)b)->name);
}

// Reads the table on top of the stack, and gives how many options it has. The items point into its strings.
static size_t read_plain_options(lua_State *L, vkchurn_option *items, size_t most) {
    if (!lua_istable(L, -1))
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "allocator_options: expected a table, got %s",
                       luaL_typename(L, -1));
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        int type = lua_type(L, -1);
        if (lua_type(L, -2) != LUA_TSTRING || !(lua_isstring(L, -1) || type == LUA_TBOOLEAN)) {
            churn_lua_fail(L, CHURN_INVALID_ARGUMENT,
                           "allocator_options: [%s] is a %s, but a call and a C plug-in take only strings, "
                           "numbers and booleans, each under a name",
                           luaL_tolstring(L, -2, NULL), lua_typename(L, type));
        }
        if (count == most)
            churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "allocator_options: a call takes at most %d",
                           (int)most);
        items[count++] =
            (vkchurn_option){.name = lua_tostring(L, -2),
                             .text = type == LUA_TSTRING ? lua_tostring(L, -1) : NULL,
                             .number = type == LUA_TBOOLEAN ? lua_toboolean(L, -1) : lua_tonumber(L, -1)};
    }
    qsort(items, count, sizeof *items, compare_names);
    return count;
}

void churn_lua_read_call_options(const reader *from, const field *spec, void *out) {
    (void)spec;
    (void)out;
    device_proxy *device = (device_proxy *)from->device;
    size_t count = read_plain_options(from->L, device->call_options, MAX_CALL_OPTIONS);
    churn_set_call_options(device->core->allocator, device->call_options, count);
    lua_pushvalue(from->L, -1);
    lua_setfield(from->L, LUA_REGISTRYINDEX, LAST_CALL_OPTIONS);
}

// Pushes the source's `options`, and a userdata that holds them as a list.
static void push_plugin_options(lua_State *L, int source, vkchurn_options *out) {
    churn_lua_raw_field(L, source, "options");
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        count++;
    vkchurn_option *items = lua_newuserdatauv(L, count * sizeof *items, 0);
    lua_insert(L, -2);
    *out = (vkchurn_options){.items = items, .count = read_plain_options(L, items, count)};
}

// Gives the source the plug-in's variants, in the form in which an allocator in Lua declares them.
static void set_variants(lua_State *L, int source, const vkchurn_variant *variants) {
    lua_newtable(L);
    for (const vkchurn_variant *each = variants; each && each->call; each++) {
        luaL_getsubtable(L, -1, each->call);
        lua_newtable(L);
        if (each->option.text) {
            set_string(L, each->option.name, each->option.text);
        } else if (each->option.number >= 0 && each->option.number <= UINT32_MAX &&
                   each->option.number == (uint32_t)each->option.number) {
            set_integer(L, each->option.name, (uint32_t)each->option.number);
        } else {
            set_number(L, each->option.name, each->option.number);
        }
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        lua_pop(L, 1);
    }
    lua_setfield(L, source, "variants");
}

static churn_allocator_desc *attach_plugin(lua_State *L, int source, const char *path, const char *name) {
    device_proxy *device = lua_touserdata(L, 1);
    churn_allocator_desc *desc = lua_newuserdatauv(L, sizeof *desc, 0);
    push_plugin_options(L, source, &desc->options);
    churn_fault fault;
    if (!churn_plugin_load(path, name, &device->plugin, &fault)) churn_lua_raise(L, NULL, &fault);
    desc->functions = &device->plugin.functions;
    set_variants(L, source, desc->functions->variants);
    churn_lua_raw_field(L, source, "heap_fill");
    desc->heap_fill =
        churn_lua_name(L, -1, "heap_fill", (const char *const[]){"none", "zeros", "ones", NULL}, UINT32_MAX);
    return desc;
}

const churn_allocator_desc *churn_lua_attach_allocator(lua_State *L, uint64_t block_size) {
    int source = lua_gettop(L);
    churn_lua_raw_field(L, source, "name");
    const char *name = churn_lua_string(L, -1, "the allocator's name", &(size_t){0});
    churn_lua_raw_field(L, source, "library");
    const char *path = lua_tostring(L, -1);

    churn_blame_crashes_on_allocators();
    churn_allocator_desc *desc =
        path ? attach_plugin(L, source, path, name) : churn_lua_push_lua_allocator(L, source);
    desc->name = name;
    churn_lua_raw_field(L, source, "audited");
    desc->never_rehearse = lua_toboolean(L, -1);
    desc->options.block_size = block_size;

    // The description points into the values that were pushed, so the device keeps them all.
    int count = lua_gettop(L) - source + 1;
    lua_createtable(L, count, 0);
    lua_insert(L, source);
    for (; count > 0; count--)
        lua_rawseti(L, source, count);
    lua_setiuservalue(L, 1, SLOT_HELD);
    return desc;
}
