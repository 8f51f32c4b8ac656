// vkchurn.isolate: runs code in a Lua state of its own, the guest, so that a scenario leaves nothing behind
// in the process but the Vulkan device. Only strings pass between the guest and the host, which is the state
// that made it.
#include "numbered.h"
#include "order.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#define GUEST_TYPE "vkchurn.guest"

typedef struct {
    const char *bytes; // NULL is nil
    size_t size;
} text;

// A userdata of the host. Its user values are the guest's first chunk, and the host's function that answers
// `ask`.
typedef struct {
    lua_State *state; // NULL once closed
    lua_State *host;  // NULL between calls
    small_heap heap;
} guest_handle;

enum { CHUNK_SLOT = 1, ANSWER_SLOT };

// The host's stack during guest:call().
enum { SELF = 1, REQUEST, CHUNK, ANSWER };

// The guest that the signal handler stops.
static lua_State *_Atomic running;

// A state's extra space points to its handle. Lua copies that space into each new coroutine.
static guest_handle **handle_of(lua_State *guest) {
    return (guest_handle **)lua_getextraspace(guest);
}

static text text_at(lua_State *L, int index) {
    text result = {0};
    if (lua_type(L, index) == LUA_TSTRING) result.bytes = lua_tolstring(L, index, &result.size);
    return result;
}

static void push_text(lua_State *L, text value) {
    if (value.bytes)
        lua_pushlstring(L, value.bytes, value.size);
    else
        lua_pushnil(L);
}

// Calls the function at 1 with the text at 2. It runs protected, as an error in one state must not unwind the
// other.
static int call_with_text(lua_State *L) {
    const text *argument = lua_touserdata(L, 2);
    lua_settop(L, 1);
    push_text(L, *argument);
    lua_call(L, 1, 2);
    return 2;
}

// The guest's way to call the host's `answer`.
static int ask(lua_State *guest) {
    lua_State *host = (*handle_of(guest))->host;
    luaL_checkstring(guest, 1);
    if (!host) return luaL_error(guest, "a file cannot be loaded after the scenario has ended");
    text question = text_at(guest, 1);
    lua_settop(host, ANSWER);
    lua_pushcfunction(host, call_with_text);
    lua_pushvalue(host, ANSWER);
    lua_pushlightuserdata(host, &question);
    if (lua_pcall(host, 2, 2, 0) != LUA_OK) {
        push_text(guest, text_at(host, -1));
        return lua_error(guest);
    }
    push_text(guest, text_at(host, -2));
    push_text(guest, text_at(host, -1));
    return 2;
}

// Runs in the guest. The first call starts it, and keeps the function that its chunk returns in the registry.
static int handle_request(lua_State *guest) {
    const guest_handle *self = *handle_of(guest);
    if (lua_rawgetp(guest, LUA_REGISTRYINDEX, self) == LUA_TNIL) {
        text chunk = text_at(self->host, CHUNK);
        luaL_openlibs(guest);
        if (luaL_loadbuffer(guest, chunk.bytes, chunk.size, "=guest") != LUA_OK) return lua_error(guest);
        lua_pushcfunction(guest, ask);
        lua_call(guest, 1, 1);
        lua_pushvalue(guest, -1);
        lua_rawsetp(guest, LUA_REGISTRYINDEX, self);
    }
    push_text(guest, text_at(self->host, REQUEST));
    lua_call(guest, 1, 2);
    return 2;
}

// guest:call(request): returns whether the guest's function returned, the string that it returned or raised,
// and whether its second result was true.
static int call_guest(lua_State *host) {
    guest_handle *self = luaL_checkudata(host, SELF, GUEST_TYPE);
    lua_State *guest = self->state;
    luaL_argcheck(host, guest && !self->host, SELF, "the guest is closed or busy");
    luaL_checkstring(host, REQUEST);
    lua_settop(host, REQUEST);
    lua_getiuservalue(host, SELF, CHUNK_SLOT);
    lua_getiuservalue(host, SELF, ANSWER_SLOT);

    lua_State *outer = atomic_exchange(&running, guest);
    self->host = host;
    lua_settop(guest, 0);
    lua_pushcfunction(guest, handle_request);
    int status = lua_pcall(guest, 0, 2, 0);
    self->host = NULL;
    running = outer;

    lua_pushboolean(host, status == LUA_OK);
    push_text(host, text_at(guest, 1));
    lua_pushboolean(host, status == LUA_OK && lua_toboolean(guest, 2));
    return 3;
}

static int close_guest(lua_State *host) {
    guest_handle *self = luaL_checkudata(host, SELF, GUEST_TYPE);
    luaL_argcheck(host, !self->host, SELF, "the guest is busy");
    if (self->state) lua_close(self->state);
    small_heap_close(&self->heap);
    self->state = NULL;
    return 0;
}

// new(chunk, answer): a guest. Its first call runs chunk(ask), where ask(s) returns the two strings of
// answer(s). The chunk returns the function that handles this call and all later ones.
static int new_guest(lua_State *host) {
    luaL_checkstring(host, 1);
    luaL_checktype(host, 2, LUA_TFUNCTION);
    guest_handle *self = lua_newuserdatauv(host, sizeof *self, ANSWER_SLOT);
    *self = (guest_handle){0};
    luaL_setmetatable(host, GUEST_TYPE);
    for (int slot = CHUNK_SLOT; slot <= ANSWER_SLOT; slot++) {
        lua_pushvalue(host, slot);
        lua_setiuservalue(host, -2, slot);
    }
    self->state = numbered_new_state(&self->heap);
    if (!self->state) return luaL_error(host, "not enough memory");
    *handle_of(self->state) = self;
    return 1;
}

// The hook stays set, so a loop around pcall cannot swallow the error. debug.sethook() ends it.
static void raise_stop(lua_State *L, lua_Debug *where) {
    (void)where;
    lua_pushliteral(L, "stopped by the runner");
    lua_error(L);
}

static void on_stop_signal(int number) {
    (void)number;
    lua_State *guest = running;
    if (guest) lua_sethook(guest, raise_stop, LUA_MASKCOUNT, 1); // Lua allows this one call in a handler
}

// become_worker(): SIGUSR1 now raises an error in the running guest, which shows where it hangs, and the
// process dies with its parent.
static int become_worker(lua_State *L) {
    struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    if (sigaction(SIGUSR1, &action, NULL) || prctl(PR_SET_PDEATHSIG, SIGKILL))
        return luaL_error(L, "cannot set the worker's signals");
    return 0;
}

// ignores_hangup(): whether the process was started with SIGHUP ignored, as nohup does.
static int ignores_hangup(lua_State *L) {
    struct sigaction action;
    lua_pushboolean(L, sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_vkchurn_isolate(lua_State *L);

int luaopen_vkchurn_isolate(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"call", call_guest}, {"close", close_guest}, {"__gc", close_guest}, {0}};
    static const luaL_Reg functions[] = {
        {"new", new_guest},
        {"become_worker", become_worker},
        {"ignores_hangup", ignores_hangup},
        {"first_key", order_first_key},
        {"keys_after", order_keys_after},
        {0},
    };
    luaL_newmetatable(L, GUEST_TYPE);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    return 1;
}
