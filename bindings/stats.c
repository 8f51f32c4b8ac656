// Reports on memory: locations, totals and snapshots.
#include "call.h"
#include "open.h"
#include "options.h"
#include "placement.h"
#include "table.h"
#include "types.h"

#include <string.h>

static int object_location(lua_State *L) {
    call c = churn_lua_begin(L, MOVABLE_TYPES | TYPE_BIT(CHURN_HEAP));
    churn_location location;
    churn_lua_check(&c, churn_locate(c.dev->resources, c.self->binding.object, &location));
    churn_lua_push_location(L, &location);
    return 1;
}

// One number of a device's, a heap's or a pool's stats. A list of them ends with one that has no name.
typedef struct {
    const char *name;
    size_t offset;
    bool is_ratio; // a double, and not a uint64_t
} stat_field;

#define COUNT(name)                                                                                          \
    { #name, offsetof(churn_usage_stats, name), false }
#define RATIO(name)                                                                                          \
    { #name, offsetof(churn_usage_stats, name), true }

static const stat_field usage_fields[] = {
    COUNT(used),
    COUNT(reserved),
    COUNT(free),
    COUNT(largest_free),
    COUNT(blocks),
    COUNT(allocations),
    COUNT(driver_allocations),
    COUNT(refused),
    COUNT(peak_used),
    COUNT(peak_reserved),
    COUNT(peak_blocks),
    COUNT(reclaimable),
    RATIO(fragmentation),
    RATIO(waste),
    {0},
};

static const stat_field device_fields[] = {
    {"moves", offsetof(churn_stats, memory.moves), false},
    {"bytes_moved", offsetof(churn_stats, memory.bytes_moved), false},
    {"barriers", offsetof(churn_stats, barriers), false},
    {"staging", offsetof(churn_stats, staging), false},
    {"uploaded", offsetof(churn_stats, uploaded), false},
    {0},
};

// What a heap's stats have besides its usage.
typedef struct {
    uint64_t size, budget;
} heap_sizes;

static const stat_field heap_fields[] = {
    {"size", offsetof(heap_sizes, size), false}, {"budget", offsetof(heap_sizes, budget), false}, {0}};

static heap_sizes sizes_of_heap(const churn_device *dev, const churn_stats *stats, uint32_t heap) {
    return (heap_sizes){churn_ledger_profile(dev->ledger)->heaps[heap].size, stats->memory.budgets[heap]};
}

static void push_stat(lua_State *L, const stat_field *stat, const void *stats) {
    const void *value = (const char *)stats + stat->offset;
    if (stat->is_ratio) {
        lua_pushnumber(L, *(const double *)value);
    } else {
        lua_pushinteger(L, (lua_Integer) * (const uint64_t *)value);
    }
}

static void set_stats(lua_State *L, const stat_field *fields, const void *stats) {
    for (const stat_field *stat = fields; stat->name; stat++) {
        push_stat(L, stat, stats);
        lua_setfield(L, -2, stat->name);
    }
}

// Pushes nothing, and gives false, if no field has that name.
static bool push_named_stat(lua_State *L, const stat_field *fields, const void *stats, const char *name) {
    while (fields->name && strcmp(fields->name, name) != 0)
        fields++;
    if (fields->name) push_stat(L, fields, stats);
    return fields->name;
}

static void push_usage(lua_State *L, const churn_usage_stats *usage) {
    lua_createtable(L, 0, 20);
    churn_lua_make_printable(L, "vkchurn.stats");
    set_stats(L, usage_fields, usage);
}

// stats_of(device): unlike `dev:stats()`, it also works once a fault has broken the device.
static int stats_of(lua_State *L) {
    churn_device *dev = churn_lua_device(L, 1);
    const churn_profile *profile = churn_ledger_profile(dev->ledger);
    churn_stats stats;
    churn_get_stats(dev, CHURN_ALL_STATS, &stats);
    push_usage(L, &stats.memory.total);
    set_stats(L, device_fields, &stats);
    lua_createtable(L, (int)profile->heap_count, 0);
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        heap_sizes sizes = sizes_of_heap(dev, &stats, i);
        push_usage(L, &stats.memory.heaps[i]);
        set_stats(L, heap_fields, &sizes);
        set_boolean(L, "device_local", profile->heaps[i].device_local);
        set_flags(L, "roles", churn_heap_roles(profile, i), churn_role_names);
        lua_rawseti(L, -2, i + 1);
    }
    for (churn_role role = 0; role < CHURN_ROLES; role++) {
        lua_rawgeti(L, -1, churn_role_heap(profile, role) + 1);
        lua_setfield(L, -3, churn_role_names[role]);
    }
    lua_setfield(L, -2, "memory_heaps");
    return 1;
}

static int device_stats(lua_State *L) {
    churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    return stats_of(L);
}

static int pool_stats(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(CHURN_POOL));
    churn_usage_stats usage;
    churn_lua_check(&c, churn_pool_stats(c.dev->resources, c.self->binding.object, CHURN_ALL_STATS, &usage));
    push_usage(L, &usage);
    return 1;
}

static churn_stats_detail detail_for(const char *name) {
    if (strcmp(name, "reclaimable") == 0) return CHURN_ALL_STATS;
    bool needs_gaps = strcmp(name, "largest_free") == 0 || strcmp(name, "fragmentation") == 0;
    return needs_gaps ? CHURN_QUICK_STATS : CHURN_SUMMED_STATS;
}

// read_stat(device or pool, name, memory_heap?): one number of the stats, or nothing once its owner is gone.
// `dev:expect` asks after every call, so this makes no table.
static int read_stat(lua_State *L) {
    const proxy *owner = churn_lua_check_self(L, TYPE_BIT(TYPE_DEVICE) | TYPE_BIT(CHURN_POOL));
    const char *name = luaL_checkstring(L, 2);
    churn_stats_detail detail = detail_for(name);
    churn_device *dev = owner->device->core;
    if (!dev) return 0;
    if (owner->type == CHURN_POOL) {
        churn_usage_stats usage;
        return churn_alive(dev->resources, owner->binding.object) &&
               churn_pool_stats(dev->resources, owner->binding.object, detail, &usage) &&
               push_named_stat(L, usage_fields, &usage, name);
    }
    churn_stats stats;
    churn_get_stats(dev, detail, &stats);
    if (lua_isnoneornil(L, 3))
        return push_named_stat(L, usage_fields, &stats.memory.total, name) ||
               push_named_stat(L, device_fields, &stats, name);
    uint32_t heap = (uint32_t)churn_lua_integer(L, 3, "memory_heap", 0,
                                                churn_ledger_profile(dev->ledger)->heap_count - 1);
    heap_sizes sizes = sizes_of_heap(dev, &stats, heap);
    return push_named_stat(L, usage_fields, &stats.memory.heaps[heap], name) ||
           push_named_stat(L, heap_fields, &sizes, name);
}

static churn_ceiling read_ceiling(lua_State *L, int list, lua_Integer key) {
    uint64_t most[] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const char *const names[] = {"used", "reserved", "blocks"};
    if (lua_rawgeti(L, list, key) == LUA_TTABLE) {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            if (lua_getfield(L, -1, names[i]) != LUA_TNIL) most[i] = unsigned_argument(L, -1, names[i]);
            lua_pop(L, 1);
        }
    }
    lua_pop(L, 1);
    return (churn_ceiling){most[0], most[1], most[2]};
}

// set_ceilings(device, list): the list has { used, reserved, blocks } for the whole device at 0, and for each
// heap from 1. Any of these may be missing.
static int set_ceilings(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    luaL_checktype(L, 2, LUA_TTABLE);
    churn_ceilings ceilings = {.total = read_ceiling(L, 2, 0)};
    for (uint32_t heap = 0; heap < CHURN_MAX_HEAPS; heap++)
        ceilings.heaps[heap] = read_ceiling(L, 2, heap + 1);
    churn_set_ceilings(c.dev->ledger, &ceilings);
    return 0;
}

// memory_changes(device or pool): a count that grows whenever any pool's stats change, and how far one such
// change may take `reclaimable`. It gives nothing once the device is closed.
static int memory_changes(lua_State *L) {
    const proxy *owner = churn_lua_check_self(L, TYPE_BIT(TYPE_DEVICE) | TYPE_BIT(CHURN_POOL));
    const churn_device *dev = owner->device->core;
    if (!dev) return 0;
    lua_pushinteger(L, (lua_Integer)churn_ledger_changes(dev->ledger));
    lua_pushinteger(L, (lua_Integer)churn_reclaimable_step(dev->ledger));
    return 2;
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
    set_integer(L, "largest_free", block->largest_free);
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

// Moves the range on top of the stack into the `aliases` of its heap, which is the latest range.
static void add_alias(const snapshot *taken, const churn_range_info *range) {
    lua_State *L = taken->c.L;
    set_boolean(L, "active", !churn_is_inactive(taken->c.dev->resources, range->handle));
    lua_rawgeti(L, -2, taken->ranges);
    luaL_getsubtable(L, -1, "aliases");
    lua_rotate(L, -3, -1);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 2);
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
    if (range->is_alias) {
        add_alias(taken, range);
    } else {
        lua_rawseti(L, -2, ++taken->ranges);
    }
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
    static const luaL_Reg functions[] = {{"stats_of", stats_of},
                                         {"read_stat", read_stat},
                                         {"set_ceilings", set_ceilings},
                                         {"memory_changes", memory_changes},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
    churn_lua_add_methods(L, MOVABLE_TYPES | TYPE_BIT(CHURN_HEAP),
                          (const api_function[]){{"location", object_location, ""}, {0}});
    churn_lua_add_methods(
        L, TYPE_BIT(TYPE_DEVICE),
        (const api_function[]){{"stats", device_stats, ""}, {"snapshot", device_snapshot, ""}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(CHURN_POOL), (const api_function[]){{"stats", pool_stats, ""}, {0}});
}
