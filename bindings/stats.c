// Reports on memory: locations, totals and snapshots.
#include "call.h"
#include "open.h"
#include "placement.h"
#include "table.h"
#include "types.h"

static int object_location(lua_State *L) {
    call c = churn_lua_begin(L, MOVABLE_TYPES | TYPE_BIT(CHURN_HEAP));
    churn_location location;
    churn_lua_check(&c, churn_locate(c.dev->resources, c.self->binding.object, &location));
    churn_lua_push_location(L, &location);
    return 1;
}

static void push_usage(lua_State *L, const churn_usage_stats *usage) {
    lua_createtable(L, 0, 20);
    set_integer(L, "used", usage->used);
    set_integer(L, "reserved", usage->reserved);
    set_integer(L, "free", usage->free);
    set_integer(L, "largest_free", usage->largest_free);
    set_integer(L, "blocks", usage->blocks);
    set_integer(L, "allocations", usage->allocations);
    set_number(L, "fragmentation", usage->fragmentation);
    set_integer(L, "driver_allocations", usage->driver_allocations);
    set_integer(L, "refused", usage->refused);
    set_integer(L, "peak_used", usage->peak_used);
    set_integer(L, "peak_reserved", usage->peak_reserved);
    set_integer(L, "peak_blocks", usage->peak_blocks);
    set_number(L, "waste", usage->waste);
    set_integer(L, "reclaimable", usage->reclaimable);
}

static int device_stats(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    const churn_profile *profile = churn_ledger_profile(c.dev->ledger);
    churn_stats stats;
    churn_get_stats(c.dev, CHURN_ALL_STATS, &stats);
    push_usage(L, &stats.memory.total);
    set_integer(L, "moves", stats.memory.moves);
    set_integer(L, "bytes_moved", stats.memory.bytes_moved);
    set_integer(L, "barriers", stats.barriers);
    set_integer(L, "staging", stats.staging);
    set_integer(L, "uploaded", stats.uploaded);
    lua_createtable(L, (int)profile->heap_count, 0);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        push_usage(L, &stats.memory.heaps[i]);
        set_integer(L, "size", profile->heaps[i].size);
        set_integer(L, "budget", stats.memory.budgets[i]);
        set_boolean(L, "device_local", profile->heaps[i].device_local);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "memory_heaps");
    return 1;
}

static int pool_stats(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(CHURN_POOL));
    churn_usage_stats usage;
    churn_lua_check(&c, churn_pool_stats(c.dev->resources, c.self->binding.object, CHURN_ALL_STATS, &usage));
    push_usage(L, &usage);
    return 1;
}

// The stack holds the list of blocks, and above it the latest block's list of ranges.
typedef struct {
    call c;
    lua_Integer blocks, ranges;
} snapshot;

static void add_block(void *context, const churn_block_info *block) {
    snapshot *taken = context;
    lua_State *L = taken->c.L;
    lua_pop(L, 1);
    lua_createtable(L, 0, 10);
    set_integer(L, "id", block->id);
    set_integer(L, "size", block->size);
    set_integer(L, "used", block->used);
    set_integer(L, "memory_type", block->memory_type);
    set_integer(L, "memory_heap", block->memory_heap);
    set_string(L, "residency", churn_residency_names[block->residency]);
    set_integer(L, "pool", block->pool);
    set_string(L, "pool_name", block->pool_name);
    set_integer(L, "block_size", block->pool_block_size);
    set_boolean(L, "dedicated", block->dedicated);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "ranges");
    lua_insert(L, -2);
    lua_rawseti(L, -3, ++taken->blocks);
    taken->ranges = 0;
}

static void add_range(void *context, const churn_range_info *range) {
    snapshot *taken = context;
    lua_State *L = taken->c.L;
    lua_createtable(L, 0, 12);
    set_integer(L, "offset", range->offset);
    set_integer(L, "size", range->size);
    set_integer(L, "alignment", range->alignment);
    set_string(L, "kind", churn_kind_names[range->kind]);
    set_boolean(L, "image", range->image);
    set_string(L, "name", range->name);
    set_site(L, taken->c.dev, range->site);
    if (range->usage) set_flags(L, "usage", range->usage, churn_usage_names);
    set_boolean(L, "movable", !range->pinned);
    set_boolean(L, "retired", range->retired);
    set_boolean(L, "leaving", range->leaving);
    lua_rawseti(L, -2, ++taken->ranges);
}

static int device_snapshot(lua_State *L) {
    snapshot taken = {.c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE))};
    lua_newtable(L);
    lua_pushnil(L);
    churn_snapshot(taken.c.dev->ledger, &(churn_visitor){add_block, add_range, &taken});
    lua_pop(L, 1);
    return 1;
}

void churn_lua_open_stats(lua_State *L) {
    churn_lua_add_methods(L, MOVABLE_TYPES | TYPE_BIT(CHURN_HEAP),
                          (const api_function[]){{"location", object_location, ""}, {0}});
    churn_lua_add_methods(
        L, TYPE_BIT(TYPE_DEVICE),
        (const api_function[]){{"stats", device_stats, ""}, {"snapshot", device_snapshot, ""}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(CHURN_POOL), (const api_function[]){{"stats", pool_stats, ""}, {0}});
}
