// The start and the end of every method.
#include "bind.h"

#include <string.h>

static const char own_files_key;

site_finder churn_lua_site_finder(lua_State *L) {
    site_finder finder = {0};
    lua_rawgetp(L, LUA_REGISTRYINDEX, &own_files_key);
    finder.own = lua_tolstring(L, -1, &finder.own_length);
    lua_pop(L, 1);
    return finder;
}

const char *churn_lua_caller(lua_State *L, const site_finder *finder, lua_Debug *frame) {
    for (int level = 1; lua_getstack(L, level, frame); level++) {
        lua_getinfo(L, "Sl", frame);
        if (finder->last_file && frame->srclen == finder->last_length + 1 && frame->currentline >= 0 &&
            memcmp(frame->source + 1, finder->last_path, finder->last_length) == 0)
            return finder->last_path;
        bool own = finder->own && frame->srclen >= finder->own_length &&
                   memcmp(frame->source, finder->own, finder->own_length) == 0;
        if (frame->currentline < 0 || own) continue;
        return *frame->source == '@' || *frame->source == '=' ? frame->source + 1 : frame->short_src;
    }
    return NULL;
}

static churn_site find_site(lua_State *L, device_box *device) {
    site_finder *finder = &device->sites;
    lua_Debug frame;
    const char *path = churn_lua_caller(L, finder, &frame);
    if (!path) return (churn_site){0};
    if (path != finder->last_path) {
        finder->last_file = churn_source(device->core, path);
        finder->last_path = churn_source_path(device->core, finder->last_file);
        finder->last_length = strlen(finder->last_path);
    }
    return (churn_site){finder->last_file, (uint32_t)frame.currentline};
}

void churn_lua_refuse_in_finalizer(lua_State *L) {
    // Lua refuses every request to the collector while it runs a finalizer.
    if (lua_gc(L, LUA_GCISRUNNING) < 0)
        churn_lua_fail(L, CHURN_INVALID_STATE,
                       "a finalizer (__gc) cannot use a device: garbage collection must decide nothing");
}

call churn_lua_begin(lua_State *L, unsigned types) {
    box *self = churn_lua_check_box(L, 1, types, NULL, "self (call methods with ':')");
    device_box *device = self->device;
    churn_lua_refuse_in_finalizer(L);
    if (!device->core) {
        churn_lua_fail(L, OBJECT_TYPES & TYPE_BIT(self->type) ? CHURN_RELEASED : CHURN_INVALID_STATE,
                       "the device is closed, and all that it held is released");
    }
    // Another object's finalizer can bring back a list, result or job whose own has run.
    if (self->ended && self->type != CHURN_VIEW)
        churn_lua_fail(L, CHURN_RELEASED, "the object was garbage collected");
    if (device->broken) {
        churn_lua_push_device(L, 1);
        lua_getiuservalue(L, -1, SLOT_FATAL);
        lua_error(L);
    }
    churn_at(device->core, find_site(L, device));
    return (call){L, self, device->core};
}

churn_device *churn_lua_device(lua_State *L, int index) {
    churn_device *dev =
        churn_lua_check_box(L, index, TYPE_BIT(TYPE_DEVICE), NULL, "the device")->device->core;
    if (!dev) churn_lua_fail(L, CHURN_INVALID_STATE, "the device is closed");
    return dev;
}

static void drop_handlers(const call *c) {
    for (churn_handle ended; (ended = churn_next_unwatched(c->dev));) {
        churn_lua_push_device(c->L, 1);
        lua_getiuservalue(c->L, -1, SLOT_HANDLERS);
        lua_pushnil(c->L);
        lua_rawseti(c->L, -2, (lua_Integer)ended);
        lua_pop(c->L, 2);
    }
}

void churn_lua_check(const call *c, bool succeeded) {
    device_box *device = c->self->device;
    if (device->watching) drop_handlers(c);
    if (succeeded && churn_healthy(c->dev)) return;

    const churn_fault *fault = churn_last_fault(c->dev);
    churn_lua_push_fault(c->L, c->dev, fault);
    if (fault->code == CHURN_DEVICE_LOST || fault->code == CHURN_VALIDATION) {
        // Every later call raises it again, so that a pcall cannot hide it.
        device->broken = true;
        churn_lua_push_device(c->L, 1);
        lua_pushvalue(c->L, -2);
        lua_setiuservalue(c->L, -2, SLOT_FATAL);
        lua_pop(c->L, 1);
    }
    lua_error(c->L);
}

// Once only: devices keep a pointer to the string.
static int set_own_files(lua_State *L) {
    luaL_checktype(L, 1, LUA_TSTRING);
    if (churn_lua_site_finder(L).own) return 0;
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &own_files_key);
    return 0;
}

void churn_lua_open_sites(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"set_own_files", set_own_files}, {0}}, 0);
}
