#include "resource/region.h"

#include "base/bulk.h"
#include "base/math.h"
#include "resource/resources.h"

#include <string.h>

// A count of 0 reaches to the limit.
static bool resolve_axis(churn_resources *resources, const resource *res, const char *unit, uint64_t first,
                         uint64_t count, uint64_t limit, uint64_t *out) {
    *out = count ? count : limit - min_u64(first, limit);
    if (*out && fits(first, *out, limit)) return true;
    return FAIL_ON(resources, &res->object->label, CHURN_OUT_OF_BOUNDS,
                   "%s %" PRIu64 " to %" PRIu64 " are outside %s, which has 0 to %" PRIu64, unit, first,
                   first + max_u64(*out, 1) - 1, NAME_OF(resources, &res->object->label), limit - 1);
}

static bool resolve_axis32(churn_resources *resources, const resource *res, const char *unit, uint32_t first,
                           uint32_t *count, uint32_t limit) {
    uint64_t resolved;
    if (!resolve_axis(resources, res, unit, first, *count, limit, &resolved)) return false;
    *count = (uint32_t)resolved;
    return true;
}

bool churn_resolve_range(churn_resources *resources, const resource *res, const churn_region *given,
                         churn_region *out) {
    *out = *given;
    if (!is_texture(res))
        return resolve_axis(resources, res, "bytes", given->offset, given->size, res->size, &out->size);
    return resolve_axis32(resources, res, "mips", out->mip, &out->mips, res->shape.mips) &&
           resolve_axis32(resources, res, "layers", out->layer, &out->layers, res->shape.layers);
}

churn_region churn_whole_range(const resource *res) {
    return (churn_region){.size = res->size, .mips = res->shape.mips, .layers = res->shape.layers};
}

bool churn_is_whole(const resource *res, const churn_region *range) {
    return is_texture(res) ? range->mips * range->layers == subresource_count(res) : range->size == res->size;
}

static bool in_whole_blocks(uint32_t first, uint32_t count, uint32_t edge, uint32_t block_size) {
    return first % block_size == 0 && (count % block_size == 0 || first + count == edge);
}

static bool check_strides(churn_resources *resources, const resource *res, const churn_region *box) {
    if (box->row_stride > UINT32_MAX || box->slice_stride > CHURN_MAX_SIZE)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "row_stride is below 2^32, and slice_stride at most 2^48");
    host_layout layout = churn_host_layout(&res->shape, box);
    if (layout.row_stride < layout.row_bytes) {
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "row_stride is %" PRIu64 " bytes, but a row takes %" PRIu64, layout.row_stride,
                    layout.row_bytes);
    }
    uint64_t slice = (layout.rows - 1) * layout.row_stride + layout.row_bytes;
    return layout.slice_stride >= slice ||
           FAIL(resources, CHURN_INVALID_ARGUMENT,
                "slice_stride is %" PRIu64 " bytes, but a slice takes %" PRIu64, layout.slice_stride, slice);
}

bool churn_resolve_box(churn_resources *resources, const resource *res, const churn_region *given,
                       churn_region *out) {
    churn_region one = *given;
    one.mips = one.layers = 1;
    if (!churn_resolve_range(resources, res, &one, out)) return false;
    if (!is_texture(res)) return true;

    const format_facts *format = res->shape.format;
    if (out->aspect == CHURN_ASPECT_COLOR) out->aspect = first_aspect(format);
    if (!(vk_aspects(format) & vk_aspect(out->aspect)))
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "%s has no %s aspect", format->name,
                    churn_aspect_names[out->aspect]);
    churn_region whole = churn_whole_plane(&res->shape, out->mip, 0, out->aspect);
    if (!resolve_axis32(resources, res, "columns", out->x, &out->width, whole.width) ||
        !resolve_axis32(resources, res, "rows", out->y, &out->height, whole.height) ||
        !resolve_axis32(resources, res, "slices", out->z, &out->depth, whole.depth))
        return false;
    if (!in_whole_blocks(out->x, out->width, whole.width, format->block_width) ||
        !in_whole_blocks(out->y, out->height, whole.height, format->block_height)) {
        return FAIL_ON(
            resources, &res->object->label, CHURN_MISALIGNED,
            "a region of %s starts on a block of %u x %u texels, and ends on one or at the mip's edge",
            format->name, format->block_width, format->block_height);
    }
    return check_strides(resources, res, out);
}

static uint32_t at_mip(uint32_t length, uint32_t mip) {
    return length >> mip ? length >> mip : 1;
}

churn_region churn_whole_plane(const texture_shape *shape, uint32_t mip, uint32_t layer,
                               churn_aspect aspect) {
    return (churn_region){.mip = mip,
                          .mips = 1,
                          .layer = layer,
                          .layers = 1,
                          .width = at_mip(shape->width, mip),
                          .height = at_mip(shape->height, mip),
                          .depth = at_mip(shape->depth, mip),
                          .aspect = aspect};
}

bool churn_next_plane(const texture_shape *shape, churn_region *plane) {
    uint32_t mip = plane->mip, layer = plane->layer;
    churn_aspect aspect = first_aspect(shape->format);
    if (plane->mips && plane->aspect < last_aspect(shape->format)) {
        aspect = plane->aspect + 1;
    } else if (plane->mips && ++layer == shape->layers) {
        layer = 0;
        if (++mip == shape->mips) return false;
    }
    *plane = churn_whole_plane(shape, mip, layer, aspect);
    return true;
}

host_layout churn_host_layout(const texture_shape *shape, const churn_region *box) {
    const format_facts *format = shape->format;
    if (!format) return (host_layout){box->size, 1, 1, box->size, box->size, box->size, box->size};
    host_layout layout = {.row_bytes = divide_up(box->width, format->block_width) *
                                       churn_plane_bytes(format, box->aspect),
                          .rows = divide_up(box->height, format->block_height),
                          .slices = box->depth};
    layout.row_stride = box->row_stride ? box->row_stride : layout.row_bytes;
    layout.slice_stride = box->slice_stride ? box->slice_stride : layout.row_stride * layout.rows;
    layout.packed = layout.row_bytes * layout.rows * layout.slices;
    layout.span =
        (layout.slices - 1) * layout.slice_stride + (layout.rows - 1) * layout.row_stride + layout.row_bytes;
    return layout;
}

uint64_t churn_subresource_size(const texture_shape *shape, uint32_t mip) {
    uint64_t size = 0;
    for (churn_aspect aspect = first_aspect(shape->format); aspect <= last_aspect(shape->format); aspect++) {
        churn_region plane = churn_whole_plane(shape, mip, 0, aspect);
        size += churn_host_layout(shape, &plane).packed * shape->samples;
    }
    return size;
}

static void copy_rows(const host_layout *layout, uint8_t *to, const uint8_t *from, bool packing) {
    if (layout->span == layout->packed) {
        churn_bulk_copy(to, from, layout->packed);
        return;
    }
    uint64_t packed = 0;
    for (uint64_t slice = 0; slice < layout->slices; slice++) {
        for (uint64_t row = 0; row < layout->rows; row++, packed += layout->row_bytes) {
            uint64_t strided = slice * layout->slice_stride + row * layout->row_stride;
            memcpy(to + (packing ? packed : strided), from + (packing ? strided : packed), layout->row_bytes);
        }
    }
}

void churn_pack_rows(const host_layout *layout, uint8_t *packed, const uint8_t *strided) {
    copy_rows(layout, packed, strided, true);
}

void churn_unpack_rows(const host_layout *layout, uint8_t *strided, const uint8_t *packed) {
    copy_rows(layout, strided, packed, false);
}

static int by_start(const void *a, const void *b) {
    const extent *left = a, *right = b;
    if (left->handle != right->handle) return left->handle > right->handle ? 1 : -1;
    return (left->begin > right->begin) - (left->begin < right->begin);
}

const extent *churn_find_collision(extent *extents, size_t count) {
    if (count < 2) return NULL;
    qsort(extents, count, sizeof *extents, by_start);
    uint64_t touched_to = 0, written_to = 0;
    for (const extent *each = extents; each < extents + count; each++) {
        if (each > extents && each->handle != each[-1].handle) touched_to = written_to = 0;
        if (each->begin < (each->written ? touched_to : written_to)) return each;
        touched_to = max_u64(touched_to, each->end);
        if (each->written) written_to = max_u64(written_to, each->end);
    }
    return NULL;
}
