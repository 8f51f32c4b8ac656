#include "proxy.h"

#include "fault.h"

#include <string.h>

const char *const churn_lua_type_names[] = {
    "allocation",       "buffer", "texture", "heap",   "pool",  "view",     "set",
    "descriptor_table", "ring",   "shader",  "device", "queue", "commands", "result",
    "mapping",          "job",    "move",    "rng",    NULL};

// Their addresses are the registry's keys to the metatables. The first is also the tag of every proxy.
static const char metatable_keys[TYPE_COUNT];

static uint64_t last_serial;

proxy *churn_lua_to_proxy(lua_State *L, int index) {
    // Testing the length first rules out a light userdata, and any userdata too small to have a tag.
    proxy *found = lua_touserdata(L, index);
    return found && lua_rawlen(L, index) >= sizeof(proxy) && found->tag == metatable_keys ? found : NULL;
}

const char *churn_lua_type_name(lua_State *L, int index) {
    const proxy *found = churn_lua_to_proxy(L, index);
    return found ? churn_lua_type_names[found->type] : luaL_typename(L, index);
}

static _Noreturn void refuse_type(lua_State *L, int index, unsigned types, const char *what) {
    const char *given = churn_lua_type_name(L, index);
    const char *wanted = "";
    luaL_checkstack(L, TYPE_COUNT, NULL);
    FOR_EACH_TYPE(type, types) {
        wanted = lua_pushfstring(L, "%s%s%s", wanted, *wanted ? " or " : "", churn_lua_type_names[type]);
    }
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected %s, got %s", what, wanted, given);
}

proxy *churn_lua_check_proxy(lua_State *L, int index, unsigned types, const device_proxy *device,
                             const char *what) {
    proxy *found = churn_lua_to_proxy(L, index);
    if (!found || !(types & TYPE_BIT(found->type))) refuse_type(L, index, types, what);
    if (device && found->device != device)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s belongs to another device", what);
    return found;
}

proxy *churn_lua_check_self(lua_State *L, unsigned types) {
    return churn_lua_check_proxy(L, 1, types, NULL, "self (call methods with ':')");
}

churn_device *churn_lua_device(lua_State *L, int index) {
    churn_device *dev =
        churn_lua_check_proxy(L, index, TYPE_BIT(TYPE_DEVICE), NULL, "the device")->device->core;
    if (!dev) churn_lua_fail(L, CHURN_INVALID_STATE, "the device is closed");
    return dev;
}

void churn_lua_push_metatable(lua_State *L, unsigned type) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_keys[type]) != LUA_TNIL) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_keys[type]);
}

proxy *churn_lua_new_proxy(lua_State *L, unsigned type) {
    size_t size = type == TYPE_DEVICE ? sizeof(device_proxy) : sizeof(proxy);
    proxy *made =
        memset(lua_newuserdatauv(L, size, type == CHURN_ALLOCATION ? SLOT_POOL : SLOT_COUNT), 0, size);
    made->tag = metatable_keys;
    made->serial = ++last_serial;
    made->type = (uint8_t)type;
    churn_lua_push_metatable(L, type);
    lua_setmetatable(L, -2);
    return made;
}

proxy *churn_lua_new_child(lua_State *L, unsigned type) {
    proxy *made = churn_lua_new_proxy(L, type);
    churn_lua_push_device(L, 1);
    made->device = lua_touserdata(L, -1);
    lua_setiuservalue(L, -2, SLOT_DEVICE);
    return made;
}

void churn_lua_push_device(lua_State *L, int index) {
    if (((const proxy *)lua_touserdata(L, index))->type == TYPE_DEVICE) {
        lua_pushvalue(L, index);
    } else {
        lua_getiuservalue(L, index, SLOT_DEVICE);
    }
}
