// The CPU's access to host-visible buffers.
#include "call.h"
#include "open.h"
#include "options.h"
#include "result.h"
#include "types.h"

static int buffer_map(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    proxy *made = churn_lua_new_child(L, TYPE_MAPPING);
    churn_lua_check(&c, churn_map(c.dev->resources, c.self->binding.object, &made->mapping));
    return 1;
}

static int buffer_unmap(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_lua_check(&c, churn_unmap(c.dev->resources, c.self->binding.object));
    return 0;
}

static int mapping_write(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_MAPPING));
    uint64_t offset = unsigned_argument(L, 2, "offset");
    size_t size;
    const char *bytes = churn_lua_string(L, 3, "bytes", &size);
    churn_lua_check(&c, churn_map_write(c.dev->resources, c.self->mapping, offset, bytes, size));
    return 0;
}

static int mapping_read(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_MAPPING));
    uint64_t offset = unsigned_argument(L, 2, "offset"), size = unsigned_argument(L, 3, "size");
    const void *bytes;
    churn_lua_check_kept_memory(&c);
    churn_lua_check(&c, churn_map_read(c.dev->resources, c.self->mapping, offset, size, &bytes));
    lua_pushlstring(L, bytes, size);
    return 1;
}

static int on_range(lua_State *L, bool (*action)(churn_resources *, churn_mapping, uint64_t, uint64_t)) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_MAPPING));
    uint64_t offset = lua_isnil(L, 2) ? 0 : unsigned_argument(L, 2, "offset");
    uint64_t size = lua_isnil(L, 3) ? CHURN_WHOLE_SIZE : unsigned_argument(L, 3, "size");
    churn_lua_check(&c, action(c.dev->resources, c.self->mapping, offset, size));
    return 0;
}

static int mapping_flush(lua_State *L) {
    return on_range(L, churn_map_flush);
}

static int mapping_invalidate(lua_State *L) {
    return on_range(L, churn_map_invalidate);
}

void churn_lua_open_mapping(lua_State *L) {
    // A texture has them too, so that trying says why it cannot be mapped.
    churn_lua_add_methods(L, RESOURCE_TYPES,
                          (const api_function[]){{"map", buffer_map, ""}, {"unmap", buffer_unmap, ""}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(TYPE_MAPPING),
                          (const api_function[]){{"write", mapping_write, "offset, bytes"},
                                                 {"read", mapping_read, "offset, size"},
                                                 {"flush", mapping_flush, "offset, size"},
                                                 {"invalidate", mapping_invalidate, "offset, size"},
                                                 {0}});
}
