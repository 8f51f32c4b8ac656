// A texture whose exact bits no shader can reach goes through scratch, which is a buffer on the device. To
// inspect it, it is copied there and a shader reads the copy. To fill it, a shader writes the pattern there
// and that is copied in. Scratch holds the contents exactly as the host would see them.
#include "base/math.h"
#include "encode/encoder.h"
#include "gpu/pattern.h"

// A list takes at most this much scratch, unless one texture is larger. Once it is full, the list reuses it.
#define SCRATCH_BYTES (64 * CHURN_MIB)
// Copies need a multiple of the size of a texel block, which may have a factor of 3. An H200 takes a tenth
// longer unless it is also a multiple of 256.
enum { SCRATCH_ALIGNMENT = 768 };

bool churn_fits_scratch(const texture_shape *shape) {
    if (!is_depth_stencil(shape->format)) return true;
    // Vulkan copies depth and stencil only at offsets that are multiples of 4.
    uint64_t position = 0;
    for (churn_region plane = {0}; churn_next_plane(shape, &plane);) {
        if (position % 4) return false;
        position += churn_host_layout(shape, &plane).packed;
    }
    return true;
}

static uint64_t room_for(const resource *texture) {
    return divide_up(texture->size, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT;
}

// A script may have used up the device's memory on purpose. The host's then serves, more slowly.
bool churn_take_scratch(encoder *enc, uint64_t size, uint64_t alignment, staged *out) {
    return churn_staging_take(&enc->batches->scratch, &enc->batch->scratch_chunks, size, alignment, out) ||
           churn_staging_take(enc->batches->staging, &enc->batch->chunks, size, alignment, out);
}

static bool grow_scratch(encoder *enc, uint64_t needed) {
    uint64_t all_textures = 0;
    const use *uses = enc->list->recorded.uses.items;
    for (size_t i = 0; i < enc->list->recorded.uses.count && all_textures < SCRATCH_BYTES; i++)
        if (is_texture(uses[i].resource)) all_textures += room_for(uses[i].resource);
    uint64_t size = max_u64(needed, min_u64(all_textures, SCRATCH_BYTES));
    if (!churn_take_scratch(enc, size, SCRATCH_ALIGNMENT, &enc->scratch.start)) return false;
    enc->scratch.size = size;
    return true;
}

static bool take_scratch(encoder *enc, const resource *texture, staged *out) {
    uint64_t size = room_for(texture);
    if (enc->scratch.used && !fits(enc->scratch.used, size, enc->scratch.size) && !churn_flush_deferred(enc))
        return false;
    if (size > enc->scratch.size && !grow_scratch(enc, size)) return false;
    *out = (staged){enc->scratch.start.chunk, enc->scratch.start.offset + enc->scratch.used};
    enc->scratch.used += size;
    return true;
}

static void record_copy(encoder *enc, const scratch_copy *copy, bool to_texture) {
    const resource *texture = copy->texture;
    VkBuffer buffer = copy->at.chunk->buffer;
    uint64_t offset = copy->at.offset;
    for (churn_region plane = {0}; churn_next_plane(&texture->shape, &plane);) {
        VkImageLayout layout =
            churn_vk_layout(texture, copy->layouts[plane.mip * texture->shape.layers + plane.layer]);
        VkBufferImageCopy region = {.bufferOffset = offset,
                                    .imageSubresource = {vk_aspect(plane.aspect), plane.mip, plane.layer, 1},
                                    .imageExtent = {plane.width, plane.height, plane.depth}};
        if (to_texture) {
            enc->vk->vkCmdCopyBufferToImage(enc->commands, buffer, texture->vk.image, layout, 1, &region);
        } else {
            enc->vk->vkCmdCopyImageToBuffer(enc->commands, texture->vk.image, layout, buffer, 1, &region);
        }
        offset += churn_host_layout(&texture->shape, &plane).packed;
    }
}

// Adds a part of a texture's copy, all of one aspect, as a range for the command's kernel.
static bool add_part(encoder *enc, const command *cmd, const scratch_copy *copy, churn_aspect aspect,
                     uint64_t position, uint64_t size) {
    shader_range range = churn_byte_range(staged_address(copy->at) + position, size);
    range.position = position;
    range.first.key = churn_pattern_key(cmd->seed);
    range.first.buffer.masks = churn_word_masks(copy->texture->shape.format, aspect);
    if (cmd->op == OP_FILL) return churn_add_range(enc, KERNEL_FILL_BYTES, &range);
    range.result = cmd->result;
    range.entry = cmd->entry;
    return churn_add_range(enc, cmd->op == OP_SUM ? KERNEL_SUM_BYTES : KERNEL_VERIFY_BYTES, &range);
}

static bool add_parts(encoder *enc, const command *cmd, const scratch_copy *copy) {
    const texture_shape *shape = &copy->texture->shape;
    // A part must start on a whole word, and a plane of small texels may not.
    if (first_aspect(shape->format) == last_aspect(shape->format))
        return add_part(enc, cmd, copy, first_aspect(shape->format), 0, copy->texture->size);
    uint64_t position = 0;
    for (churn_region plane = {0}; churn_next_plane(shape, &plane);) {
        uint64_t size = churn_host_layout(shape, &plane).packed;
        if (!add_part(enc, cmd, copy, plane.aspect, position, size)) return false;
        position += size;
    }
    return true;
}

bool churn_encode_through_scratch(encoder *enc, const command *cmd, const resource *texture) {
    scratch_copy copy = {.texture = texture, .layouts = enc->layouts};
    enc->layouts += subresource_count(texture);
    if (!take_scratch(enc, texture, &copy.at) || !add_parts(enc, cmd, &copy)) return false;
    enc->ranges_replace_transfers = true;
    if (cmd->op == OP_FILL) return array_push(&enc->scratch.fills, copy) || NO_MEMORY(enc);
    record_copy(enc, &copy, false);
    return true;
}

bool churn_flush_deferred(encoder *enc) {
    if (!churn_flush_ranges(enc)) return false;
    for (size_t i = 0; i < enc->scratch.fills.count; i++)
        record_copy(enc, &enc->scratch.fills.items[i], true);
    // The barriers around the next dispatch order it after these copies, so scratch is free again.
    enc->scratch.fills.count = enc->scratch.used = 0;
    return true;
}
