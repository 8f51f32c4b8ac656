#include "types.h"

#include "fault.h"
#include "open.h"
#include "table.h"

static void push_methods(lua_State *L, int module, unsigned type) {
    lua_getfield(L, module, "types");
    lua_getfield(L, -1, churn_lua_type_names[type]);
    lua_remove(L, -2);
}

void churn_lua_add_methods(lua_State *L, unsigned types, const api_function *methods) {
    FOR_EACH_TYPE(type, types) {
        push_methods(L, -1, type);
        churn_lua_set_methods(L, churn_lua_type_names[type], methods);
        lua_pop(L, 1);
    }
}

// The metamethod's upvalues are the type's table of methods, and the name of the one that it calls, if any.
static void add_closure(lua_State *L, unsigned types, const char *name, lua_CFunction function,
                        const char *method) {
    FOR_EACH_TYPE(type, types) {
        churn_lua_push_metatable(L, type);
        push_methods(L, -2, type);
        lua_pushstring(L, method);
        lua_pushcclosure(L, function, 2);
        lua_setfield(L, -2, name);
        lua_pop(L, 1);
    }
}

void churn_lua_add_metamethod(lua_State *L, unsigned types, const char *name, lua_CFunction function) {
    add_closure(L, types, name, function, NULL);
}

static bool has_ended(const proxy *self) {
    if (!self || !self->device || !self->device->core) return true;
    return self->ended || (OBJECT_TYPES & TYPE_BIT(self->type) &&
                           !churn_alive(self->device->core->resources, self->binding.object));
}

static int close_unless_ended(lua_State *L) {
    if (has_ended(churn_lua_to_proxy(L, 1))) return 0;
    lua_getfield(L, lua_upvalueindex(1), lua_tostring(L, lua_upvalueindex(2)));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 0);
    return 0;
}

void churn_lua_close_with(lua_State *L, unsigned types, const char *method) {
    add_closure(L, types, "__close", close_unless_ended, method);
}

const char *churn_lua_method_or_key(lua_State *L) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL || lua_type(L, 2) != LUA_TSTRING) return NULL;
    lua_pop(L, 1);
    return lua_tostring(L, 2);
}

int churn_lua_index_fields(lua_State *L) {
    const char *key = churn_lua_method_or_key(L);
    if (!key) return 1;
    churn_lua_check_self(L, TYPE_BIT(TYPE_DEVICE) | TYPE_BIT(TYPE_MOVE));
    lua_getiuservalue(L, 1, SLOT_FIELDS);
    lua_getfield(L, -1, key);
    return 1;
}

// Its address is the registry's key to the function of set_formatter().
static const char formatter_key;

// set_formatter(format): `tostring` of a proxy or a report now gives format(value, type, has_ended).
static int set_formatter(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &formatter_key);
    return 0;
}

static int format_value(lua_State *L, const char *type, bool ended) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &formatter_key) == LUA_TNIL) {
        lua_pushstring(L, type);
        return 1;
    }
    lua_pushvalue(L, 1);
    lua_pushstring(L, type);
    lua_pushboolean(L, ended);
    lua_call(L, 3, 1);
    return 1;
}

static int proxy_to_text(lua_State *L) {
    const proxy *self = churn_lua_check_self(L, ALL_TYPES);
    if (self->type != TYPE_QUEUE) return format_value(L, churn_lua_type_names[self->type], has_ended(self));
    lua_pushstring(L, churn_queue_names[self->queue]);
    return 1;
}

static int report_to_text(lua_State *L) {
    return format_value(L, lua_tostring(L, lua_upvalueindex(1)), false);
}

void churn_lua_make_printable(lua_State *L, const char *type) {
    if (luaL_newmetatable(L, type)) {
        lua_pushstring(L, type);
        lua_pushcclosure(L, report_to_text, 1);
        lua_setfield(L, -2, "__tostring");
    }
    lua_setmetatable(L, -2);
}

static int refuse_assignment(lua_State *L) {
    const proxy *self = churn_lua_check_self(L, ALL_TYPES);
    churn_lua_fail(
        L, CHURN_INVALID_ARGUMENT,
        "the fields of a %s cannot be set; keep your own data in a table, with the object as its key",
        churn_lua_type_names[self->type]);
}

static int type_of(lua_State *L) {
    const proxy *found = churn_lua_to_proxy(L, 1);
    lua_pushstring(L, found ? churn_lua_type_names[found->type] : NULL);
    return 1;
}

static int serial_of(lua_State *L) {
    const proxy *found = churn_lua_to_proxy(L, 1);
    if (found) lua_pushinteger(L, (lua_Integer)found->serial);
    return found != NULL;
}

static int device_of(lua_State *L) {
    const proxy *found = churn_lua_to_proxy(L, 1);
    if (!found || !found->device) return 0;
    churn_lua_push_device(L, 1);
    return 1;
}

void churn_lua_open_types(lua_State *L) {
    lua_newtable(L);
    FOR_EACH_TYPE(type, ALL_TYPES) {
        const char *name = churn_lua_type_names[type];
        lua_newtable(L);
        churn_lua_push_metatable(L, type);
        set_string(L, "__name", name);
        set_string(L, "__metatable", name);
        lua_pushvalue(L, -2);
        lua_setfield(L, -2, "__index");
        lua_pop(L, 1);
        lua_setfield(L, -2, name);
    }
    lua_setfield(L, -2, "types");
    churn_lua_add_metamethod(L, ALL_TYPES, "__tostring", proxy_to_text);
    churn_lua_add_metamethod(L, ALL_TYPES, "__newindex", refuse_assignment);
    luaL_setfuncs(L,
                  (const luaL_Reg[]){{"type", type_of},
                                     {"set_formatter", set_formatter},
                                     {"serial_of", serial_of},
                                     {"device_of", device_of},
                                     {0}},
                  0);
}
