// The arguments of barriers: `from`, `to` and the options, from that index of the stack on.
#ifndef CHURN_BINDINGS_BARRIER_H
#define CHURN_BINDINGS_BARRIER_H

#include "call.h"

churn_barrier_desc churn_lua_read_barrier(const call *c, int index, unsigned resource_type);
churn_barrier_desc churn_lua_read_memory_barrier(const call *c, int index);
// A side that is left out has every access that its stages can do.
churn_barrier_desc churn_lua_read_alias_barrier(const call *c, int index);

#endif
