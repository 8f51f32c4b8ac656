// What the mirror has found in an application, and how much it has had checked, as tables.
#ifndef CHURN_BINDINGS_FINDING_H
#define CHURN_BINDINGS_FINDING_H

#include "churn.h"

#include <lua.h>

// Pushes the fault of churn_last_finding(), with all that is known of it as fields.
void churn_lua_push_finding(lua_State *L, const churn_device *dev);
// Pushes a vkchurn.Checked.
void churn_lua_push_checked(lua_State *L, const race_totals *checked);
// Sets `stack` in the table on top.
void churn_lua_set_stack(lua_State *L, const crash_frame *frames, uint32_t depth);

#endif
