// Bare allocations, pools, heaps, blocks and budgets.
#include "call.h"
#include "fault.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "placement.h"
#include "types.h"

#define DEVICE TYPE_BIT(TYPE_DEVICE)
#define RESIDENCY(type) FIELD(type, "residency", residency, name, .names = churn_residency_names)

static int device_allocate(lua_State *L) {
    static const field fields[] = {
        PLAIN_FIELD(churn_allocation_desc, size, size),
        NAMED_FIELD(churn_allocation_desc, "kind", image, kind),
        PLAIN_FIELD(churn_allocation_desc, memory_type_bits, count),
        PLAIN_FIELD(churn_allocation_desc, maps_briefly, bool),
        NAMED_FIELD(churn_allocation_desc, "block", place.block, count),
        MORE_FIELDS(churn_allocation_desc, place, churn_lua_place_fields),
    };
    call c = churn_lua_begin(L, DEVICE);
    churn_allocation_desc desc = {0};
    read_options(&c, 2, "dev:allocate", fields, &desc);
    proxy *made = churn_lua_new_object(&c, CHURN_ALLOCATION, desc.place.name);
    churn_lua_set_place(&c, made, &desc.place);
    made->binding.size = desc.size;
    churn_lua_check(&c, churn_allocate(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int device_pool(lua_State *L) {
    static const field fields[] = {
        PLAIN_FIELD(churn_pool_desc, name, text),
        RESIDENCY(churn_pool_desc),
        PLAIN_FIELD(churn_pool_desc, block_size, size),
        PLAIN_FIELD(churn_pool_desc, max_blocks, index),
        CALL_OPTIONS_FIELD,
        FIELD(churn_pool_desc, "memory_type", memory_type, index,
              .given = offsetof(churn_pool_desc, memory_type_given)),
        {0},
    };
    call c = churn_lua_begin(L, DEVICE);
    churn_pool_desc desc = {0};
    read_options(&c, 2, "dev:pool", fields, &desc);
    proxy *made = churn_lua_new_object(&c, CHURN_POOL, desc.name);
    made->residency = desc.residency;
    churn_lua_check(&c, churn_create_pool(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int device_heap(lua_State *L) {
    static const field fields[] = {PLAIN_FIELD(churn_heap_desc, name, text),
                                   PLAIN_FIELD(churn_heap_desc, size, size),
                                   RESIDENCY(churn_heap_desc),
                                   PLAIN_FIELD(churn_heap_desc, aliasing, bool),
                                   {0}};
    call c = churn_lua_begin(L, DEVICE);
    churn_heap_desc desc = {0};
    read_options(&c, 2, "dev:heap", fields, &desc);
    proxy *made = churn_lua_new_object(&c, CHURN_HEAP, desc.name);
    made->residency = desc.residency;
    made->binding.size = desc.size;
    churn_lua_check(&c, churn_create_heap(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int device_add_block(lua_State *L) {
    static const field fields[] = {
        PLAIN_FIELD(churn_block_desc, size, size),
        RESIDENCY(churn_block_desc),
        FIELD(churn_block_desc, "pool", pool, object, .mask = TYPE_BIT(CHURN_POOL)),
        FIELD(churn_block_desc, "memory_type", memory_type, index,
              .given = offsetof(churn_block_desc, memory_type_given)),
        PLAIN_FIELD(churn_block_desc, dedicated, bool),
        PLAIN_FIELD(churn_block_desc, keep, bool),
        {0},
    };
    call c = churn_lua_begin(L, DEVICE);
    churn_block_desc desc = {0};
    read_options(&c, 2, "dev:add_block", fields, &desc);
    uint32_t id;
    churn_lua_check(&c, churn_add_block(c.dev->resources, &desc, &id));
    lua_pushinteger(L, id);
    return 1;
}

static int device_remove_block(lua_State *L) {
    static const field fields[] = {{.key = "once_empty", .read = churn_lua_read_bool}, {0}};
    call c = churn_lua_begin(L, DEVICE);
    bool once_empty = false;
    read_options(&c, 3, "dev:remove_block", fields, &once_empty);
    churn_lua_check(&c, churn_remove_block(c.dev->resources, index_argument(L, 2, "block"), once_empty));
    return 0;
}

// A heap is given by its role or by Vulkan's index.
static uint32_t heap_argument(const call *c, int index) {
    if (lua_type(c->L, index) != LUA_TSTRING) return index_argument(c->L, index, "memory_heap");
    churn_role role = churn_lua_name(c->L, index, "memory_heap", churn_role_names, UINT32_MAX);
    int heap = churn_role_heap(churn_ledger_profile(c->dev->ledger), role);
    if (heap < 0) {
        churn_lua_fail(c->L, CHURN_INVALID_ARGUMENT,
                       "there is no heap %s, as the profile has no mappable memory", churn_role_names[role]);
    }
    return (uint32_t)heap;
}

// heap_index(device, role or index)
static int heap_index(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    lua_pushinteger(L, heap_argument(&c, 2));
    return 1;
}

static int device_set_budget(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    uint32_t memory_heap = heap_argument(&c, 2);
    churn_lua_check(&c, churn_set_budget(c.dev->ledger, memory_heap, unsigned_argument(L, 3, "bytes")));
    return 0;
}

static int device_fail_next(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_fail_next(c.dev->ledger, lua_isnil(L, 2) ? 1 : unsigned_argument(L, 2, "n"));
    return 0;
}

static int device_fail_next_map(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_fail_next_map(c.dev->allocator, lua_isnil(L, 2) ? 1 : unsigned_argument(L, 2, "n"));
    return 0;
}

// pending_refusal(device): the n that dev:fail_next is still counting down, or 0.
static int pending_refusal(lua_State *L) {
    const churn_device *dev = churn_lua_check_self(L, DEVICE)->device->core;
    lua_pushinteger(L, dev ? (lua_Integer)churn_pending_refusal(dev->ledger) : 0);
    return 1;
}

static int set_no_script(lua_State *L) {
    churn_set_no_script(churn_lua_device(L, 1)->ledger);
    return 0;
}

void churn_lua_open_memory(lua_State *L) {
    static const api_function methods[] = {
        {"allocate", device_allocate, "description"},
        {"pool", device_pool, "description"},
        {"heap", device_heap, "description"},
        {"add_block", device_add_block, "description"},
        {"remove_block", device_remove_block, "block, options"},
        {"set_budget", device_set_budget, "memory_heap, bytes"},
        {"fail_next", device_fail_next, "n"},
        {"fail_next_map", device_fail_next_map, "n"},
        {0},
    };
    luaL_setfuncs(L,
                  (const luaL_Reg[]){{"heap_index", heap_index},
                                     {"pending_refusal", pending_refusal},
                                     {"set_no_script", set_no_script},
                                     {0}},
                  0);
    churn_lua_add_methods(L, DEVICE, methods);
}
