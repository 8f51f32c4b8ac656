// Ending the processes that an application leaves behind. An application stays in its caller's process group,
// so that it keeps the terminal, and therefore no signal to a group can end just its own.
#ifndef CHURN_BINDINGS_ORPHANS_H
#define CHURN_BINDINGS_ORPHANS_H

#include <lua.h>

// adopt_orphans(): from now on, a descendant whose parent ends becomes this process's child.
int churn_lua_adopt_orphans(lua_State *L);
// kill_orphans("NAME=VALUE"): kills and reaps each child that has this in its environment, until none is
// left.
int churn_lua_kill_orphans(lua_State *L);

#endif
