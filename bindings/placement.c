#include "placement.h"

#include "table.h"
#include "types.h"

const field churn_lua_place_fields[] = {
    PLAIN_FIELD(churn_place_desc, alignment, size),
    PLAIN_FIELD(churn_place_desc, name, text),
    PLAIN_FIELD(churn_place_desc, lifetime, count),
    FIELD(churn_place_desc, "residency", residency, name, .names = churn_residency_names,
          .given = offsetof(churn_place_desc, residency_given)),
    FIELD(churn_place_desc, "pool", pool, object, .mask = TYPE_BIT(CHURN_POOL)),
    PLAIN_FIELD(churn_place_desc, dedicated, bool),
    NAMED_FIELD(churn_place_desc, "movable", pinned, negated),
    PLAIN_FIELD(churn_place_desc, spill, bool),
    PLAIN_FIELD(churn_place_desc, offset, offset),
    CALL_OPTIONS_FIELD,
    {0},
};

void churn_lua_push_location(lua_State *L, const churn_location *location) {
    lua_createtable(L, 0, 7);
    churn_lua_make_printable(L, "vkchurn.location");
    set_integer(L, "block", location->block);
    set_integer(L, "offset", location->offset);
    set_integer(L, "size", location->size);
    set_integer(L, "memory_type", location->memory_type);
    set_integer(L, "memory_heap", location->memory_heap);
    set_boolean(L, "device_local", location->device_local);
    set_boolean(L, "host_visible", location->host_visible);
}
