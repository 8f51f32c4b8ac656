#include "cells.h"

#include "base/math.h"
#include "export.h"

#include <string.h>

enum { MAX_WIDTH = 1 << 16, FULL = 8 };

// A range narrower than this many cells would be lost behind its own edge.
enum { EDGED_WIDTH = 4 };

// views/cells.lua reads the same bytes.
typedef struct {
    uint8_t look;  // the span_flag bits of the range that fills most of the cell
    uint8_t fill;  // in eighths; 0 only if the cell is all free, FULL only if none of it is
    uint8_t marks; // the span_flag bits of every range in it, and the two below
} cell;
enum { CELL_TAIL = 1 << 6, CELL_EDGE = 1 << 7 }; // a wide range ends, or begins, in the cell

static void take_snapshot(lua_State *L, churn_device *dev, const churn_visitor *visitor) {
    if (!churn_snapshot(dev, visitor)) luaL_error(L, "%s", churn_last_fault(dev)->message);
}

// ---- Heaps and blocks ----

void cells_push_heaps(lua_State *L, churn_device *dev) {
    const churn_profile *profile = churn_device_profile(dev);
    churn_stats stats;
    churn_get_stats(dev, &stats);
    lua_newtable(L);
    for (uint32_t heap = 0; heap < profile->heap_count; heap++) {
        lua_newtable(L);
        set_integer(L, "index", heap);
        set_boolean(L, "device_local", profile->heaps[heap].device_local);
        set_integer(L, "size", profile->heaps[heap].size);
        set_integer(L, "budget", stats.budgets[heap]);
        set_integer(L, "used", stats.heaps[heap].used);
        set_integer(L, "reserved", stats.heaps[heap].reserved);
        set_integer(L, "largest_free", stats.heaps[heap].largest_free);
        append(L);
    }
}

// Visitors only fill memory that is there already: a Lua error must not unwind through the core.
typedef struct {
    churn_block_info *items;
    size_t count, capacity;
} block_list;

static void list_block(void *context, const churn_block_info *block) {
    block_list *list = context;
    if (list->count < list->capacity) list->items[list->count] = *block;
    list->count++;
}

void cells_push_blocks(lua_State *L, churn_device *dev) {
    block_list list = {0};
    take_snapshot(L, dev, &(churn_visitor){.block = list_block, .context = &list});
    list = (block_list){lua_newuserdatauv(L, list.count * sizeof *list.items, 0), 0, list.count};
    take_snapshot(L, dev, &(churn_visitor){.block = list_block, .context = &list});
    lua_newtable(L);
    for (size_t i = 0; i < list.capacity; i++) {
        lua_newtable(L);
        history_set_block(L, &list.items[i], list.items[i].pool_name);
        set_integer(L, "used", list.items[i].used);
        append(L);
    }
}

// ---- Painting ----

typedef struct {
    uint32_t id, width;
    uint64_t size, covered, largest_free; // `covered` is where its last range ended
    cell *cells;
} row;

typedef struct {
    row *rows, *end, *row; // `row` is NULL in a block that was not asked for
    const history *history;
    // Ranges come in order, so only one cell is ever partly painted.
    cell *open;
    uint64_t open_bytes, open_largest;
} painter;

static uint64_t cell_start(const row *block, uint64_t index) {
    return divide_up(index * block->size, block->width);
}

static void begin_row(void *context, const churn_block_info *block) {
    painter *paint = context;
    while (paint->rows < paint->end && paint->rows->id < block->id)
        paint->rows++;
    paint->row = paint->rows < paint->end && paint->rows->id == block->id ? paint->rows : NULL;
    if (paint->row) paint->row->size = block->size;
}

static void paint_cell(painter *paint, cell *target, uint64_t bytes, uint64_t capacity, unsigned flags) {
    if (target != paint->open) paint->open_bytes = paint->open_largest = 0;
    paint->open = target;
    paint->open_bytes += bytes;
    if (bytes >= paint->open_largest) target->look = (uint8_t)flags;
    paint->open_largest = max_u64(paint->open_largest, bytes);
    target->marks |= (uint8_t)flags;
    target->fill =
        (uint8_t)(paint->open_bytes >= capacity ? FULL : 1 + paint->open_bytes * (FULL - 1) / capacity);
}

static void paint_range(void *context, const churn_range_info *range) {
    painter *paint = context;
    row *block = paint->row;
    if (!block) return;
    uint64_t end = range->offset + range->size;
    block->largest_free = max_u64(block->largest_free, range->offset - block->covered);
    block->covered = end;
    if (!block->width) return;

    unsigned flags = history_flags_of(paint->history, range);
    uint64_t first = range->offset * block->width / block->size;
    uint64_t last = (end * block->width - 1) / block->size;
    for (uint64_t index = first; index <= last; index++) {
        uint64_t from = cell_start(block, index), to = cell_start(block, index + 1);
        uint64_t bytes = min_u64(to, end) - min_u64(min_u64(to, end), max_u64(from, range->offset));
        paint_cell(paint, &block->cells[index], bytes, to - from, flags);
    }
    if (last - first < EDGED_WIDTH) return;
    block->cells[first].marks |= CELL_EDGE;
    block->cells[last].marks |= CELL_TAIL;
}

static uint32_t field_of(lua_State *L, const char *key, lua_Integer limit) {
    lua_getfield(L, -1, key);
    lua_Integer value = lua_tointeger(L, -1);
    if (value < 0 || value > limit) luaL_error(L, "a block's %s is out of range", key);
    lua_pop(L, 1);
    return (uint32_t)value;
}

void cells_paint(lua_State *L, churn_device *dev, const history *known, int blocks) {
    size_t count = lua_rawlen(L, blocks), total = 0;
    row *rows = lua_newuserdatauv(L, count * sizeof *rows, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, blocks, (lua_Integer)i + 1);
        rows[i] = (row){.id = field_of(L, "id", UINT32_MAX), .width = field_of(L, "width", MAX_WIDTH - 1)};
        total += rows[i].width;
        lua_pop(L, 1);
    }
    cell *cells = memset(lua_newuserdatauv(L, total * sizeof *cells, 0), 0, total * sizeof *cells);
    for (size_t i = 0; i < count; cells += rows[i++].width)
        rows[i].cells = cells;

    painter paint = {.rows = rows, .end = rows + count, .history = known};
    take_snapshot(L, dev, &(churn_visitor){begin_row, paint_range, &paint});

    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, blocks, (lua_Integer)i + 1);
        lua_pushlstring(L, (const char *)rows[i].cells, rows[i].width * sizeof(cell));
        lua_setfield(L, -2, "cells");
        set_integer(L, "largest_free", max_u64(rows[i].largest_free, rows[i].size - rows[i].covered));
        lua_pop(L, 1);
    }
}

// ---- What is under the pointer ----

typedef struct {
    uint32_t block;
    uint64_t from, to;
    churn_range_info found;
} search;

static void consider_range(void *context, const churn_range_info *range) {
    search *wanted = context;
    if (range->block == wanted->block && range->offset < wanted->to &&
        range->offset + range->size > wanted->from && range->size > wanted->found.size)
        wanted->found = *range;
}

void cells_push_range_at(lua_State *L, churn_device *dev, uint32_t block, uint64_t offset, uint64_t size) {
    search wanted = {.block = block, .from = offset, .to = offset + size};
    take_snapshot(L, dev, &(churn_visitor){history_skip_block, consider_range, &wanted});
    const churn_range_info *range = &wanted.found;
    if (!range->size) {
        lua_pushnil(L);
        return;
    }
    lua_newtable(L);
    set_string(L, "name", range->name);
    set_string(L, "kind", churn_kind_names[range->kind]);
    set_string(L, "state",
               range->leaving   ? "moving away"
               : range->retired ? "retired"
               : range->pinned  ? "pinned"
                                : NULL);
    set_integer(L, "offset", range->offset);
    set_integer(L, "size", range->size);
    set_site(L, dev, range->site);
}
