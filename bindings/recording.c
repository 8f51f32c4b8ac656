#include "recording.h"

#include "fault.h"
#include "open.h"
#include "options.h"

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

// Reads a method of the replay and its arguments, in the order in which unpack() gives them.
static churn_call read_call(lua_State *L, int first) {
    churn_call read = {.type = (churn_call_type)luaL_checkoption(L, first, NULL, churn_call_names)};
    if (read.type == CHURN_CALL_LINE) {
        read.name = luaL_checkstring(L, first + 1);
    } else if (read.type == CHURN_CALL_FRAMES) {
        read.size = unsigned_argument(L, first + 1, "count");
    } else if (read.type != CHURN_CALL_NONE) {
        read.id = index_argument(L, first + 1, "id");
    }
    if (read.type == CHURN_CALL_BLOCK) {
        read.size = unsigned_argument(L, first + 2, "size");
        read.memory_type = index_argument(L, first + 3, "memory_type");
        read.residency = (churn_residency)luaL_checkoption(L, first + 4, NULL, churn_residency_names);
    } else if (read.type == CHURN_CALL_BUFFER || read.type == CHURN_CALL_IMAGE) {
        read.block = index_argument(L, first + 2, "block");
        read.offset = unsigned_argument(L, first + 3, "offset");
        read.size = unsigned_argument(L, first + 4, "size");
        read.alignment = unsigned_argument(L, first + 5, "alignment");
        read.name = lua_tostring(L, first + 6);
        read.dedicated = lua_toboolean(L, first + 7);
        read.site = lua_tostring(L, first + 8);
    }
    return read;
}

// recording:put(number, method, ...): replaces that call, or adds one if `number` is nil. It gives the
// number.
static int put_call(lua_State *L) {
    churn_recording *recording = churn_lua_recording(L, 1);
    churn_call given = read_call(L, 3);
    uint64_t number = (uint64_t)luaL_optinteger(L, 2, 0);
    if (number) churn_recording_replace(recording, number, &given);
    lua_pushinteger(L, (lua_Integer)(number ? number : churn_recording_add(recording, &given)));
    return 1;
}

static int get_length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)churn_recording_length(churn_lua_recording(L, 1)));
    return 1;
}

// recording:next(): a text, and whether it is a line of source and not packed calls.
static int next_piece(lua_State *L) {
    bool is_line;
    lua_pushstring(L, churn_recording_next(churn_lua_recording(L, 1), &is_line));
    lua_pushboolean(L, is_line);
    return 2;
}

static int get_problem(lua_State *L) {
    int error = churn_recording_error(churn_lua_recording(L, 1));
    lua_pushstring(L, error ? strerror(error) : NULL);
    return 1;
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

static void push_arguments(lua_State *L, const churn_call *read) {
    lua_pushinteger(L, read->type == CHURN_CALL_FRAMES ? (lua_Integer)read->size : read->id);
    if (read->type == CHURN_CALL_BLOCK) {
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, read->memory_type);
        lua_pushstring(L, churn_residency_names[read->residency]);
    } else if (read->type == CHURN_CALL_BUFFER || read->type == CHURN_CALL_IMAGE) {
        lua_pushinteger(L, read->block);
        lua_pushinteger(L, (lua_Integer)read->offset);
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, (lua_Integer)read->alignment);
        lua_pushstring(L, read->name);
        if (read->dedicated) {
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
    static const luaL_Reg recording_methods[] = {{"put", put_call},
                                                 {"length", get_length},
                                                 {"next", next_piece},
                                                 {"problem", get_problem},
                                                 {"__gc", close_recording},
                                                 {"__close", close_recording},
                                                 {0}};
    static const luaL_Reg functions[] = {{"open", open_recording}, {"unpacker", new_unpacker}, {0}};
    add_type(L, recording_type, recording_methods);
    add_type(L, unpacker_type, (const luaL_Reg[]){{"play", play}, {"__gc", free_unpacker}, {0}});
    luaL_newlib(L, functions);
    lua_setfield(L, -2, "recording");
}
