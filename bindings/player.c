// core.player: replays the packed calls of a recording, each as a call of its target's method of that name.
//
// A player that is given a device makes and frees the allocations itself. Those are the calls that
// dev:allocate and release make, with the same checks, but several times as fast, as there is no Lua object
// for each.
#include "base/array.h"
#include "fault.h"
#include "open.h"
#include "options.h"
#include "table.h"

#include <string.h>

#define PLAYER_TYPE "vkchurn.player"
#define NOT_ASKED UINT64_MAX

typedef ARRAY(churn_handle) handle_array;

typedef struct {
    churn_call call;
    churn_handle pool;
} pooled_request;

typedef struct {
    churn_unpacker unpacker;
    const char *next_class, *classes_end; // a uint32_t for each request
    handle_array objects;                 // by id
    handle_array pools;                   // by class

    uint64_t variation; // the seed, or 0 to play the calls as they are
    churn_rng order;
    pooled_request held; // waits to change places with the next request; its size is 0 if there is none
} player;

// The stack of play(), with the device first as its methods expect. The player's user values have these
// numbers too.
enum { DEVICE = 1, CLASSES, PLAYER, TEXT, TARGET };

// ---- Calls of the target ----

static void push_method(lua_State *L, const char *name) {
    lua_getfield(L, TARGET, name);
    lua_pushvalue(L, TARGET);
}

static void push_block_traits(lua_State *L, const churn_call *read) {
    lua_newtable(L);
    if (read->traits & CHURN_CALL_DEDICATED) set_boolean(L, "dedicated", true);
    if (read->traits & CHURN_CALL_FIXED) set_boolean(L, "fixed", true);
    if (read->traits & CHURN_CALL_LEAKED) set_boolean(L, "leaked", true);
    set_string(L, "name", read->name);
}

static void push_arguments(lua_State *L, const churn_call *read) {
    lua_pushinteger(L, read->type == CHURN_CALL_FRAMES ? (lua_Integer)read->size : read->id);
    if (read->type == CHURN_CALL_BLOCK) {
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, read->memory_type);
        lua_pushstring(L, churn_residency_names[read->residency]);
        if (read->traits) push_block_traits(L, read);
    } else if (read->type == CHURN_CALL_BUFFER || read->type == CHURN_CALL_IMAGE) {
        lua_pushinteger(L, read->block);
        lua_pushinteger(L, (lua_Integer)read->offset);
        lua_pushinteger(L, (lua_Integer)read->size);
        lua_pushinteger(L, (lua_Integer)read->alignment);
        lua_pushstring(L, read->name);
        if (read->traits & CHURN_CALL_DEDICATED) {
            lua_pushboolean(L, true);
        } else {
            lua_pushnil(L);
        }
        lua_pushstring(L, read->site);
        if (read->family) lua_pushinteger(L, read->family);
        if (!(read->traits & CHURN_CALL_OWN_RESIDENCY)) return;
        lua_pushstring(L, churn_residency_names[read->residency]);
        lua_pushinteger(L, read->line);
        if (!read->memory_types) return;
        lua_pushinteger(L, read->memory_types);
        lua_pushinteger(L, read->memory_type);
    }
}

// ---- Calls of the device ----

static churn_handle *entry_at(lua_State *L, handle_array *array, uint32_t index) {
    while (array->count <= index)
        if (!array_push(array, NOT_ASKED)) luaL_error(L, "not enough memory");
    return &array->items[index];
}

static churn_handle pool_of_next_request(lua_State *L, player *self) {
    uint32_t class;
    luaL_argcheck(L, self->next_class < self->classes_end, CLASSES, "there are more requests than classes");
    memcpy(&class, self->next_class, sizeof class);
    self->next_class += sizeof class;
    churn_handle *pool = entry_at(L, &self->pools, class);
    if (*pool != NOT_ASKED) return *pool;
    push_method(L, "pool_for");
    lua_pushinteger(L, class);
    lua_call(L, 2, 1);
    const proxy *answer = churn_lua_to_proxy(L, -1);
    *pool = answer ? answer->binding.object : 0;
    lua_pop(L, 1);
    return *pool;
}

static void allocate(const call *c, player *self, const churn_call *read, churn_handle pool) {
    // A pool fixes the memory type, so it leaves nothing to fall back to.
    bool has_one_type = pool && read->memory_types;
    churn_allocation_desc desc = {.size = read->size,
                                  .memory_type_bits = has_one_type ? 0 : read->memory_types,
                                  .maps_briefly = read->traits & CHURN_CALL_MAPS_BRIEFLY,
                                  .image = read->type == CHURN_CALL_IMAGE,
                                  .place = {.name = read->name,
                                            .residency = read->residency,
                                            .pool = pool,
                                            .alignment = read->alignment,
                                            .dedicated = read->traits & CHURN_CALL_DEDICATED,
                                            .pinned = read->traits & CHURN_CALL_PINNED,
                                            .spill = read->traits & CHURN_CALL_SPILL && !has_one_type}};
    churn_handle *made = entry_at(c->L, &self->objects, read->id);
    if (!churn_allocate(c->dev->resources, &desc, made)) {
        push_method(c->L, "recover");
        churn_lua_push_fault(c->L, c->dev, churn_last_fault(c->dev->sink));
        lua_call(c->L, 2, 0);
        churn_lua_check(c, churn_allocate(c->dev->resources, &desc, made));
    }
    if (!churn_passed_ceiling(c->dev->ledger)) return;
    push_method(c->L, "passed_ceiling");
    lua_call(c->L, 1, 0);
}

// What the script placed by itself was no request, but a log has its free all the same.
static void release(const call *c, player *self, uint32_t id) {
    churn_handle *held = entry_at(c->L, &self->objects, id);
    if (*held != NOT_ASKED && !churn_release(c->dev->resources, *held)) churn_lua_check(c, false);
    *held = NOT_ASKED;
}

// ---- Variations ----

// Changes a size by up to 5%. What a program would repeat on another day stays so: equal sizes stay equal,
// and a power of two stays as it is. No size passes a power of two, so each request keeps its class.
static uint64_t vary_size(uint64_t size, uint64_t seed) {
    if ((size & (size - 1)) == 0) return size;
    churn_rng by_size = {size};
    by_size.state = churn_rng_next(&by_size) + seed;
    uint64_t varied = size - size / 20 + churn_rng_upto(&by_size, size / 10);
    return __builtin_clzll(varied) == __builtin_clzll(size) && varied & (varied - 1) ? varied : size;
}

static void make_held_request(const call *c, player *self) {
    if (self->held.call.size) allocate(c, self, &self->held.call, self->held.pool);
    self->held.call.size = 0;
}

// Only requests in a row change places, so a variation frees what the program freed before it asks for more.
static void make_request(const call *c, player *self, const churn_call *read) {
    pooled_request next = {*read, pool_of_next_request(c->L, self)};
    if (!self->variation) {
        allocate(c, self, read, next.pool);
        return;
    }
    next.call.size = vary_size(read->size, self->variation);
    if (churn_rng_upto(&self->order, 1)) {
        allocate(c, self, &next.call, next.pool);
    } else {
        make_held_request(c, self);
        self->held = next;
        self->held.call.name = NULL; // The next call may free the text.
    }
}

// ---- Methods ----

// player:play(text, target)
static int play(lua_State *L) {
    player *self = luaL_checkudata(L, 1, PLAYER_TYPE);
    const char *text = churn_lua_string(L, 2, "the packed calls", &(size_t){0});
    lua_settop(L, 3);
    bool has_device = lua_getiuservalue(L, 1, DEVICE) != LUA_TNIL;
    lua_getiuservalue(L, 1, CLASSES);
    lua_rotate(L, 1, 2);
    call c = has_device ? churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE)) : (call){0};

    churn_call read;
    churn_unpack_result result;
    while ((result = churn_unpack(&self->unpacker, &text, &read)) == CHURN_UNPACKED_CALL) {
        if (has_device && (read.type == CHURN_CALL_BUFFER || read.type == CHURN_CALL_IMAGE)) {
            make_request(&c, self, &read);
            continue;
        }
        if (has_device) make_held_request(&c, self);
        if (has_device && read.type == CHURN_CALL_DESTROY) {
            release(&c, self, read.id);
        } else {
            push_method(L, churn_call_names[read.type]);
            push_arguments(L, &read);
            lua_call(L, lua_gettop(L) - TARGET - 1, 0);
        }
    }
    if (has_device) {
        make_held_request(&c, self);
        churn_lua_check(&c, true);
    }
    if (result == CHURN_UNPACK_FAILED)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT,
                       "the packed calls are damaged, or an earlier app:play is missing");
    return 0;
}

static int free_player(lua_State *L) {
    player *self = luaL_checkudata(L, 1, PLAYER_TYPE);
    churn_unpacker_free(&self->unpacker);
    array_free(&self->objects);
    array_free(&self->pools);
    return 0;
}

// core.player(dev?, classes?, variation?). `variation` is a seed by which the order and the sizes of the
// requests are varied a little. With a device, the target must leave it open, and have these methods:
//   pool_for(class)    gives the pool for all requests of a class, or nil
//   recover(fault)     raises the fault of a request, or makes room to ask once more
//   passed_ceiling()   see churn_passed_ceiling()
static int new_player(lua_State *L) {
    static const luaL_Reg methods[] = {{"play", play}, {"__gc", free_player}, {0}};
    size_t size;
    const char *classes = luaL_optlstring(L, CLASSES, "", &size);
    uint64_t variation = (uint64_t)luaL_optinteger(L, 3, 0);
    lua_settop(L, CLASSES);
    player *self = lua_newuserdatauv(L, sizeof *self, CLASSES);
    *self = (player){.next_class = classes, .classes_end = classes + size - size % sizeof(uint32_t)};
    self->variation = self->order.state = variation;
    for (int held = DEVICE; held <= CLASSES; held++) {
        lua_pushvalue(L, held);
        lua_setiuservalue(L, PLAYER, held);
    }
    set_methods(L, PLAYER_TYPE, methods);
    return 1;
}

void churn_lua_open_player(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"player", new_player}, {0}}, 0);
}
