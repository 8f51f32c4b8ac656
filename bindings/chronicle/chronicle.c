// core.views: every function takes the device first. A device has at most one chronicle, which lives as long
// as the device does.
#include "chronicle.h"

#include "export.h"

static int free_chronicle(lua_State *L) {
    chronicle_stop(lua_touserdata(L, 1));
    return 0;
}

static int views_watch(lua_State *L) {
    if (chronicle_find(L)) return 0;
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
    chronicle *self = chronicle_find(L);
    if (self) chronicle_mark(self);
    return 0;
}

static int views_mark_refusal(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)chronicle_mark_refusal(chronicle_check(L)));
    return 1;
}

static const luaL_Reg functions[] = {
    {"watch", views_watch},
    {"mark", views_mark},
    {"mark_refusal", views_mark_refusal},
    {"totals", chronicle_totals},
    {"samples", chronicle_samples},
    {"frame_times", chronicle_frame_times},
    {"frames", chronicle_frames},
    {"work", chronicle_work},
    {"passes", chronicle_passes},
    {"lines", chronicle_lines},
    {"spans", chronicle_spans},
    {"blocks", chronicle_blocks},
    {"paint", chronicle_paint},
    {"range_at", chronicle_range_at},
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
