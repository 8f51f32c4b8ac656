// core.mirror: the channel to an application, and what the mirror knows of it. scripts/vkchurn/application/
// builds dev:launch on these.
#ifndef CHURN_BINDINGS_MIRROR_H
#define CHURN_BINDINGS_MIRROR_H

#include "call.h"

// Adds what applications hold, or left behind, to the list of leaks on top of the stack.
void churn_lua_add_unfreed(call *c);

#endif
