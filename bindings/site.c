#include "site.h"

#include "open.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

// Its address is the registry's key to how the chunk names of vkchurn's own files start.
static const char own_prefix_key;

static bool is_own_file(lua_State *L, const char *chunk_name) {
    size_t length;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &own_prefix_key);
    const char *prefix = lua_tolstring(L, -1, &length);
    bool own = prefix && strncmp(chunk_name, prefix, length) == 0;
    lua_pop(L, 1);
    return own;
}

const char *churn_lua_caller(lua_State *L, lua_Debug *frame) {
    for (int level = 1; lua_getstack(L, level, frame); level++) {
        lua_getinfo(L, "Sl", frame);
        if (frame->currentline < 0 || is_own_file(L, frame->source)) continue;
        return *frame->source == '@' || *frame->source == '=' ? frame->source + 1 : frame->short_src;
    }
    return NULL;
}

static int set_own_files(lua_State *L) {
    luaL_checktype(L, 1, LUA_TSTRING);
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &own_prefix_key);
    return 0;
}

static int caller(lua_State *L) {
    lua_Debug frame;
    const char *path = churn_lua_caller(L, &frame);
    if (!path) return 0;
    lua_pushstring(L, path);
    lua_pushinteger(L, frame.currentline);
    return 2;
}

void churn_lua_open_sites(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"set_own_files", set_own_files}, {"caller", caller}, {0}}, 0);
}
