// A proxy is the userdata by which a script holds anything of the core: a device, a buffer, a job.
#ifndef CHURN_BINDINGS_PROXY_H
#define CHURN_BINDINGS_PROXY_H

#include "churn.h"

#include <lauxlib.h>
#include <lua.h>

// The types below TYPE_DEVICE are the core's kinds of object, such as CHURN_BUFFER.
typedef enum {
    TYPE_DEVICE = CHURN_SHADER + 1,
    TYPE_QUEUE,
    TYPE_COMMANDS,
    TYPE_RESULT,
    TYPE_MAPPING,
    TYPE_JOB,
    TYPE_MOVE,
    TYPE_RNG,
    TYPE_COUNT,
} proxy_type;

extern const char *const churn_lua_type_names[];

// A parameter named `types` is a mask of these bits.
#define TYPE_BIT(type) (1U << (type))
#define ALL_TYPES (TYPE_BIT(TYPE_COUNT) - 1)
#define OBJECT_TYPES (TYPE_BIT(TYPE_DEVICE) - 1)
#define RESOURCE_TYPES (TYPE_BIT(CHURN_BUFFER) | TYPE_BIT(CHURN_TEXTURE))
#define SET_TYPES (TYPE_BIT(CHURN_SET) | TYPE_BIT(CHURN_TABLE))
#define MOVABLE_TYPES (RESOURCE_TYPES | TYPE_BIT(CHURN_ALLOCATION))

#define FOR_EACH_TYPE(type, types)                                                                           \
    for (unsigned type = 0; (type) < TYPE_COUNT; (type)++)                                                   \
        if ((types)&TYPE_BIT(type))

// The Lua values that a proxy keeps alive, as its user values.
enum {
    SLOT_DEVICE = 1,  // the device that it belongs to
    SLOT_NAME,        // an object's name
    SLOT_POOL,        // the pool that an object was made in; a bare allocation has no slots after this one
    SLOT_HELD,        // a table of a list's uploads, a migration's resources, or a device's allocator
    SLOT_FIELDS,      // a table of the fields of a device or a move event
    SLOT_CACHED,      // the proxy of a ring's current buffer, or a result's bytes once they have been read
    SLOT_HANDLERS,    // a device's table of move handlers
    SLOT_FATAL_FAULT, // the fault that broke a device
    SLOT_COUNT = SLOT_FATAL_FAULT,
};

typedef struct device_proxy device_proxy;

typedef struct {
    const void *tag; // tells a proxy from any other userdata
    device_proxy *device;
    uint64_t serial : 48; // proxies are numbered as they are made, which gives `pairs` an order for them
    uint8_t type;
    bool ended; // its finalizer has run, or it is a ring's view that was released
    // These two are as the script described the object. They are kept here so that they outlast its release.
    uint32_t usage;
    churn_residency residency;
    union {
        churn_binding binding; // of an object or a move event; `binding.size` is also the object's size
        churn_queue queue;
        churn_list *list;
        churn_result *result;
        churn_mapping mapping;
        churn_job *job;
        churn_rng rng;
    };
} proxy;

enum { MAX_CALL_OPTIONS = 16 };

struct device_proxy {
    proxy base;
    churn_device *core;                            // NULL once the device is closed
    struct handler_scope *scope;                   // of the job's method that is running, if any
    churn_plugin plugin;                           // its allocator, if that is a C plug-in
    vkchurn_option call_options[MAX_CALL_OPTIONS]; // of the call in progress
    uint64_t result_bytes;                         // that its results hold
    uint64_t lua_bytes_at_open;
    bool in_allocator; // its allocator is running Lua code
    bool broken;       // the device was lost, or the validation layer complained
};

// Gives NULL if the value is not a proxy.
proxy *churn_lua_to_proxy(lua_State *L, int index);
// Raises unless the value is of one of the types and, if `device` is given, belongs to that device.
proxy *churn_lua_check_proxy(lua_State *L, int index, unsigned types, const device_proxy *device,
                             const char *what);
// The same for a method's first argument.
proxy *churn_lua_check_self(lua_State *L, unsigned types);
// Gives the core's device behind an argument. Raises if that is not an open device.
churn_device *churn_lua_device(lua_State *L, int index);
// A proxy's type, or else Lua's name for the value's type.
const char *churn_lua_type_name(lua_State *L, int index);

// Pushes a zeroed proxy that belongs to no device.
proxy *churn_lua_new_proxy(lua_State *L, unsigned type);
// Pushes a zeroed proxy that belongs to the same device as the first argument.
proxy *churn_lua_new_child(lua_State *L, unsigned type);
// Pushes the device that the proxy at that index belongs to.
void churn_lua_push_device(lua_State *L, int index);
void churn_lua_push_metatable(lua_State *L, unsigned type);

#endif
