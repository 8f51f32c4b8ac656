// A pass's copies. Whatever does them, the script sees a transfer read and a transfer write.
#include "base/math.h"
#include "encode/encoder.h"

#define FOR_EACH_MOVE(cmd, enc)                                                                              \
    for (const command *cmd = (enc)->list->recorded.commands.items;                                          \
         (cmd) < (enc)->list->recorded.commands.items + (enc)->list->recorded.commands.count; (cmd)++)       \
        if ((cmd)->op == OP_MOVE && !first_resource(enc, cmd)->sparse)

static bool shaders_may_move(const encoder *enc) {
    return enc->gpu->shaders_beat_copies && enc->queue != CHURN_TRANSFER;
}

// `layouts` are those that the old image is read in.
static bool moves_by_shader(const encoder *enc, const resource *texture, const uint8_t *layouts) {
    return shaders_may_move(enc) && churn_shader_writes_exactly(enc->gpu, texture, layouts);
}

static bool move_buffer(encoder *enc, const resource *res, const vk_resource *destination) {
    if (!shaders_may_move(enc)) {
        enc->vk->vkCmdCopyBuffer(enc->commands, res->vk.buffer, destination->buffer, 1,
                                 &(VkBufferCopy){.size = res->size});
        return true;
    }
    shader_range range = churn_byte_range(churn_vk_resource_address(enc->gpu, &res->vk), res->size);
    range.first.buffer.destination = destination->address;
    enc->ranges_replace_transfers = true;
    return churn_add_range(enc, KERNEL_COPY_BYTES, &range);
}

static bool lay_out_new_images(encoder *enc, const uint8_t *layouts, bool copied) {
    if (!enc->check->layouts.count) return true;
    FOR_EACH_MOVE(cmd, enc) {
        const resource *res = first_resource(enc, cmd);
        if (!is_texture(res)) continue;
        churn_layout written_in =
            moves_by_shader(enc, res, layouts) ? CHURN_LAYOUT_GENERAL : CHURN_LAYOUT_TRANSFER_DST;
        layouts += subresource_count(res);
        if (!churn_gather_new_image_layouts(enc, res, cmd->destination, written_in, copied)) return false;
    }
    churn_issue_barriers(enc);
    return true;
}

static void copy_texture(encoder *enc, const resource *res, const vk_resource *destination) {
    const texture_shape *shape = &res->shape;
    for (uint32_t mip = 0; mip < shape->mips; mip++, enc->layouts += shape->layers) {
        churn_region plane = churn_whole_plane(shape, mip, 0, CHURN_ASPECT_COLOR);
        for (uint32_t layer = 0; layer < shape->layers; layer++) {
            if (enc->layouts[layer] == CHURN_LAYOUT_UNDEFINED) continue;
            VkImageSubresourceLayers layers = {vk_aspects(shape->format), mip, layer, 1};
            VkImageCopy copy = {.srcSubresource = layers,
                                .dstSubresource = layers,
                                .extent = {plane.width, plane.height, plane.depth}};
            enc->vk->vkCmdCopyImage(enc->commands, res->vk.image, churn_vk_layout(res, enc->layouts[layer]),
                                    destination->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &copy);
        }
    }
}

static bool encode_move(encoder *enc, const command *cmd) {
    resource *res = first_resource(enc, cmd);
    if (!is_texture(res)) return move_buffer(enc, res, cmd->destination);
    if (moves_by_shader(enc, res, enc->layouts)) return churn_move_texels(enc, res, cmd->destination);
    copy_texture(enc, res, cmd->destination);
    return true;
}

// Those of pages are the list's last commands.
static bool move_pages(encoder *enc) {
    const command_sequence *recorded = &enc->list->recorded;
    const command *end = recorded->commands.items + recorded->commands.count, *first = end;
    while (first > recorded->commands.items && first[-1].op == OP_MOVE &&
           first_resource(enc, first - 1)->sparse)
        first--;
    return first == end || churn_encode_page_moves(enc, first, (size_t)(end - first));
}

bool churn_encode_moves(encoder *enc) {
    if (!move_pages(enc)) return false;
    const uint8_t *layouts = enc->layouts;
    if (!lay_out_new_images(enc, layouts, false)) return false;
    bool any_mapped = false;
    FOR_EACH_MOVE(cmd, enc) {
        if (!encode_move(enc, cmd)) return false;
        any_mapped |= first_resource(enc, cmd)->history.mapped;
    }
    if (!churn_flush_deferred(enc)) return false;
    if (any_mapped) churn_make_own_writes_visible_to_host(enc);
    return lay_out_new_images(enc, layouts, true);
}
