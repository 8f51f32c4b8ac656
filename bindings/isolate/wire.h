// Lua values as bytes. scripts/vkchurn/base/wire.lua says what arrives, and what *known values* are.
#ifndef CHURN_ISOLATE_WIRE_H
#define CHURN_ISOLATE_WIRE_H

#include <lua.h>

// encode(value, known?) gives a string.
int wire_encode(lua_State *L);
// decode(bytes, known?) gives the value, and raises an error if the bytes are not a whole message.
int wire_decode(lua_State *L);

#endif
