// The checker's barriers, in Vulkan's terms.
#include "encode/encoder.h"

typedef struct {
    VkPipelineStageFlags2 stages;
    VkAccessFlags2 accesses;
} vk_scope;

// By the bit numbers of churn_pipeline_stage.
static const VkPipelineStageFlags2 vk_stages[] = {
    VK_PIPELINE_STAGE_2_DRAW_INDIRECT_BIT,
    VK_PIPELINE_STAGE_2_VERTEX_INPUT_BIT,
    VK_PIPELINE_STAGE_2_VERTEX_SHADER_BIT,
    VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT,
    VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT |
        VK_PIPELINE_STAGE_2_COLOR_ATTACHMENT_OUTPUT_BIT,
    VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT,
    VK_PIPELINE_STAGE_2_HOST_BIT,
    VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
};

// By the bit numbers of churn_access.
static const VkAccessFlags2 vk_accesses[] = {
    VK_ACCESS_2_TRANSFER_READ_BIT,
    VK_ACCESS_2_TRANSFER_WRITE_BIT,
    VK_ACCESS_2_SHADER_READ_BIT | VK_ACCESS_2_UNIFORM_READ_BIT,
    VK_ACCESS_2_SHADER_WRITE_BIT,
    VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_2_COLOR_ATTACHMENT_WRITE_BIT |
        VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    VK_ACCESS_2_HOST_READ_BIT,
    VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT,
    VK_ACCESS_2_INDEX_READ_BIT,
    VK_ACCESS_2_INDIRECT_COMMAND_READ_BIT,
    VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT,
};

static vk_scope vk_scope_of(churn_scope scope) {
    vk_scope made = {0};
    FOR_EACH_BIT(stage, scope.stages) made.stages |= vk_stages[stage];
    FOR_EACH_BIT(access, scope.accesses) made.accesses |= vk_accesses[access];
    return made;
}

VkImageLayout churn_vk_layout(const resource *res, uint8_t layout) {
    static const VkImageLayout layouts[] = {
        [CHURN_LAYOUT_UNDEFINED] = VK_IMAGE_LAYOUT_UNDEFINED,
        [CHURN_LAYOUT_GENERAL] = VK_IMAGE_LAYOUT_GENERAL,
        [CHURN_LAYOUT_TRANSFER_SRC] = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
        [CHURN_LAYOUT_TRANSFER_DST] = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
        [CHURN_LAYOUT_SHADER_READ] = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
        [CHURN_LAYOUT_ATTACHMENT] = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
        [CHURN_LAYOUT_DEPTH_READ] = VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    };
    bool depth = layout == CHURN_LAYOUT_ATTACHMENT && is_depth_stencil(res->shape.format);
    return depth ? VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL : layouts[layout];
}

// What buffer and image barriers have in common.
typedef struct {
    vk_scope from, to;
    uint32_t from_family, to_family;
    uint8_t old_layout;
} vk_terms;

static vk_terms vk_terms_of(const encoder *enc, const barrier *wanted) {
    // A later barrier from ALL_COMMANDS follows every layout change and handover. The validation layer sees
    // that only if they have some stage after them.
    churn_scope to = wanted->to;
    bool writes = wanted->handover || wanted->old_layout != wanted->new_layout;
    if (enc->gpu->messenger && writes && !(to.stages & ~CHURN_STAGE_HOST)) to.stages |= CHURN_STAGE_ALL;
    vk_terms terms = {vk_scope_of(wanted->from), vk_scope_of(to), VK_QUEUE_FAMILY_IGNORED,
                      VK_QUEUE_FAMILY_IGNORED, wanted->old_layout};
    // TOP_OF_PIPE adds nothing to a first scope. Without it, the layer misses that a semaphore's wait comes
    // before a layout change from the host's stage alone.
    if (enc->gpu->messenger && writes && wanted->from.stages == CHURN_STAGE_HOST)
        terms.from.stages |= VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT;
    if (!wanted->handover) return terms;
    uint32_t own = enc->gpu->info.queues[enc->queue].family,
             other = enc->gpu->info.queues[wanted->other_queue].family;
    bool acquires = wanted->handover == CHURN_ACQUIRE;
    if (own != other && !(acquires && wanted->target && wanted->target->already_acquired)) {
        terms.from_family = acquires ? other : own;
        terms.to_family = acquires ? own : other;
    } else if (acquires) {
        // Without a real transfer this is an ordinary barrier, and the layout has already changed.
        terms.old_layout = wanted->new_layout;
    }
    return terms;
}

#define SCOPES(from, to)                                                                                     \
    .srcStageMask = (from).stages, .srcAccessMask = (from).accesses, .dstStageMask = (to).stages,            \
    .dstAccessMask = (to).accesses

static bool gather_memory_barrier(encoder *enc, vk_scope from, vk_scope to) {
    VkMemoryBarrier2 made = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, SCOPES(from, to)};
    return array_push(&enc->memory_barriers, made) || NO_MEMORY(enc);
}

static bool gather_image_barrier(encoder *enc, const resource *res, VkImage image, const barrier *wanted,
                                 const vk_terms *terms) {
    // An image with no layout can have no image barrier, but the execution dependency still counts.
    if (wanted->new_layout == CHURN_LAYOUT_UNDEFINED)
        return gather_memory_barrier(enc, (vk_scope){.stages = terms->from.stages},
                                     (vk_scope){.stages = terms->to.stages});
    uint32_t layers = res->shape.layers;
    for (uint32_t first = (uint32_t)wanted->begin, left; (left = (uint32_t)wanted->end - first);) {
        uint32_t layer = first % layers, count = (uint32_t)min_u64(layers - layer, left);
        VkImageMemoryBarrier2 made = {
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
            SCOPES(terms->from, terms->to),
            .oldLayout = churn_vk_layout(res, terms->old_layout),
            .newLayout = churn_vk_layout(res, wanted->new_layout),
            .srcQueueFamilyIndex = terms->from_family,
            .dstQueueFamilyIndex = terms->to_family,
            .image = image,
            .subresourceRange = {vk_aspects(res->shape.format), first / layers, 1, layer, count}};
        if (!array_push(&enc->image_barriers, made)) return NO_MEMORY(enc);
        first += count;
    }
    return true;
}

static bool gather_buffer_barrier(encoder *enc, VkBuffer buffer, const barrier *wanted,
                                  const vk_terms *terms) {
    VkBufferMemoryBarrier2 made = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER_2,
                                   SCOPES(terms->from, terms->to),
                                   .srcQueueFamilyIndex = terms->from_family,
                                   .dstQueueFamilyIndex = terms->to_family,
                                   .buffer = buffer,
                                   .offset = wanted->begin,
                                   .size = wanted->end - wanted->begin};
    return array_push(&enc->buffer_barriers, made) || NO_MEMORY(enc);
}

bool churn_gather_barrier(encoder *enc, const resource *res, const vk_resource *bound,
                          const barrier *wanted) {
    vk_terms terms = vk_terms_of(enc, wanted);
    if (!res) return gather_memory_barrier(enc, terms.from, terms.to);
    return is_texture(res) ? gather_image_barrier(enc, res, bound->image, wanted, &terms)
                           : gather_buffer_barrier(enc, bound->buffer, wanted, &terms);
}

void churn_issue_barriers(encoder *enc) {
    if (!enc->memory_barriers.count && !enc->buffer_barriers.count && !enc->image_barriers.count) return;
    VkDependencyInfo info = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                             .memoryBarrierCount = (uint32_t)enc->memory_barriers.count,
                             .pMemoryBarriers = enc->memory_barriers.items,
                             .bufferMemoryBarrierCount = (uint32_t)enc->buffer_barriers.count,
                             .pBufferMemoryBarriers = enc->buffer_barriers.items,
                             .imageMemoryBarrierCount = (uint32_t)enc->image_barriers.count,
                             .pImageMemoryBarriers = enc->image_barriers.items};
    enc->vk->vkCmdPipelineBarrier2(enc->commands, &info);
    enc->memory_barriers.count = enc->buffer_barriers.count = enc->image_barriers.count = 0;
}

void churn_free_gathered_barriers(encoder *enc) {
    array_free(&enc->memory_barriers);
    array_free(&enc->buffer_barriers);
    array_free(&enc->image_barriers);
}

void churn_issue_memory_barrier(encoder *enc, churn_scope from, churn_scope to) {
    vk_scope before = vk_scope_of(churn_scope_on_queue(from, enc->queue));
    vk_scope after = vk_scope_of(churn_scope_on_queue(to, enc->queue));
    VkMemoryBarrier2 made = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, SCOPES(before, after)};
    VkDependencyInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &made};
    enc->vk->vkCmdPipelineBarrier2(enc->commands, &info);
}
