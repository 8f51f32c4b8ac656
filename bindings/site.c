#include "site.h"

#include "open.h"

#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

// How the chunk names of vkchurn's own files start. Every Lua state of a process loads the same files.
static char own_prefix[PATH_MAX];
static size_t own_prefix_length;

static bool is_own_file(const lua_Debug *frame) {
    return own_prefix_length && frame->srclen >= own_prefix_length &&
           memcmp(frame->source, own_prefix, own_prefix_length) == 0;
}

const char *churn_lua_caller(lua_State *L, lua_Debug *frame) {
    for (int level = 1; lua_getstack(L, level, frame); level++) {
        lua_getinfo(L, "Sl", frame);
        if (frame->currentline < 0 || is_own_file(frame)) continue;
        return *frame->source == '@' || *frame->source == '=' ? frame->source + 1 : frame->short_src;
    }
    return NULL;
}

static int set_own_files(lua_State *L) {
    size_t length;
    const char *prefix = luaL_checklstring(L, 1, &length);
    luaL_argcheck(L, length <= sizeof own_prefix, 1, "the path is too long");
    memcpy(own_prefix, prefix, length);
    own_prefix_length = length;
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
