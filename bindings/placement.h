// Where an object is to go, and where it is.
#ifndef CHURN_BINDINGS_PLACEMENT_H
#define CHURN_BINDINGS_PLACEMENT_H

#include "options.h"

// The options that bare allocations and resources share, read into a churn_place_desc.
extern const field churn_lua_place_fields[];
void churn_lua_push_location(lua_State *L, const churn_location *location);

#endif
