// What every GPU object has: a name, and ways to release it.
#ifndef CHURN_BINDINGS_OBJECT_H
#define CHURN_BINDINGS_OBJECT_H

#include "call.h"

// Pushes the proxy for an object that is about to be made. It comes first so that the core's object cannot be
// lost when Lua runs out of memory. `name` is what was read from the description, which is argument 2.
proxy *churn_lua_new_object(const call *c, churn_kind kind, const char *name);
// The last step of an __index: pushes the field `kind`, `name` or `size`, or else nil.
int churn_lua_object_field(lua_State *L, const char *key);
// A ring's view exists only as a proxy, so the core cannot release it. This does so and gives true. For any
// other object it gives false.
bool churn_lua_release_if_ring_view(const call *c, proxy *object);
// Gives the new object on top of the stack its `residency` and `pool`, from the description that is
// argument 2.
void churn_lua_set_place(const call *c, proxy *made, const churn_place_desc *place);

// Checks an argument as object_argument() does, and also that it is no ring's view that has ended.
churn_binding churn_lua_binding(const call *c, int index, unsigned types, const char *what);

#endif
