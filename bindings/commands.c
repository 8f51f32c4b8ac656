// Command lists.
#include "barrier.h"
#include "call.h"
#include "fault.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "region.h"
#include "result.h"
#include "types.h"

#include <math.h>

#define COMMANDS TYPE_BIT(TYPE_COMMANDS)

static int queue_commands(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_QUEUE));
    proxy *made = churn_lua_new_child(L, TYPE_COMMANDS);
    made->list = churn_list_begin(c.dev->commands, c.self->queue);
    churn_lua_check(&c, made->list);
    return 1;
}

// A list owns none of the script's objects, so the time at which it is collected changes nothing in a run.
static int commands_collect(lua_State *L) {
    proxy *self = churn_lua_check_self(L, COMMANDS);
    if (self->device->core) churn_list_discard(self->list);
    self->ended = true;
    self->list = NULL;
    return 0;
}

// Commands return their list, so that calls can be chained.
static int return_self(const call *c, bool succeeded) {
    churn_lua_check(c, succeeded);
    lua_settop(c->L, 1);
    return 1;
}

static const proxy *resource_argument(const call *c, int index) {
    return object_argument(c, index, RESOURCE_TYPES, "the resource");
}

static churn_handle set_argument(const call *c) {
    return object_argument(c, 2, SET_TYPES, "the set")->binding.object;
}

// The core may read an upload's bytes again when the list is submitted, so the list keeps the string alive.
static void hold_until_submitted(lua_State *L, int index) {
    if (lua_getiuservalue(L, 1, SLOT_HELD) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_setiuservalue(L, 1, SLOT_HELD);
    }
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 1);
}

static int commands_upload(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    const proxy *target = resource_argument(&c, 2);
    size_t size;
    const char *bytes = churn_lua_string(L, 3, "bytes", &size);
    churn_region region = {0};
    churn_lua_read_region(&c, 4, target->type, &region);
    hold_until_submitted(L, 3);
    return return_self(&c, churn_cmd_upload(c.self->list, target->binding.object, bytes, size, &region));
}

static int commands_download(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    const proxy *source = resource_argument(&c, 2);
    churn_region region = {0};
    churn_lua_read_region(&c, 3, source->type, &region);
    proxy *made = churn_lua_new_result(&c);
    churn_lua_keep_result(&c, made,
                          churn_cmd_download(c.self->list, source->binding.object, &region, &made->result));
    return 1;
}

typedef struct {
    churn_copy copy;
    churn_region both; // a texture's region, given once for either side that is a texture
} copy_options;

static churn_copy read_copy(const call *c, int index, const proxy *src, const proxy *dst) {
    static const field sides[] = {{.key = "src", .read = churn_lua_read_by_caller},
                                  {.key = "dst", .read = churn_lua_read_by_caller},
                                  MORE_FIELDS(copy_options, both, churn_lua_texture_region_fields)};
    static const field from_buffer[] = {NAMED_FIELD(copy_options, "src_offset", copy.src.offset, offset),
                                        {.more = sides}};
    static const field to_buffer[] = {NAMED_FIELD(copy_options, "dst_offset", copy.dst.offset, offset),
                                      {.more = sides}};
    static const field between_buffers[] = {NAMED_FIELD(copy_options, "src_offset", copy.src.offset, offset),
                                            NAMED_FIELD(copy_options, "dst_offset", copy.dst.offset, offset),
                                            NAMED_FIELD(copy_options, "size", copy.src.size, size),
                                            {0}};
    bool from_texture = src->type == CHURN_TEXTURE, to_texture = dst->type == CHURN_TEXTURE;
    const field *fields =
        from_texture ? (to_texture ? sides : to_buffer) : (to_texture ? from_buffer : between_buffers);
    copy_options options = {0};
    read_options(c, index, "a copy's region", fields, &options);
    if (from_texture) options.copy.src = options.both;
    if (to_texture) options.copy.dst = options.both;

    churn_lua_raw_field(c->L, index, "src");
    churn_lua_read_region(c, -1, src->type, &options.copy.src);
    lua_pop(c->L, 1);
    churn_lua_raw_field(c->L, index, "dst");
    churn_lua_read_region(c, -1, dst->type, &options.copy.dst);
    lua_pop(c->L, 1);
    return options.copy;
}

static int commands_copy(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    const proxy *src = resource_argument(&c, 2), *dst = resource_argument(&c, 3);
    size_t list_length =
        lua_istable(L, 4) && lua_rawlen(L, 4) ? churn_lua_whole_list(L, 4, "a copy's regions", false) : 0;
    churn_copy one, *copies = list_length ? lua_newuserdatauv(L, list_length * sizeof *copies, 0) : &one;
    if (!list_length) one = read_copy(&c, 4, src, dst);
    for (size_t i = 0; i < list_length; i++) {
        lua_rawgeti(L, 4, (lua_Integer)i + 1);
        copies[i] = read_copy(&c, -1, src, dst);
        lua_pop(L, 1);
    }
    return return_self(&c, churn_cmd_copy(c.self->list, src->binding.object, dst->binding.object, copies,
                                          list_length ? list_length : 1));
}

static int commands_fill(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_handle target = resource_argument(&c, 2)->binding.object;
    return return_self(&c, churn_cmd_fill(c.self->list, target, seed_argument(L, 3)));
}

typedef struct {
    churn_region region;
    double clear[4];
    bool clear_given;
} render_options;

static void read_channel(const reader *from, const field *spec, void *out) {
    if (lua_type(from->L, -1) != LUA_TNUMBER || isnan(lua_tonumber(from->L, -1)))
        churn_lua_fail(from->L, CHURN_INVALID_ARGUMENT, "%s: expected a number, got %s", spec->key,
                       luaL_typename(from->L, -1));
    *(double *)out = lua_tonumber(from->L, -1);
}

// Takes { 1, 0, 0, 1 }, { r = 1, a = 1 }, { depth = 1, stencil = 0 }, or a depth alone.
static void read_clear(const reader *from, const field *spec, void *out) {
#define CHANNEL(name, position)                                                                              \
    { .key = (name), .read = read_channel, .offset = (position) * sizeof(double) }
    static const field channels[] = {
        LIST_PART,       CHANNEL("r", 0),     CHANNEL("g", 1),       CHANNEL("b", 2),
        CHANNEL("a", 3), CHANNEL("depth", 0), CHANNEL("stencil", 1), {0}};
    if (!lua_istable(from->L, -1)) {
        read_channel(from, spec, out);
        return;
    }
    churn_lua_read_options(from, -1, spec->key, channels, out);
    size_t count = churn_lua_whole_list(from->L, -1, spec->key, true);
    if (count > 4) churn_lua_fail(from->L, CHURN_INVALID_ARGUMENT, "clear: expected at most four numbers");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(from->L, -1, (lua_Integer)i + 1);
        read_channel(from, spec, (double *)out + i);
        lua_pop(from->L, 1);
    }
}

static int commands_render(lua_State *L) {
    static const field fields[] = {
        {.key = "clear",
         .read = read_clear,
         .offset = offsetof(render_options, clear),
         .given = offsetof(render_options, clear_given)},
        NAMED_FIELD(render_options, "mip", region.mip, index),
        NAMED_FIELD(render_options, "layer", region.layer, index),
        {0},
    };
    call c = churn_lua_begin(L, COMMANDS);
    churn_handle target = object_argument(&c, 2, TYPE_BIT(CHURN_TEXTURE), "the attachment")->binding.object;
    render_options options = {0};
    read_options(&c, 3, "cmd:render", fields, &options);
    return return_self(&c, churn_cmd_render(c.self->list, target, &options.region,
                                            options.clear_given ? options.clear : NULL));
}

static void read_stage(const reader *from, const field *spec, void *out) {
    *(uint32_t *)out = 1U << churn_lua_name(from->L, -1, spec->key, churn_stage_names, CHURN_STAGE_HOST - 1);
}

static const field write_fields[] = {{.key = "slots", .read = churn_lua_read_by_caller}, {0}};
static const field read_fields[] = {
    {.key = "stage", .read = read_stage, .offset = offsetof(churn_use_desc, stage)}, {.more = write_fields}};
static const field resource_use_fields[] = {{.key = "region", .read = churn_lua_read_by_caller},
                                            {.more = read_fields}};

// The slots stay on the stack until the method returns.
static churn_use_desc read_use_options(const call *c, int index, const char *what, const field *fields) {
    lua_State *L = c->L;
    churn_use_desc desc = {0};
    read_options(c, index, what, fields, &desc);
    if (churn_lua_raw_field(L, index, "slots") == LUA_TNIL) return desc;
    desc.slot_count = churn_lua_whole_list(L, -1, "slots", false);
    uint32_t *slots = lua_newuserdatauv(L, desc.slot_count * sizeof *slots, 0);
    for (size_t i = 0; i < desc.slot_count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        slots[i] = index_argument(L, -1, "one of the slots");
        lua_pop(L, 1);
    }
    desc.slots = slots;
    return desc;
}

static int commands_read(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_handle set = set_argument(&c);
    churn_use_desc desc = read_use_options(&c, 3, "cmd:read", read_fields);
    proxy *made = churn_lua_new_result(&c);
    churn_lua_keep_result(&c, made, churn_cmd_read(c.self->list, set, &desc, &made->result));
    return 1;
}

static int commands_write(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_handle set = set_argument(&c);
    uint64_t seed = seed_argument(L, 3);
    churn_use_desc desc = read_use_options(&c, 4, "cmd:write", write_fields);
    return return_self(&c, churn_cmd_write(c.self->list, set, seed, &desc));
}

static int commands_use(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_binding operand =
        churn_lua_binding(&c, 2, RESOURCE_TYPES | SET_TYPES | TYPE_BIT(CHURN_VIEW), "what is used");
    unsigned type = churn_lua_to_proxy(L, 2)->type;
    churn_access access = 1U << churn_lua_name(L, 3, "access", churn_access_names, CHURN_GPU_READS);
    bool has_regions = TYPE_BIT(type) & RESOURCE_TYPES;
    churn_use_desc desc = read_use_options(&c, 4, "cmd:use", has_regions ? resource_use_fields : read_fields);
    if (has_regions) churn_lua_read_subresources(&c, 4, type, &desc.region);
    return return_self(&c, churn_cmd_use(c.self->list, &operand, access, &desc));
}

static int commands_track(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    proxy *object = object_argument(&c, 2, OBJECT_TYPES, "the object");
    return return_self(&c, churn_lua_release_if_ring_view(&c, object) ||
                               churn_cmd_track(c.self->list, object->binding.object));
}

static int commands_barrier(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    const proxy *target = resource_argument(&c, 2);
    churn_barrier_desc desc = churn_lua_read_barrier(&c, 3, target->type);
    return return_self(&c, churn_cmd_barrier(c.self->list, target->binding.object, &desc));
}

static int commands_memory_barrier(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_barrier_desc desc = churn_lua_read_memory_barrier(&c, 2);
    return return_self(&c, churn_cmd_memory_barrier(c.self->list, &desc));
}

static int commands_alias(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    churn_handle target = resource_argument(&c, 2)->binding.object;
    churn_barrier_desc desc = churn_lua_read_alias_barrier(&c, 3);
    return return_self(&c, churn_cmd_alias(c.self->list, target, &desc));
}

static int commands_submit(lua_State *L) {
    call c = churn_lua_begin(L, COMMANDS);
    uint64_t value;
    churn_lua_check(&c, churn_submit(c.dev->queues, c.self->list, &value));
    lua_pushnil(L);
    lua_setiuservalue(L, 1, SLOT_HELD);
    lua_pushinteger(L, (lua_Integer)value);
    return 1;
}

// core.wait_after_each_submit(dev)
static int wait_after_each_submit(lua_State *L) {
    churn_wait_after_each_submit(churn_lua_device(L, 1)->queues);
    return 0;
}

void churn_lua_open_commands(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"wait_after_each_submit", wait_after_each_submit}, {0}}, 0);
    static const api_function methods[] = {
        {"upload", commands_upload, "res, bytes, region"},
        {"download", commands_download, "res, region"},
        {"copy", commands_copy, "src, dst, regions"},
        {"fill", commands_fill, "res, seed"},
        {"render", commands_render, "texture, options"},
        {"read", commands_read, "set, options"},
        {"write", commands_write, "set, seed, options"},
        {"use", commands_use, "what, access, options"},
        {"track", commands_track, "object"},
        {"barrier", commands_barrier, "res, from, to, options"},
        {"memory_barrier", commands_memory_barrier, "from, to, options"},
        {"alias", commands_alias, "res, from, to, options"},
        {"submit", commands_submit, ""},
        {0},
    };
    churn_lua_add_methods(L, TYPE_BIT(TYPE_QUEUE),
                          (const api_function[]){{"commands", queue_commands, ""}, {0}});
    churn_lua_add_methods(L, COMMANDS, methods);
    churn_lua_add_metamethod(L, COMMANDS, "__gc", commands_collect);
}
