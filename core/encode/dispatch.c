// Binding a kernel and its descriptors, and dispatching or drawing it.
#include "base/math.h"
#include "encode/encoder.h"

bool churn_use_kernel(encoder *enc, kernel_id id) {
    const kernel *wanted = churn_kernel(GPU_OF(enc), id, enc->stage);
    if (wanted && wanted != enc->bound)
        enc->vk->vkCmdBindPipeline(enc->commands, wanted->bind_point, wanted->pipeline);
    enc->bound = wanted;
    return wanted;
}

static bool take_set(encoder *enc, VkDescriptorSet *out) {
    const VkDescriptorSetLayoutBinding *bindings = enc->bound->bindings;
    uint32_t most_of_a_type = (uint32_t)max_u64(bindings[0].descriptorCount, bindings[1].descriptorCount);
    return churn_allocate_descriptor_set(GPU_OF(enc), &enc->batch->descriptors, enc->bound->set_layout,
                                         most_of_a_type, out);
}

void churn_bind_set(encoder *enc, VkDescriptorSet set) {
    enc->vk->vkCmdBindDescriptorSets(enc->commands, enc->bound->bind_point, enc->bound->layout, 0, 1, &set, 0,
                                     NULL);
}

bool churn_bind_descriptors(encoder *enc, const VkWriteDescriptorSet contents[KERNEL_BINDINGS]) {
    VkDescriptorSet set;
    if (!take_set(enc, &set)) return false;
    churn_write_descriptor_set(enc->gpu, enc->bound, set, contents);
    churn_bind_set(enc, set);
    return true;
}

bool churn_bind_target(encoder *enc, const descriptor_target *target) {
    VkDescriptorSet set;
    descriptor_views views;
    if (!array_reserve(&enc->batch->views, 1)) return NO_MEMORY(enc);
    if (!take_set(enc, &set) || !churn_point_descriptor(GPU_OF(enc), enc->bound, set, target, &views))
        return false;
    if (views.image || views.texels) *array_next(&enc->batch->views) = views;
    churn_bind_set(enc, set);
    return true;
}

void churn_dispatch(encoder *enc, const kernel_arguments *arguments, uint32_t groups) {
    enc->vk->vkCmdPushConstants(enc->commands, enc->bound->layout, enc->bound->stage, 0, sizeof *arguments,
                                arguments);
    if (enc->stage == IN_COMPUTE_SHADER) {
        enc->vk->vkCmdDispatch(enc->commands, groups, 1, 1);
    } else {
        enc->vk->vkCmdDraw(enc->commands, groups, 1, 0, 0);
    }
}

bool churn_begin_draws(encoder *enc, kernel_stage stage) {
    if (!churn_flush_deferred(enc)) return false;
    VkRenderingInfo one_pixel = {
        .sType = VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea.extent = {1, 1}, .layerCount = 1};
    enc->vk->vkCmdBeginRendering(enc->commands, &one_pixel);
    enc->has_rendered = true;
    enc->stage = stage;
    return true;
}

bool churn_end_draws(encoder *enc) {
    bool flushed = churn_flush_ranges(enc);
    enc->vk->vkCmdEndRendering(enc->commands);
    enc->stage = IN_COMPUTE_SHADER;
    return flushed;
}
