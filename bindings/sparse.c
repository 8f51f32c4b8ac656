// The pages of sparse buffers and textures.
#include "sparse.h"

#include "open.h"
#include "region.h"
#include "table.h"
#include "types.h"

#include <string.h>

static int set_resident(lua_State *L, bool resident) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_QUEUE));
    const proxy *res = object_argument(&c, 2, RESOURCE_TYPES, "res");
    churn_region region = {0};
    churn_lua_read_range(&c, 3, res->type, &region);
    uint64_t value;
    churn_lua_check(
        &c, churn_set_resident(c.dev->queues, c.self->queue, res->binding.object, &region, resident, &value));
    lua_pushinteger(L, (lua_Integer)value);
    return 1;
}

static int queue_bind(lua_State *L) {
    return set_resident(L, true);
}

static int queue_unbind(lua_State *L) {
    return set_resident(L, false);
}

static int resource_resident(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_region region = {0};
    churn_lua_read_range(&c, 2, c.self->type, &region);
    bool resident;
    churn_lua_check(&c, churn_is_resident(c.dev->resources, c.self->binding.object, &region, &resident));
    lua_pushboolean(L, resident);
    return 1;
}

// It is also a list, so that table.unpack gives the width and the height.
static void push_tile(lua_State *L, const churn_pages_info *pages) {
    lua_createtable(L, 2, 2);
    set_integer(L, "width", pages->tile_width);
    set_integer(L, "height", pages->tile_height);
    lua_pushinteger(L, pages->tile_width);
    lua_rawseti(L, -2, 1);
    lua_pushinteger(L, pages->tile_height);
    lua_rawseti(L, -2, 2);
}

bool churn_lua_push_sparse_field(lua_State *L, const char *key) {
    bool is_size = strcmp(key, "page_size") == 0, is_tile = strcmp(key, "tile") == 0;
    if (!is_size && !is_tile && strcmp(key, "mip_tail") != 0) return false;
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_pages_info pages;
    churn_lua_check(&c, churn_describe_pages(c.dev->resources, c.self->binding.object, &pages));
    if (!(is_size ? pages.page_size : pages.tile_width)) {
        lua_pushnil(L);
    } else if (is_tile) {
        push_tile(L, &pages);
    } else {
        lua_pushinteger(L, (lua_Integer)(is_size ? pages.page_size : pages.mip_tail));
    }
    return true;
}

void churn_lua_open_sparse(lua_State *L) {
    churn_lua_add_methods(L, TYPE_BIT(TYPE_QUEUE),
                          (const api_function[]){{"bind", queue_bind, "res, region"},
                                                 {"unbind", queue_unbind, "res, region"},
                                                 {0}});
    churn_lua_add_methods(L, RESOURCE_TYPES,
                          (const api_function[]){{"resident", resource_resident, "region"}, {0}});
}
