// core.views: every function takes the device first. A device has at most one chronicle, which lives as long
// as the device does.
#include "chronicle.h"

#include "cells.h"
#include "export.h"

// Each function's upvalue: the chronicles by device, with weak keys.
#define CHRONICLES lua_upvalueindex(1)

static chronicle *find_chronicle(lua_State *L) {
    churn_lua_device(L, 1);
    lua_pushvalue(L, 1);
    lua_rawget(L, CHRONICLES);
    chronicle *self = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return self;
}

static chronicle *check_chronicle(lua_State *L) {
    chronicle *self = find_chronicle(L);
    if (!self) churn_lua_fail(L, CHURN_INVALID_STATE, "the device has no chronicle: call watch() first");
    if (self->stopped) luaL_error(L, "not enough memory for the device's chronicle");
    return self;
}

static int free_chronicle(lua_State *L) {
    chronicle_stop(lua_touserdata(L, 1));
    return 0;
}

static int views_watch(lua_State *L) {
    if (find_chronicle(L)) return 0;
    lua_pushvalue(L, 1);
    chronicle *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (chronicle){0};
    if (luaL_newmetatable(L, "vkchurn.chronicle")) {
        lua_pushcfunction(L, free_chronicle);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    lua_rawset(L, CHRONICLES);
    chronicle_start(self, churn_lua_device(L, 1));
    return 0;
}

static int views_mark(lua_State *L) {
    chronicle *self = find_chronicle(L);
    if (self) chronicle_mark(self);
    return 0;
}

static int views_totals(lua_State *L) {
    chronicle_push_totals(L, check_chronicle(L));
    return 1;
}

static int views_samples(lua_State *L) {
    chronicle_push_samples(L, check_chronicle(L));
    return 1;
}

static int views_frame_times(lua_State *L) {
    chronicle_push_frame_times(L, check_chronicle(L));
    return 1;
}

static int views_frames(lua_State *L) {
    chronicle_push_frames(L, check_chronicle(L));
    return 1;
}

static int views_work(lua_State *L) {
    chronicle_push_work(L, check_chronicle(L), (uint64_t)luaL_optinteger(L, 2, RECENT_WORK));
    return 1;
}

static int views_passes(lua_State *L) {
    chronicle_push_passes(L, check_chronicle(L));
    return 1;
}

static int views_lines(lua_State *L) {
    chronicle_push_lines(L, check_chronicle(L));
    return 1;
}

static int views_spans(lua_State *L) {
    chronicle_push_spans(L, check_chronicle(L));
    return 2;
}

static int views_blocks(lua_State *L) {
    cells_push_blocks(L, churn_lua_device(L, 1));
    return 1;
}

static int views_paint(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    const chronicle *past = find_chronicle(L);
    cells_paint(L, churn_lua_device(L, 1), past && !past->stopped ? past : NULL, 2);
    return 0;
}

static int views_range_at(lua_State *L) {
    cells_push_range_at(L, churn_lua_device(L, 1), (uint32_t)luaL_checkinteger(L, 2),
                        (uint64_t)luaL_checkinteger(L, 3), (uint64_t)luaL_checkinteger(L, 4));
    return 1;
}

static const luaL_Reg functions[] = {
    {"watch", views_watch},
    {"mark", views_mark},
    {"totals", views_totals},
    {"samples", views_samples},
    {"frame_times", views_frame_times},
    {"frames", views_frames},
    {"work", views_work},
    {"passes", views_passes},
    {"lines", views_lines},
    {"spans", views_spans},
    {"blocks", views_blocks},
    {"paint", views_paint},
    {"range_at", views_range_at},
    {NULL, NULL},
};

void churn_lua_open_chronicle(lua_State *L) {
    luaL_newlibtable(L, functions);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    luaL_setfuncs(L, functions, 1);
    lua_setfield(L, -2, "views");
}
