// Each value is a tag and its contents, in the byte order of this machine. A table is its metatable, the
// length of its list, the items, and then the other keys and values up to a nil key.
#include "wire.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum { TAG_NIL, TAG_FALSE, TAG_TRUE, TAG_INTEGER, TAG_FLOAT, TAG_STRING, TAG_TABLE, TAG_KNOWN } tag;

// Without known values a table that contains itself is not noticed, so it must be cut off early. With them,
// the limit only guards the C stack.
enum { MAX_PLAIN_DEPTH = 16, MAX_DEPTH = 200 };

// Places in the Lua stack. An encoder's bytes are a userdata, so that an error cannot leak them.
enum { SUBJECT = 1, KNOWN, OUTPUT };

typedef struct {
    lua_State *L;
    bool has_known;
    char *bytes;
    size_t position, size;
} stream;

static stream open_stream(lua_State *L) {
    lua_settop(L, KNOWN);
    return (stream){L, .has_known = lua_istable(L, KNOWN)};
}

// Gives the value at this index the next number.
static void learn(lua_State *L, int index) {
    lua_rawgeti(L, KNOWN, 0);
    lua_Integer number = lua_tointeger(L, -1) + 1;
    lua_pushinteger(L, number);
    lua_rawseti(L, KNOWN, 0);
    lua_pushvalue(L, index);
    lua_rawseti(L, KNOWN, number);
    lua_pushvalue(L, index);
    lua_pushinteger(L, number);
    lua_rawset(L, KNOWN);
    lua_pop(L, 1);
}

// ---- Encoding ----

static void put_bytes(stream *out, const void *bytes, size_t size) {
    if (out->position + size > out->size) {
        out->size = 2 * (out->position + size);
        out->bytes = memcpy(lua_newuserdatauv(out->L, out->size, 0), out->bytes, out->position);
        lua_replace(out->L, OUTPUT);
    }
    memcpy(out->bytes + out->position, bytes, size);
    out->position += size;
}

static void put_tag(stream *out, tag kind) {
    put_bytes(out, &(uint8_t){(uint8_t)kind}, 1);
}

static void put_count(stream *out, size_t count) {
    if (count > UINT32_MAX) luaL_error(out->L, "a value is too long to pass to another process");
    put_bytes(out, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

// False, with nothing written, if the string or table at this index is not known.
static bool put_known(stream *out, int index) {
    if (!out->has_known) return false;
    lua_pushvalue(out->L, index);
    lua_gettable(out->L, KNOWN);
    lua_Integer number = lua_tointeger(out->L, -1);
    lua_pop(out->L, 1);
    if (!number) return false;
    put_tag(out, TAG_KNOWN);
    put_count(out, (size_t)number);
    return true;
}

static bool is_other_key(const stream *out, int index, size_t length) {
    int type = lua_type(out->L, index);
    if (lua_isinteger(out->L, index)) return (lua_Unsigned)lua_tointeger(out->L, index) - 1 >= length;
    return type == LUA_TSTRING || type == LUA_TNUMBER || type == LUA_TBOOLEAN ||
           (type == LUA_TTABLE && out->has_known);
}

static void put_value(stream *out, int index, int depth);

static void put_table(stream *out, int index, int depth) {
    lua_State *L = out->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int top = lua_gettop(L);
    if (out->has_known && depth > 0) learn(L, index);
    put_tag(out, TAG_TABLE);
    if (!lua_getmetatable(L, index) || !put_known(out, top + 1)) put_tag(out, TAG_NIL);
    lua_settop(L, top);

    size_t length = 0;
    for (; lua_rawgeti(L, index, (lua_Integer)length + 1) != LUA_TNIL; lua_pop(L, 1))
        length++;
    put_count(out, length);
    for (size_t i = 1; i <= length; i++) {
        lua_rawgeti(L, index, (lua_Integer)i);
        put_value(out, lua_gettop(L), depth + 1);
        lua_pop(L, 1);
    }
    // The nil that ended the list is still on the stack, and starts the traversal.
    for (; lua_next(L, index); lua_pop(L, 1)) {
        if (!is_other_key(out, top + 1, length)) continue;
        put_value(out, top + 1, depth + 1);
        put_value(out, top + 2, depth + 1);
    }
    put_tag(out, TAG_NIL);
}

static void put_value(stream *out, int index, int depth) {
    lua_State *L = out->L;
    int type = lua_type(L, index);
    if ((type == LUA_TSTRING || type == LUA_TTABLE) && put_known(out, index)) return;
    if (type == LUA_TSTRING) {
        size_t size;
        const char *text = lua_tolstring(L, index, &size);
        put_tag(out, TAG_STRING);
        put_count(out, size);
        put_bytes(out, text, size);
        if (out->has_known) learn(L, index);
    } else if (lua_isinteger(L, index)) {
        put_tag(out, TAG_INTEGER);
        put_bytes(out, &(lua_Integer){lua_tointeger(L, index)}, sizeof(lua_Integer));
    } else if (type == LUA_TNUMBER) {
        put_tag(out, TAG_FLOAT);
        put_bytes(out, &(lua_Number){lua_tonumber(L, index)}, sizeof(lua_Number));
    } else if (type == LUA_TBOOLEAN) {
        put_tag(out, lua_toboolean(L, index) ? TAG_TRUE : TAG_FALSE);
    } else if (type == LUA_TTABLE && depth < (out->has_known ? MAX_DEPTH : MAX_PLAIN_DEPTH)) {
        put_table(out, index, depth);
    } else {
        put_tag(out, TAG_NIL);
    }
}

int wire_encode(lua_State *L) {
    stream out = open_stream(L);
    out.size = 256;
    out.bytes = lua_newuserdatauv(L, out.size, 0);
    put_value(&out, SUBJECT, 0);
    lua_pushlstring(L, out.bytes, out.position);
    return 1;
}

// ---- Decoding ----

static const char *take_bytes(stream *in, size_t size) {
    if (size > in->size - in->position) luaL_error(in->L, "a message ends too early");
    in->position += size;
    return in->bytes + in->position - size;
}

static uint32_t take_count(stream *in) {
    uint32_t count;
    memcpy(&count, take_bytes(in, sizeof count), sizeof count);
    return count;
}

static bool push_value(stream *in, int depth);

static void push_table(stream *in, int depth) {
    lua_State *L = in->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_newtable(L);
    int table = lua_gettop(L);
    if (in->has_known && depth > 0) learn(L, table);
    push_value(in, depth + 1);
    for (lua_Integer i = 1, length = take_count(in); i <= length; i++) {
        push_value(in, depth + 1);
        lua_rawseti(L, table, i);
    }
    while (push_value(in, depth + 1)) {
        push_value(in, depth + 1);
        lua_rawset(L, table);
    }
    lua_pop(L, 1);
    if (lua_istable(L, -1)) lua_setmetatable(L, table);
    lua_settop(L, table);
}

// False if the value is nil.
static bool push_value(stream *in, int depth) {
    lua_State *L = in->L;
    tag kind = (uint8_t)*take_bytes(in, 1);
    if (kind == TAG_KNOWN && in->has_known) {
        lua_geti(L, KNOWN, take_count(in));
    } else if (kind == TAG_STRING) {
        size_t size = take_count(in);
        lua_pushlstring(L, take_bytes(in, size), size);
        if (in->has_known) learn(L, lua_gettop(L));
    } else if (kind == TAG_INTEGER) {
        lua_Integer number;
        memcpy(&number, take_bytes(in, sizeof number), sizeof number);
        lua_pushinteger(L, number);
    } else if (kind == TAG_FLOAT) {
        lua_Number number;
        memcpy(&number, take_bytes(in, sizeof number), sizeof number);
        lua_pushnumber(L, number);
    } else if (kind == TAG_TRUE || kind == TAG_FALSE) {
        lua_pushboolean(L, kind == TAG_TRUE);
    } else if (kind == TAG_TABLE && depth < MAX_DEPTH) {
        push_table(in, depth);
    } else if (kind == TAG_NIL) {
        lua_pushnil(L);
    } else {
        luaL_error(L, "a message is damaged");
    }
    return !lua_isnil(L, -1);
}

int wire_decode(lua_State *L) {
    stream in = open_stream(L);
    in.bytes = (char *)luaL_checklstring(L, SUBJECT, &in.size);
    push_value(&in, 0);
    return 1;
}
