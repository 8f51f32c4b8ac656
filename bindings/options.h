// Arguments and option tables, read into the core's descriptions. Whatever is wrong raises invalid_argument.
// Tables are read without their metamethods, so no script code runs in the middle of a call.
#ifndef CHURN_BINDINGS_OPTIONS_H
#define CHURN_BINDINGS_OPTIONS_H

#include "call.h"

typedef struct {
    lua_State *L;
    const device_proxy *device; // any object that is read must belong to it
} reader;

typedef struct field field;
// Reads the value on top of the stack.
typedef void field_reader(const reader *from, const field *spec, void *out);

// One key of an option table. A list of fields ends with one that has no key. If that one has `more`, the
// list goes on there, and those fields are members of the struct at its `offset`.
struct field {
    const char *key;
    field_reader *read;
    size_t offset;            // of the member that takes the value
    size_t given;             // if above 0, the offset of a bool that is set when the key is present
    const char *const *names; // of an enum's values, or of flags
    uint32_t mask;            // the flags, or the types of proxy, that are allowed
    const field *more;
};

// PLAIN_FIELD's key is its member's name. NAMED_FIELD takes another key, and FIELD also further settings.
#define PLAIN_FIELD(type, member, reader)                                                                    \
    { .key = #member, .offset = offsetof(type, member), .read = churn_lua_read_##reader }
#define NAMED_FIELD(type, name, member, reader)                                                              \
    { .key = (name), .offset = offsetof(type, member), .read = churn_lua_read_##reader }
#define FIELD(type, name, member, reader, ...)                                                               \
    { .key = (name), .offset = offsetof(type, member), .read = churn_lua_read_##reader, __VA_ARGS__ }
#define MORE_FIELDS(type, member, fields)                                                                    \
    { .offset = offsetof(type, member), .more = (fields) }
#define CALL_OPTIONS_FIELD                                                                                   \
    { .key = "allocator_options", .read = churn_lua_read_call_options }
// Stands for a table's list part, which the caller reads.
#define LIST_PART                                                                                            \
    { .key = "", .read = NULL }

field_reader churn_lua_read_size, churn_lua_read_offset;  // uint64_t, from 1 and from 0
field_reader churn_lua_read_count, churn_lua_read_index;  // uint32_t, from 1 and from 0
field_reader churn_lua_read_seed;                         // uint64_t, any integer
field_reader churn_lua_read_bool, churn_lua_read_negated; // bool
field_reader churn_lua_read_kind;                         // bool, true for "image" and false for "buffer"
field_reader churn_lua_read_text;                         // const char *, valid while the table is
field_reader churn_lua_read_name;                         // an enum
field_reader churn_lua_read_flags;                        // uint32_t, from a list of names or from one
field_reader churn_lua_read_format;                       // churn_format
field_reader churn_lua_read_object;                       // churn_handle
field_reader churn_lua_read_queue;                        // churn_queue
field_reader churn_lua_read_nested;                       // a table of the fields in `more`
field_reader churn_lua_read_call_options;                 // nothing: they go to the device's allocator
field_reader churn_lua_read_by_caller;                    // nothing: the caller reads it

// Nil counts as an empty table.
void churn_lua_read_options(const reader *from, int index, const char *what, const field *fields, void *out);

static inline void read_options(const call *c, int index, const char *what, const field *fields, void *out) {
    churn_lua_read_options(&(reader){c->L, c->self->device}, index, what, fields, out);
}

lua_Integer churn_lua_integer(lua_State *L, int index, const char *what, lua_Integer least, lua_Integer most);
const char *churn_lua_string(lua_State *L, int index, const char *what, size_t *size);
int churn_lua_name(lua_State *L, int index, const char *what, const char *const *names, uint32_t mask);
// Checks that the value is a table, and gives its length.
size_t churn_lua_list(lua_State *L, int index, const char *what);
// The same, but also refuses holes, and keys that are not integers unless `allow_keys`.
size_t churn_lua_whole_list(lua_State *L, int index, const char *what, bool allow_keys);
// Pushes a table's field, or nil if the value is not a table, and gives the field's type.
int churn_lua_raw_field(lua_State *L, int index, const char *key);

static inline uint64_t unsigned_argument(lua_State *L, int index, const char *what) {
    return (uint64_t)churn_lua_integer(L, index, what, 0, LUA_MAXINTEGER);
}

static inline uint32_t index_argument(lua_State *L, int index, const char *what) {
    return (uint32_t)churn_lua_integer(L, index, what, 0, UINT32_MAX);
}

static inline uint64_t seed_argument(lua_State *L, int index) {
    return (uint64_t)churn_lua_integer(L, index, "seed", LUA_MININTEGER, LUA_MAXINTEGER);
}

static inline proxy *object_argument(const call *c, int index, unsigned types, const char *what) {
    return churn_lua_check_proxy(c->L, index, types, c->self->device, what);
}

#endif
