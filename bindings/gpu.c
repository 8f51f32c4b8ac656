// Vulkan devices are slow to open, so they outlive each scenario and each Lua state. They close with the last
// state that loaded this module.
#include "gpu.h"

#include "fault.h"
#include "open.h"
#include "options.h"
#include "profile.h"
#include "signature.h"
#include "table.h"

#include <stdio.h>
#include <string.h>

enum { MAX_GPUS = 32, MAX_SELECTOR_SIZE = 256 };

static struct {
    churn_gpu *gpu;
    char select[MAX_SELECTOR_SIZE];
    bool validate;
} cache[MAX_GPUS];
static size_t next_eviction;
static int open_states;

// The core takes a GPU's index as text, like a part of its name.
static void read_selector(const reader *from, const field *spec, void *out) {
    static const char *const indices[] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                          "8", "9", "10", "11", "12", "13", "14", "15"};
    if (lua_type(from->L, -1) == LUA_TNUMBER) {
        *(const char **)out =
            indices[churn_lua_integer(from->L, -1, spec->key, 0, sizeof indices / sizeof *indices - 1)];
    } else {
        churn_lua_read_text(from, spec, out);
    }
}

const field churn_lua_gpu_fields[] = {
    {.key = "device", .read = read_selector, .offset = offsetof(churn_gpu_desc, select)},
    PLAIN_FIELD(churn_gpu_desc, validate, bool),
    {0},
};

churn_gpu *churn_lua_gpu(lua_State *L, const churn_gpu_desc *desc) {
    const char *select = desc->select ? desc->select : "";
    for (size_t i = 0; i < MAX_GPUS; i++)
        if (cache[i].gpu && !churn_gpu_lost(cache[i].gpu) && cache[i].validate == desc->validate &&
            strcmp(cache[i].select, select) == 0)
            return cache[i].gpu;

    churn_fault fault;
    churn_gpu *gpu = churn_gpu_open(desc, &fault);
    if (!gpu) churn_lua_raise(L, NULL, &fault);
    size_t slot = next_eviction++ % MAX_GPUS;
    churn_gpu_close(cache[slot].gpu);
    cache[slot].gpu = gpu;
    cache[slot].validate = desc->validate;
    (void)snprintf(cache[slot].select, sizeof cache[slot].select, "%s", select);
    return gpu;
}

static int warm_up(lua_State *L) {
    churn_gpu_desc desc = {0};
    churn_lua_read_options(&(reader){L, NULL}, 1, "warm_up", churn_lua_gpu_fields, &desc);
    churn_lua_gpu(L, &desc);
    return 0;
}

static int report_crashes_to(lua_State *L) {
    churn_report_crashes_to((int)luaL_checkinteger(L, 1));
    return 0;
}

void churn_lua_push_gpu_info(lua_State *L, const churn_gpu_info *info) {
    lua_newtable(L);
    set_integer(L, "index", info->index);
    set_string(L, "name", info->name);
    set_string(L, "type", info->type);
    set_string(L, "driver", info->driver);
    set_string(L, "api_version", info->api_version);
    set_boolean(L, "sparse", info->sparse);
    set_string(L, "lacking", info->lacking);
    churn_lua_push_profile(L, &info->memory);
    lua_setfield(L, -2, "memory");
    lua_newtable(L);
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        lua_newtable(L);
        set_integer(L, "family", info->queues[queue].family);
        set_integer(L, "index", info->queues[queue].index);
        lua_setfield(L, -2, churn_queue_names[queue]);
    }
    lua_setfield(L, -2, "queues");
}

static int devices(lua_State *L) {
    churn_gpu_info *infos = lua_newuserdatauv(L, MAX_GPUS * sizeof *infos, 0);
    churn_fault fault;
    uint32_t count;
    if (!churn_gpu_list(infos, MAX_GPUS, &count, &fault)) churn_lua_raise(L, NULL, &fault);
    lua_newtable(L);
    for (uint32_t i = 0; i < count; i++) {
        churn_lua_push_gpu_info(L, &infos[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int validation_says_it_is_on(lua_State *L) {
    lua_pushboolean(L, churn_validation_says_it_is_on(luaL_checkstring(L, 1)));
    return 1;
}

static int validation_follows_timelines(lua_State *L) {
    lua_pushboolean(L, churn_validation_follows_timelines());
    return 1;
}

static int state_closed(lua_State *L) {
    (void)L;
    if (--open_states) return 0;
    for (size_t i = 0; i < MAX_GPUS; i++) {
        churn_gpu_close(cache[i].gpu);
        cache[i].gpu = NULL;
    }
    return 0;
}

void churn_lua_open_gpu(lua_State *L) {
    churn_lua_set_functions(L, (const api_function[]){{"warm_up", warm_up, "options"},
                                                      {"report_crashes_to", report_crashes_to, "descriptor"},
                                                      {"devices", devices, ""},
                                                      {0}});
    luaL_setfuncs(L,
                  (const luaL_Reg[]){{"validation_says_it_is_on", validation_says_it_is_on},
                                     {"validation_follows_timelines", validation_follows_timelines},
                                     {0}},
                  0);
    // This table is collected only when its Lua state closes.
    lua_newtable(L);
    lua_newtable(L);
    luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", state_closed}, {0}}, 0);
    lua_setmetatable(L, -2);
    open_states++;
    luaL_ref(L, LUA_REGISTRYINDEX);
}
