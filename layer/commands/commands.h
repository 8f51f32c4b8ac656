// The hooks of the vkCmd functions.
#ifndef CHURN_LAYER_COMMANDS_COMMANDS_H
#define CHURN_LAYER_COMMANDS_COMMANDS_H

#include "../hooks.h"

// known.c: the rows of table.lua. A device's `next_commands` are in the same order.
extern const hook command_hooks[];

// unknown.c: what the application gets for a device's function that has no hook. That is `next` itself,
// unless the function is a command that may touch memory.
PFN_vkVoidFunction wrap_if_unknown(device_record *device, const char *name, PFN_vkVoidFunction next);

#endif
