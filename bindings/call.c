#include "call.h"

#include "fault.h"
#include "site.h"

static churn_site find_site(lua_State *L, churn_device *dev) {
    lua_Debug frame;
    const char *path = churn_lua_caller(L, &frame);
    return path ? (churn_site){churn_source(dev->sink, path), (uint32_t)frame.currentline} : (churn_site){0};
}

void churn_lua_refuse_in_finalizer(lua_State *L) {
    // Lua refuses every request to the collector while it runs a finalizer.
    if (lua_gc(L, LUA_GCISRUNNING) < 0)
        churn_lua_fail(L, CHURN_INVALID_STATE,
                       "a finalizer (__gc) cannot use a device: garbage collection must decide nothing");
}

void churn_lua_refuse_in_allocator(lua_State *L, const device_proxy *device) {
    if (device->in_allocator)
        churn_lua_fail(L, CHURN_INVALID_STATE,
                       "an allocator cannot use its own device; it has only `memory`");
}

call churn_lua_begin(lua_State *L, unsigned types) {
    proxy *self = churn_lua_check_self(L, types);
    device_proxy *device = self->device;
    churn_lua_refuse_in_finalizer(L);
    churn_lua_refuse_in_allocator(L, device);
    if (!device->core) {
        churn_lua_fail(L, OBJECT_TYPES & TYPE_BIT(self->type) ? CHURN_RELEASED : CHURN_INVALID_STATE,
                       "the device is closed, and all that it held is released");
    }
    // A list, result or job can be reached after its finalizer has run, if another object's finalizer stored
    // it.
    if (self->ended && self->type != CHURN_VIEW)
        churn_lua_fail(L, CHURN_RELEASED, "the object was garbage collected");
    if (device->broken) {
        churn_lua_push_device(L, 1);
        lua_getiuservalue(L, -1, SLOT_FATAL_FAULT);
        lua_error(L);
    }
    churn_set_call_options(device->core->allocator, NULL, 0);
    churn_at(device->core->sink, find_site(L, device->core));
    return (call){L, self, device->core};
}

static void drop_handlers_of_ended_objects(const call *c) {
    for (churn_handle ended; (ended = churn_next_unwatched(c->dev->resources));) {
        churn_lua_push_device(c->L, 1);
        lua_getiuservalue(c->L, -1, SLOT_HANDLERS);
        lua_pushnil(c->L);
        lua_rawseti(c->L, -2, (lua_Integer)ended);
        lua_pop(c->L, 2);
    }
}

void churn_lua_push_last_fault(const call *c) {
    const churn_fault *fault = churn_last_fault(c->dev->sink);
    churn_lua_push_fault(c->L, c->dev, fault);
    if (fault->code != CHURN_OUT_OF_MEMORY || !fault->requested) return;
    if (lua_getfield(c->L, LUA_REGISTRYINDEX, REFUSAL_LISTENER) == LUA_TNIL) {
        lua_pop(c->L, 1);
        return;
    }
    churn_lua_push_device(c->L, 1);
    lua_pushvalue(c->L, -3);
    lua_call(c->L, 2, 0);
}

void churn_lua_check(const call *c, bool succeeded) {
    device_proxy *device = c->self->device;
    drop_handlers_of_ended_objects(c);
    if (succeeded && churn_allocator_behaved(c->dev) && churn_healthy(c->dev)) return;

    const churn_fault *fault = churn_last_fault(c->dev->sink);
    churn_lua_push_last_fault(c);
    if (fault->code == CHURN_DEVICE_LOST || fault->code == CHURN_VALIDATION) {
        // Every later call raises it again, so that a pcall cannot hide it.
        device->broken = true;
        churn_lua_push_device(c->L, 1);
        lua_pushvalue(c->L, -2);
        lua_setiuservalue(c->L, -2, SLOT_FATAL_FAULT);
        lua_pop(c->L, 1);
    }
    lua_error(c->L);
}
