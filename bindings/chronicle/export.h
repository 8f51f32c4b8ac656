// The functions of core.views, which give a chronicle as Lua values. scripts/vkchurn/views/chronicle.lua has
// the types.
#ifndef CHURN_CHRONICLE_EXPORT_H
#define CHURN_CHRONICLE_EXPORT_H

#include "collect.h"
#include "fault.h"
#include "proxy.h"
#include "table.h"

// Each function's upvalue: the chronicles by device, with weak keys.
#define CHRONICLES lua_upvalueindex(1)

// The chronicle of the device that is the first argument. Where one gives NULL, the other raises an error.
chronicle *chronicle_find(lua_State *L);
chronicle *chronicle_check(lua_State *L);

int chronicle_totals(lua_State *L);
// A list for each quantity, with an item for each sample. The last sample is the present.
int chronicle_samples(lua_State *L);
// For each sample, the slowest frame since the one before, or -1. Waits for the GPU, unseen by the hazard
// checks.
int chronicle_frame_times(lua_State *L);
int chronicle_frames(lua_State *L);
int chronicle_work(lua_State *L);
int chronicle_passes(lua_State *L);
int chronicle_lines(lua_State *L);
// Returns the packed ranges, then a table of their blocks, names and files.
int chronicle_spans(lua_State *L);
int chronicle_blocks(lua_State *L);
int chronicle_paint(lua_State *L);
int chronicle_range_at(lua_State *L);

// Sets a block's fields in the table on top of the stack. A default pool, whose name is NULL, is named after
// its residency.
void chronicle_set_block(lua_State *L, const churn_block_info *block, const char *pool_name);

// For a visitor that wants only ranges.
static inline void chronicle_skip_block(void *context, const churn_block_info *block) {
    (void)context, (void)block;
}

// Pops a value onto the end of the list below it.
static inline void append(lua_State *L) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

#endif
