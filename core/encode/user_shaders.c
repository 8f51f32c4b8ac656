// A dispatch of a user's shader.
#include "encode/encoder.h"
#include "resource/shader.h"

// The checker has seen to it that all of a sampled entry is in one layout.
static uint8_t layout_of_sampled(const encoder *enc, const command *cmd, const shader_descriptor *declared) {
    const uint8_t *layouts = enc->layouts;
    const use *each = first_use_of(&enc->list->recorded, cmd);
    for (; each->sampled_entry != 1 + declared->binding; each++)
        layouts += each->subresources.end - each->subresources.begin;
    return *layouts;
}

static VkImageViewType view_type_for(const shader_descriptor *declared) {
    bool has_layers = declared->image.has_layers;
    switch (declared->image.dimensions) {
    case SpvDim1D: return has_layers ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
    case SpvDim2D: return has_layers ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
    case SpvDimCube: return has_layers ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
    default: return VK_IMAGE_VIEW_TYPE_3D;
    }
}

static bool write_descriptor(encoder *enc, const command *cmd, const shader_descriptor *declared,
                             const set_entry *entry, VkDescriptorSet set) {
    const resource *res = operand(enc, entry->resource);
    VkDescriptorBufferInfo bytes = {res->vk.buffer, entry->offset, entry->size};
    VkDescriptorImageInfo image = {.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    if (is_texture(res)) {
        bool is_sampled = entry->role == CHURN_SAMPLED;
        image_view_desc desc = {.image = res->vk.image,
                                .type = view_type_for(declared),
                                .format = entry->format->vk,
                                .usage = is_sampled ? VK_IMAGE_USAGE_SAMPLED_BIT : VK_IMAGE_USAGE_STORAGE_BIT,
                                .range = {vk_aspect(aspect_for(declared, entry->format)), entry->mip,
                                          entry->mips, entry->layer, entry->layers}};
        if (!churn_encoder_view(enc, &desc, &image.imageView)) return false;
        if (is_sampled) image.imageLayout = churn_vk_layout(res, layout_of_sampled(enc, cmd, declared));
    }
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = declared->binding,
                                  .descriptorCount = 1,
                                  .descriptorType = declared->type,
                                  .pImageInfo = &image,
                                  .pBufferInfo = &bytes};
    enc->vk->vkUpdateDescriptorSets(enc->gpu->device, 1, &write, 0, NULL);
    return true;
}

static bool bind_set(encoder *enc, const command *cmd, const compute_shader *shader) {
    VkDescriptorSet set;
    if (!churn_allocate_descriptor_set(GPU_OF(enc), &enc->batch->descriptors, shader->set_layout,
                                       shader->descriptor_count, &set))
        return false;
    for (size_t i = 0; i < shader->bindings.count; i++)
        if (!write_descriptor(enc, cmd, &shader->bindings.items[i].declared,
                              churn_entry_at(enc->list, cmd, i), set))
            return false;
    enc->vk->vkCmdBindDescriptorSets(enc->commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->layout, 0, 1,
                                     &set, 0, NULL);
    return true;
}

// The validation layer takes a shader to touch all of a buffer's descriptor. This says whether the checker
// does too.
static bool touches_whole_descriptors(const encoder *enc, const command *cmd, const compute_shader *shader) {
    for (size_t i = 0; i < shader->bindings.count; i++) {
        const shader_binding *binding = &shader->bindings.items[i];
        bool is_whole = false;
        for (size_t at = 0; at < binding->access_count; at++) {
            const shader_access *access = &binding->accesses[at];
            is_whole |= access->writes == binding->writes && access->offset == 0 &&
                        access->size >= churn_entry_at(enc->list, cmd, i)->size;
        }
        if (!is_whole) return false;
    }
    return true;
}

bool churn_encode_dispatch(encoder *enc, const command *cmd) {
    const compute_shader *shader = shader_of(live_object(enc->objects, cmd->object));
    const uint32_t *groups = enc->list->words.items + cmd->first_word, *push = groups + 3;
    bool misleads_validation = enc->gpu->messenger && !touches_whole_descriptors(enc, cmd, shader);
    if (misleads_validation) churn_order_all_for_validation(enc);

    if (enc->bound || enc->bound_shader != shader->pipeline)
        enc->vk->vkCmdBindPipeline(enc->commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->pipeline);
    enc->bound = NULL;
    enc->bound_shader = shader->pipeline;
    if (shader->descriptor_count && !bind_set(enc, cmd, shader)) return false;
    if (shader->push_bytes)
        enc->vk->vkCmdPushConstants(enc->commands, shader->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    shader->push_bytes, push);
    enc->vk->vkCmdDispatch(enc->commands, groups[0], groups[1], groups[2]);

    if (misleads_validation) churn_order_all_for_validation(enc);
    FOR_EACH_USE(each, &enc->list->recorded, cmd) {
        enc->layouts += each->subresources.end - each->subresources.begin;
    }
    return true;
}
