// What all bindings share: the userdata behind every object, how a call starts, and how a fault is raised.
#ifndef CHURN_BINDINGS_BIND_H
#define CHURN_BINDINGS_BIND_H

#include "churn.h"

#include <lauxlib.h>
#include <lua.h>

// The first types are the core's kinds.
typedef enum {
    TYPE_DEVICE = CHURN_RING + 1,
    TYPE_QUEUE,
    TYPE_COMMANDS,
    TYPE_RESULT,
    TYPE_MAPPING,
    TYPE_JOB,
    TYPE_MOVE,
    TYPE_RNG,
    TYPES,
} box_type;

#define TYPE_BIT(type) (1U << (type))
#define RESOURCE_TYPES (TYPE_BIT(CHURN_BUFFER) | TYPE_BIT(CHURN_TEXTURE))
#define MOVABLE_TYPES (RESOURCE_TYPES | TYPE_BIT(CHURN_ALLOCATION))
#define OBJECT_TYPES (TYPE_BIT(TYPE_DEVICE) - 1)

// User values. Every box keeps its device alive; the device keeps its fields and the move handlers.
enum { SLOT_DEVICE = 1, SLOT_NAME, SLOT_EXTRA };
enum { SLOT_FIELDS = 1, SLOT_HANDLERS, SLOT_FATAL };

typedef struct device_box device_box;

typedef struct {
    const void *tag; // tells a box from any other userdata
    device_box *device;
    uint8_t type;
    bool ended; // collected; or, for a ring's view, which the core does not know of, released
    union {
        churn_binding binding; // objects and moves; `size` is an object's own too
        churn_queue queue;
        churn_list *list;
        churn_result *result;
        churn_mapping mapping;
        churn_job *job;
        churn_rng rng;
    };
} box;

// Finds the script's line, past vkchurn's own Lua files.
typedef struct {
    const char *own; // how their chunk names start
    size_t own_length;
    const char *last_path; // the core's copy
    size_t last_length;
    uint32_t last_file;
} site_finder;

struct device_box {
    box head;
    churn_device *core; // NULL once closed
    site_finder sites;
    struct handler_scope *scope; // of the job call in progress
    bool watching;               // some object has had a handler
    bool broken;                 // a fault has ended the scenario
};

// A method in progress. Finalizers may not call the API, so `dev` stays open until the method returns.
typedef struct {
    lua_State *L;
    box *self;
    churn_device *dev;
} call;

// box.c
extern const char *const churn_lua_type_names[];
void churn_lua_open_types(lua_State *L);
// These three add to each type in the mask. The module table is on top of the stack.
void churn_lua_add_methods(lua_State *L, unsigned types, const luaL_Reg *methods);
void churn_lua_add_metamethod(lua_State *L, unsigned types, const char *name, lua_CFunction function);
// Makes `<close>` call that method, as it then stands in the seam.
void churn_lua_close_with(lua_State *L, unsigned types, const char *method);
// For an __index: pushes the method of that name and gives NULL, or else gives the name.
const char *churn_lua_index(lua_State *L);

box *churn_lua_to_box(lua_State *L, int index);
// Raises unless it is of one of the types and, if `device` is given, of that device.
box *churn_lua_check_box(lua_State *L, int index, unsigned types, const device_box *device, const char *what);
// Pushes a zeroed box with that many user values. It belongs to the device of the call's `self`.
box *churn_lua_new_box(const call *c, unsigned type, int slots);
void *churn_lua_new_userdata(lua_State *L, unsigned type, size_t size, int slots);
// Makes the table on top of the stack the fields of the box at that index, which Lua then finds, and its
// methods too, without calling C.
void churn_lua_set_fields(lua_State *L, int index);
// Pushes the device that the box at that index belongs to.
void churn_lua_push_device(lua_State *L, int index);

// call.c
// Checks `self`, and blames what follows on the script's line.
call churn_lua_begin(lua_State *L, unsigned types);
churn_device *churn_lua_device(lua_State *L, int index);
// Raises the device's last fault unless `succeeded`, and any fault that ends the scenario.
void churn_lua_check(const call *c, bool succeeded);
void churn_lua_refuse_in_finalizer(lua_State *L);
site_finder churn_lua_site_finder(lua_State *L);
// The path of the nearest script on the stack, valid while it is there; NULL if there is none.
const char *churn_lua_caller(lua_State *L, const site_finder *finder, lua_Debug *frame);
void churn_lua_open_sites(lua_State *L);

// fault.c
void churn_lua_open_faults(lua_State *L);
// `dev` may be NULL; the fault is then blamed on the caller.
void churn_lua_push_fault(lua_State *L, const churn_device *dev, const churn_fault *fault);
_Noreturn void churn_lua_raise(lua_State *L, const churn_device *dev, const churn_fault *fault);
// Takes lua_pushfstring's formats.
_Noreturn void churn_lua_fail(lua_State *L, churn_code code, const char *format, ...);

// Setters for the table on top of the stack.
static inline void set_integer(lua_State *L, const char *key, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

static inline void set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

// NULL sets nil.
static inline void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_site(lua_State *L, const churn_device *dev, churn_site site) {
    if (!site.file) return;
    set_string(L, "file", churn_source_path(dev, site.file));
    set_integer(L, "line", site.line);
}

// Sets a list of the names of a mask's bits.
static inline void set_flags(lua_State *L, const char *key, uint32_t flags, const char *const *names) {
    lua_newtable(L);
    for (lua_Integer count = 0; flags; flags &= flags - 1) {
        lua_pushstring(L, names[__builtin_ctz(flags)]);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, key);
}

#endif
