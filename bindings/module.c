// vkchurn.core: the entry point, and the functions that need no device.
#include "chronicle/chronicle.h"
#include "open.h"
#include "options.h"
#include "signature.h"
#include "table.h"

static int checksum(lua_State *L) {
    size_t size;
    const char *bytes = churn_lua_string(L, 1, "bytes", &size);
    lua_pushinteger(L, churn_checksum(bytes, size));
    return 1;
}

static int pattern(lua_State *L) {
    uint64_t seed = seed_argument(L, 1);
    size_t size = (size_t)churn_lua_integer(L, 2, "size", 0, 4 * CHURN_GIB);
    luaL_Buffer bytes;
    churn_pattern(seed, luaL_buffinitsize(L, &bytes, size), size);
    luaL_pushresultsize(&bytes, size);
    return 1;
}

static int formats(lua_State *L) {
    lua_newtable(L);
    for (churn_format format = 1; churn_format_name(format); format++) {
        churn_format_info info = churn_describe_format(format);
        lua_newtable(L);
        set_string(L, "name", churn_format_name(format));
        set_integer(L, "block_bytes", info.block_bytes);
        set_integer(L, "block_width", info.block_width);
        set_integer(L, "block_height", info.block_height);
        set_boolean(L, "compressed", info.compressed);
        set_boolean(L, "depth", info.depth);
        set_boolean(L, "stencil", info.stencil);
        lua_rawseti(L, -2, format);
    }
    return 1;
}

__attribute__((visibility("default"))) int luaopen_vkchurn_core(lua_State *L);

int luaopen_vkchurn_core(lua_State *L) {
    static const api_function functions[] = {
        {"checksum", checksum, "bytes"},
        {"pattern", pattern, "seed, size"},
        {"formats", formats, ""},
        {0},
    };
    static void (*const parts[])(lua_State *) = {
        churn_lua_open_sites,     churn_lua_open_faults, churn_lua_open_signatures, churn_lua_open_types,
        churn_lua_open_profile,   churn_lua_open_gpu,    churn_lua_open_device,     churn_lua_open_object,
        churn_lua_open_memory,    churn_lua_open_stats,  churn_lua_open_resource,   churn_lua_open_mapping,
        churn_lua_open_set,       churn_lua_open_queue,  churn_lua_open_commands,   churn_lua_open_result,
        churn_lua_open_ring,      churn_lua_open_job,    churn_lua_open_move,       churn_lua_open_rng,
        churn_lua_open_chronicle, churn_lua_open_log,    churn_lua_open_player,     churn_lua_open_mirror,
        churn_lua_open_recording, churn_lua_open_shader, churn_lua_open_sparse,
    };
    lua_newtable(L);
    churn_lua_set_functions(L, functions);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i](L);
    return 1;
}
