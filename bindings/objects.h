// What one object type's bindings offer the others.
#ifndef CHURN_BINDINGS_OBJECTS_H
#define CHURN_BINDINGS_OBJECTS_H

#include "options.h"

// Each adds its functions and methods to the module table on top of the stack.
void churn_lua_open_gpu(lua_State *L);
void churn_lua_open_device(lua_State *L);
void churn_lua_open_object(lua_State *L);
void churn_lua_open_memory(lua_State *L);
void churn_lua_open_stats(lua_State *L);
void churn_lua_open_resource(lua_State *L);
void churn_lua_open_mapping(lua_State *L);
void churn_lua_open_set(lua_State *L);
void churn_lua_open_queue(lua_State *L);
void churn_lua_open_commands(lua_State *L);
void churn_lua_open_result(lua_State *L);
void churn_lua_open_ring(lua_State *L);
void churn_lua_open_job(lua_State *L);
void churn_lua_open_move(lua_State *L);
void churn_lua_open_rng(lua_State *L);

// gpu.c
extern const field churn_lua_gpu_fields[];
// Opens it on first use, and keeps it for the process.
churn_gpu *churn_lua_gpu(lua_State *L, const churn_gpu_desc *desc);
void churn_lua_push_gpu_info(lua_State *L, const churn_gpu_info *info);

// profile.c
void churn_lua_read_profile(const reader *from, const field *spec, void *out);
void churn_lua_push_profile(lua_State *L, const churn_profile *profile);

// object.c: pushes the box first, so that running out of Lua memory cannot strand what the core made.
// `name` was read from the description, argument 2.
box *churn_lua_new_object(const call *c, churn_kind kind, const char *name);
// For an __index: pushes `kind`, `name` or `size`, or else nil.
int churn_lua_object_field(lua_State *L, const char *key);
// Ends a ring's view and gives true; gives false for any other object.
bool churn_lua_end_loose_view(const call *c, box *object);

// memory.c
extern const field churn_lua_place_fields[];

// stats.c
void churn_lua_push_location(lua_State *L, const churn_location *location);

// region.c
void churn_lua_read_region(const call *c, int index, unsigned resource_type, churn_region *out);
extern const field churn_lua_box_fields[];
// Reads `from, to, options` starting at that index.
churn_barrier_desc churn_lua_read_barrier(const call *c, int index, unsigned resource_type);

// result.c: the box is pushed first, and churn_lua_weigh() follows once it holds the result.
box *churn_lua_new_result(const call *c);
int churn_lua_push_bytes(const call *c, churn_result *result);
// Tells the collector of memory that it cannot see, so that dropped results do not pile up.
void churn_lua_weigh(lua_State *L, const churn_result *result);

// queue.c
void churn_lua_push_queue(const call *c, churn_queue queue);

// move.c: between these two, the device's move events reach the script's handlers.
typedef struct handler_scope {
    call caller;
    struct handler_scope *outer;
    int error; // the stack index of the first error that a handler raised, or 0
} handler_scope;

void churn_lua_enter_handlers(const call *c, handler_scope *scope);
// Raises a handler's error, or else as churn_lua_check().
void churn_lua_leave_handlers(handler_scope *scope, bool succeeded);

#endif
