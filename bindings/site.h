// Finds the line of the script that a call came from, looking past vkchurn's own Lua files.
#ifndef CHURN_BINDINGS_SITE_H
#define CHURN_BINDINGS_SITE_H

#include <lua.h>

// Gives the path of the nearest script on the stack, which is valid while that script is there, and leaves
// the line in `frame->currentline`. Gives NULL if there is no script.
const char *churn_lua_caller(lua_State *L, lua_Debug *frame);

#endif
