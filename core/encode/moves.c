// A pass's copies. Whatever does them, the script sees a transfer read and a transfer write.
#include "base/math.h"
#include "encode/encoder.h"

#define FOR_EACH_MOVE(cmd, enc)                                                                              \
    for (const command *cmd = (enc)->list->recorded.commands.items;                                          \
         (cmd) < (enc)->list->recorded.commands.items + (enc)->list->recorded.commands.count; (cmd)++)       \
        if ((cmd)->op == OP_MOVE)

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

// Before the copy, the new image's subresources go to the layout that they are written in. After it, they go
// to the layouts that the old image has.
static bool lay_out_new_images(encoder *enc, const uint8_t *layouts, bool copied) {
    if (!enc->check->layouts.count) return true;
    FOR_EACH_MOVE(cmd, enc) {
        const use *whole = &enc->list->recorded.uses.items[cmd->first_use];
        if (!is_texture(whole->resource)) continue;
        uint8_t written_in =
            moves_by_shader(enc, whole->resource, layouts) ? CHURN_LAYOUT_GENERAL : CHURN_LAYOUT_TRANSFER_DST;
        layouts += unit_count(whole->resource);
        FOR_EACH_SEGMENT(each, &whole->past->first, whole->end) {
            barrier step = {.begin = each->node.key,
                            .end = each->end,
                            .from = copied ? CHURN_TRANSFER_WRITE : 0,
                            .to = CHURN_TRANSFER_WRITE,
                            .old_layout = copied ? written_in : CHURN_LAYOUT_UNDEFINED,
                            .new_layout = copied ? each->state.layout : written_in};
            if (each->state.layout != CHURN_LAYOUT_UNDEFINED && step.old_layout != step.new_layout &&
                !churn_gather_barrier(enc, whole->resource, cmd->destination, &step))
                return false;
        }
    }
    churn_issue_barriers(enc);
    return true;
}

static void copy_texture(encoder *enc, const resource *res, const vk_resource *destination) {
    const texture_shape *shape = &res->shape;
    for (uint32_t mip = 0; mip < shape->mips; mip++, enc->layouts += shape->layers) {
        churn_region plane = churn_whole_plane(shape, mip, 0, CHURN_ASPECT_COLOR);
        for (uint32_t layer = 0, count; layer < shape->layers; layer += count) {
            for (count = 1;
                 layer + count < shape->layers && enc->layouts[layer + count] == enc->layouts[layer];)
                count++;
            if (enc->layouts[layer] == CHURN_LAYOUT_UNDEFINED) continue;
            VkImageSubresourceLayers layers = {vk_aspects(shape->format), mip, layer, count};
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

bool churn_encode_moves(encoder *enc) {
    const uint8_t *layouts = enc->layouts;
    if (!lay_out_new_images(enc, layouts, false)) return false;
    FOR_EACH_MOVE(cmd, enc) {
        if (!encode_move(enc, cmd)) return false;
    }
    return churn_flush_deferred(enc) && lay_out_new_images(enc, layouts, true);
}
