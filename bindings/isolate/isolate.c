// vkchurn.isolate: runs code in a Lua state of its own, the guest, so that a scenario leaves nothing behind
// in the process but the Vulkan device. Only strings pass between the guest and the host, which is the state
// that made it.
#include "numbered.h"
#include "order.h"
#include "wire.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>

typedef struct {
    const char *bytes; // NULL is nil
    size_t size;
} text;

// The host's stack during run().
enum { CHUNK = 1, REQUEST, ANSWER };

// The guest that the signal handler stops.
static lua_State *_Atomic running;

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

// Calls the function at stack index 1 with the text at index 2. It runs in a protected call, because an error
// in the host must not unwind the guest's C stack.
static int call_with_text(lua_State *L) {
    const text *argument = lua_touserdata(L, 2);
    lua_settop(L, 1);
    push_text(L, *argument);
    lua_call(L, 1, 2);
    return 2;
}

// The guest's way to call the host's `answer`.
static int ask(lua_State *guest) {
    lua_State *host = lua_touserdata(guest, lua_upvalueindex(1));
    luaL_checkstring(guest, 1);
    text question = text_at(guest, 1);
    int host_top = lua_gettop(host);
    lua_pushcfunction(host, call_with_text);
    lua_pushvalue(host, ANSWER);
    lua_pushlightuserdata(host, &question);
    int status = lua_pcall(host, 2, 2, 0);
    push_text(guest, text_at(host, host_top + 1));
    if (status == LUA_OK) push_text(guest, text_at(host, host_top + 2));
    lua_settop(host, host_top);
    return status == LUA_OK ? 2 : lua_error(guest);
}

__attribute__((visibility("default"))) int luaopen_vkchurn_isolate(lua_State *L);

// Runs in the guest, and gets the host as its argument.
static int run_chunk(lua_State *guest) {
    lua_State *host = lua_touserdata(guest, 1);
    text chunk = text_at(host, CHUNK);
    luaL_openlibs(guest);
    // The guest needs this module to read its request, which says where the others are.
    luaL_requiref(guest, "vkchurn.isolate", luaopen_vkchurn_isolate, false);
    if (luaL_loadbuffer(guest, chunk.bytes, chunk.size, "=guest") != LUA_OK) return lua_error(guest);
    push_text(guest, text_at(host, REQUEST));
    lua_pushlightuserdata(guest, host);
    lua_pushcclosure(guest, ask, 1);
    lua_call(guest, 2, 1);
    return 1;
}

// run(chunk, request, answer): calls chunk(request, ask) in a new guest, where ask(s) returns the two strings
// of answer(s). It returns whether the chunk returned, and the string that it returned or raised.
static int run(lua_State *host) {
    luaL_checkstring(host, CHUNK);
    luaL_checkstring(host, REQUEST);
    luaL_checktype(host, ANSWER, LUA_TFUNCTION);
    lua_State *guest = numbered_new_state();
    if (!guest) return luaL_error(host, "not enough memory");

    lua_State *outer = atomic_exchange(&running, guest);
    lua_pushcfunction(guest, run_chunk);
    lua_pushlightuserdata(guest, host);
    int status = lua_pcall(guest, 1, 1, 0);
    running = outer;

    lua_pushboolean(host, status == LUA_OK);
    push_text(host, text_at(guest, 1));
    lua_close(guest);
    return 2;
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

int luaopen_vkchurn_isolate(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"run", run},
        {"become_worker", become_worker},
        {"ignores_hangup", ignores_hangup},
        {"keys_after", order_keys_after},
        {"encode", wire_encode},
        {"decode", wire_decode},
        {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
