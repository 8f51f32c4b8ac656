#include "result.h"

#include "call.h"
#include "fault.h"
#include "open.h"
#include "types.h"

#include <limits.h>

#define RESULT TYPE_BIT(TYPE_RESULT)

void churn_lua_report_result_size(lua_State *L, const churn_result *result) {
    uint64_t kib = churn_result_size(result) / CHURN_KIB;
    if (kib && lua_gc(L, LUA_GCISRUNNING)) lua_gc(L, LUA_GCSTEP, kib < INT_MAX ? (int)kib : INT_MAX);
}

int churn_lua_push_bytes(const call *c, churn_result *result) {
    const void *bytes;
    uint64_t size;
    churn_lua_check(c, churn_result_bytes(c->dev->resources, result, &bytes, &size));
    lua_pushlstring(c->L, bytes, size);
    return 1;
}

// Once the bytes are a string, the proxy keeps that and drops the core's copy. The next large download can
// then use the same pages, without waiting for the garbage collector.
static int result_bytes(lua_State *L) {
    call c = churn_lua_begin(L, RESULT);
    if (lua_getiuservalue(L, 1, SLOT_CACHED) == LUA_TSTRING) return 1;
    churn_lua_push_bytes(&c, c.self->result);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, SLOT_CACHED);
    churn_result_drop(c.self->result);
    c.self->result = NULL;
    return 1;
}

static int result_checksums(lua_State *L) {
    call c = churn_lua_begin(L, RESULT);
    if (!c.self->result)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "this is the result of cmd:download; use result:bytes()");
    const uint64_t *sums;
    size_t count;
    churn_lua_check(&c, churn_result_checksums(c.dev->resources, c.self->result, &sums, &count));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)sums[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int result_collect(lua_State *L) {
    proxy *self = churn_lua_check_self(L, RESULT);
    churn_result_drop(self->result);
    self->ended = true;
    self->result = NULL;
    return 0;
}

void churn_lua_open_result(lua_State *L) {
    churn_lua_add_methods(
        L, RESULT,
        (const api_function[]){{"bytes", result_bytes, ""}, {"checksums", result_checksums, ""}, {0}});
    churn_lua_add_metamethod(L, RESULT, "__gc", result_collect);
}
