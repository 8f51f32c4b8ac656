// One order for the keys of any table, the same on every run.
#ifndef CHURN_BINDINGS_ISOLATE_ORDER_H
#define CHURN_BINDINGS_ISOLATE_ORDER_H

#include <lua.h>

// keys_after(table, serial_of, key): a list of the keys that follow `key`, which need not be in the table;
// after nil, all of them. serial_of(userdata) gives its number, if it has one.
int order_keys_after(lua_State *L);

#endif
