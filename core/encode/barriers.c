#include "base/math.h"
#include "encode/encoder.h"

typedef struct {
    VkPipelineStageFlags2 stages;
    VkAccessFlags2 accesses;
} scope;

// By the bit numbers of churn_access and its internal extensions.
static const scope scopes[] = {
    {VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT, VK_ACCESS_2_TRANSFER_READ_BIT},
    {VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT, VK_ACCESS_2_TRANSFER_WRITE_BIT},
    {VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT, VK_ACCESS_2_SHADER_READ_BIT | VK_ACCESS_2_UNIFORM_READ_BIT},
    {VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT, VK_ACCESS_2_SHADER_WRITE_BIT},
    {VK_PIPELINE_STAGE_2_COLOR_ATTACHMENT_OUTPUT_BIT | VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT |
         VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT,
     VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_2_COLOR_ATTACHMENT_WRITE_BIT |
         VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT},
    {VK_PIPELINE_STAGE_2_HOST_BIT, VK_ACCESS_2_HOST_READ_BIT},
    {VK_PIPELINE_STAGE_2_NONE, VK_ACCESS_2_NONE},
    {VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT},
};

// With `anchored`, a scope with no stage on the GPU takes them all: a layout change, or a barrier to the
// host, must chain to the semaphores on either side of it.
static scope scope_of(unsigned accesses, bool anchored) {
    scope sum = {0};
    for (; accesses; accesses &= accesses - 1) {
        sum.stages |= scopes[__builtin_ctz(accesses)].stages;
        sum.accesses |= scopes[__builtin_ctz(accesses)].accesses;
    }
    if (anchored && !(sum.stages & ~VK_PIPELINE_STAGE_2_HOST_BIT))
        sum.stages |= VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
    return sum;
}

VkImageLayout churn_vk_layout(const resource *res, uint8_t layout) {
    static const VkImageLayout layouts[] = {
        VK_IMAGE_LAYOUT_UNDEFINED,
        VK_IMAGE_LAYOUT_GENERAL,
        VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
        VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
        VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
        VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
    };
    bool depth = layout == CHURN_LAYOUT_ATTACHMENT && is_depth_stencil(res->shape.format);
    return depth ? VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL : layouts[layout];
}

#define SCOPES(from, to)                                                                                     \
    .srcStageMask = (from).stages, .srcAccessMask = (from).accesses, .dstStageMask = (to).stages,            \
    .dstAccessMask = (to).accesses

static bool gather_image_barrier(encoder *enc, const resource *res, VkImage image, const barrier *wanted) {
    // What has no layout has no contents to order.
    if (wanted->new_layout == CHURN_LAYOUT_UNDEFINED) return true;
    bool changes = wanted->old_layout != wanted->new_layout;
    // A layout change chains to the barrier before it by stage, but layer 1.3.239 wants an access in common.
    scope from = scope_of(changes ? churn_whole_stages(wanted->from) : wanted->from, changes);
    scope to = scope_of(wanted->to, changes);
    uint32_t layers = res->shape.layers;
    for (uint32_t unit = (uint32_t)wanted->begin, left; (left = (uint32_t)wanted->end - unit);) {
        uint32_t layer = unit % layers, count = (uint32_t)min_u64(layers - layer, left);
        uint32_t mips = count == layers ? left / layers : 1;
        VkImageMemoryBarrier2 made = {
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
            SCOPES(from, to),
            .oldLayout = churn_vk_layout(res, wanted->old_layout),
            .newLayout = churn_vk_layout(res, wanted->new_layout),
            .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .image = image,
            .subresourceRange = {vk_aspects(res->shape.format), unit / layers, mips, layer, count}};
        if (!array_push(&enc->image_barriers, made)) return NO_MEMORY(enc);
        unit += mips * count;
    }
    return true;
}

bool churn_gather_barrier(encoder *enc, const resource *res, const vk_resource *bound,
                          const barrier *wanted) {
    if (is_texture(res)) return gather_image_barrier(enc, res, bound->image, wanted);
    scope from = scope_of(wanted->from, wanted->to & CHURN_HOST_READ), to = scope_of(wanted->to, false);
    // A wider barrier orders no less, and thousands are slow to record, so like ones become one.
    if (enc->buffer_barriers.count) {
        VkBufferMemoryBarrier2 *last = &enc->buffer_barriers.items[enc->buffer_barriers.count - 1];
        if (last->buffer == bound->buffer && last->offset <= wanted->begin &&
            last->srcAccessMask == from.accesses && last->dstAccessMask == to.accesses) {
            last->size = max_u64(last->size, wanted->end - last->offset);
            return true;
        }
    }
    VkBufferMemoryBarrier2 made = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER_2,
                                   SCOPES(from, to),
                                   .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .buffer = bound->buffer,
                                   .offset = wanted->begin,
                                   .size = wanted->end - wanted->begin};
    return array_push(&enc->buffer_barriers, made) || NO_MEMORY(enc);
}

void churn_issue_barriers(encoder *enc) {
    if (!enc->buffer_barriers.count && !enc->image_barriers.count) return;
    VkDependencyInfo info = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                             .bufferMemoryBarrierCount = (uint32_t)enc->buffer_barriers.count,
                             .pBufferMemoryBarriers = enc->buffer_barriers.items,
                             .imageMemoryBarrierCount = (uint32_t)enc->image_barriers.count,
                             .pImageMemoryBarriers = enc->image_barriers.items};
    enc->vk->vkCmdPipelineBarrier2(enc->commands, &info);
    enc->buffer_barriers.count = enc->image_barriers.count = 0;
}

void churn_memory_barrier(encoder *enc, uint8_t from, uint8_t to) {
    scope before = scope_of(from, false), after = scope_of(to, false);
    VkMemoryBarrier2 made = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, SCOPES(before, after)};
    VkDependencyInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &made};
    enc->vk->vkCmdPipelineBarrier2(enc->commands, &info);
}
