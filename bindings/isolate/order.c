// Keys are ordered by type: booleans, numbers, strings, then objects. Numbers ascend, strings compare by
// their bytes, and objects come in the order in which they were made. Only those without a serial number,
// such as files, fall back on their addresses.
#include "order.h"

#include "numbered.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

// The arguments of order_keys_after().
enum { TABLE = 1, SERIAL_OF, KEY };

typedef struct {
    int type;
    lua_Integer position; // in the unsorted list
    lua_Number number;
    lua_Integer integer; // tells apart large integers that round to one float; or an object's serial number
    const void *address; // of a string's bytes, or of an object
    size_t length;
} sort_key;

static sort_key sort_key_at(lua_State *L, int index) {
    index = lua_absindex(L, index);
    sort_key key = {.type = lua_type(L, index)};
    if (key.type == LUA_TSTRING) {
        key.address = lua_tolstring(L, index, &key.length);
    } else if (key.type == LUA_TNUMBER) {
        key.number = lua_tonumber(L, index);
        key.integer = lua_tointeger(L, index);
    } else if (key.type == LUA_TBOOLEAN) {
        key.integer = lua_toboolean(L, index);
    } else if (key.type == LUA_TUSERDATA) {
        lua_pushvalue(L, SERIAL_OF);
        lua_pushvalue(L, index);
        lua_call(L, 1, 1);
        key.integer = lua_tointeger(L, -1);
        key.address = lua_topointer(L, index);
        lua_pop(L, 1);
    } else {
        key.integer = (lua_Integer)numbered_serial(L, index);
        key.address = lua_topointer(L, index);
    }
    return key;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_keys(const void *left, const void *right) {
    const sort_key *a = left, *b = right;
    if (a->type != b->type) return COMPARE(a->type, b->type);
    if (a->type == LUA_TSTRING) {
        int order = memcmp(a->address, b->address, a->length < b->length ? a->length : b->length);
        return order ? order : COMPARE(a->length, b->length);
    }
    if (a->number != b->number) return COMPARE(a->number, b->number);
    if (a->integer != b->integer) return COMPARE(a->integer, b->integer);
    return COMPARE((uintptr_t)a->address, (uintptr_t)b->address);
}

int order_keys_after(lua_State *L) {
    enum { UNSORTED = KEY + 1 };
    luaL_checktype(L, TABLE, LUA_TTABLE);
    lua_settop(L, KEY);
    lua_newtable(L); // also keeps the keys of a weak table alive
    lua_Integer total = 0;
    for (lua_pushnil(L); lua_next(L, TABLE); lua_rawseti(L, UNSORTED, ++total))
        lua_copy(L, -2, -1);

    sort_key *keys = lua_newuserdatauv(L, (size_t)total * sizeof *keys, 0);
    sort_key after = sort_key_at(L, KEY);
    size_t count = 0;
    for (lua_Integer position = 1; position <= total; position++) {
        lua_rawgeti(L, UNSORTED, position);
        keys[count] = sort_key_at(L, -1);
        keys[count].position = position;
        count += compare_keys(&keys[count], &after) > 0;
        lua_pop(L, 1);
    }
    qsort(keys, count, sizeof *keys, compare_keys);

    lua_createtable(L, (int)count, 2);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, UNSORTED, keys[i].position);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}
