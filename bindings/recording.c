#include "recording.h"

#include "fault.h"
#include "open.h"
#include "table.h"

#include <errno.h>
#include <string.h>

static const char *const recording_type = "vkchurn.recording";

churn_recording *churn_lua_recording(lua_State *L, int index) {
    churn_recording **handle = luaL_checkudata(L, index, recording_type);
    luaL_argcheck(L, *handle, index, "the recording is closed");
    return *handle;
}

static int close_recording(lua_State *L) {
    churn_recording **handle = luaL_checkudata(L, 1, recording_type);
    churn_recording_close(*handle);
    *handle = NULL;
    return 0;
}

// recording:put_line(text, number): adds a line of source, or puts it in place of that call. It gives the
// number.
static int put_line(lua_State *L) {
    churn_recording *recording = churn_lua_recording(L, 1);
    churn_call line = {.type = CHURN_CALL_LINE, .name = luaL_checkstring(L, 2)};
    uint64_t number = (uint64_t)luaL_optinteger(L, 3, 0);
    if (number) churn_recording_replace(recording, number, &line);
    lua_pushinteger(L, (lua_Integer)(number ? number : churn_recording_add(recording, &line)));
    return 1;
}

static int get_length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)churn_recording_length(churn_lua_recording(L, 1)));
    return 1;
}

static int next_piece(lua_State *L) {
    churn_recording *recording = churn_lua_recording(L, 1);
    bool is_line;
    lua_pushstring(L, churn_recording_next(recording, &is_line));
    lua_pushboolean(L, is_line);
    int error = churn_recording_error(recording);
    if (error) churn_lua_fail(L, CHURN_INVALID_STATE, "cannot write a temporary file: %s", strerror(error));
    return 2;
}

// for text, is_line in recording:pieces(length): the first `length` calls, or all. A text is a line of
// source, or else packed calls.
static int list_pieces(lua_State *L) {
    churn_recording_rewind(churn_lua_recording(L, 1), (uint64_t)luaL_optinteger(L, 2, LUA_MAXINTEGER));
    lua_pushcfunction(L, next_piece);
    lua_pushvalue(L, 1);
    return 2;
}

static int new_recording(lua_State *L) {
    static const luaL_Reg methods[] = {{"put_line", put_line},       {"length", get_length},
                                       {"pieces", list_pieces},      {"__gc", close_recording},
                                       {"__close", close_recording}, {0}};
    churn_recording **handle = lua_newuserdatauv(L, sizeof *handle, 0);
    *handle = NULL;
    set_methods(L, recording_type, methods);
    *handle = churn_recording_open();
    if (!*handle) churn_lua_fail(L, CHURN_INVALID_STATE, "cannot make a temporary file: %s", strerror(errno));
    return 1;
}

void churn_lua_open_recording(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"recording", new_recording}, {0}}, 0);
}
