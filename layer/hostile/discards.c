#include "discards.h"

#include "../commands/views.h"
#include "garbage.h"

// An imageless framebuffer must repeat its images' usage, so there the layer cannot add any.
bool make_spoilable(const device_record *device, VkImageCreateInfo *info) {
    const format_facts *format = churn_facts_of_vk_format(info->format);
    VkImageCreateFlags special = VK_IMAGE_CREATE_PROTECTED_BIT | VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT |
                                 VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    if (!is_dirty() || !format || format->block_width > 1 || info->flags & special ||
        info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT ||
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) ||
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO))
        return false;
    if (!device->has_imageless_framebuffers) info->usage |= VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    return info->usage & VK_IMAGE_USAGE_TRANSFER_DST_BIT;
}

void change_layout(const device_record *device, VkCommandBuffer commands, VkImage image,
                   VkImageSubresourceRange range, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = range};
    device->next.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

// Two channels are huge. The other two are fractions, which still show in a format that clamps.
static VkClearColorValue garbage_color(const format_facts *format) {
    uint64_t bits = garbage_at(0);
    float fraction = 0.25F + (float)(bits & 0xFE) / 512;
    if (format->numeric == NUMERIC_FLOAT)
        return (VkClearColorValue){.float32 = {3e38F, fraction / 4, 6e37F, fraction}};
    return (VkClearColorValue){
        .uint32 = {(uint32_t)bits, (uint32_t)(bits >> 32), (uint32_t)bits, (uint32_t)bits}};
}

static void spoil(recording *r, discarded_image discarded) {
    resource_record *image = find_resource(r->device, true, (uint64_t)discarded.image);
    bool is_color = discarded.range.aspectMask == VK_IMAGE_ASPECT_COLOR_BIT;
    if (!image || !image->hostile.is_spoilable || !is_chosen(image, 0) ||
        !(r->queue_flags & (VK_QUEUE_GRAPHICS_BIT | (is_color ? VK_QUEUE_COMPUTE_BIT : 0))))
        return;
    if (link_driver()->is_searching) {
        layer_lock();
        expose(image, EXPOSED_TO_GARBAGE, (submission_id){0});
        layer_unlock();
    }
    const VkImageLayout cleared = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    change_layout(r->device, r->handle, discarded.image, discarded.range, VK_IMAGE_LAYOUT_UNDEFINED, cleared);
    if (is_color) {
        VkClearColorValue color = garbage_color(image->format);
        r->device->next.CmdClearColorImage(r->handle, discarded.image, cleared, &color, 1, &discarded.range);
    } else {
        VkClearDepthStencilValue value = {0.37F, (uint8_t)garbage_at(0)};
        r->device->next.CmdClearDepthStencilImage(r->handle, discarded.image, cleared, &value, 1,
                                                  &discarded.range);
    }
    change_layout(r->device, r->handle, discarded.image, discarded.range, cleared,
                  discarded.layout == VK_IMAGE_LAYOUT_UNDEFINED ? VK_IMAGE_LAYOUT_GENERAL : discarded.layout);
}

// ---- Barriers ----

// The two kinds of barrier name these members alike. One that passes an image to another family is left
// alone.
#define SPOIL_IF_DISCARDED(r, barrier)                                                                       \
    if ((barrier).oldLayout == VK_IMAGE_LAYOUT_UNDEFINED &&                                                  \
        (barrier).newLayout != VK_IMAGE_LAYOUT_UNDEFINED &&                                                  \
        (barrier).srcQueueFamilyIndex == (barrier).dstQueueFamilyIndex)                                      \
    spoil(r, (discarded_image){(barrier).image, (barrier).subresourceRange, (barrier).newLayout})

void spoil_after_barriers(recording *r, uint32_t count, const VkImageMemoryBarrier *barriers) {
    for (uint32_t i = 0; is_dirty() && i < count; i++)
        SPOIL_IF_DISCARDED(r, barriers[i]);
}

void spoil_after_dependency(recording *r, const VkDependencyInfo *dependency) {
    for (uint32_t i = 0; is_dirty() && i < dependency->imageMemoryBarrierCount; i++)
        SPOIL_IF_DISCARDED(r, dependency->pImageMemoryBarriers[i]);
}

// ---- Passes ----

// What a pass does to an attachment, in all its aspects.
typedef struct {
    bool discards_before, discards_after;
    VkImageLayout layout_before, layout_after;
} attachment_use;

// A clear takes whole layers, and what lies outside the render area is kept. So this leaves out a pass that
// covers less than all of one layer.
static void spoil_attachment(recording *r, view_record view, VkRect2D area, attachment_use use) {
    const resource_record *image = find_resource(r->device, true, (uint64_t)view.image);
    if (!image || !image->hostile.is_spoilable) return;
    uint32_t level = view.range.baseMipLevel;
    if (min_u64(view.range.layerCount, image->layers - view.range.baseArrayLayer) != 1 ||
        area.extent.width < image->extent.width >> level ||
        area.extent.height < image->extent.height >> level)
        return;
    VkImageSubresourceRange range = {vk_aspects(image->format), level, 1, view.range.baseArrayLayer, 1};
    if (use.discards_before) spoil(r, (discarded_image){view.image, range, use.layout_before});
    if (use.discards_after)
        append(&r->discarded_at_end, (discarded_image){view.image, range, use.layout_after});
}

void spoil_after_pass(recording *r) {
    FOR_EACH(const discarded_image, each, r->discarded_at_end)
        spoil(r, *each);
    r->discarded_at_end.count = 0;
}

// `twin` is the same image as the other of depth and stencil, or else the attachment itself.
static void spoil_dynamic(recording *r, const VkRenderingInfo *info,
                          const VkRenderingAttachmentInfo *attachment,
                          const VkRenderingAttachmentInfo *twin) {
    if (!twin || twin->imageView != attachment->imageView || twin->imageLayout != attachment->imageLayout)
        return;
    bool discards_before =
        attachment->loadOp == VK_ATTACHMENT_LOAD_OP_DONT_CARE && twin->loadOp == attachment->loadOp;
    bool discards_after =
        attachment->storeOp == VK_ATTACHMENT_STORE_OP_DONT_CARE && twin->storeOp == attachment->storeOp;
    spoil_attachment(r, find_view(r->device, attachment->imageView), info->renderArea,
                     (attachment_use){discards_before && !(info->flags & VK_RENDERING_RESUMING_BIT),
                                      discards_after && !(info->flags & VK_RENDERING_SUSPENDING_BIT),
                                      attachment->imageLayout, attachment->imageLayout});
}

void spoil_before_rendering(recording *r, const VkRenderingInfo *info) {
    r->discarded_at_end.count = 0;
    if (!is_dirty()) return;
    for (uint32_t i = 0; i < info->colorAttachmentCount; i++)
        spoil_dynamic(r, info, &info->pColorAttachments[i], &info->pColorAttachments[i]);
    const VkRenderingAttachmentInfo *depth = info->pDepthAttachment;
    const resource_record *image =
        depth ? find_resource(r->device, true, (uint64_t)find_view(r->device, depth->imageView).image) : NULL;
    if (image && image->format)
        spoil_dynamic(r, info, depth, image->format->stencil_bits ? info->pStencilAttachment : depth);
}

typedef struct {
    uint32_t count;
    attachment_use attachments[];
} render_pass_record;

void spoil_before_render_pass(recording *r, const VkRenderPassBeginInfo *info) {
    const render_pass_record *pass =
        is_dirty() ? table_find(&r->device->render_passes, (uint64_t)info->renderPass) : NULL;
    for (uint32_t i = 0; pass && i < pass->count; i++)
        spoil_attachment(r, attachment_of(r->device, info, i), info->renderArea, pass->attachments[i]);
}

static attachment_use use_of(VkAttachmentDescription given) {
    const format_facts *format = churn_facts_of_vk_format(given.format);
    if (!format || given.flags & VK_ATTACHMENT_DESCRIPTION_MAY_ALIAS_BIT) return (attachment_use){0};
    VkAttachmentLoadOp load =
        format->stencil_bits && !format->depth_bits ? given.stencilLoadOp : given.loadOp;
    VkAttachmentStoreOp store =
        format->stencil_bits && !format->depth_bits ? given.stencilStoreOp : given.storeOp;
    bool loads_alike = !format->stencil_bits || given.stencilLoadOp == load;
    bool stores_alike = !format->stencil_bits || given.stencilStoreOp == store;
    bool discards_before = given.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED
                               ? load != VK_ATTACHMENT_LOAD_OP_CLEAR
                               : load == VK_ATTACHMENT_LOAD_OP_DONT_CARE && loads_alike;
    return (attachment_use){discards_before && given.initialLayout != VK_IMAGE_LAYOUT_PREINITIALIZED,
                            store == VK_ATTACHMENT_STORE_OP_DONT_CARE && stores_alike, given.initialLayout,
                            given.finalLayout};
}

// The two versions of a render pass name their members alike. An attachment that no subpass draws to keeps
// its contents. In the second version, a chain may give the stencil layouts of its own.
#define CREATOR(Version, has_chain)                                                                          \
    static VkResult VKAPI_CALL create_pass##Version(                                                         \
        VkDevice handle, const VkRenderPassCreateInfo##Version *info,                                        \
        const VkAllocationCallbacks *allocator, VkRenderPass *out) {                                         \
        device_record *device = device_of(handle);                                                           \
        VkResult result = device->next.CreateRenderPass##Version(handle, info, allocator, out);              \
        if (result != VK_SUCCESS || !is_dirty()) return result;                                              \
        render_pass_record *pass =                                                                           \
            need_zeroed(sizeof *pass + info->attachmentCount * sizeof(attachment_use));                      \
        pass->count = info->attachmentCount;                                                                 \
        for (uint32_t i = 0; i < info->subpassCount; i++) {                                                  \
            const VkSubpassDescription##Version *subpass = &info->pSubpasses[i];                             \
            for (uint32_t j = 0; j < subpass->colorAttachmentCount + !!subpass->pDepthStencilAttachment;     \
                 j++) {                                                                                      \
                uint32_t index = j < subpass->colorAttachmentCount                                           \
                                     ? subpass->pColorAttachments[j].attachment                              \
                                     : subpass->pDepthStencilAttachment->attachment;                         \
                if (index >= pass->count) continue;                                                          \
                const VkAttachmentDescription##Version *given = &info->pAttachments[index];                  \
                VkAttachmentDescription plain;                                                               \
                memcpy(&plain, &given->flags, sizeof plain);                                                 \
                if (!(has_chain)) pass->attachments[index] = use_of(plain);                                  \
            }                                                                                                \
        }                                                                                                    \
        free(table_add(&device->render_passes, (uint64_t)*out, pass));                                       \
        return result;                                                                                       \
    }

CREATOR(, false)
CREATOR(2, given->pNext)
DESTROYER(RenderPass, render_passes, free)

const hook discard_hooks[] = {
    HOOK(vkCreateRenderPass, create_pass),
    HOOK(vkCreateRenderPass2, create_pass2),
    HOOK(vkDestroyRenderPass, destroy_RenderPass),
    {0},
};
