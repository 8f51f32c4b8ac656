#include "options.h"

#include <string.h>

enum { LONGEST_LIST = 1 << 24 };

// A value as a message shows it.
static const char *shown(lua_State *L, int index) {
    enum { LONGEST = 60 };
    int type = lua_type(L, index);
    const box *found = churn_lua_to_box(L, index);
    if (type == LUA_TNUMBER) {
        return lua_isinteger(L, index) ? lua_pushfstring(L, "%I", lua_tointeger(L, index))
                                       : lua_pushfstring(L, "%f", lua_tonumber(L, index));
    }
    if (type == LUA_TSTRING && lua_rawlen(L, index) <= LONGEST)
        return lua_pushfstring(L, "\"%s\"", lua_tostring(L, index));
    return found ? churn_lua_type_names[found->type] : lua_typename(L, type);
}

static _Noreturn void expected(lua_State *L, int index, const char *what, const char *wanted) {
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected %s, got %s", what, wanted, shown(L, index));
}

// Tables are read raw, so what one inherits would be dropped without a word.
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
    if (lua_type(L, index) != LUA_TSTRING) expected(L, index, what, "a string");
    return lua_tolstring(L, index, size);
}

size_t churn_lua_list(lua_State *L, int index, const char *what) {
    if (!lua_istable(L, index)) expected(L, index, what, "a list");
    // A table with holes may report any length, however few items it has.
    size_t length = lua_rawlen(L, index);
    if (length > LONGEST_LIST)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: a list has at most %d items", what, LONGEST_LIST);
    return length;
}

size_t churn_lua_whole_list(lua_State *L, int index, const char *what, bool keyed) {
    size_t length = churn_lua_list(L, index, what), items = 0;
    index = lua_absindex(L, index);
    bool whole = true;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_isinteger(L, -2)) {
            whole &= (lua_Unsigned)lua_tointeger(L, -2) - 1 < length;
            items++;
        } else if (!keyed) {
            churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected a list, but it has the key %s", what,
                           shown(L, -2));
        }
    }
    if (!whole || items != length)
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

typedef struct {
    const char *text;
    size_t size;
} word;

// Empty for what is no string.
static word word_at(lua_State *L, int index) {
    word found = {"", 0};
    if (lua_type(L, index) == LUA_TSTRING) found.text = lua_tolstring(L, index, &found.size);
    return found;
}

// Words are short and mostly differ at once, so this beats a call to strcmp.
static bool is_word(const char *known, word given) {
    size_t i = 0;
    while (known[i] && known[i] == given.text[i])
        i++;
    return !known[i] && i == given.size;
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
    word name = word_at(L, index);
    for (int i = 0; names[i]; i++)
        if (mask >> i & 1 && is_word(names[i], name)) return i;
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
    if (!lua_isboolean(from->L, -1)) expected(from->L, -1, spec->key, "true or false");
    *(bool *)out = lua_toboolean(from->L, -1);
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
    word wanted = word_at(L, -1);
    size_t alike = strlen(wanted.text);
    churn_format *format = out;
    *format = alike == wanted.size ? churn_find_format(wanted.text) : 0;
    if (*format) return;

    // There are too many to list: those that start alike are the likely ones.
    const char *given = shown(L, -1), *name;
    luaL_Buffer choices;
    luaL_buffinit(L, &choices);
    for (; alike > 1 && !luaL_bufflen(&choices); alike--)
        for (churn_format each = 1; (name = churn_format_name(each)); each++)
            if (strncmp(name, wanted.text, alike) == 0) add_choice(&choices, name);
    add_choice(&choices,
               luaL_bufflen(&choices)
                   ? "or Vulkan's other format names in lower case"
                   : "Vulkan's format names in lower case, such as r8g8b8a8_unorm and bc7_srgb_block");
    refuse_name(L, spec->key, given, &choices);
}

void churn_lua_read_object(const reader *from, const field *spec, void *out) {
    *(churn_handle *)out =
        churn_lua_check_box(from->L, -1, spec->mask, from->device, spec->key)->binding.object;
}

void churn_lua_read_nested(const reader *from, const field *spec, void *out) {
    churn_lua_read_options(from, -1, spec->key, spec->more, out);
}

void churn_lua_read_later(const reader *from, const field *spec, void *out) {
    (void)from;
    (void)spec;
    (void)out;
}

// Steps to the next field with a key, through the lists that continue this one.
static const field *skip_links(const field *at, char **base) {
    for (; !at->key && at->more; at = at->more)
        *base += at->offset;
    return at->key ? at : NULL;
}

static _Noreturn void refuse_key(lua_State *L, const char *what, const field *fields, char *base) {
    const char *given = lua_pushfstring(L, "the key %s", shown(L, -2));
    luaL_Buffer choices;
    luaL_buffinit(L, &choices);
    for (const field *each = fields; (each = skip_links(each, &base)); each++)
        if (each->read) add_choice(&choices, each->key);
    refuse_name(L, what, given, &choices);
}

static void read_entry(const reader *from, const char *what, const field *fields, char *out) {
    word key = word_at(from->L, -2);
    char *base = out;
    for (const field *each = fields; (each = skip_links(each, &base)); each++) {
        if (!each->read && lua_isinteger(from->L, -2)) return;
        if (!each->read || !is_word(each->key, key)) continue;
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
    if (type != LUA_TTABLE) expected(L, index, what, "a table");
    refuse_inheritance(L, index, what);
    // An argument has the room that every C function starts with; a table inside one may need more.
    if (index < 0) {
        index = lua_absindex(L, index);
        luaL_checkstack(L, LUA_MINSTACK, NULL);
    }
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        read_entry(from, what, fields, out);
}
