// vkchurn.lines: a list of strings that are stored outside Lua's heap, for the lines of a long recording.
// In a Lua table they would make the collector run so rarely that most new objects miss the cache: recording
// 1,000,000 calls then takes about 1.4 times as long, and 1.5 times the memory.
#include <lauxlib.h>
#include <lua.h>
#include <stdlib.h>
#include <string.h>

#define TYPE_NAME "vkchurn.lines"

typedef struct {
    size_t start, size;
} span;

typedef struct {
    char *text; // only grows: a line that is set again leaves its old bytes behind
    size_t size, text_capacity;
    span *spans;
    size_t count, span_capacity;
} lines;

// Returns `items`, grown if need be to hold more than `count` of them.
static void *reserve(lua_State *L, void *items, size_t *capacity, size_t count, size_t item_size) {
    if (count < *capacity) return items;
    void *grown = realloc(items, (2 * count + 1) * item_size);
    if (!grown) luaL_error(L, "not enough memory");
    *capacity = 2 * count + 1;
    return grown;
}

// Reads a line number of at most `most` from the stack, and returns its index in `spans`.
static size_t position_at(lua_State *L, int index, size_t most) {
    lua_Integer line = luaL_checkinteger(L, index);
    luaL_argcheck(L, line >= 1 && (size_t)line <= most, index, "no such line");
    return (size_t)line - 1;
}

// lines:set(line, text), for a line that exists or the one after the last.
static int lines_set(lua_State *L) {
    lines *self = luaL_checkudata(L, 1, TYPE_NAME);
    size_t at = position_at(L, 2, self->count + 1), size;
    const char *text = luaL_checklstring(L, 3, &size);
    self->text = reserve(L, self->text, &self->text_capacity, self->size + size, 1);
    self->spans = reserve(L, self->spans, &self->span_capacity, at, sizeof(span));
    memcpy(self->text + self->size, text, size);
    self->spans[at] = (span){self->size, size};
    self->size += size;
    if (at == self->count) self->count++;
    return 0;
}

// lines:join(first, last, separator) gives those lines as one string.
static int lines_join(lua_State *L) {
    const lines *self = luaL_checkudata(L, 1, TYPE_NAME);
    size_t first = position_at(L, 2, self->count), last = position_at(L, 3, self->count);
    const char *separator = luaL_optstring(L, 4, "");
    luaL_Buffer out;
    luaL_buffinit(L, &out);
    for (size_t i = first; i <= last; i++) {
        if (i > first) luaL_addstring(&out, separator);
        luaL_addlstring(&out, self->text + self->spans[i].start, self->spans[i].size);
    }
    luaL_pushresult(&out);
    return 1;
}

static int lines_clear(lua_State *L) {
    lines *self = luaL_checkudata(L, 1, TYPE_NAME);
    free(self->text);
    free(self->spans);
    *self = (lines){0};
    return 0;
}

static int lines_new(lua_State *L) {
    *(lines *)lua_newuserdatauv(L, sizeof(lines), 0) = (lines){0};
    luaL_setmetatable(L, TYPE_NAME);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_vkchurn_lines(lua_State *L);

int luaopen_vkchurn_lines(lua_State *L) {
    static const luaL_Reg methods[] = {{"set", lines_set},
                                       {"join", lines_join},
                                       {"clear", lines_clear},
                                       {"__gc", lines_clear},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", lines_new}, {NULL, NULL}};
    luaL_newmetatable(L, TYPE_NAME);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
