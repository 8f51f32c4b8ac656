// Clears: a multisample texture's fill, and rendering.
#include "encode/encoder.h"
#include "gpu/pattern.h"

#include <float.h>
#include <math.h>

static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

// Depth and stencil take the first value and the second; stencil alone takes the first.
static VkClearValue clear_value(const format_facts *format, const double values[4]) {
    VkClearValue clear = {0};
    if (is_depth_stencil(format)) {
        clear.depthStencil.depth = format->depth_bits ? (float)values[0] : 0;
        clear.depthStencil.stencil = (uint32_t)clamp(values[format->depth_bits != 0], 0, UINT8_MAX);
        return clear;
    }
    for (int i = 0; i < 4; i++) {
        if (format->numeric == NUMERIC_FLOAT)
            clear.color.float32[i] = (float)clamp(values[i], -FLT_MAX, FLT_MAX);
        if (format->numeric == NUMERIC_UINT)
            clear.color.uint32[i] = (uint32_t)clamp(values[i], 0, UINT32_MAX);
        if (format->numeric == NUMERIC_SINT)
            clear.color.int32[i] = (int32_t)clamp(values[i], INT32_MIN, INT32_MAX);
    }
    return clear;
}

void churn_encode_clear(encoder *enc, const resource *res, uint64_t seed) {
    const format_facts *format = res->shape.format;
    sample_pattern pattern = churn_sample_pattern(format, first_aspect(format), seed);
    double values[4] = {pattern.values[0], pattern.values[1], pattern.values[2], pattern.values[3]};
    if (format->stencil_bits) values[1] = churn_sample_pattern(format, CHURN_ASPECT_STENCIL, seed).values[0];
    VkClearValue clear = clear_value(format, values);

    for (uint32_t layer = 0; layer < res->shape.layers; layer++) {
        VkImageSubresourceRange range = {vk_aspects(format), 0, 1, layer, 1};
        VkImageLayout layout = churn_vk_layout(res, *enc->layouts++);
        if (is_depth_stencil(format)) {
            enc->vk->vkCmdClearDepthStencilImage(enc->commands, res->vk.image, layout, &clear.depthStencil, 1,
                                                 &range);
        } else {
            enc->vk->vkCmdClearColorImage(enc->commands, res->vk.image, layout, &clear.color, 1, &range);
        }
    }
}

bool churn_encode_render(encoder *enc, const command *cmd) {
    const resource *res = operand(enc, cmd->object);
    const format_facts *format = res->shape.format;
    const churn_region *box = region_of(enc, cmd);
    VkRenderingAttachmentInfo attachment = {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                            .imageLayout = churn_vk_layout(res, *enc->layouts++),
                                            .loadOp = cmd->clear.given ? VK_ATTACHMENT_LOAD_OP_CLEAR
                                                                       : VK_ATTACHMENT_LOAD_OP_LOAD,
                                            .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                            .clearValue = clear_value(format, cmd->clear.values)};
    VkImageViewType type =
        res->shape.type == VK_IMAGE_TYPE_1D ? VK_IMAGE_VIEW_TYPE_1D : VK_IMAGE_VIEW_TYPE_2D;
    VkImageUsageFlags usage = is_depth_stencil(format) ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                                       : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    VkImageSubresourceRange range = {vk_aspects(format), box->mip, 1, box->layer, 1};
    image_view_desc desc = {res->vk.image, type, format->vk, usage, range};
    if (!churn_encoder_view(enc, &desc, &attachment.imageView)) return false;

    VkRenderingInfo info = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                            .renderArea = {{(int32_t)box->x, (int32_t)box->y}, {box->width, box->height}},
                            .layerCount = 1,
                            .colorAttachmentCount = !is_depth_stencil(format),
                            .pColorAttachments = &attachment,
                            .pDepthAttachment = format->depth_bits ? &attachment : NULL,
                            .pStencilAttachment = format->stencil_bits ? &attachment : NULL};
    enc->vk->vkCmdBeginRendering(enc->commands, &info);
    enc->vk->vkCmdEndRendering(enc->commands);
    enc->has_rendered = true;
    return true;
}
