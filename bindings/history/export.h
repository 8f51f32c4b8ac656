// A history as Lua values. Each function pushes what it names; scripts/vkchurn/views/history.lua has the
// types.
#ifndef CHURN_HISTORY_EXPORT_H
#define CHURN_HISTORY_EXPORT_H

#include "collect.h"
#include "fault.h"
#include "proxy.h"
#include "table.h"

void history_push_totals(lua_State *L, const history *self);
// A list for each quantity, with an item for each sample. The last sample is the present.
void history_push_samples(lua_State *L, const history *self);
// For each sample, the slowest frame since the one before, or -1. Waits for the GPU, unseen by the hazard
// checks.
void history_push_frame_times(lua_State *L, const history *self);
void history_push_frames(lua_State *L, const history *self);
void history_push_work(lua_State *L, const history *self, uint64_t limit);
void history_push_passes(lua_State *L, const history *self);
void history_push_lines(lua_State *L, const history *self);
// Pushes the packed ranges, then a table of their blocks, names and files.
void history_push_spans(lua_State *L, history *self);

// Sets a block's fields in the table on top of the stack. A default pool, whose name is NULL, is named after
// its residency.
void history_set_block(lua_State *L, const churn_block_info *block, const char *pool_name);

// For a visitor that wants only ranges.
static inline void history_skip_block(void *context, const churn_block_info *block) {
    (void)context, (void)block;
}

// Pops a value onto the end of the list below it.
static inline void append(lua_State *L) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

#endif
