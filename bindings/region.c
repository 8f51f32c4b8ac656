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

void churn_lua_read_range(const call *c, int index, unsigned resource_type, churn_region *out) {
    if (lua_isnoneornil(c->L, index)) return;
    out->mips = out->layers = resource_type == CHURN_TEXTURE;
    read_options(c, index, "region", resource_type == CHURN_TEXTURE ? subresource_fields : range_fields, out);
}

void churn_lua_read_subresources(const call *c, int options, unsigned resource_type, churn_region *out) {
    churn_lua_raw_field(c->L, options, "region");
    churn_lua_read_range(c, -1, resource_type, out);
    lua_pop(c->L, 1);
}
