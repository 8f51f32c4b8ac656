// core.recording: the calls that replay an application, as import/recording.lua stores them and
// import/replay.lua reads them.
#ifndef CHURN_BINDINGS_RECORDING_H
#define CHURN_BINDINGS_RECORDING_H

#include "churn.h"

#include <lua.h>

// Raises unless the value is a recording that is open.
churn_recording *churn_lua_recording(lua_State *L, int index);

#endif
