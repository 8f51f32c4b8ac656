// The hooks that generate.lua writes.
#include "../hostile/discards.h"
#include "commands.h"
#include "effects.h"

#include "commands.inc"

_Static_assert(COUNT_OF(command_hooks) <= MAX_KNOWN_COMMANDS, "a device needs room for more commands");
