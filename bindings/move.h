// Calls the script's move handlers while a job's method runs.
#ifndef CHURN_BINDINGS_MOVE_H
#define CHURN_BINDINGS_MOVE_H

#include "call.h"

typedef struct handler_scope {
    call caller;
    struct handler_scope *outer; // set if a handler called a job's method itself
    int error;                   // the stack index of the first error that a handler raised, or 0
} handler_scope;

// Between these two calls, the device's move events reach the script's handlers.
void churn_lua_enter_handlers(const call *c, handler_scope *scope);
// Raises a handler's error if there was one, and is otherwise like churn_lua_check().
void churn_lua_leave_handlers(handler_scope *scope, bool succeeded);

#endif
