#include "objects.h"

#include <limits.h>

#define RESULT TYPE_BIT(TYPE_RESULT)

box *churn_lua_new_result(const call *c) {
    return churn_lua_new_box(c, TYPE_RESULT, SLOT_DEVICE);
}

void churn_lua_weigh(lua_State *L, const churn_result *result) {
    uint64_t kib = churn_result_size(result) / CHURN_KIB;
    if (kib && lua_gc(L, LUA_GCISRUNNING)) lua_gc(L, LUA_GCSTEP, kib < INT_MAX ? (int)kib : INT_MAX);
}

int churn_lua_push_bytes(const call *c, churn_result *result) {
    const void *bytes;
    uint64_t size;
    churn_lua_check(c, churn_result_bytes(c->dev, result, &bytes, &size));
    lua_pushlstring(c->L, bytes, size);
    return 1;
}

static int result_bytes(lua_State *L) {
    call c = churn_lua_begin(L, RESULT);
    return churn_lua_push_bytes(&c, c.self->result);
}

static int result_checksums(lua_State *L) {
    call c = churn_lua_begin(L, RESULT);
    const uint64_t *sums;
    size_t count;
    churn_lua_check(&c, churn_result_checksums(c.dev, c.self->result, &sums, &count));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)sums[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int result_collect(lua_State *L) {
    box *self = churn_lua_check_box(L, 1, RESULT, NULL, "self");
    churn_result_drop(self->result);
    self->ended = true;
    self->result = NULL;
    return 0;
}

void churn_lua_open_result(lua_State *L) {
    churn_lua_add_methods(L, RESULT,
                          (const luaL_Reg[]){{"bytes", result_bytes}, {"checksums", result_checksums}, {0}});
    churn_lua_add_metamethod(L, RESULT, "__gc", result_collect);
}
