// A device's table of handlers maps an object's handle to an entry, which holds the object's proxy and then a
// list of functions for each event. Handlers run in a protected call, so that no error unwinds through the
// core.
#include "move.h"

#include "barrier.h"
#include "call.h"
#include "fault.h"
#include "open.h"
#include "options.h"
#include "placement.h"
#include "table.h"
#include "types.h"

#define MOVE TYPE_BIT(TYPE_MOVE)

enum { ENTRY_RESOURCE = 1, ENTRY_FIRST_EVENT };

static void push_subtable(lua_State *L, lua_Integer key) {
    if (lua_rawgeti(L, -1, key) != LUA_TNIL) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
}

static void push_handler_table(lua_State *L) {
    churn_lua_push_device(L, 1);
    lua_getiuservalue(L, -1, SLOT_HANDLERS);
}

static int resource_on(lua_State *L) {
    call c = churn_lua_begin(L, MOVABLE_TYPES);
    int event = churn_lua_name(L, 2, "event", churn_move_event_names, UINT32_MAX);
    if (!lua_isfunction(L, 3))
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "handler: expected a function, got %s",
                       luaL_typename(L, 3));
    churn_lua_check(&c, churn_watch(c.dev->resources, c.self->binding.object));

    push_handler_table(L);
    push_subtable(L, (lua_Integer)c.self->binding.object);
    lua_pushvalue(L, 1);
    lua_rawseti(L, -2, ENTRY_RESOURCE);
    push_subtable(L, ENTRY_FIRST_EVENT + event);
    lua_pushvalue(L, 3);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_settop(L, 1);
    return 1;
}

typedef struct {
    churn_move_event event;
    churn_handle object;
    const churn_location *from, *to;
} move_report;

// Replaces the resource on top of the stack with the event that its handlers are given.
static void replace_with_event(lua_State *L, const move_report *report) {
    proxy *made = churn_lua_new_child(L, TYPE_MOVE);
    made->binding.object = report->object;
    lua_createtable(L, 0, 4);
    lua_rotate(L, -3, -1);
    lua_setfield(L, -2, "resource");
    set_string(L, "event", churn_move_event_names[report->event]);
    churn_lua_push_location(L, report->from);
    lua_setfield(L, -2, "from");
    churn_lua_push_location(L, report->to);
    lua_setfield(L, -2, "to");
    lua_setiuservalue(L, -2, SLOT_FIELDS);
}

// Takes the job and a move_report, and calls the object's handlers in order. After an error, the rest still
// run unless the move is only being prepared; the first error is raised at the end.
static int call_handlers(lua_State *L) {
    const move_report *report = lua_touserdata(L, 2);
    const churn_device *dev = ((const proxy *)lua_touserdata(L, 1))->device->core;
    push_handler_table(L);
    if (lua_rawgeti(L, -1, (lua_Integer)report->object) == LUA_TNIL ||
        lua_rawgeti(L, -1, ENTRY_FIRST_EVENT + report->event) == LUA_TNIL)
        return 0;
    int handlers = lua_gettop(L), event = handlers + 1, first_error = handlers + 2;
    lua_rawgeti(L, handlers - 1, ENTRY_RESOURCE);
    replace_with_event(L, report);
    for (lua_Integer i = 1, count = (lua_Integer)lua_rawlen(L, handlers);
         i <= count && churn_alive(dev->resources, report->object); i++) {
        lua_rawgeti(L, handlers, i);
        lua_pushvalue(L, event);
        if (lua_pcall(L, 1, 0, 0) == LUA_OK) continue;
        lua_settop(L, first_error);
        if (report->event == CHURN_PREPARE_MOVE) break;
    }
    return lua_gettop(L) == first_error ? lua_error(L) : 0;
}

static bool on_move(void *context, churn_move_event event, churn_handle object, const churn_location *from,
                    const churn_location *to) {
    handler_scope *scope = context;
    lua_State *L = scope->caller.L;
    lua_pushcfunction(L, call_handlers);
    lua_pushvalue(L, 1);
    lua_pushlightuserdata(L, &(move_report){event, object, from, to});
    if (lua_pcall(L, 2, 0, 0) == LUA_OK) return true;
    if (!scope->error) scope->error = lua_gettop(L);
    lua_settop(L, scope->error);
    return false;
}

static void set_scope(const call *c, handler_scope *scope) {
    c->self->device->scope = scope;
    churn_set_move_handler(c->dev->jobs, scope ? on_move : NULL, scope);
}

void churn_lua_enter_handlers(const call *c, handler_scope *scope) {
    *scope = (handler_scope){.caller = *c, .outer = c->self->device->scope};
    set_scope(c, scope);
}

void churn_lua_leave_handlers(handler_scope *scope, bool succeeded) {
    set_scope(&scope->caller, scope->outer);
    churn_lua_check(&scope->caller, succeeded || scope->error);
    if (scope->error) lua_error(scope->caller.L);
}

static int move_skip(lua_State *L) {
    call c = churn_lua_begin(L, MOVE);
    churn_lua_check(&c, churn_move_skip(c.dev->jobs, c.self->binding.object));
    return 0;
}

static int move_barrier(lua_State *L) {
    call c = churn_lua_begin(L, MOVE);
    lua_getiuservalue(L, 1, SLOT_FIELDS);
    lua_getfield(L, -1, "resource");
    unsigned type = object_argument(&c, -1, MOVABLE_TYPES, "the resource")->type;
    lua_pop(L, 2);
    churn_barrier_desc desc = churn_lua_read_barrier(&c, 2, type);
    churn_lua_check(&c, churn_move_barrier(c.dev->jobs, c.self->binding.object, &desc));
    return 0;
}

void churn_lua_open_move(lua_State *L) {
    churn_lua_add_methods(L, MOVABLE_TYPES,
                          (const api_function[]){{"on", resource_on, "event, handler"}, {0}});
    churn_lua_add_methods(
        L, MOVE,
        (const api_function[]){{"skip", move_skip, ""}, {"barrier", move_barrier, "from, to, options"}, {0}});
    churn_lua_add_metamethod(L, MOVE, "__index", churn_lua_index_fields);
}
