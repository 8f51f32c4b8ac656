// How every method that uses a device starts and ends.
#ifndef CHURN_BINDINGS_CALL_H
#define CHURN_BINDINGS_CALL_H

#include "proxy.h"

// A method in progress. Finalizers may not call the API, so `dev` stays open until the method returns.
typedef struct {
    lua_State *L;
    proxy *self;
    churn_device *dev;
} call;

// Checks `self`, and tells the core which line of the script is calling.
call churn_lua_begin(lua_State *L, unsigned types);
// Raises the device's last fault unless `succeeded`. Raises in any case if the device has broken.
void churn_lua_check(const call *c, bool succeeded);
// Pushes the device's last fault. If that is a refused request, the function of on_refusal() gets it first.
void churn_lua_push_last_fault(const call *c);
void churn_lua_refuse_in_finalizer(lua_State *L);
// An allocator runs in the middle of a call, when the core is in no state to take another.
void churn_lua_refuse_in_allocator(lua_State *L, const device_proxy *device);

#endif
