// Users' shaders, and cmd:dispatch. device/shader.lua turns GLSL and files into the SPIR-V that is taken
// here.
#include "call.h"
#include "fault.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "types.h"

#include <string.h>

static int device_shader(lua_State *L) {
    static const field fields[] = {{.key = "name", .read = churn_lua_read_text},
                                   {.key = "spirv", .read = churn_lua_read_by_caller},
                                   {0}};
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    const char *name = NULL;
    read_options(&c, 2, "dev:shader", fields, (void *)&name);
    churn_lua_raw_field(L, 2, "spirv");
    size_t size;
    const char *spirv = churn_lua_string(L, -1, "spirv", &size);
    proxy *made = churn_lua_new_object(&c, CHURN_SHADER, name);
    churn_lua_check(&c, churn_create_shader(c.dev->resources, name, spirv, size, &made->binding.object));
    return 1;
}

// Takes up to three counts, or one alone.
static void read_groups(const reader *from, const field *spec, void *out) {
    uint32_t *groups = out;
    if (!lua_istable(from->L, -1)) {
        groups[0] = index_argument(from->L, -1, spec->key);
        return;
    }
    size_t count = churn_lua_whole_list(from->L, -1, spec->key, false);
    if (count > 3) churn_lua_fail(from->L, CHURN_INVALID_ARGUMENT, "groups: expected at most three counts");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(from->L, -1, (lua_Integer)i + 1);
        groups[i] = index_argument(from->L, -1, spec->key);
        lua_pop(from->L, 1);
    }
}

typedef union {
    uint32_t integer;
    float real;
} push_number;

// Reads the value on top of the stack. A number's bytes are kept in `number`.
static churn_push_value read_push_value(const call *c, size_t position, push_number *number) {
    lua_State *L = c->L;
    churn_push_value value = {.bytes = number, .size = sizeof *number};
    if (lua_isinteger(L, -1)) {
        number->integer = (uint32_t)churn_lua_integer(L, -1, "an integer in push", INT32_MIN, UINT32_MAX);
    } else if (lua_type(L, -1) == LUA_TNUMBER) {
        number->real = (float)lua_tonumber(L, -1);
    } else if (lua_type(L, -1) == LUA_TSTRING) {
        value.bytes = lua_tolstring(L, -1, &value.size);
    } else if (churn_lua_to_proxy(L, -1)) {
        value.buffer = churn_lua_binding(c, -1, TYPE_BIT(CHURN_BUFFER) | TYPE_BIT(CHURN_VIEW), "push");
    } else {
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT,
                       "push[%d]: expected a number, a string, a buffer or a view, got %s", (int)position,
                       luaL_typename(L, -1));
    }
    return value;
}

enum { MAX_PUSH_VALUES = 1024 };

typedef struct {
    churn_push_value values[MAX_PUSH_VALUES];
    push_number numbers[MAX_PUSH_VALUES];
} push_list;

// `push` is a list, or the bytes alone. It stays on the stack, and keeps its strings, until the method
// returns.
static size_t read_push(const call *c, int options, push_list *out) {
    lua_State *L = c->L;
    int type = churn_lua_raw_field(L, options, "push"), given = lua_gettop(L);
    if (type == LUA_TNIL) return 0;
    if (type == LUA_TSTRING) {
        out->values[0] = read_push_value(c, 1, &out->numbers[0]);
        return 1;
    }
    size_t count = churn_lua_whole_list(L, given, "push", false);
    if (count > MAX_PUSH_VALUES)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "push has %d values, and the limit is %d", (int)count,
                       MAX_PUSH_VALUES);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, given, (lua_Integer)i + 1);
        out->values[i] = read_push_value(c, i + 1, &out->numbers[i]);
        lua_pop(L, 1);
    }
    return count;
}

static int commands_dispatch(lua_State *L) {
    static const field fields[] = {
        {.key = "groups", .read = read_groups, .offset = offsetof(churn_dispatch_desc, groups)},
        {.key = "push", .read = churn_lua_read_by_caller},
        {0}};
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_COMMANDS));
    churn_handle shader = object_argument(&c, 2, TYPE_BIT(CHURN_SHADER), "the shader")->binding.object;
    churn_handle set =
        lua_isnil(L, 3) ? 0 : object_argument(&c, 3, TYPE_BIT(CHURN_SET), "the set, or nil")->binding.object;
    push_list push;
    churn_dispatch_desc desc = {.groups = {1, 1, 1}, .push = push.values};
    read_options(&c, 4, "cmd:dispatch", fields, &desc);
    desc.push_count = read_push(&c, 4, &push);
    churn_lua_check(&c, churn_cmd_dispatch(c.self->list, shader, set, &desc));
    lua_settop(L, 1);
    return 1;
}

typedef struct {
    const char *source; // the SPIR-V follows it
    size_t source_size, spirv_size;
} compiled_shader;

enum { MAX_COMPILED = 256 };

// glslang takes a tenth of a second to start, and each run of a scenario has a Lua state of its own. So the
// process keeps what it has compiled, and starts over when this is full.
static struct {
    compiled_shader shaders[MAX_COMPILED];
    size_t count, used;
    char bytes[4 * CHURN_MIB];
} compiled;

// core.remember_spirv(source, spirv)
static int remember_spirv(lua_State *L) {
    size_t source_size, spirv_size;
    const char *source = luaL_checklstring(L, 1, &source_size), *spirv = luaL_checklstring(L, 2, &spirv_size);
    size_t size = source_size + spirv_size;
    if (size > sizeof compiled.bytes) return 0;
    if (compiled.count == MAX_COMPILED || size > sizeof compiled.bytes - compiled.used)
        compiled.count = compiled.used = 0;
    char *kept = compiled.bytes + compiled.used;
    memcpy(kept, source, source_size);
    memcpy(kept + source_size, spirv, spirv_size);
    compiled.shaders[compiled.count++] = (compiled_shader){kept, source_size, spirv_size};
    compiled.used += size;
    return 0;
}

// core.recall_spirv(source) gives its SPIR-V, or nothing.
static int recall_spirv(lua_State *L) {
    size_t size;
    const char *source = luaL_checklstring(L, 1, &size);
    for (const compiled_shader *each = compiled.shaders; each < compiled.shaders + compiled.count; each++) {
        if (each->source_size != size || memcmp(each->source, source, size) != 0) continue;
        lua_pushlstring(L, each->source + size, each->spirv_size);
        return 1;
    }
    return 0;
}

void churn_lua_open_shader(lua_State *L) {
    luaL_setfuncs(
        L, (const luaL_Reg[]){{"remember_spirv", remember_spirv}, {"recall_spirv", recall_spirv}, {0}}, 0);
    churn_lua_add_methods(L, TYPE_BIT(TYPE_DEVICE),
                          (const api_function[]){{"shader", device_shader, "description"}, {0}});
    churn_lua_add_methods(
        L, TYPE_BIT(TYPE_COMMANDS),
        (const api_function[]){{"dispatch", commands_dispatch, "shader, set, options"}, {0}});
}
