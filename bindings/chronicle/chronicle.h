// What the views need from C: a device's chronicle, and its blocks as rows of cells.
#ifndef CHURN_BINDINGS_CHRONICLE_H
#define CHURN_BINDINGS_CHRONICLE_H

#include <lua.h>

// Adds the table of functions `views` to the module's table, which is on top of the stack.
void churn_lua_open_chronicle(lua_State *L);

#endif
