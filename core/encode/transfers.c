#include "base/math.h"
#include "commands/transfer.h"
#include "encode/encoder.h"
#include "gpu/pattern.h"

// A buffer is staged in parts of this size. Chunks of staging can then be reused, and an immediate call can
// submit one part while it prepares the next.
#define PART_BYTES (4 * CHURN_MIB)

// One copy between staging and a resource: a part of a buffer, or a box of a texture.
typedef struct {
    const resource *res;
    churn_region box;
    host_layout host;
    uint8_t layout;
    uint64_t position; // of its first byte among the host's
} part;

static VkImageSubresourceLayers subresource(const churn_region *box) {
    return (VkImageSubresourceLayers){vk_aspect(box->aspect), box->mip, box->layer, 1};
}

static VkOffset3D corner(const churn_region *box) {
    return (VkOffset3D){(int32_t)box->x, (int32_t)box->y, (int32_t)box->z};
}

// With `strides`, the buffer's rows lie as it says; without, they are packed.
static void copy_with_buffer(encoder *enc, const part *what, VkBuffer buffer, uint64_t offset,
                             const host_layout *strides, bool to_resource) {
    const resource *res = what->res;
    const churn_region *box = &what->box;
    if (!is_texture(res)) {
        VkBufferCopy copy = {to_resource ? offset : box->offset, to_resource ? box->offset : offset,
                             box->size};
        enc->vk->vkCmdCopyBuffer(enc->commands, to_resource ? buffer : res->vk.buffer,
                                 to_resource ? res->vk.buffer : buffer, 1, &copy);
        return;
    }
    VkBufferImageCopy copy = {.bufferOffset = offset,
                              .imageSubresource = subresource(box),
                              .imageOffset = corner(box),
                              .imageExtent = {box->width, box->height, box->depth}};
    if (strides) {
        // Vulkan counts these in texels.
        const format_facts *format = res->shape.format;
        if (strides->rows > 1 || strides->slices > 1)
            copy.bufferRowLength = (uint32_t)(strides->row_stride / churn_plane_bytes(format, box->aspect)) *
                                   format->block_width;
        if (strides->slices > 1)
            copy.bufferImageHeight =
                (uint32_t)(strides->slice_stride / strides->row_stride) * format->block_height;
    }
    VkImageLayout layout = churn_vk_layout(res, what->layout);
    if (to_resource) {
        enc->vk->vkCmdCopyBufferToImage(enc->commands, buffer, res->vk.image, layout, 1, &copy);
    } else {
        enc->vk->vkCmdCopyImageToBuffer(enc->commands, res->vk.image, layout, buffer, 1, &copy);
    }
}

void churn_copy_box(encoder *enc, const resource *res, const churn_region *box, churn_layout layout,
                    staged bytes, bool to_resource) {
    part what = {.res = res, .box = *box, .layout = (uint8_t)layout};
    copy_with_buffer(enc, &what, bytes.chunk->buffer, bytes.offset, NULL, to_resource);
}

// The validation layer counts the gaps between rows as accessed, so under validation each row is copied
// separately.
static void copy_strided(encoder *enc, const part *what, VkBuffer buffer, uint64_t offset, bool to_resource) {
    const host_layout *host = &what->host;
    bool needs_words = enc->list->queue == CHURN_TRANSFER || what->box.aspect != CHURN_ASPECT_COLOR;
    if (!enc->gpu->messenger || host->span == host->packed || (needs_words && host->row_stride % 4)) {
        copy_with_buffer(enc, what, buffer, offset, host, to_resource);
        return;
    }
    uint32_t block_height = what->res->shape.format->block_height;
    for (uint32_t z = 0; z < host->slices; z++) {
        for (uint32_t row = 0; row < host->rows; row++) {
            part line = *what;
            line.box.y += row * block_height;
            line.box.z += z;
            line.box.height = (uint32_t)min_u64(block_height, what->box.height - row * block_height);
            line.box.depth = 1;
            copy_with_buffer(enc, &line, buffer, offset + z * host->slice_stride + row * host->row_stride,
                             NULL, to_resource);
        }
    }
}

static part whole_box(encoder *enc, const resource *res, const churn_region *box) {
    return (part){res, *box, churn_host_layout(&res->shape, box), is_texture(res) ? *enc->layouts++ : 0, 0};
}

// Steps through the parts of a region, or with NULL of everything. Start with only `res` set.
static bool next_part(encoder *enc, const churn_region *region, part *at) {
    const resource *res = at->res;
    at->position += at->host.span;
    if (!is_texture(res)) {
        uint64_t left = (region ? region->size : res->size) - at->position;
        at->box = (churn_region){.offset = (region ? region->offset : 0) + at->position,
                                 .size = min_u64(left, PART_BYTES)};
        if (!left) return false;
    } else if (region) {
        if (at->position) return false;
        at->box = *region;
        at->layout = *enc->layouts++;
    } else {
        if (!churn_next_plane(&res->shape, &at->box)) return false;
        if (at->box.aspect == first_aspect(res->shape.format)) at->layout = *enc->layouts++;
    }
    at->host = churn_host_layout(&res->shape, &at->box);
    return true;
}

static bool copy_through_staging(encoder *enc, const part *what, bool to_resource, uint8_t **bytes) {
    staged room;
    if (!churn_encoder_take_staging(enc, what->host.packed,
                                    churn_offset_alignment(&what->res->shape, what->box.aspect), &room))
        return false;
    copy_with_buffer(enc, what, room.chunk->buffer, room.offset, NULL, to_resource);
    *bytes = staged_bytes(room);
    return true;
}

bool churn_encode_upload(encoder *enc, const command *cmd) {
    const resource *res = operand(enc, cmd->object);
    enc->uploaded += churn_host_layout(&res->shape, region_of(enc, cmd)).packed;
    if (!enc->list->stages_at_submit) {
        part all = whole_box(enc, res, region_of(enc, cmd));
        copy_with_buffer(enc, &all, cmd->upload.copy.chunk->buffer, cmd->upload.copy.offset, NULL, true);
        return true;
    }
    for (part at = {.res = res}; next_part(enc, region_of(enc, cmd), &at);) {
        uint8_t *bytes;
        if (!copy_through_staging(enc, &at, true, &bytes)) return false;
        churn_pack_rows(&at.host, bytes, (const uint8_t *)cmd->upload.source + at.position);
    }
    return true;
}

bool churn_encode_download(encoder *enc, const command *cmd) {
    const resource *res = operand(enc, cmd->object);
    for (part at = {.res = res}; next_part(enc, region_of(enc, cmd), &at);) {
        readback pending = {.kind = READBACK_TEXELS,
                            .result = cmd->result,
                            .at = at.position,
                            .texels = {at.host, res->shape.format, at.box.aspect}};
        if (!copy_through_staging(enc, &at, false, &pending.data) || !churn_encoder_read_back(enc, pending))
            return false;
    }
    return true;
}

bool churn_inspect_through_staging(encoder *enc, const command *cmd, const resource *res) {
    for (part at = {.res = res}; next_part(enc, NULL, &at);) {
        readback pending = {
            .kind = cmd->op == OP_SUM ? READBACK_BYTES_TO_SUM : READBACK_BYTES_TO_VERIFY,
            .result = cmd->result,
            .at = cmd->entry,
            .bytes = {at.host.packed, at.position, cmd->seed, res->shape.format, at.box.aspect}};
        if (!copy_through_staging(enc, &at, false, &pending.data) || !churn_encoder_read_back(enc, pending))
            return false;
    }
    return true;
}

bool churn_fill_through_staging(encoder *enc, const resource *res, uint64_t seed) {
    for (part at = {.res = res}; next_part(enc, NULL, &at);) {
        uint8_t *bytes;
        if (!copy_through_staging(enc, &at, true, &bytes)) return false;
        churn_pattern_at(seed, at.position, bytes, at.host.packed);
        if (is_texture(res)) churn_make_storable(res->shape.format, at.box.aspect, bytes, at.host.packed);
    }
    return true;
}

void churn_encode_copy(encoder *enc, const command *cmd) {
    const resource *src = operand(enc, cmd->copy.source), *dst = operand(enc, cmd->object);
    const churn_region *from = region_of(enc, cmd) + 1, *to = region_of(enc, cmd);
    if (!is_texture(src) || !is_texture(dst)) {
        bool to_resource = !is_texture(src);
        part what = whole_box(enc, to_resource ? dst : src, to_resource ? to : from);
        copy_strided(enc, &what, (to_resource ? src : dst)->vk.buffer, (to_resource ? from : to)->offset,
                     to_resource);
        return;
    }
    VkImageCopy copy = {subresource(from),
                        corner(from),
                        subresource(to),
                        corner(to),
                        {from->width, from->height, from->depth}};

    copy.srcSubresource.aspectMask = copy.dstSubresource.aspectMask = vk_aspects(src->shape.format);
    enc->vk->vkCmdCopyImage(enc->commands, src->vk.image, churn_vk_layout(src, enc->layouts[0]),
                            dst->vk.image, churn_vk_layout(dst, enc->layouts[1]), 1, &copy);
    enc->layouts += 2;
}
