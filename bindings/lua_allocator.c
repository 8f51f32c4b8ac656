// The script's functions run in protected calls on a thread of their own. So no error unwinds through the
// core, and it does not matter which coroutine or finalizer has called the device.
#include "lua_allocator.h"

#include "call.h"
#include "fault.h"
#include "profile.h"
#include "site.h"
#include "table.h"

#include <string.h>

typedef struct {
    churn_allocator_desc desc;
    vkchurn_allocator functions;
    device_proxy *device;
    lua_State *thread;
    vkchurn_memory *memory;
} lua_allocator;

// What the thread's stack holds between calls. Each step gets a copy as its first arguments.
enum {
    SELF = 1,
    SOURCE,
    KEPT, // a table of the script's functions by their names, and of the array of the last plan's moves
    ARGUMENTS,
};

// ---- Calling the script ----

// A message handler. It turns any error into text that has the line which raised it.
static int describe_error(lua_State *L) {
    const char *text = luaL_tolstring(L, 1, NULL);
    lua_Debug frame;
    const char *path = churn_lua_caller(L, &frame);
    if (path && !strstr(text, lua_pushfstring(L, "%s:", frame.short_src))) {
        lua_pushfstring(L, "%s:%d: %s", path, frame.currentline, text);
    } else {
        lua_pushstring(L, text);
    }
    return 1;
}

// False, with the failure reported, if the step raised an error.
static bool run_step(lua_allocator *self, lua_CFunction step, void *arguments) {
    lua_State *L = self->thread;
    if (lua_status(L) != LUA_OK || lua_gettop(L) != KEPT) {
        self->memory->fail(self->memory, VKCHURN_BUG, "its coroutine was resumed or closed");
        return false;
    }
    lua_pushcfunction(L, describe_error);
    lua_pushcfunction(L, step);
    for (int index = SELF; index <= KEPT; index++)
        lua_pushvalue(L, index);
    lua_pushlightuserdata(L, arguments);
    self->device->in_allocator = true;
    int status = lua_pcall(L, ARGUMENTS, 0, KEPT + 1);
    self->device->in_allocator = false;
    if (status != LUA_OK)
        self->memory->fail(self->memory, status == LUA_ERRMEM ? VKCHURN_OUT_OF_HOST_MEMORY : VKCHURN_BUG,
                           lua_tostring(L, -1));
    lua_settop(L, KEPT);
    return status == LUA_OK;
}

// Raises an error about a value that the function on top of the stack has returned.
static void refuse_result(lua_State *L, const char *name, const char *problem) {
    lua_Debug function;
    lua_getinfo(L, ">S", &function);
    luaL_error(L, "%s:%d: %s: %s", function.short_src, function.linedefined, name, problem);
}

// Reads an integer that the script's function `name` has returned. A negative offset becomes a huge one.
static uint64_t integer_result(lua_State *L, int index, const char *name, const char *what, bool is_block) {
    int is_integer = false;
    lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
    if (is_integer && (!is_block || (value >= 0 && value <= UINT32_MAX))) return (uint64_t)value;
    const char *given =
        lua_type(L, index) == LUA_TNUMBER ? luaL_tolstring(L, index, NULL) : luaL_typename(L, index);
    const char *problem = lua_pushfstring(L, "%s: expected %s, got %s", what,
                                          is_block ? "an id from memory:allocate" : "a whole number", given);
    lua_getfield(L, KEPT, name);
    refuse_result(L, name, problem);
    return 0;
}

// ---- The `memory` that the script is given. Each method's upvalue is the allocator. ----

static vkchurn_memory *check_memory(lua_State *L) {
    const lua_allocator *self = lua_touserdata(L, lua_upvalueindex(1));
    if (!lua_istable(L, 1)) luaL_error(L, "call the methods of memory with ':'");
    if (self->device->in_allocator) return self->memory;
    churn_lua_refuse_in_finalizer(L);
    if (!self->device->core) churn_lua_fail(L, CHURN_INVALID_STATE, "the device is closed");
    return self->memory;
}

static uint32_t check_uint32(lua_State *L, int index) {
    lua_Integer value = luaL_checkinteger(L, index);
    luaL_argcheck(L, value >= 0 && value <= UINT32_MAX, index, "out of range");
    return (uint32_t)value;
}

static int memory_allocate(lua_State *L) {
    vkchurn_memory *memory = check_memory(L);
    uint32_t memory_type = check_uint32(L, 2);
    lua_Integer size = luaL_checkinteger(L, 3);
    luaL_argcheck(L, size >= 0, 3, "a size cannot be negative");
    uint32_t id = memory->allocate(memory, &(vkchurn_block){.size = (uint64_t)size,
                                                            .memory_type = memory_type,
                                                            .dedicated = lua_toboolean(L, 4)});
    if (id) {
        lua_pushinteger(L, id);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int memory_free(lua_State *L) {
    vkchurn_memory *memory = check_memory(L);
    memory->free(memory, check_uint32(L, 2));
    return 0;
}

static int memory_bytes_left(lua_State *L) {
    vkchurn_memory *memory = check_memory(L);
    lua_pushinteger(L, memory->bytes_left(memory, check_uint32(L, 2)));
    return 1;
}

static void push_memory(lua_State *L, const lua_allocator *self) {
    static const luaL_Reg methods[] = {
        {"allocate", memory_allocate}, {"free", memory_free}, {"bytes_left", memory_bytes_left}, {0}};
    lua_newtable(L);
    lua_pushvalue(L, SELF);
    luaL_setfuncs(L, methods, 1);
    churn_lua_push_profile(L, self->memory->profile);
    lua_setfield(L, -2, "profile");
    if (self->desc.options.block_size) set_integer(L, "block_size", self->desc.options.block_size);
}

// ---- The interface's functions, each after the step that it runs ----

typedef struct {
    const vkchurn_request *request;
    vkchurn_place *place;
    bool given;
} allocate_arguments;

static void push_request(lua_State *L, const vkchurn_request *request) {
    lua_createtable(L, 0, 8);
    set_integer(L, "size", request->size);
    set_integer(L, "alignment", request->alignment);
    set_string(L, "kind", request->image ? "image" : "buffer");
    set_string(L, "name", request->name);
    set_boolean(L, "dedicated", request->dedicated);
    set_boolean(L, "movable", request->movable);
    set_boolean(L, "mapped", request->mapped);
    lua_createtable(L, (int)request->memory_type_count, 0);
    for (uint32_t i = 0; i < request->memory_type_count; i++) {
        lua_pushinteger(L, request->memory_types[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "memory_types");
}

// Pushes the options as the script gave them, or nil.
static void push_call_options(lua_State *L) {
    const lua_allocator *self = lua_touserdata(L, SELF);
    if (self->memory->call_options.count) {
        lua_getfield(L, LUA_REGISTRYINDEX, LAST_CALL_OPTIONS);
    } else {
        lua_pushnil(L);
    }
}

static int allocate_step(lua_State *L) {
    allocate_arguments *arguments = lua_touserdata(L, ARGUMENTS);
    lua_getfield(L, KEPT, "allocate");
    push_request(L, arguments->request);
    push_call_options(L);
    lua_setfield(L, -2, "allocator_options");
    lua_call(L, 1, 2);
    if (!lua_toboolean(L, -2)) return 0;
    arguments->place->block = (uint32_t)integer_result(L, -2, "allocate", "the block", true);
    arguments->place->offset = integer_result(L, -1, "allocate", "the offset", false);
    arguments->given = true;
    return 0;
}

static bool allocate(void *self, const vkchurn_request *request, vkchurn_place *place) {
    allocate_arguments arguments = {request, place, false};
    return run_step(self, allocate_step, &arguments) && arguments.given;
}

static int free_step(lua_State *L) {
    const vkchurn_place *place = lua_touserdata(L, ARGUMENTS);
    lua_getfield(L, KEPT, "free");
    lua_pushinteger(L, place->block);
    lua_pushinteger(L, (lua_Integer)place->offset);
    lua_pushinteger(L, (lua_Integer)place->size);
    lua_call(L, 3, 0);
    return 0;
}

static void free_place(void *self, const vkchurn_place *place) {
    run_step(self, free_step, (void *)place);
}

typedef struct {
    const vkchurn_job *job;
    const vkchurn_move *moves;
    size_t count;
} plan_arguments;

static void push_limits(lua_State *L, const vkchurn_job *job) {
    static const char *const strategies[] = {
        [VKCHURN_BALANCED] = "balanced", [VKCHURN_FAST] = "fast", [VKCHURN_FULL] = "full"};
    lua_createtable(L, 0, 3);
    set_integer(L, "max_moves", job->max_moves < LUA_MAXINTEGER ? job->max_moves : LUA_MAXINTEGER);
    set_integer(L, "max_bytes", job->max_bytes < LUA_MAXINTEGER ? job->max_bytes : LUA_MAXINTEGER);
    set_string(L, "strategy", strategies[job->strategy]);
    set_boolean(L, "mapped", job->mapped);
}

// Reads from the move on top of the stack.
static vkchurn_place read_place(lua_State *L, const char *block_key, const char *offset_key) {
    lua_getfield(L, -1, block_key);
    lua_getfield(L, -2, offset_key);
    vkchurn_place place = {.block = (uint32_t)integer_result(L, -2, "plan", block_key, true),
                           .offset = integer_result(L, -1, "plan", offset_key, false)};
    lua_pop(L, 2);
    return place;
}

static void require_of_plan(lua_State *L, bool condition) {
    if (condition) return;
    lua_getfield(L, KEPT, "plan");
    refuse_result(L, "plan", "expected a list of moves, each { block =, offset =, to_block =, to_offset = }");
}

static int plan_step(lua_State *L) {
    plan_arguments *arguments = lua_touserdata(L, ARGUMENTS);
    lua_getfield(L, KEPT, "plan");
    push_limits(L, arguments->job);
    lua_getfield(L, KEPT, "job_options");
    lua_setfield(L, -2, "allocator_options");
    lua_call(L, 1, 1);
    int list = lua_gettop(L);
    if (lua_isnil(L, list)) return 0;
    require_of_plan(L, lua_istable(L, list));
    // Counting every key refuses a lone move, or a list with holes, which would otherwise end the job.
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1))
        count++;

    vkchurn_move *moves = lua_newuserdatauv(L, count * sizeof *moves, 0);
    lua_setfield(L, KEPT, "moves");
    for (size_t i = 0; i < count; i++) {
        require_of_plan(L, lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TTABLE);
        moves[i].from = read_place(L, "block", "offset");
        moves[i].to = read_place(L, "to_block", "to_offset");
        lua_pop(L, 1);
    }
    arguments->moves = moves;
    arguments->count = count;
    return 0;
}

static size_t plan(void *self, const vkchurn_job *job, const vkchurn_move **moves) {
    plan_arguments arguments = {.job = job};
    run_step(self, plan_step, &arguments);
    *moves = arguments.moves;
    return arguments.count;
}

static int begin_job_step(lua_State *L) {
    push_call_options(L);
    lua_setfield(L, KEPT, "job_options");
    return 0;
}

static void begin_job(void *self, const vkchurn_job *job) {
    (void)job;
    run_step(self, begin_job_step, NULL);
}

static int totals_step(lua_State *L) {
    vkchurn_totals *out = lua_touserdata(L, ARGUMENTS);
    const char *names[] = {"blocks", "reserved", "allocations", "used"};
    uint64_t *members[] = {&out->blocks, &out->reserved, &out->allocations, &out->used};
    lua_getfield(L, KEPT, "totals");
    lua_call(L, 0, 1);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++, lua_pop(L, 1))
        if (lua_getfield(L, -1, names[i]) != LUA_TNIL)
            *members[i] = integer_result(L, -1, "totals", names[i], false);
    return 0;
}

static void totals(void *self, vkchurn_totals *out) {
    run_step(self, totals_step, out);
}

static int close_step(lua_State *L) {
    lua_getfield(L, KEPT, "close");
    lua_call(L, 0, 0);
    return 0;
}

static void close_allocator(void *self) {
    run_step(self, close_step, NULL);
}

static void require_of_open(lua_State *L, bool condition, const char *problem) {
    if (condition) return;
    lua_getfield(L, SOURCE, "open");
    refuse_result(L, "what it returns", problem);
}

// Keeps a function of the table on top of the stack. False if that has none of the name.
static bool keep_function(lua_State *L, const char *name, bool required) {
    int type = lua_getfield(L, -1, name);
    require_of_open(L, type == LUA_TFUNCTION || (type == LUA_TNIL && !required),
                    lua_pushfstring(L, "%s: expected a function, got %s", name, lua_typename(L, type)));
    lua_pop(L, 1);
    lua_setfield(L, KEPT, name);
    return type == LUA_TFUNCTION;
}

static int open_step(lua_State *L) {
    lua_allocator *self = lua_touserdata(L, SELF);
    lua_getfield(L, SOURCE, "open");
    push_memory(L, self);
    lua_getfield(L, SOURCE, "options");
    lua_call(L, 2, 1);
    require_of_open(L, lua_istable(L, -1), "expected a table with the functions allocate and free");
    keep_function(L, "allocate", true);
    keep_function(L, "free", true);
    if (keep_function(L, "plan", false)) self->functions.plan = plan;
    if (keep_function(L, "close", false)) self->functions.close = close_allocator;
    if (keep_function(L, "totals", false)) self->functions.totals = totals;
    lua_getfield(L, -1, "variants");
    lua_setfield(L, SOURCE, "variants");
    return 0;
}

static void *open_allocator(vkchurn_memory *memory, const vkchurn_options *options) {
    lua_allocator *self = (lua_allocator *)((char *)options - offsetof(lua_allocator, desc.options));
    self->memory = memory;
    return run_step(self, open_step, NULL) ? self : NULL;
}

churn_allocator_desc *churn_lua_push_lua_allocator(lua_State *L, int source) {
    lua_State *thread = lua_newthread(L);
    lua_allocator *self = lua_newuserdatauv(L, sizeof *self, 1);
    *self = (lua_allocator){.desc.functions = &self->functions,
                            .functions = {.open = open_allocator,
                                          .allocate = allocate,
                                          .free = free_place,
                                          .begin_job = begin_job},
                            .device = lua_touserdata(L, 1),
                            .thread = thread};
    // A script that keeps `memory` thereby keeps the device.
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);

    lua_pushvalue(L, -1);
    lua_pushvalue(L, source);
    lua_newtable(L);
    lua_xmove(L, thread, KEPT);
    return &self->desc;
}
