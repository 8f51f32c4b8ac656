// The types of userdata. Their method tables are the module's `types`: the seam where calls can be wrapped.
#include "bind.h"

#include <string.h>

const char *const churn_lua_type_names[] = {"allocation", "buffer", "texture", "heap",  "pool",     "view",
                                            "set",        "ring",   "device",  "queue", "commands", "result",
                                            "mapping",    "job",    "move",    "rng",   NULL};

// Their addresses are the registry's keys to the metatables, and the first is also the tag of every box.
static const char metatables[TYPES];

#define FOR_EACH_TYPE(type, mask)                                                                            \
    for (unsigned type = 0; (type) < TYPES; (type)++)                                                        \
        if ((mask)&TYPE_BIT(type))

box *churn_lua_to_box(lua_State *L, int index) {
    // A light userdata has no length.
    box *found = lua_touserdata(L, index);
    return found && lua_rawlen(L, index) >= sizeof(box) && found->tag == metatables ? found : NULL;
}

static _Noreturn void refuse_type(lua_State *L, int index, unsigned types, const char *what) {
    const box *found = churn_lua_to_box(L, index);
    const char *given = found ? churn_lua_type_names[found->type] : luaL_typename(L, index);
    const char *wanted = "";
    luaL_checkstack(L, TYPES, NULL);
    FOR_EACH_TYPE(type, types) {
        wanted = lua_pushfstring(L, "%s%s%s", wanted, *wanted ? " or " : "", churn_lua_type_names[type]);
    }
    churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s: expected %s, got %s", what, wanted, given);
}

box *churn_lua_check_box(lua_State *L, int index, unsigned types, const device_box *device,
                         const char *what) {
    box *found = churn_lua_to_box(L, index);
    if (!found || !(types & TYPE_BIT(found->type))) refuse_type(L, index, types, what);
    if (device && found->device != device)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "%s belongs to another device", what);
    return found;
}

void *churn_lua_new_userdata(lua_State *L, unsigned type, size_t size, int slots) {
    box *made = lua_newuserdatauv(L, size, slots);
    *made = (box){.tag = metatables, .type = (uint8_t)type};
    if (size > sizeof *made) memset(made + 1, 0, size - sizeof *made);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &metatables[type]);
    lua_setmetatable(L, -2);
    return made;
}

void churn_lua_set_fields(lua_State *L, int index) {
    int fields = lua_gettop(L), shared = fields + 1, own = fields + 2;
    lua_getmetatable(L, index);
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, shared); lua_rawset(L, own)) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
    }
    lua_pushvalue(L, fields);
    lua_setfield(L, own, "__index");
    lua_setmetatable(L, index);

    lua_createtable(L, 0, 1);
    lua_getfield(L, shared, "__index");
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, fields);
    lua_settop(L, fields);
}

void churn_lua_push_device(lua_State *L, int index) {
    if (((const box *)lua_touserdata(L, index))->type == TYPE_DEVICE) {
        lua_pushvalue(L, index);
    } else {
        lua_getiuservalue(L, index, SLOT_DEVICE);
    }
}

box *churn_lua_new_box(const call *c, unsigned type, int slots) {
    box *made = churn_lua_new_userdata(c->L, type, sizeof *made, slots);
    made->device = c->self->device;
    churn_lua_push_device(c->L, 1);
    lua_setiuservalue(c->L, -2, SLOT_DEVICE);
    return made;
}

static void push_methods(lua_State *L, int module, unsigned type) {
    lua_getfield(L, module, "types");
    lua_getfield(L, -1, churn_lua_type_names[type]);
    lua_remove(L, -2);
}

void churn_lua_add_methods(lua_State *L, unsigned types, const luaL_Reg *methods) {
    FOR_EACH_TYPE(type, types) {
        push_methods(L, -1, type);
        luaL_setfuncs(L, methods, 0);
        lua_pop(L, 1);
    }
}

// The metamethod's upvalues are the type's methods and `text`.
static void add_closure(lua_State *L, unsigned types, const char *name, lua_CFunction function,
                        const char *text) {
    FOR_EACH_TYPE(type, types) {
        lua_rawgetp(L, LUA_REGISTRYINDEX, &metatables[type]);
        push_methods(L, -2, type);
        lua_pushstring(L, text);
        lua_pushcclosure(L, function, 2);
        lua_setfield(L, -2, name);
        lua_pop(L, 1);
    }
}

void churn_lua_add_metamethod(lua_State *L, unsigned types, const char *name, lua_CFunction function) {
    add_closure(L, types, name, function, NULL);
}

static bool has_ended(const box *self) {
    if (!self || !self->device || !self->device->core) return true;
    return self->ended ||
           (OBJECT_TYPES & TYPE_BIT(self->type) && !churn_alive(self->device->core, self->binding.object));
}

static int close_unless_ended(lua_State *L) {
    if (has_ended(churn_lua_to_box(L, 1))) return 0;
    lua_getfield(L, lua_upvalueindex(1), lua_tostring(L, lua_upvalueindex(2)));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 0);
    return 0;
}

void churn_lua_close_with(lua_State *L, unsigned types, const char *method) {
    add_closure(L, types, "__close", close_unless_ended, method);
}

const char *churn_lua_index(lua_State *L) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL || lua_type(L, 2) != LUA_TSTRING) return NULL;
    lua_pop(L, 1);
    return lua_tostring(L, 2);
}

// No address: output must be the same on every run.
static int describe(lua_State *L) {
    const box *self = churn_lua_check_box(L, 1, ~0U, NULL, "self");
    const char *type = churn_lua_type_names[self->type];
    if (self->type == TYPE_QUEUE) {
        lua_pushstring(L, churn_queue_names[self->queue]);
    } else if (OBJECT_TYPES & TYPE_BIT(self->type) && lua_getiuservalue(L, 1, SLOT_NAME) == LUA_TSTRING) {
        lua_pushfstring(L, "%s \"%s\"", type, lua_tostring(L, -1));
    } else {
        lua_pushstring(L, type);
    }
    return 1;
}

static int refuse_assignment(lua_State *L) {
    const box *self = churn_lua_check_box(L, 1, ~0U, NULL, "self");
    churn_lua_fail(
        L, CHURN_INVALID_ARGUMENT,
        "the fields of a %s cannot be set; keep your own data in a table, with the object as its key",
        churn_lua_type_names[self->type]);
}

static int type_of(lua_State *L) {
    const box *found = churn_lua_to_box(L, 1);
    lua_pushstring(L, found ? churn_lua_type_names[found->type] : NULL);
    return 1;
}

void churn_lua_open_types(lua_State *L) {
    lua_newtable(L);
    FOR_EACH_TYPE(type, ~0U) {
        const char *name = churn_lua_type_names[type];
        lua_newtable(L);
        lua_newtable(L);
        set_string(L, "__name", name);
        set_string(L, "__metatable", name);
        lua_pushvalue(L, -2);
        lua_setfield(L, -2, "__index");
        lua_rawsetp(L, LUA_REGISTRYINDEX, &metatables[type]);
        lua_setfield(L, -2, name);
    }
    lua_setfield(L, -2, "types");
    churn_lua_add_metamethod(L, ~0U, "__tostring", describe);
    churn_lua_add_metamethod(L, ~0U, "__newindex", refuse_assignment);
    luaL_setfuncs(L, (const luaL_Reg[]){{"type", type_of}, {0}}, 0);
}
