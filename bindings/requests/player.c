// core.request_player: repeats the steps of log.c on a device. It makes the calls that dev:allocate and
// release make, with the same checks, but without a Lua object for each allocation.
#include "base/array.h"
#include "call.h"
#include "open.h"
#include "step.h"
#include "userdata.h"

#include <string.h>

#define PLAYER_TYPE "vkchurn.request_player"

// play() returns at least this often, so that its caller can give up on a replay.
enum { STEPS_AT_ONCE = 1 << 14 };

// The player's user values, in the order of core.request_player's arguments.
enum { HELD_DEVICE = 1, HELD_STEPS, HELD_NAMES, HELD_POOL_FOR, HELD_COUNT = HELD_POOL_FOR };

#define NOT_ASKED UINT64_MAX

typedef ARRAY(churn_handle) handle_array;

typedef struct {
    const char *steps, *names;
    size_t count, next;
    handle_array objects; // by the slot that they had in the log
    handle_array pools;   // by class
} player;

// play() puts the device first on the stack, as every method of a device expects, and the player second.
enum { PLAYER = 2 };

static churn_handle *entry_at(lua_State *L, handle_array *array, uint32_t index) {
    while (array->count <= index)
        if (!array_push(array, NOT_ASKED)) luaL_error(L, "not enough memory");
    return &array->items[index];
}

static churn_handle pool_of_class(lua_State *L, player *self, uint32_t class) {
    churn_handle *pool = entry_at(L, &self->pools, class);
    if (*pool != NOT_ASKED) return *pool;
    lua_getiuservalue(L, PLAYER, HELD_POOL_FOR);
    lua_pushinteger(L, class);
    lua_call(L, 1, 1);
    const proxy *answer = churn_lua_to_proxy(L, -1);
    *pool = answer ? answer->binding.object : 0;
    lua_pop(L, 1);
    return *pool;
}

static bool request(const call *c, player *self, const step *made) {
    churn_allocation_desc desc = {.size = made->size,
                                  .image = made->image,
                                  .place = {.name = made->name ? self->names + made->name - 1 : NULL,
                                            .residency = made->residency,
                                            .pool = pool_of_class(c->L, self, made->class),
                                            .alignment = (uint64_t)1 << made->alignment_log2,
                                            .dedicated = made->dedicated,
                                            .pinned = made->pinned,
                                            .spill = made->spill}};
    return churn_allocate(c->dev->resources, &desc, entry_at(c->L, &self->objects, made->slot));
}

// Plays until the caller has something to do, and returns "frame", "call" or "pause", or nothing at the end.
// After a fault it starts again with the step that failed.
static int player_play(lua_State *L) {
    player *self = luaL_checkudata(L, 1, PLAYER_TYPE);
    lua_getiuservalue(L, 1, HELD_DEVICE);
    lua_insert(L, 1);
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    const char *reason = NULL;
    for (size_t played = 1; !reason && self->next < self->count; played++, self->next++) {
        step next;
        memcpy(&next, self->steps + self->next * sizeof next, sizeof next);
        bool succeeded = true;
        switch ((step_type)next.type) {
        case STEP_REQUEST: succeeded = request(&c, self, &next); break;
        case STEP_FREE: succeeded = churn_release(c.dev->resources, self->objects.items[next.slot]); break;
        case STEP_FRAME: reason = "frame"; break;
        case STEP_CALL: reason = "call"; break;
        }
        if (!succeeded) churn_lua_check(&c, false);
        if (!reason && played == STEPS_AT_ONCE) reason = "pause";
    }
    churn_lua_check(&c, true);
    lua_pushstring(L, reason);
    return 1;
}

static int player_collect(lua_State *L) {
    player *self = luaL_checkudata(L, 1, PLAYER_TYPE);
    array_free(&self->objects);
    array_free(&self->pools);
    return 0;
}

// core.request_player(dev, steps, names, pool_for), where pool_for(class) gives a pool or nil.
static int new_player(lua_State *L) {
    static const luaL_Reg methods[] = {{"play", player_play}, {"__gc", player_collect}, {0}};
    size_t size;
    churn_lua_device(L, HELD_DEVICE);
    const char *steps = luaL_checklstring(L, HELD_STEPS, &size), *names = luaL_checkstring(L, HELD_NAMES);
    luaL_checktype(L, HELD_POOL_FOR, LUA_TFUNCTION);
    player *self = lua_newuserdatauv(L, sizeof *self, HELD_COUNT);
    *self = (player){.steps = steps, .names = names, .count = size / sizeof(step)};
    for (int held = 1; held <= HELD_COUNT; held++) {
        lua_pushvalue(L, held);
        lua_setiuservalue(L, -2, held);
    }
    set_methods(L, PLAYER_TYPE, methods);
    return 1;
}

void churn_lua_open_player(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"request_player", new_player}, {0}}, 0);
}
