// The results of downloads and shader reads.
#ifndef CHURN_BINDINGS_RESULT_H
#define CHURN_BINDINGS_RESULT_H

#include "call.h"

// Tells the garbage collector how large a result is. It cannot see that memory, and would let dropped results
// pile up.
void churn_lua_report_result_size(lua_State *L, const churn_result *result);
int churn_lua_push_bytes(const call *c, churn_result *result);

#endif
