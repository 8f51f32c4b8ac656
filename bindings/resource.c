// Buffers and textures: making them, and the immediate calls, which return when the GPU has finished.
#include "call.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "placement.h"
#include "region.h"
#include "result.h"
#include "types.h"

#include <string.h>

#define DEVICE TYPE_BIT(TYPE_DEVICE)

static const field footprint_fields[] = {
    NAMED_FIELD(churn_place_desc, "size", footprint, size),
    NAMED_FIELD(churn_place_desc, "alignment", footprint_alignment, size),
    {0},
};

static const field place_fields[] = {
    FIELD(churn_place_desc, "heap", heap, object, .mask = TYPE_BIT(CHURN_HEAP)),
    {.key = "footprint", .read = churn_lua_read_nested, .more = footprint_fields},
    {.more = churn_lua_place_fields},
};

static churn_buffer_desc read_buffer(const call *c) {
    static const field fields[] = {
        PLAIN_FIELD(churn_buffer_desc, size, size),
        PLAIN_FIELD(churn_buffer_desc, sparse, bool),
        FIELD(churn_buffer_desc, "usage", usage, flags, .names = churn_usage_names,
              .mask = CHURN_BUFFER_USAGES),
        FIELD(churn_buffer_desc, "sharing", sharing, name, .names = churn_sharing_names),
        MORE_FIELDS(churn_buffer_desc, place, place_fields),
    };
    churn_buffer_desc desc = {0};
    read_options(c, 2, "a buffer's description", fields, &desc);
    return desc;
}

static churn_texture_desc read_texture(const call *c) {
    static const field fields[] = {
        PLAIN_FIELD(churn_texture_desc, width, count),
        PLAIN_FIELD(churn_texture_desc, height, count),
        PLAIN_FIELD(churn_texture_desc, depth, count),
        PLAIN_FIELD(churn_texture_desc, mips, count),
        PLAIN_FIELD(churn_texture_desc, layers, count),
        PLAIN_FIELD(churn_texture_desc, samples, count),
        PLAIN_FIELD(churn_texture_desc, format, format),
        FIELD(churn_texture_desc, "usage", usage, flags, .names = churn_usage_names,
              .mask = CHURN_TEXTURE_USAGES),
        PLAIN_FIELD(churn_texture_desc, cube, bool),
        PLAIN_FIELD(churn_texture_desc, sparse, bool),
        NAMED_FIELD(churn_texture_desc, "mutable", mutable_format, bool),
        FIELD(churn_texture_desc, "sharing", sharing, name, .names = churn_sharing_names),
        MORE_FIELDS(churn_texture_desc, place, place_fields),
    };
    churn_texture_desc desc = {0};
    read_options(c, 2, "a texture's description", fields, &desc);
    if (!desc.format) desc.format = churn_find_format("r8g8b8a8_unorm");
    return desc;
}

static int device_buffer(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_buffer_desc desc = read_buffer(&c);
    proxy *made = churn_lua_new_object(&c, CHURN_BUFFER, desc.place.name);
    churn_lua_set_place(&c, made, &desc.place);
    made->usage = desc.usage;
    made->binding.size = desc.size;
    churn_lua_check_kept_memory(&c);
    churn_lua_check(&c, churn_create_buffer(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int device_texture(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_texture_desc desc = read_texture(&c);
    proxy *made = churn_lua_new_object(&c, CHURN_TEXTURE, desc.place.name);
    churn_lua_set_place(&c, made, &desc.place);
    made->usage = desc.usage;
    churn_lua_check_kept_memory(&c);
    churn_lua_check(&c, churn_create_texture(c.dev->resources, &desc, &made->binding.object));
    made->binding.size = churn_content_size(c.dev->resources, made->binding.object);
    return 1;
}

static int device_requirements(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_requirements needs;
    if (churn_lua_raw_field(L, 2, "width") != LUA_TNIL) {
        churn_texture_desc desc = read_texture(&c);
        churn_lua_check(&c, churn_texture_requirements(c.dev->resources, &desc, &needs));
    } else {
        churn_buffer_desc desc = read_buffer(&c);
        churn_lua_check(&c, churn_buffer_requirements(c.dev->resources, &desc, &needs));
    }
    lua_pushinteger(L, (lua_Integer)needs.size);
    lua_pushinteger(L, (lua_Integer)needs.alignment);
    return 2;
}

static int device_verify(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    uint64_t verified;
    churn_lua_check(&c, churn_verify_all(c.dev->queues, &verified));
    lua_pushinteger(L, (lua_Integer)verified);
    return 1;
}

static int resource_upload(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    size_t size;
    const char *bytes = churn_lua_string(L, 2, "bytes", &size);
    churn_region region = {0};
    churn_lua_read_region(&c, 3, c.self->type, &region);
    churn_lua_check(&c, churn_upload(c.dev->queues, c.self->binding.object, bytes, size, &region));
    return 0;
}

static int resource_download(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_region region = {0};
    churn_lua_read_region(&c, 2, c.self->type, &region);
    proxy *holder = churn_lua_new_result(&c);
    churn_lua_keep_result(&c, holder,
                          churn_download(c.dev->queues, c.self->binding.object, &region, &holder->result));
    churn_lua_take_bytes(&c, holder);
    return 1;
}

static int resource_fill(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_lua_check(&c, churn_fill(c.dev->queues, c.self->binding.object, seed_argument(L, 2)));
    return 0;
}

static int resource_checksum(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    uint32_t sum;
    churn_lua_check(&c, churn_resource_checksum(c.dev->queues, c.self->binding.object, &sum));
    lua_pushinteger(L, sum);
    return 1;
}

static int resource_verify(lua_State *L) {
    call c = churn_lua_begin(L, RESOURCE_TYPES);
    churn_lua_check(&c, churn_verify(c.dev->queues, c.self->binding.object, seed_argument(L, 2)));
    lua_pushboolean(L, true);
    return 1;
}

static int texture_layout(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(CHURN_TEXTURE));
    uint32_t mip = lua_isnil(L, 2) ? 0 : index_argument(L, 2, "mip");
    uint32_t layer = lua_isnil(L, 3) ? 0 : index_argument(L, 3, "layer");
    churn_layout layout;
    churn_lua_check(&c, churn_texture_layout(c.dev->resources, c.self->binding.object, mip, layer, &layout));
    lua_pushstring(L, churn_layout_names[layout]);
    return 1;
}

static int texture_index(lua_State *L) {
    static const char *const keys[] = {"width", "height", "depth", "mips", "layers", "samples", "format"};
    const char *key = churn_lua_method_or_key(L);
    if (!key) return 1;
    size_t which = 0;
    while (which < sizeof keys / sizeof *keys && strcmp(keys[which], key) != 0)
        which++;
    if (which == sizeof keys / sizeof *keys) return churn_lua_object_field(L, key);

    call c = churn_lua_begin(L, TYPE_BIT(CHURN_TEXTURE));
    churn_texture_desc desc;
    churn_lua_check(&c, churn_describe_texture(c.dev->resources, c.self->binding.object, &desc));
    const uint32_t counts[] = {desc.width, desc.height, desc.depth, desc.mips, desc.layers, desc.samples};
    if (which < sizeof counts / sizeof *counts) {
        lua_pushinteger(L, counts[which]);
    } else {
        lua_pushstring(L, churn_format_name(desc.format));
    }
    return 1;
}

void churn_lua_open_resource(lua_State *L) {
    static const api_function device_methods[] = {
        {"buffer", device_buffer, "description"},
        {"texture", device_texture, "description"},
        {"requirements", device_requirements, "description"},
        {"verify", device_verify, ""},
        {0},
    };
    static const api_function methods[] = {
        {"upload", resource_upload, "bytes, region"},
        {"download", resource_download, "region"},
        {"fill", resource_fill, "seed"},
        {"checksum", resource_checksum, ""},
        {"verify", resource_verify, "seed"},
        {0},
    };
    churn_lua_add_methods(L, DEVICE, device_methods);
    churn_lua_add_methods(L, RESOURCE_TYPES, methods);
    churn_lua_add_methods(L, TYPE_BIT(CHURN_TEXTURE),
                          (const api_function[]){{"layout", texture_layout, "mip, layer"}, {0}});
    churn_lua_add_metamethod(L, TYPE_BIT(CHURN_TEXTURE), "__index", texture_index);
}
