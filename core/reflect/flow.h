// Which instructions of a function run whenever it is called, and which never run.
#ifndef CHURN_REFLECT_FLOW_H
#define CHURN_REFLECT_FLOW_H

#include "reflect/module.h"

typedef enum { RUNS_NEVER, RUNS_SOMETIMES, RUNS_ALWAYS } how_often;

// Fills `runs`, which is zeroed and has an item for each instruction, for the function at the index `entry`
// and all that it calls. False if they recurse, nest too deep or branch to no block of their own, or if the
// host is out of memory.
bool churn_spirv_trace_flow(const spirv_module *module, uint32_t entry, how_often *runs);

#endif
