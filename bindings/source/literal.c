// vkchurn.literal: tables, integers and ASCII as Lua source. A recording writes millions of them. What
// is rarer is left to scripts/vkchurn/record/literal.lua.
#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    SHORT_STRING = 64, // one of at most this many bytes is always written in place
    FEW_KEYS = 16,     // more than a description has
    STACK_MARGIN = 8,
};

// The arguments of value(), and a slot that anchors text which has outgrown the C stack.
enum { VALUE = 1, KEY, SPECIAL, RARE, STORAGE };

// A luaL_Buffer would need the top of the stack, where the walk keeps its keys.
typedef struct {
    lua_State *L;
    char *bytes;
    size_t size, capacity;
    char first[512];
} writer;

// A key outside a table's list.
typedef struct {
    int index; // on the stack, with its value above it
    size_t rank;
    const char *name; // NULL unless it is a string
    size_t size;
    lua_Number number;
} field;

typedef struct {
    lua_Integer length; // of the list
    size_t count;
    field *fields, few[FEW_KEYS];
} shape;

static size_t find_word(const char *const *words, size_t count, const char *word) {
    size_t i = 0;
    while (i < count && (*words[i] != *word || strcmp(words[i], word) != 0))
        i++;
    return i;
}

static bool is_name(const char *text, size_t size) {
    static const char *const keywords[] = {
        "and", "break", "do",  "else", "elseif", "end",    "false",  "for",  "function", "goto",  "if",
        "in",  "local", "nil", "not",  "or",     "repeat", "return", "then", "true",     "until", "while"};
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
        if (!letter && !(i && c >= '0' && c <= '9')) return false;
    }
    return size && find_word(keywords, COUNT_OF(keywords), text) == COUNT_OF(keywords);
}

static bool counts_bytes(const char *key) {
    static const char *const keys[] = {"offset", "room", "max_bytes"};
    size_t size = key ? strlen(key) : 0;
    return size >= 4 &&
           (strcmp(key + size - 4, "size") == 0 || find_word(keys, COUNT_OF(keys), key) < COUNT_OF(keys));
}

static bool is_ascii(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)text[i] > 127) return false;
    return true;
}

static const char *string_at(lua_State *L, int index, size_t *size) {
    return lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, size) : NULL;
}

static int compare_fields(const void *first, const void *second) {
    const field *a = first, *b = second;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return a->name ? strcmp(a->name, b->name) : (a->number > b->number) - (a->number < b->number);
}

// Leaves the fields on the stack. First come the keys that a reader looks for, then the alphabet.
static void read_shape(lua_State *L, int table, shape *out) {
    static const char *const leading[] = {"name",  "block",  "heap",  "offset", "size",
                                          "width", "height", "depth", "format"};
    luaL_checkstack(L, STACK_MARGIN, NULL);
    int base = lua_gettop(L);
    for (out->length = 0; lua_rawgeti(L, table, out->length + 1) != LUA_TNIL; out->length++)
        lua_pop(L, 1);
    while (lua_next(L, table)) { // from the nil that ended the list
        lua_Integer position = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
        if (position >= 1 && position <= out->length) {
            lua_pop(L, 1);
        } else {
            luaL_checkstack(L, STACK_MARGIN, "a table has too many keys");
            lua_pushvalue(L, -2);
        }
    }
    out->count = (size_t)(lua_gettop(L) - base) / 2;
    out->fields = out->count <= FEW_KEYS ? out->few : lua_newuserdatauv(L, out->count * sizeof(field), 0);
    for (size_t i = 0; i < out->count; i++) {
        field *each = &out->fields[i];
        *each = (field){.index = base + 1 + 2 * (int)i, .rank = COUNT_OF(leading) + 1};
        each->name = string_at(L, each->index, &each->size);
        if (each->name)
            each->rank = find_word(leading, COUNT_OF(leading), each->name);
        else
            each->number = lua_tonumber(L, each->index);
    }
    qsort(out->fields, out->count, sizeof(field), compare_fields);
}

static void start(lua_State *L, writer *out) {
    lua_settop(L, STORAGE);
    out->L = L;
    out->bytes = out->first;
    out->size = 0;
    out->capacity = sizeof out->first;
}

static void put(writer *out, const char *bytes, size_t size) {
    if (size > out->capacity - out->size) {
        out->capacity = 2 * out->capacity + size;
        out->bytes = memcpy(lua_newuserdatauv(out->L, out->capacity, 0), out->bytes, out->size);
        lua_replace(out->L, STORAGE);
    }
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

static void put_text(writer *out, const char *text) {
    put(out, text, strlen(text));
}

// A count of bytes is written in the largest unit that divides it.
static void put_count(writer *out, lua_Integer count, bool of_bytes) {
    static const char *const units[] = {"", " * churn.KiB", " * churn.MiB", " * churn.GiB"};
    size_t unit = 0;
    for (; of_bytes && count && count % 1024 == 0 && unit + 1 < COUNT_OF(units); count /= 1024)
        unit++;
    char digits[20], *end = digits + sizeof digits, *first = end;
    do {
        *--first = (char)('0' + count % 10);
        count /= 10;
    } while (count);
    put(out, first, (size_t)(end - first));
    put_text(out, units[unit]);
}

// Bytes above 127 stay as they are only in valid UTF-8.
static void put_quoted(writer *out, const char *text, size_t size, bool utf8) {
    static const char plain[] = "\n\t\"\\", escaped[] = "nt\"\\", digits[] = "0123456789abcdef";
    put_text(out, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        const char *known = memchr(plain, byte, sizeof plain - 1);
        if (known)
            put(out, (char[]){'\\', escaped[known - plain]}, 2);
        else if (byte < ' ' || byte == 127 || (byte > 127 && !utf8))
            put(out, (char[]){'\\', 'x', digits[byte >> 4], digits[byte & 15]}, 4);
        else
            put(out, text + i, 1);
    }
    put_text(out, "\"");
}

// Writes what a Lua function makes of the value, if there is one and it makes anything.
static bool put_by(writer *out, int function, int index) {
    lua_State *L = out->L;
    if (!lua_toboolean(L, function)) return false;
    lua_pushvalue(L, function);
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    size_t size;
    const char *source = string_at(L, -1, &size);
    if (source) put(out, source, size);
    return source;
}

static void put_value(writer *out, int index, const char *key);

static void put_table(writer *out, int table) {
    lua_State *L = out->L;
    shape parts;
    read_shape(L, table, &parts);
    const char *before = "{ ";
    for (lua_Integer i = 1; i <= parts.length; i++, before = ", ") {
        put_text(out, before);
        lua_rawgeti(L, table, i);
        put_value(out, lua_gettop(L), NULL);
        lua_pop(L, 1);
    }
    for (const field *each = parts.fields; each < parts.fields + parts.count; each++, before = ", ") {
        put_text(out, before);
        if (is_name(each->name, each->size)) {
            put(out, each->name, each->size);
        } else {
            put_text(out, "[");
            put_value(out, each->index, NULL);
            put_text(out, "]");
        }
        put_text(out, " = ");
        put_value(out, each->index + 1, each->name);
    }
    put_text(out, parts.length || parts.count ? " }" : "{}");
}

static void put_value(writer *out, int index, const char *key) {
    lua_State *L = out->L;
    int top = lua_gettop(L);
    size_t size = 0;
    const char *text = string_at(L, index, &size);
    if (lua_isinteger(L, index) && lua_tointeger(L, index) >= 0) {
        put_count(out, lua_tointeger(L, index), counts_bytes(key));
    } else if (lua_istable(L, index)) {
        if (!(lua_getmetatable(L, index) && put_by(out, SPECIAL, index))) put_table(out, index);
    } else if (text && size <= SHORT_STRING && is_ascii(text, size)) {
        put_quoted(out, text, size, false);
    } else if (!(size > SHORT_STRING && put_by(out, SPECIAL, index))) {
        put_by(out, RARE, index);
    }
    lua_settop(L, top);
}

// value(value, key, special, rare): its source. special(v), which may be nil or return nil, gives that of
// long strings and of tables with a class. rare(v) gives that of whatever this file does not write.
static int literal_value(lua_State *L) {
    writer out;
    start(L, &out);
    put_value(&out, VALUE, string_at(L, KEY, NULL));
    lua_pushlstring(L, out.bytes, out.size);
    return 1;
}

// quote(text, is_utf8)
static int literal_quote(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    writer out;
    start(L, &out);
    put_quoted(&out, text, size, lua_toboolean(L, 2));
    lua_pushlstring(L, out.bytes, out.size);
    return 1;
}

// keys(table): those outside its list, in the order that they are written, and the length of the list.
static int literal_keys(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    shape parts;
    read_shape(L, 1, &parts);
    lua_newtable(L);
    for (size_t i = 0; i < parts.count; i++) {
        lua_pushvalue(L, parts.fields[i].index);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(L, parts.length);
    return 2;
}

static int literal_is_name(lua_State *L) {
    size_t size = 0;
    const char *text = string_at(L, 1, &size);
    lua_pushboolean(L, is_name(text, size));
    return 1;
}

static int literal_counts_bytes(lua_State *L) {
    lua_pushboolean(L, counts_bytes(string_at(L, 1, NULL)));
    return 1;
}

__attribute__((visibility("default"))) int luaopen_vkchurn_literal(lua_State *L);

int luaopen_vkchurn_literal(lua_State *L) {
    static const luaL_Reg functions[] = {{"value", literal_value},
                                         {"quote", literal_quote},
                                         {"keys", literal_keys},
                                         {"is_name", literal_is_name},
                                         {"counts_bytes", literal_counts_bytes},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
