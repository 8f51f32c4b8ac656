#include "allocator.h"

#include "fault.h"
#include "lua_allocator.h"
#include "options.h"

// Pushes a userdata that holds the list of { name, value } in the source's `options`.
static void push_plugin_options(lua_State *L, int source, vkchurn_options *out) {
    churn_lua_raw_field(L, source, "options");
    int list = lua_gettop(L);
    out->count = churn_lua_list(L, list, "options");
    vkchurn_option *items = lua_newuserdatauv(L, out->count * sizeof *items, 0);
    for (size_t i = 0; i < out->count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        churn_lua_raw_field(L, -1, "name");
        int type = churn_lua_raw_field(L, -2, "value");
        items[i] =
            (vkchurn_option){.name = lua_tostring(L, -2),
                             .text = type == LUA_TSTRING ? lua_tostring(L, -1) : NULL,
                             .number = type == LUA_TBOOLEAN ? lua_toboolean(L, -1) : lua_tonumber(L, -1)};
        lua_pop(L, 3);
    }
    out->items = items;
}

static churn_allocator_desc *attach_plugin(lua_State *L, int source, const char *path, const char *name) {
    device_proxy *device = lua_touserdata(L, 1);
    churn_allocator_desc *desc = lua_newuserdatauv(L, sizeof *desc, 0);
    push_plugin_options(L, source, &desc->options);
    churn_fault fault;
    if (!churn_plugin_load(path, name, &device->plugin, &fault)) churn_lua_raise(L, NULL, &fault);
    desc->functions = device->plugin.functions;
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
