// The results of downloads and shader reads.
#ifndef CHURN_BINDINGS_RESULT_H
#define CHURN_BINDINGS_RESULT_H

#include "call.h"

uint64_t churn_lua_heap_bytes(lua_State *L);
// Call before a call that takes more of the host's memory. Raises if what the script keeps, together with the
// device's own, is over the limit. What it has dropped does not count.
void churn_lua_check_kept_memory(const call *c);

// Pushes a proxy for the core to put a result in. Pass the second function what that call of the core
// returns.
proxy *churn_lua_new_result(const call *c);
void churn_lua_keep_result(const call *c, const proxy *holder, bool succeeded);
// Pushes the result's bytes as a string, and drops the result.
void churn_lua_take_bytes(const call *c, proxy *holder);

#endif
