// Lets a shader read and write a texture's exact bits, where the texture's own usages allow it. No usage or
// flag is added for this, as a driver might then lay the texture out differently from the engine's.
#include "encode/encoder.h"
#include "gpu/pattern.h"

#include <string.h>

// Whether the kernels of texels.comp can work on textures of this shape at all.
static bool is_plain_2d(const texture_shape *shape) {
    const format_facts *format = shape->format;
    return shape->type == VK_IMAGE_TYPE_2D && shape->samples == 1 && format->color_bits[0] &&
           format->color_bits[0] <= 32 && !format->padding_bits && churn_raw_format(format);
}

// A mutable texture is viewed in the unsigned integer format of its texel's size.
static bool is_viewed_raw(const texture_shape *shape) {
    return shape->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
}

bool churn_shader_reads_exactly(const texture_shape *shape) {
    return shape->vk_usage & VK_IMAGE_USAGE_SAMPLED_BIT && is_plain_2d(shape) &&
           (is_viewed_raw(shape) || shape->format->fetch_is_lossless);
}

static bool is_storable(const churn_gpu *gpu, const texture_shape *shape) {
    return shape->vk_usage & VK_IMAGE_USAGE_STORAGE_BIT && is_plain_2d(shape) && is_viewed_raw(shape) &&
           gpu->storable_texel_sizes & shape->format->block_bytes;
}

bool churn_shader_writes_exactly(const churn_gpu *gpu, const resource *texture, const uint8_t *layouts) {
    if (!is_storable(gpu, &texture->shape)) return false;
    for (uint64_t i = 0; i < subresource_count(texture); i++)
        if (layouts[i] != CHURN_LAYOUT_GENERAL) return false;
    return true;
}

// Gives the view of all of an image. It is made once and kept, as making it costs more than reading a small
// texture.
static bool whole_view(encoder *enc, const texture_shape *shape, vk_resource *image, VkImageView *out) {
    if (!image->exact_view) {
        VkImageUsageFlags storage =
            shape->mips == 1 && is_storable(enc->gpu, shape) ? VK_IMAGE_USAGE_STORAGE_BIT : 0;
        image_view_desc desc = {.image = image->image,
                                .type = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                .format = is_viewed_raw(shape) ? churn_raw_format(shape->format)
                                                               : shape->format->vk,
                                .usage = VK_IMAGE_USAGE_SAMPLED_BIT | storage,
                                .range = {VK_IMAGE_ASPECT_COLOR_BIT, 0, shape->mips, 0, shape->layers}};
        VkImageView made;
        if (!churn_create_image_view(GPU_OF(enc), &desc, &made)) return false;
        churn_vk_resource_keep_view(image, made);
    }
    *out = image->exact_view;
    return true;
}

// A storage image has no mips, so each needs a view of its own.
static bool storage_view(encoder *enc, const texture_shape *shape, vk_resource *image, uint32_t mip,
                         VkImageView *out) {
    if (shape->mips == 1) return whole_view(enc, shape, image, out);
    image_view_desc desc = {.image = image->image,
                            .type = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                            .format = churn_raw_format(shape->format),
                            .usage = VK_IMAGE_USAGE_STORAGE_BIT,
                            .range = {VK_IMAGE_ASPECT_COLOR_BIT, mip, 1, 0, shape->layers}};
    return churn_encoder_view(enc, &desc, out);
}

// Says where the components that a fetch gives lie in the texel.
static void describe_components(const texture_shape *shape, piece *out) {
    const format_facts *format = shape->format;
    out->texture.texel_bytes = format->block_bytes;
    if (!is_viewed_raw(shape)) {
        memcpy(out->texture.component_bits, format->color_bits, sizeof format->color_bits);
        memcpy(out->texture.component_shifts, format->color_shifts, sizeof format->color_shifts);
    } else if (format->block_bytes < 4) {
        out->texture.component_bits[0] = 8 * format->block_bytes;
    } else {
        memset(out->texture.component_bits, 32, format->block_bytes / 4);
    }
}

// Adds a range like `range` for each subresource. `source` is read and `target` is written; either may be
// NULL.
static bool add_subresources(encoder *enc, kernel_id id, const texture_shape *shape, vk_resource *source,
                             vk_resource *target, shader_range range) {
    describe_components(shape, &range.first);
    if (source && !whole_view(enc, shape, source, &range.source)) return false;
    for (uint32_t mip = 0; mip < shape->mips; mip++, enc->layouts += shape->layers) {
        if (target && !storage_view(enc, shape, target, mip, &range.target)) return false;
        churn_region plane = churn_whole_plane(shape, mip, 0, CHURN_ASPECT_COLOR);
        range.size = (uint64_t)plane.width * plane.height * shape->format->block_bytes;
        range.first.texture.mip = mip;
        range.first.texture.width = plane.width;
        for (uint32_t layer = 0; layer < shape->layers; layer++, range.position += range.size) {
            range.first.texture.layer = layer;
            if (!churn_add_range(enc, id, &range)) return false;
        }
    }
    return true;
}

bool churn_inspect_texels(encoder *enc, const command *cmd, resource *texture) {
    const texture_shape *shape = &texture->shape;
    kernel_id id = (cmd->op == OP_SUM ? KERNEL_SUM_TEXELS : KERNEL_VERIFY_TEXELS) +
                   (is_viewed_raw(shape) ? NUMERIC_UINT : shape->format->numeric);
    shader_range range = {
        .first.key = churn_pattern_key(cmd->seed), .result = cmd->result, .entry = cmd->entry};
    return add_subresources(enc, id, shape, &texture->vk, NULL, range);
}

bool churn_fill_texels(encoder *enc, resource *texture, uint64_t seed) {
    kernel_id id = KERNEL_FILL_TEXELS + texel_size_variant(texture->shape.format->block_bytes);
    enc->ranges_replace_transfers = true;
    return add_subresources(enc, id, &texture->shape, NULL, &texture->vk,
                            (shader_range){.first.key = churn_pattern_key(seed)});
}

bool churn_move_texels(encoder *enc, resource *texture, vk_resource *destination) {
    kernel_id id = KERNEL_COPY_TEXELS + texel_size_variant(texture->shape.format->block_bytes);
    enc->ranges_replace_transfers = true;
    return add_subresources(enc, id, &texture->shape, &texture->vk, destination, (shader_range){0});
}
