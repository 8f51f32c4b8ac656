// Each file's entry point, which only module.c calls. It adds the file's functions and methods to the
// module's table, which is on top of the stack.
#ifndef CHURN_BINDINGS_OPEN_H
#define CHURN_BINDINGS_OPEN_H

#include <lua.h>

void churn_lua_open_sites(lua_State *L);
void churn_lua_open_faults(lua_State *L);
void churn_lua_open_signatures(lua_State *L);
void churn_lua_open_types(lua_State *L);
void churn_lua_open_profile(lua_State *L);
void churn_lua_open_gpu(lua_State *L);
void churn_lua_open_device(lua_State *L);
void churn_lua_open_object(lua_State *L);
void churn_lua_open_memory(lua_State *L);
void churn_lua_open_mirror(lua_State *L);
void churn_lua_open_recording(lua_State *L);
void churn_lua_open_stats(lua_State *L);
void churn_lua_open_resource(lua_State *L);
void churn_lua_open_sparse(lua_State *L);
void churn_lua_open_mapping(lua_State *L);
void churn_lua_open_set(lua_State *L);
void churn_lua_open_shader(lua_State *L);
void churn_lua_open_queue(lua_State *L);
void churn_lua_open_commands(lua_State *L);
void churn_lua_open_result(lua_State *L);
void churn_lua_open_ring(lua_State *L);
void churn_lua_open_job(lua_State *L);
void churn_lua_open_move(lua_State *L);
void churn_lua_open_rng(lua_State *L);
void churn_lua_open_log(lua_State *L);
void churn_lua_open_player(lua_State *L);

#endif
