// Recording copies between resources.
#include "base/math.h"
#include "commands/list.h"
#include "commands/transfer.h"

static void add_copy(churn_list *list, const resource *src, const resource *dst, const churn_copy *resolved) {
    command *cmd = churn_list_add(list, OP_COPY, handle_of(dst->object));
    churn_list_add_region(list, &resolved->dst);
    cmd->copy.source = handle_of(src->object);
    churn_list_add_region(list, &resolved->src);
}

// A copy between textures takes depth and stencil together.
static void use_side(churn_list *list, const resource *res, churn_region region, uint32_t access) {
    churn_list_use_region(list, res, &region, access);
    if (!is_texture(res) || region.aspect == last_aspect(res->shape.format)) return;
    region.aspect = last_aspect(res->shape.format);
    churn_list_use_region(list, res, &region, access)->second_aspect = true;
}

static void add_plain_copy(churn_list *list, const resource *src, const resource *dst,
                           const churn_copy *resolved) {
    add_copy(list, src, dst, resolved);
    use_side(list, src, resolved->src, CHURN_TRANSFER_READ);
    use_side(list, dst, resolved->dst, CHURN_TRANSFER_WRITE);
}

static bool resolve_buffer_copy(churn_resources *resources, const resource *src, const resource *dst,
                                const churn_copy *given, churn_copy *out) {
    if (!churn_resolve_range(resources, src, &given->src, &out->src)) return false;
    churn_region target = {.offset = given->dst.offset, .size = out->src.size};
    return churn_resolve_range(resources, dst, &target, &out->dst);
}

static bool check_buffer_copies(churn_resources *resources, const resource *src, const resource *dst,
                                const churn_copy *copies, size_t count, extent *extents) {
    for (size_t i = 0; i < count; i++) {
        churn_copy copy;
        if (!resolve_buffer_copy(resources, src, dst, &copies[i], &copy)) return false;
        extents[2 * i] =
            (extent){handle_of(src->object), copy.src.offset, copy.src.offset + copy.src.size, false};
        extents[2 * i + 1] =
            (extent){handle_of(dst->object), copy.dst.offset, copy.dst.offset + copy.dst.size, true};
    }
    const extent *collision = count > 1 || src == dst ? churn_find_collision(extents, 2 * count) : NULL;
    return !collision || FAIL_ON(resources, &dst->object->label, CHURN_OVERLAP,
                                 "the regions of this copy overlap in %s, at byte %" PRIu64
                                 ". Vulkan has no memmove: go through another buffer",
                                 NAME_OF(resources, &dst->object->label), collision->begin);
}

// The regions do not overlap, so each can be a command of its own without a hazard between them.
static bool copy_buffers(churn_list *list, const resource *src, const resource *dst, const churn_copy *copies,
                         size_t count) {
    extent pair[2], *extents = count == 1 ? pair : malloc(2 * count * sizeof *extents);
    bool valid = extents ? check_buffer_copies(list->resources, src, dst, copies, count, extents)
                         : NO_MEMORY(list->resources);
    if (extents != pair) free(extents);
    if (!valid || !churn_list_reserve(list, count, 2 * count, 2 * count)) return false;
    for (size_t i = 0; i < count; i++) {
        churn_copy resolved;
        resolve_buffer_copy(list->resources, src, dst, &copies[i], &resolved);
        add_plain_copy(list, src, dst, &resolved);
    }
    return true;
}

static bool check_buffer_side(churn_list *list, const resource *texture, const churn_region *box,
                              uint64_t offset, const host_layout *layout) {
    const format_facts *format = texture->shape.format;
    uint32_t block_bytes = churn_plane_bytes(format, box->aspect);
    bool word_aligned = list->queue == CHURN_TRANSFER || is_depth_stencil(format);
    uint32_t alignment = word_aligned ? churn_offset_alignment(&texture->shape, box->aspect) : block_bytes;
    if (offset % alignment) {
        return FAIL(list->resources, CHURN_MISALIGNED,
                    "on %s, the buffer offset of a copy of %s is a multiple of %u, not %" PRIu64,
                    churn_queue_names[list->queue], format->name, alignment, offset);
    }
    if (layout->row_stride > INT32_MAX)
        return FAIL(list->resources, CHURN_INVALID_ARGUMENT, "in a buffer, row_stride is below 2^31");
    return (layout->row_stride % block_bytes == 0 && layout->slice_stride % layout->row_stride == 0) ||
           FAIL(list->resources, CHURN_MISALIGNED,
                "in a buffer, row_stride is a multiple of %u bytes (a block of %s), and slice_stride of "
                "row_stride",
                block_bytes, format->name);
}

static bool copy_mixed(churn_list *list, const resource *src, const resource *dst, const churn_copy *given) {
    churn_resources *resources = list->resources;
    bool to_texture = is_texture(dst);
    const resource *texture = to_texture ? dst : src, *buffer = to_texture ? src : dst;
    churn_region box, bytes = {.offset = to_texture ? given->src.offset : given->dst.offset};
    if (!churn_check_copyable(resources, list->queue, texture) ||
        !churn_resolve_box(resources, texture, to_texture ? &given->dst : &given->src, &box))
        return false;
    host_layout layout = churn_host_layout(&texture->shape, &box);
    bytes.size = layout.span;
    if (!check_buffer_side(list, texture, &box, bytes.offset, &layout) ||
        !churn_resolve_range(resources, buffer, &bytes, &bytes) || !churn_list_reserve(list, 1, 2, 2))
        return false;

    add_copy(list, src, dst, to_texture ? &(churn_copy){bytes, box} : &(churn_copy){box, bytes});
    churn_list_use_region(list, texture, &box, to_texture ? CHURN_TRANSFER_WRITE : CHURN_TRANSFER_READ);
    churn_list_use_rows(list, buffer, bytes.offset, &layout,
                        to_texture ? CHURN_TRANSFER_READ : CHURN_TRANSFER_WRITE);
    return true;
}

static bool check_alike(churn_list *list, const resource *src, const resource *dst) {
    const texture_shape *from = &src->shape, *to = &dst->shape;
    bool depth = is_depth_stencil(from->format) || is_depth_stencil(to->format);
    bool compatible = depth ? from->format == to->format
                            : from->format->block_bytes == to->format->block_bytes &&
                                  from->format->block_width == to->format->block_width &&
                                  from->format->block_height == to->format->block_height;
    if (!compatible || from->samples != to->samples || from->type != to->type) {
        return FAIL(list->resources, CHURN_INVALID_ARGUMENT,
                    "a copy between textures needs the same texel block, samples and dimensions, but one is "
                    "%dD %s x%u "
                    "and the other %dD %s x%u",
                    from->type + 1, from->format->name, from->samples, to->type + 1, to->format->name,
                    to->samples);
    }
    return !depth || from->samples == 1 || list->queue == CHURN_GRAPHICS ||
           FAIL(list->resources, CHURN_UNSUPPORTED, "only dev.graphics can copy multisample depth");
}

static bool near(uint32_t a, uint32_t b, uint32_t length) {
    return (a > b ? a - b : b - a) < length;
}

static bool copy_textures(churn_list *list, const resource *src, const resource *dst,
                          const churn_copy *given) {
    churn_resources *resources = list->resources;
    churn_copy resolved;
    const churn_region *from = &resolved.src, *to = &resolved.dst;
    if (!check_alike(list, src, dst) || !churn_resolve_box(resources, src, &given->src, &resolved.src))
        return false;
    // Some drivers copy both depth and stencil, whichever aspect is named.
    const format_facts *format = src->shape.format;
    if (format->depth_bits && format->stencil_bits && (given->src.aspect || given->dst.aspect))
        return FAIL(
            resources, CHURN_UNSUPPORTED,
            "a copy between textures takes depth and stencil together; copy one aspect through a buffer");
    churn_region target = given->dst;
    target.width = from->width;
    target.height = from->height;
    target.depth = from->depth;
    target.aspect = from->aspect;
    if (!churn_resolve_box(resources, dst, &target, &resolved.dst) || !churn_list_reserve(list, 1, 4, 2))
        return false;
    bool in_place = src == dst && from->mip == to->mip && from->layer == to->layer;
    if (in_place && near(from->x, to->x, from->width) && near(from->y, to->y, from->height) &&
        near(from->z, to->z, from->depth)) {
        return FAIL_ON(resources, &dst->object->label, CHURN_OVERLAP,
                       "the regions of this copy overlap in mip %u of layer %u of %s", to->mip, to->layer,
                       NAME_OF(resources, &dst->object->label));
    }
    add_plain_copy(list, src, dst, &resolved);
    // A subresource that is both the source and the destination must be in the general layout.
    FOR_EACH_USE(each, &list->recorded, list->recording) {
        if (in_place) each->layouts = LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
    }
    return true;
}

bool churn_cmd_copy(churn_list *list, churn_handle from, churn_handle to, const churn_copy *copies,
                    size_t count) {
    churn_resources *resources = list->resources;
    const resource *src = churn_operand(list, from), *dst = src ? churn_operand(list, to) : NULL;
    if (!dst || !churn_require_usage(resources, src, CHURN_TRANSFER_SRC, "a copy from it") ||
        !churn_require_usage(resources, dst, CHURN_TRANSFER_DST, "a copy to it"))
        return false;
    if (count && !is_texture(src) && !is_texture(dst)) return copy_buffers(list, src, dst, copies, count);
    if (count != 1)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a copy takes one region; only between buffers may it take more");
    return is_texture(src) && is_texture(dst) ? copy_textures(list, src, dst, copies)
                                              : copy_mixed(list, src, dst, copies);
}
