#include "recording.h"

#include "fault.h"
#include "open.h"
#include "options.h"
#include "table.h"

#include <errno.h>
#include <string.h>

static const char *const recording_type = "vkchurn.recording", *const unpacker_type = "vkchurn.unpacker";

churn_recording *churn_lua_recording(lua_State *L, int index) {
    churn_recording **handle = luaL_checkudata(L, index, recording_type);
    luaL_argcheck(L, *handle, index, "the recording is closed");
    return *handle;
}

static int open_recording(lua_State *L) {
    churn_recording **handle = lua_newuserdatauv(L, sizeof *handle, 0);
    *handle = churn_recording_open();
    if (!*handle) churn_lua_fail(L, CHURN_INVALID_STATE, "cannot make a temporary file: %s", strerror(errno));
    luaL_setmetatable(L, recording_type);
    return 1;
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

static int free_unpacker(lua_State *L) {
    churn_unpacker_free(luaL_checkudata(L, 1, unpacker_type));
    return 0;
}

static int new_unpacker(lua_State *L) {
    churn_unpacker *unpacker = lua_newuserdatauv(L, sizeof *unpacker, 0);
    memset(unpacker, 0, sizeof *unpacker);
    luaL_setmetatable(L, unpacker_type);
    return 1;
}

static void push_block_traits(lua_State *L, const churn_call *read) {
    lua_newtable(L);
    if (read->traits & CHURN_CALL_DEDICATED) set_boolean(L, "dedicated", true);
    if (read->traits & CHURN_CALL_FIXED) set_boolean(L, "fixed", true);
    if (read->traits & CHURN_CALL_LEAKED) set_boolean(L, "leaked", true);
    set_string(L, "name", read->name);
}

static void push_arguments(lua_State *L, const churn_call *read) {
    lua_pushinteger(L, read->type == CHURN_CALL_FRAMES ? (lua_Integer)read->size : read->id);
    if (read->type == CHURN_CALL_BLOCK) {
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, read->memory_type);
        lua_pushstring(L, churn_residency_names[read->residency]);
        if (read->traits) push_block_traits(L, read);
    } else if (read->type == CHURN_CALL_BUFFER || read->type == CHURN_CALL_IMAGE) {
        lua_pushinteger(L, read->block);
        lua_pushinteger(L, (lua_Integer)read->offset);
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, (lua_Integer)read->alignment);
        lua_pushstring(L, read->name);
        if (read->traits & CHURN_CALL_DEDICATED) {
            lua_pushboolean(L, true);
        } else {
            lua_pushnil(L);
        }
        lua_pushstring(L, read->site);
    }
}

// unpacker:play(text, target): calls the target's method for each packed call.
static int play(lua_State *L) {
    enum { UNPACKER = 1, TEXT, TARGET };
    churn_unpacker *unpacker = luaL_checkudata(L, UNPACKER, unpacker_type);
    const char *text = churn_lua_string(L, TEXT, "the packed calls", &(size_t){0});
    lua_settop(L, TARGET);
    churn_call read;
    churn_unpack_result result;
    while ((result = churn_unpack(unpacker, &text, &read)) == CHURN_UNPACKED_CALL) {
        lua_getfield(L, TARGET, churn_call_names[read.type]);
        lua_pushvalue(L, TARGET);
        push_arguments(L, &read);
        lua_call(L, lua_gettop(L) - TARGET - 1, 0);
    }
    if (result == CHURN_UNPACK_FAILED)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT,
                       "the packed calls are damaged, or an earlier app:play is missing");
    return 0;
}

static void add_type(lua_State *L, const char *name, const luaL_Reg *methods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

void churn_lua_open_recording(lua_State *L) {
    static const luaL_Reg recording_methods[] = {{"put_line", put_line},       {"length", get_length},
                                                 {"pieces", list_pieces},      {"__gc", close_recording},
                                                 {"__close", close_recording}, {0}};
    static const luaL_Reg functions[] = {{"open", open_recording}, {"unpacker", new_unpacker}, {0}};
    add_type(L, recording_type, recording_methods);
    add_type(L, unpacker_type, (const luaL_Reg[]){{"play", play}, {"__gc", free_unpacker}, {0}});
    luaL_newlib(L, functions);
    lua_setfield(L, -2, "recording");
}
