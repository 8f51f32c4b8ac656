#ifndef CHURN_BINDINGS_SPARSE_H
#define CHURN_BINDINGS_SPARSE_H

#include "call.h"

// For the __index of a buffer or a texture. False, with nothing pushed, if the key is not about its pages.
bool churn_lua_push_sparse_field(lua_State *L, const char *key);

#endif
