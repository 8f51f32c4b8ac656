// The process's Vulkan devices.
#ifndef CHURN_BINDINGS_GPU_H
#define CHURN_BINDINGS_GPU_H

#include "options.h"

// The options that choose a GPU, read into a churn_gpu_desc.
extern const field churn_lua_gpu_fields[];
// Opens the GPU on first use, and keeps it for the process.
churn_gpu *churn_lua_gpu(lua_State *L, const churn_gpu_desc *desc);
void churn_lua_push_gpu_info(lua_State *L, const churn_gpu_info *info);

#endif
