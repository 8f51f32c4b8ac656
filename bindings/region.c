#include "region.h"

#include "options.h"

static const field range_fields[] = {
    PLAIN_FIELD(churn_region, offset, offset), PLAIN_FIELD(churn_region, size, size), {0}};

const field churn_lua_texture_region_fields[] = {
    PLAIN_FIELD(churn_region, mip, index),
    PLAIN_FIELD(churn_region, layer, index),
    PLAIN_FIELD(churn_region, x, index),
    PLAIN_FIELD(churn_region, y, index),
    PLAIN_FIELD(churn_region, z, index),
    PLAIN_FIELD(churn_region, width, count),
    PLAIN_FIELD(churn_region, height, count),
    PLAIN_FIELD(churn_region, depth, count),
    PLAIN_FIELD(churn_region, row_stride, offset),
    PLAIN_FIELD(churn_region, slice_stride, offset),
    FIELD(churn_region, "aspect", aspect, name, .names = churn_aspect_names),
    {0},
};

static const field subresource_fields[] = {PLAIN_FIELD(churn_region, mips, count),
                                           PLAIN_FIELD(churn_region, layers, count),
                                           {.more = churn_lua_texture_region_fields}};

void churn_lua_read_region(const call *c, int index, unsigned resource_type, churn_region *out) {
    if (resource_type == CHURN_TEXTURE) {
        read_options(c, index, "a texture's region", churn_lua_texture_region_fields, out);
    } else {
        read_options(c, index, "a buffer's region", range_fields, out);
    }
}

static uint32_t read_accesses(const call *c, int index, const char *what) {
    static const char *const names[] = {"none",         "transfer_read", "transfer_write", "shader_read",
                                        "shader_write", "attachment",    "host_read",      NULL};
    uint32_t accesses;
    lua_pushvalue(c->L, index);
    churn_lua_read_flags(&(reader){c->L, NULL}, &(field){.key = what, .names = names, .mask = UINT32_MAX},
                         &accesses);
    lua_pop(c->L, 1);
    // The core has no bit for "none".
    return accesses >> 1;
}

churn_barrier_desc churn_lua_read_barrier(const call *c, int index, unsigned resource_type) {
    static const field fields[] = {
        FIELD(churn_barrier_desc, "layout", layout, name, .names = churn_layout_names,
              .given = offsetof(churn_barrier_desc, layout_given)),
        {.key = "region", .read = churn_lua_read_by_caller},
        {0},
    };
    churn_barrier_desc desc = {.from = read_accesses(c, index, "from")};
    desc.to = read_accesses(c, index + 1, "to");
    read_options(c, index + 2, "a barrier's options", fields, &desc);
    // A barrier with no region covers the whole resource. A texture's region is one subresource, unless it
    // has `mips` or `layers`.
    if (churn_lua_raw_field(c->L, index + 2, "region") != LUA_TNIL) {
        desc.region.mips = desc.region.layers = resource_type == CHURN_TEXTURE;
        read_options(c, -1, "region", resource_type == CHURN_TEXTURE ? subresource_fields : range_fields,
                     &desc.region);
    }
    lua_pop(c->L, 1);
    return desc;
}
