#include "cells.h"

#include "export.h"
#include "paint.h"

#include <string.h>

enum { MAX_WIDTH = 1 << 16 };

// ---- Blocks ----

static void append_block(void *context, const churn_block_info *block) {
    lua_State *L = context;
    lua_newtable(L);
    chronicle_set_block(L, block, block->pool_name);
    set_integer(L, "used", block->used);
    append(L);
}

void cells_push_blocks(lua_State *L, churn_device *dev) {
    lua_newtable(L);
    churn_snapshot(dev->ledger, &(churn_visitor){.block = append_block, .context = L});
}

// ---- Painting ----

typedef struct {
    uint32_t id;
    cell_row row;
} painted_block;

typedef struct {
    painted_block *next, *end; // the blocks that were asked for and have not been passed, in order of id
    cell_row *row;             // of the block being visited, or NULL if it was not asked for
    const chronicle *past;
} painter;

static void begin_block(void *context, const churn_block_info *block) {
    painter *self = context;
    while (self->next < self->end && self->next->id < block->id)
        self->next++;
    self->row = self->next < self->end && self->next->id == block->id ? &self->next->row : NULL;
    if (self->row) self->row->size = block->size;
}

static void add_range(void *context, const churn_range_info *range) {
    painter *self = context;
    if (self->row) paint_range(self->row, range->offset, range->size, chronicle_flags_of(self->past, range));
}

static uint32_t field_of(lua_State *L, const char *key, lua_Integer limit) {
    lua_getfield(L, -1, key);
    lua_Integer value = lua_tointeger(L, -1);
    if (value < 0 || value > limit) luaL_error(L, "a block's %s is out of range", key);
    lua_pop(L, 1);
    return (uint32_t)value;
}

void cells_paint(lua_State *L, churn_device *dev, const chronicle *past, int blocks) {
    size_t count = lua_rawlen(L, blocks), total = 0;
    painted_block *painted = lua_newuserdatauv(L, count * sizeof *painted, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, blocks, (lua_Integer)i + 1);
        painted[i] = (painted_block){.id = field_of(L, "id", UINT32_MAX),
                                     .row.width = field_of(L, "width", MAX_WIDTH - 1)};
        total += painted[i].row.width;
        lua_pop(L, 1);
    }
    cell *cells = lua_newuserdatauv(L, total * sizeof *cells, 0);
    memset(cells, 0, total * sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        painted[i].row.cells = cells;
        cells += painted[i].row.width;
    }

    painter self = {.next = painted, .end = painted + count, .past = past};
    churn_snapshot(dev->ledger, &(churn_visitor){begin_block, add_range, &self});

    for (size_t i = 0; i < count; i++) {
        const cell_row *row = &painted[i].row;
        lua_rawgeti(L, blocks, (lua_Integer)i + 1);
        lua_pushlstring(L, (const char *)row->cells, row->width * sizeof(cell));
        lua_setfield(L, -2, "cells");
        set_integer(L, "largest_free", paint_largest_hole(row));
        lua_pop(L, 1);
    }
}

// ---- What is under the pointer ----

typedef struct {
    uint32_t block;
    uint64_t from, to;
    churn_range_info best;
    uint64_t resources; // how many of the ranges that it found are not heaps
} search;

static void consider_range(void *context, const churn_range_info *range) {
    search *self = context;
    if (range->block != self->block || range->offset >= self->to || range->offset + range->size <= self->from)
        return;
    // A resource is preferred to the heap that it is placed in.
    bool is_resource = range->kind != CHURN_HEAP;
    if (self->resources ? is_resource && range->size > self->best.size
                        : is_resource || range->size > self->best.size)
        self->best = *range;
    self->resources += is_resource;
}

static search find_ranges(churn_device *dev, uint32_t block, uint64_t offset, uint64_t size) {
    search found = {.block = block, .from = offset, .to = offset + size};
    churn_snapshot(dev->ledger, &(churn_visitor){chronicle_skip_block, consider_range, &found});
    return found;
}

void cells_push_range_at(lua_State *L, churn_device *dev, uint32_t block, uint64_t offset, uint64_t size) {
    search found = find_ranges(dev, block, offset, size);
    const churn_range_info *range = &found.best;
    if (!range->size) {
        lua_pushnil(L);
        return;
    }
    uint64_t aliases =
        found.resources ? find_ranges(dev, block, range->offset, range->size).resources - 1 : 0;
    lua_newtable(L);
    set_string(L, "name", range->name);
    set_string(L, "kind", churn_kind_names[range->kind]);
    set_string(L, "state",
               range->leaving   ? "moving out"
               : range->retired ? "retired"
               : range->pinned  ? "pinned"
                                : NULL);
    set_integer(L, "offset", range->offset);
    set_integer(L, "size", range->size);
    set_integer(L, "aliases", aliases);
    set_site(L, dev, range->site);
}
