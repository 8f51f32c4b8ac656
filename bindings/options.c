#include "options.h"

#include "fault.h"

#include <string.h>

enum { MAX_LIST_LENGTH = 1 << 24 };

// A value as a message shows it.
static const char *shown(lua_State *L, int index) {
    enum { MAX_SHOWN_LENGTH = 60 };
    int type = lua_type(L, index);
    if (type == LUA_TNUMBER) {
        return lua_isinteger(L, index) ? lua_pushfstring(L, "%I", lua_tointeger(L, index))
                                       : lua_pushfstring(L, "%f", lua_tonumber(L, index));
    }
    if (type == LUA_TSTRING && lua_rawlen(L, index) <= MAX_SHOWN_LENGTH)
        return lua_pushfstring(L, "\"%s\"", lua_tostring(L, index));
    return churn_lua_type_name(L, index);
}

static _Noreturn void refuse_value(lua_State *L, int index, const char *what, const char *wanted) {
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected %s, got %s", what, wanted, shown(L, index));
}

// Tables are read raw, so the keys that one inherits would be silently ignored.
static void refuse_inheritance(lua_State *L, int index, const char *what) {
    if (luaL_getmetafield(L, index, "__index") == LUA_TNIL) return;
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT,
                   "%s: keys inherited through __index are not read; copy them into a plain table", what);
}

static _Noreturn void refuse_integer(lua_State *L, int index, const char *what, lua_Integer least,
                                     lua_Integer most) {
    const char *given = shown(L, index);
    const char *wanted = least == LUA_MININTEGER ? "" : lua_pushfstring(L, " from %I", least);
    if (most != LUA_MAXINTEGER) wanted = lua_pushfstring(L, "%s to %I", wanted, most);
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected a whole number%s, got %s", what, wanted, given);
}

lua_Integer churn_lua_integer(lua_State *L, int index, const char *what, lua_Integer least,
                              lua_Integer most) {
    int whole = 0;
    lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &whole) : 0;
    if (!whole || value < least || value > most) refuse_integer(L, index, what, least, most);
    return value;
}

const char *churn_lua_string(lua_State *L, int index, const char *what, size_t *size) {
    if (lua_type(L, index) != LUA_TSTRING) refuse_value(L, index, what, "a string");
    return lua_tolstring(L, index, size);
}

size_t churn_lua_list(lua_State *L, int index, const char *what) {
    if (!lua_istable(L, index)) refuse_value(L, index, what, "a list");
    // A table with holes may report any length, however few items it has.
    size_t length = lua_rawlen(L, index);
    if (length > MAX_LIST_LENGTH)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: a list has at most %d items", what, MAX_LIST_LENGTH);
    return length;
}

size_t churn_lua_whole_list(lua_State *L, int index, const char *what, bool allow_keys) {
    size_t length = churn_lua_list(L, index, what), items = 0;
    index = lua_absindex(L, index);
    bool in_range = true;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_isinteger(L, -2)) {
            in_range &= (lua_Unsigned)lua_tointeger(L, -2) - 1 < length;
            items++;
        } else if (!allow_keys) {
            churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected a list, but it has the key %s", what,
                           shown(L, -2));
        }
    }
    if (!in_range || items != length)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected a list from 1 with no nil in it", what);
    return length;
}

int churn_lua_raw_field(lua_State *L, int index, const char *key) {
    index = lua_absindex(L, index);
    if (!lua_istable(L, index)) {
        lua_pushnil(L);
        return LUA_TNIL;
    }
    lua_pushstring(L, key);
    return lua_rawget(L, index);
}

// Gives "" for a value that cannot be a name: one that is not a string, or has a zero byte in it.
static const char *name_at(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TSTRING) return "";
    size_t size;
    const char *text = lua_tolstring(L, index, &size);
    return strlen(text) == size ? text : "";
}

static void add_choice(luaL_Buffer *choices, const char *name) {
    if (luaL_bufflen(choices)) luaL_addstring(choices, ", ");
    luaL_addstring(choices, name);
}

static _Noreturn void refuse_name(lua_State *L, const char *what, const char *given, luaL_Buffer *choices) {
    luaL_pushresult(choices);
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: %s is not one of %s", what, given, lua_tostring(L, -1));
}

int churn_lua_name(lua_State *L, int index, const char *what, const char *const *names, uint32_t mask) {
    const char *name = name_at(L, index);
    for (int i = 0; names[i]; i++)
        if (mask >> i & 1 && strcmp(names[i], name) == 0) return i;
    const char *given = shown(L, index);
    luaL_Buffer choices;
    luaL_buffinit(L, &choices);
    for (int i = 0; names[i]; i++)
        if (mask >> i & 1) add_choice(&choices, names[i]);
    refuse_name(L, what, given, &choices);
}

void churn_lua_read_size(const reader *from, const field *spec, void *out) {
    *(uint64_t *)out = (uint64_t)churn_lua_integer(from->L, -1, spec->key, 1, LUA_MAXINTEGER);
}

void churn_lua_read_offset(const reader *from, const field *spec, void *out) {
    *(uint64_t *)out = unsigned_argument(from->L, -1, spec->key);
}

void churn_lua_read_count(const reader *from, const field *spec, void *out) {
    *(uint32_t *)out = (uint32_t)churn_lua_integer(from->L, -1, spec->key, 1, UINT32_MAX);
}

void churn_lua_read_index(const reader *from, const field *spec, void *out) {
    *(uint32_t *)out = index_argument(from->L, -1, spec->key);
}

void churn_lua_read_seed(const reader *from, const field *spec, void *out) {
    (void)spec;
    *(uint64_t *)out = seed_argument(from->L, -1);
}

void churn_lua_read_bool(const reader *from, const field *spec, void *out) {
    if (!lua_isboolean(from->L, -1)) refuse_value(from->L, -1, spec->key, "true or false");
    *(bool *)out = lua_toboolean(from->L, -1);
}

void churn_lua_read_kind(const reader *from, const field *spec, void *out) {
    *(bool *)out =
        churn_lua_name(from->L, -1, spec->key, (const char *const[]){"buffer", "image", NULL}, UINT32_MAX);
}

void churn_lua_read_negated(const reader *from, const field *spec, void *out) {
    churn_lua_read_bool(from, spec, out);
    *(bool *)out = !*(bool *)out;
}

void churn_lua_read_text(const reader *from, const field *spec, void *out) {
    *(const char **)out = churn_lua_string(from->L, -1, spec->key, NULL);
}

void churn_lua_read_name(const reader *from, const field *spec, void *out) {
    _Static_assert(sizeof(churn_residency) == sizeof(unsigned), "enums are written as unsigned");
    *(unsigned *)out = (unsigned)churn_lua_name(from->L, -1, spec->key, spec->names, UINT32_MAX);
}

void churn_lua_read_flags(const reader *from, const field *spec, void *out) {
    lua_State *L = from->L;
    uint32_t *flags = out;
    if (!lua_istable(L, -1)) {
        *flags = 1U << churn_lua_name(L, -1, spec->key, spec->names, spec->mask);
        return;
    }
    refuse_inheritance(L, -1, spec->key);
    *flags = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        *flags |= 1U << churn_lua_name(L, -1, spec->key, spec->names, spec->mask);
}

void churn_lua_read_format(const reader *from, const field *spec, void *out) {
    lua_State *L = from->L;
    const char *wanted = name_at(L, -1);
    churn_format *format = out;
    *format = churn_find_format(wanted);
    if (*format) return;

    // There are too many formats to list, so the message offers those that share the longest prefix with it.
    const char *given = shown(L, -1), *name;
    luaL_Buffer choices;
    luaL_buffinit(L, &choices);
    for (size_t prefix = strlen(wanted); prefix > 1 && !luaL_bufflen(&choices); prefix--)
        for (churn_format each = 1; (name = churn_format_name(each)); each++)
            if (strncmp(name, wanted, prefix) == 0) add_choice(&choices, name);
    add_choice(&choices,
               luaL_bufflen(&choices)
                   ? "or Vulkan's other format names in lower case"
                   : "Vulkan's format names in lower case, such as r8g8b8a8_unorm and bc7_srgb_block");
    refuse_name(L, spec->key, given, &choices);
}

void churn_lua_read_object(const reader *from, const field *spec, void *out) {
    *(churn_handle *)out =
        churn_lua_check_proxy(from->L, -1, spec->mask, from->device, spec->key)->binding.object;
}

void churn_lua_read_queue(const reader *from, const field *spec, void *out) {
    *(churn_queue *)out =
        churn_lua_check_proxy(from->L, -1, TYPE_BIT(TYPE_QUEUE), from->device, spec->key)->queue;
}

void churn_lua_read_nested(const reader *from, const field *spec, void *out) {
    churn_lua_read_options(from, -1, spec->key, spec->more, out);
}

void churn_lua_read_by_caller(const reader *from, const field *spec, void *out) {
    (void)from;
    (void)spec;
    (void)out;
}

// Steps to the next field with a key, through the lists that continue this one.
static const field *next_keyed_field(const field *at, char **base) {
    for (; !at->key && at->more; at = at->more)
        *base += at->offset;
    return at->key ? at : NULL;
}

static _Noreturn void refuse_key(lua_State *L, const char *what, const field *fields, char *base) {
    const char *given = lua_pushfstring(L, "the key %s", shown(L, -2));
    luaL_Buffer choices;
    luaL_buffinit(L, &choices);
    for (const field *each = fields; (each = next_keyed_field(each, &base)); each++)
        if (each->read) add_choice(&choices, each->key);
    refuse_name(L, what, given, &choices);
}

static void read_entry(const reader *from, const char *what, const field *fields, char *out) {
    const char *key = name_at(from->L, -2);
    char *base = out;
    for (const field *each = fields; (each = next_keyed_field(each, &base)); each++) {
        if (!each->read && lua_isinteger(from->L, -2)) return;
        if (!each->read || strcmp(each->key, key) != 0) continue;
        each->read(from, each, base + each->offset);
        if (each->given) *(bool *)(base + each->given) = true;
        return;
    }
    refuse_key(from->L, what, fields, out);
}

void churn_lua_read_options(const reader *from, int index, const char *what, const field *fields, void *out) {
    lua_State *L = from->L;
    int type = lua_type(L, index);
    if (type == LUA_TNONE || type == LUA_TNIL) return;
    if (type != LUA_TTABLE) refuse_value(L, index, what, "a table");
    refuse_inheritance(L, index, what);
    index = lua_absindex(L, index);
    // Tables nest, and each level takes room in the stack.
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        read_entry(from, what, fields, out);
}
