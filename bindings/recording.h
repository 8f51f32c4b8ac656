// core.recording: a list of requests for memory, which the mirror or a request log fills. player.c replays
// it.
#ifndef CHURN_BINDINGS_RECORDING_H
#define CHURN_BINDINGS_RECORDING_H

#include "churn.h"

#include <lua.h>

// Raises unless the value is a recording that is open.
churn_recording *churn_lua_recording(lua_State *L, int index);

#endif
