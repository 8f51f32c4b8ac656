// A pass's copies. Whatever does them, the script sees a transfer read and a transfer write.
#include "base/math.h"
#include "encode/encoder.h"

#define FOR_EACH_MOVE(cmd, enc)                                                                              \
    for (const command *cmd = (enc)->list->recorded.commands.items;                                          \
         (cmd) < (enc)->list->recorded.commands.items + (enc)->list->recorded.commands.count; (cmd)++)       \
        if ((cmd)->op == OP_MOVE)

static bool move_buffer(encoder *enc, const resource *res, const vk_resource *bound) {
    if (!churn_shader_may_transfer(enc)) {
        enc->vk->vkCmdCopyBuffer(enc->commands, res->vk.buffer, bound->buffer, 1,
                                 &(VkBufferCopy){.size = res->size});
        return true;
    }

    shader_range range = {.address = churn_vk_resource_address(enc->gpu, &res->vk),
                          .destination = bound->address,
                          .size = res->size};
    return churn_add_range(enc, KERNEL_COPY_PIECES, range);
}

// Before the copy, the new image's subresources go to transfer_dst; after it, to the layouts that the old one
// has.
static bool lay_out_new_images(encoder *enc, bool copied) {
    if (!enc->check->layouts.count) return true;
    FOR_EACH_MOVE(cmd, enc) {
        const use *whole = &enc->list->recorded.uses.items[cmd->first_use];
        if (!is_texture(whole->resource)) continue;
        FOR_EACH_SEGMENT(each, &whole->past->first, whole->end) {
            barrier step = {.begin = each->node.key,
                            .end = each->end,
                            .from = copied ? CHURN_TRANSFER_WRITE : 0,
                            .to = CHURN_TRANSFER_WRITE,
                            .old_layout = copied ? CHURN_LAYOUT_TRANSFER_DST : CHURN_LAYOUT_UNDEFINED,
                            .new_layout = copied ? each->state.layout : CHURN_LAYOUT_TRANSFER_DST};
            if (each->state.layout != CHURN_LAYOUT_UNDEFINED && step.old_layout != step.new_layout &&
                !churn_gather_barrier(enc, whole->resource, cmd->destination, &step))
                return false;
        }
    }
    churn_issue_barriers(enc);
    return true;
}

static void move_texture(encoder *enc, const resource *res, const vk_resource *bound) {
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
                                    bound->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &copy);
        }
    }
}

bool churn_encode_moves(encoder *enc) {
    if (!lay_out_new_images(enc, false)) return false;
    FOR_EACH_MOVE(cmd, enc) {
        const resource *res = enc->list->recorded.uses.items[cmd->first_use].resource;
        if (is_texture(res)) {
            move_texture(enc, res, cmd->destination);
        } else if (!move_buffer(enc, res, cmd->destination)) {
            return false;
        }
    }
    return churn_flush_as_transfer(enc) && lay_out_new_images(enc, true);
}
