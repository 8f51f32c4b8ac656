#include "result.h"

#include "call.h"
#include "fault.h"
#include "open.h"
#include "types.h"

#include <limits.h>

#define RESULT TYPE_BIT(TYPE_RESULT)

// A script's own tables are no reason to refuse it a device's memory, so this much of Lua's growth is not
// counted.
#define UNCOUNTED_LUA_BYTES (32 * CHURN_MIB)

uint64_t churn_lua_heap_bytes(lua_State *L) {
    return (uint64_t)lua_gc(L, LUA_GCCOUNT) * CHURN_KIB;
}

// Downloads are kept as results, or as strings in Lua's heap.
static uint64_t kept_bytes(const call *c) {
    const device_proxy *device = c->self->device;
    uint64_t heap = churn_lua_heap_bytes(c->L), uncounted = device->lua_bytes_at_open + UNCOUNTED_LUA_BYTES;
    return device->result_bytes + (heap > uncounted ? heap - uncounted : 0);
}

void churn_lua_check_kept_memory(const call *c) {
    uint64_t kept = kept_bytes(c);
    if (!kept || churn_check_kept_memory(c->dev, kept)) return;
    lua_gc(c->L, LUA_GCCOLLECT);
    churn_lua_check(c, churn_check_kept_memory(c->dev, kept_bytes(c)));
}

static void drop_result(proxy *holder) {
    if (holder->result) holder->device->result_bytes -= churn_result_size(holder->result);
    churn_result_drop(holder->result);
    holder->result = NULL;
}

proxy *churn_lua_new_result(const call *c) {
    churn_lua_check_kept_memory(c);
    return churn_lua_new_child(c->L, TYPE_RESULT);
}

void churn_lua_keep_result(const call *c, const proxy *holder, bool succeeded) {
    if (holder->result) holder->device->result_bytes += churn_result_size(holder->result);
    churn_lua_check(c, succeeded);
    // The garbage collector cannot see the memory of a list's results, and would let dropped ones pile up.
    if (c->self->type != TYPE_COMMANDS) return;
    uint64_t kib = churn_result_size(holder->result) / CHURN_KIB;
    if (kib && lua_gc(c->L, LUA_GCISRUNNING)) lua_gc(c->L, LUA_GCSTEP, kib < INT_MAX ? (int)kib : INT_MAX);
}

void churn_lua_take_bytes(const call *c, proxy *holder) {
    const void *bytes;
    uint64_t size;
    churn_lua_check(c, churn_result_bytes(c->dev->resources, holder->result, &bytes, &size));
    lua_pushlstring(c->L, bytes, size);
    drop_result(holder);
}

// Once the bytes are a string, the proxy keeps that and drops the core's copy. The next large download can
// then use the same pages, without waiting for the garbage collector.
static int result_bytes(lua_State *L) {
    call c = churn_lua_begin(L, RESULT);
    if (lua_getiuservalue(L, 1, SLOT_CACHED) == LUA_TSTRING) return 1;
    churn_lua_take_bytes(&c, c.self);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, SLOT_CACHED);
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
    drop_result(self);
    self->ended = true;
    return 0;
}

void churn_lua_open_result(lua_State *L) {
    churn_lua_add_methods(
        L, RESULT,
        (const api_function[]){{"bytes", result_bytes, ""}, {"checksums", result_checksums, ""}, {0}});
    churn_lua_add_metamethod(L, RESULT, "__gc", result_collect);
}
