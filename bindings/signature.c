#include "signature.h"

#include "fault.h"
#include "open.h"
#include "proxy.h"

#include <string.h>

// The address is a key in the registry, whose value says that extra arguments are ignored.
static const char ignoring_key;

static bool ignores_extra_arguments(lua_State *L) {
    bool ignores = lua_rawgetp(L, LUA_REGISTRYINDEX, &ignoring_key) != LUA_TNIL;
    lua_pop(L, 1);
    return ignores;
}

// Raises unless every value from that index to the top of the stack is nil.
static void refuse_extra_arguments(lua_State *L, int first, const char *signature) {
    for (int index = first; index <= lua_gettop(L); index++)
        if (!lua_isnil(L, index) && !ignores_extra_arguments(L))
            churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s takes no further argument, but got an extra %s",
                           signature, churn_lua_type_name(L, index));
}

// The one upvalue of a checked function. Every call reads it, so it is one userdata and not three Lua values.
typedef struct {
    lua_CFunction function;
    int argument_count;
    char signature[];
} checked_function;

static int check_and_call(lua_State *L) {
    const checked_function *self = lua_touserdata(L, lua_upvalueindex(1));
    if (lua_gettop(L) != self->argument_count) {
        refuse_extra_arguments(L, self->argument_count + 1, self->signature);
        // Each parameter then has a place in the stack, so nothing that the function pushes is taken for one.
        lua_settop(L, self->argument_count);
    }
    return self->function(L);
}

static int count_parameters(const char *parameters) {
    int count = *parameters != '\0';
    for (const char *comma = strchr(parameters, ','); comma; comma = strchr(comma + 1, ','))
        count++;
    return count;
}

static void set_checked(lua_State *L, const char *owner, bool takes_self, const api_function *functions) {
    for (const api_function *each = functions; each->name; each++) {
        const char *signature =
            lua_pushfstring(L, "%s%c%s(%s)", owner, takes_self ? ':' : '.', each->name, each->parameters);
        size_t size = strlen(signature) + 1;
        checked_function *checked = lua_newuserdatauv(L, sizeof *checked + size, 0);
        checked->function = each->function;
        checked->argument_count = takes_self + count_parameters(each->parameters);
        memcpy(checked->signature, signature, size);
        lua_pushcclosure(L, check_and_call, 1);
        lua_setfield(L, -3, each->name);
        lua_pop(L, 1);
    }
}

void churn_lua_set_functions(lua_State *L, const api_function *functions) {
    set_checked(L, "churn", false, functions);
}

void churn_lua_set_methods(lua_State *L, const char *type_name, const api_function *methods) {
    set_checked(L, type_name, true, methods);
}

// core.refuse_extra(signature, ...) is the same check, for the functions that are written in Lua.
static int refuse_extra(lua_State *L) {
    refuse_extra_arguments(L, 2, luaL_checkstring(L, 1));
    return 0;
}

// core.ignore_extra() turns the check off in this Lua state, for a file that was stored in format 1.
static int ignore_extra(lua_State *L) {
    lua_pushboolean(L, true);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &ignoring_key);
    return 0;
}

void churn_lua_open_signatures(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"refuse_extra", refuse_extra}, {"ignore_extra", ignore_extra}, {0}},
                  0);
}
