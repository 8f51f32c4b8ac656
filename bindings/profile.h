// Profiles, from and to Lua tables. Names and files are resolved before this, in Lua.
#ifndef CHURN_BINDINGS_PROFILE_H
#define CHURN_BINDINGS_PROFILE_H

#include "options.h"

field_reader churn_lua_read_profile; // churn_profile
// What is zero in the profile is nil in the table.
void churn_lua_push_profile(lua_State *L, const churn_profile *profile);

#endif
