// The resources that barriers and render passes name.
#include "effects.h"
#include "views.h"

// A change of layout may rewrite the image.

void use_barriers(recording *r, uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                  uint32_t image_count, const VkImageMemoryBarrier *images) {
    for (uint32_t i = 0; i < buffer_count; i++)
        may_use_bytes(r, buffers[i].buffer, 0, 0, READS);
    for (uint32_t i = 0; i < image_count; i++)
        use_image(r, images[i].image, images[i].oldLayout != images[i].newLayout);
}

void use_dependency(recording *r, const VkDependencyInfo *dependency) {
    for (uint32_t i = 0; i < dependency->bufferMemoryBarrierCount; i++)
        may_use_bytes(r, dependency->pBufferMemoryBarriers[i].buffer, 0, 0, READS);
    for (uint32_t i = 0; i < dependency->imageMemoryBarrierCount; i++) {
        const VkImageMemoryBarrier2 *barrier = &dependency->pImageMemoryBarriers[i];
        use_image(r, barrier->image, barrier->oldLayout != barrier->newLayout);
    }
}

static void use_view(recording *r, VkImageView view) {
    use_image(r, find_view(r->device, view).image, WRITES);
}

void begin_render_pass(recording *r, const VkRenderPassBeginInfo *info) {
    VkImage image;
    for (uint32_t i = 0; (image = attachment_of(r->device, info, i).image); i++)
        use_image(r, image, WRITES);
}

static void use_attachment(recording *r, const VkRenderingAttachmentInfo *attachment) {
    if (!attachment || !attachment->imageView) return;
    use_view(r, attachment->imageView);
    if (attachment->resolveMode != VK_RESOLVE_MODE_NONE) use_view(r, attachment->resolveImageView);
}

void begin_rendering(recording *r, const VkRenderingInfo *info) {
    for (uint32_t i = 0; i < info->colorAttachmentCount; i++)
        use_attachment(r, &info->pColorAttachments[i]);
    use_attachment(r, info->pDepthAttachment);
    use_attachment(r, info->pStencilAttachment);
}
