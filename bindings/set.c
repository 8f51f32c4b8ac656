// Views, descriptor sets and descriptor tables.
#include "call.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "types.h"

#define ENTRY_TYPES (RESOURCE_TYPES | TYPE_BIT(CHURN_VIEW))

static const field common_view_fields[] = {
    PLAIN_FIELD(churn_view_desc, format, format), PLAIN_FIELD(churn_view_desc, name, text), {0}};

static const field buffer_view_fields[] = {
    NAMED_FIELD(churn_view_desc, "offset", region.offset, offset),
    NAMED_FIELD(churn_view_desc, "size", region.size, size),
    {.more = common_view_fields},
};

static const field texture_view_fields[] = {
    NAMED_FIELD(churn_view_desc, "mip", region.mip, index),
    NAMED_FIELD(churn_view_desc, "mips", region.mips, count),
    NAMED_FIELD(churn_view_desc, "layer", region.layer, index),
    NAMED_FIELD(churn_view_desc, "layers", region.layers, count),
    FIELD(churn_view_desc, "type", type, name, .names = churn_view_type_names,
          .given = offsetof(churn_view_desc, type_given)),
    {.more = common_view_fields},
};

static int resource_view(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    bool of_buffer = c.self->type == CHURN_BUFFER;
    churn_view_desc desc = {0};
    read_options(&c, 2, "a view's description", of_buffer ? buffer_view_fields : texture_view_fields, &desc);
    proxy *made = churn_lua_new_object(&c, CHURN_VIEW, desc.name);
    churn_lua_check(
        &c, churn_create_view(c.dev->resources, c.self->binding.object, &desc, &made->binding.object));
    if (of_buffer)
        made->binding.size = desc.region.size ? desc.region.size : c.self->binding.size - desc.region.offset;
    return 1;
}

static int device_descriptor_set(lua_State *L) {
    static const field fields[] = {LIST_PART, {.key = "name", .read = churn_lua_read_text}, {0}};
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    size_t count = churn_lua_whole_list(L, 2, "dev:descriptor_set", true);
    const char *name = NULL;
    read_options(&c, 2, "dev:descriptor_set", fields, (void *)&name);
    proxy *made = churn_lua_new_object(&c, CHURN_SET, name);

    churn_binding *bindings = lua_newuserdatauv(L, count * sizeof *bindings, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        bindings[i] = churn_lua_binding(&c, -1, ENTRY_TYPES, "an entry of the set");
        lua_pop(L, 1);
    }
    churn_lua_check(&c, churn_create_set(c.dev->resources, name, bindings, count, &made->binding.object));
    lua_pop(L, 1);
    return 1;
}

static int device_descriptor_table(lua_State *L) {
    static const field fields[] = {
        PLAIN_FIELD(churn_table_desc, name, text), PLAIN_FIELD(churn_table_desc, slots, count), {0}};
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    churn_table_desc desc = {0};
    read_options(&c, 2, "dev:descriptor_table", fields, &desc);
    proxy *made = churn_lua_new_object(&c, CHURN_TABLE, desc.name);
    made->binding.size = desc.slots;
    churn_lua_check(&c, churn_create_table(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int table_set(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(CHURN_TABLE));
    uint32_t slot = index_argument(L, 2, "slot");
    bool empties = lua_isnil(L, 3);
    churn_binding entry = empties ? (churn_binding){0} : churn_lua_binding(&c, 3, ENTRY_TYPES, "the entry");
    churn_lua_check(&c,
                    churn_table_set(c.dev->resources, c.self->binding.object, slot, empties ? NULL : &entry));
    return 0;
}

void churn_lua_open_set(lua_State *L) {
    static const api_function device_methods[] = {
        {"descriptor_set", device_descriptor_set, "entries"},
        {"descriptor_table", device_descriptor_table, "description"},
        {0},
    };
    churn_lua_add_methods(L, RESOURCE_TYPES,
                          (const api_function[]){{"view", resource_view, "description"}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(TYPE_DEVICE), device_methods);
    churn_lua_add_methods(L, TYPE_BIT(CHURN_TABLE),
                          (const api_function[]){{"set", table_set, "slot, entry"}, {0}});
}
