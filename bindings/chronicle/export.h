// A chronicle as Lua values. Each function pushes what it names; scripts/vkchurn/views/chronicle.lua has the
// types.
#ifndef CHURN_CHRONICLE_EXPORT_H
#define CHURN_CHRONICLE_EXPORT_H

#include "collect.h"
#include "fault.h"
#include "proxy.h"
#include "table.h"

void chronicle_push_totals(lua_State *L, const chronicle *self);
// A list for each quantity, with an item for each sample. The last sample is the present.
void chronicle_push_samples(lua_State *L, const chronicle *self);
// For each sample, the slowest frame since the one before, or -1. Waits for the GPU, unseen by the hazard
// checks.
void chronicle_push_frame_times(lua_State *L, const chronicle *self);
void chronicle_push_frames(lua_State *L, const chronicle *self);
void chronicle_push_work(lua_State *L, const chronicle *self, uint64_t limit);
void chronicle_push_passes(lua_State *L, const chronicle *self);
void chronicle_push_lines(lua_State *L, const chronicle *self);
// Pushes the packed ranges, then a table of their blocks, names and files.
void chronicle_push_spans(lua_State *L, chronicle *self);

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
