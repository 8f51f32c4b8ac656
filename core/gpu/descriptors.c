#include "gpu/descriptors.h"

enum { POOL_CAPACITY = MAX_TEXTURE_SLOTS };

static bool add_pool(const gpu_context *context, descriptor_pools *all) {
    static const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, POOL_CAPACITY},
        {VK_DESCRIPTOR_TYPE_SAMPLER, POOL_CAPACITY},
    };
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = POOL_CAPACITY,
                                       .poolSizeCount = COUNT_OF(sizes),
                                       .pPoolSizes = sizes};
    VkDescriptorPool pool;
    if (!array_reserve(&all->pools, 1)) return NO_MEMORY(context);
    if (!VK_TRY(context, vkCreateDescriptorPool, context->gpu->device, &info, NULL, &pool)) return false;
    *array_next(&all->pools) = pool;
    return true;
}

bool churn_allocate_descriptor_set(const gpu_context *context, descriptor_pools *from,
                                   VkDescriptorSetLayout layout, uint32_t most_of_a_type,
                                   VkDescriptorSet *out) {
    if (from->room < most_of_a_type) {
        if (!add_pool(context, from)) return false;
        from->room = POOL_CAPACITY;
    }
    from->room -= most_of_a_type;
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = from->pools.items[from->pools.count - 1],
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &layout};
    return VK_TRY(context, vkAllocateDescriptorSets, context->gpu->device, &info, out);
}

void churn_descriptor_pools_free(const churn_gpu *gpu, descriptor_pools *all) {
    for (size_t i = 0; i < all->pools.count; i++)
        gpu->vk.vkDestroyDescriptorPool(gpu->device, all->pools.items[i], NULL);
    array_free(&all->pools);
    all->room = 0;
}

void churn_write_descriptor_set(const churn_gpu *gpu, const kernel *user, VkDescriptorSet set,
                                const VkWriteDescriptorSet contents[KERNEL_BINDINGS]) {
    for (uint32_t binding = 0; binding < KERNEL_BINDINGS; binding++) {
        VkWriteDescriptorSet write = contents[binding];
        write.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
        write.dstSet = set;
        write.dstBinding = binding;
        write.descriptorCount = user->bindings[binding].descriptorCount;
        write.descriptorType = user->bindings[binding].descriptorType;
        if (write.descriptorCount) gpu->vk.vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    }
}

static bool create_texel_view(const gpu_context *context, const VkDescriptorBufferInfo *bytes,
                              VkBufferView *out) {
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = bytes->buffer,
                                   .format = VK_FORMAT_R32G32B32A32_UINT,
                                   .offset = bytes->offset,
                                   .range = bytes->range};
    return VK_TRY(context, vkCreateBufferView, context->gpu->device, &info, NULL, out);
}

bool churn_point_descriptor(const gpu_context *context, const kernel *user, VkDescriptorSet set,
                            const descriptor_target *target, descriptor_views *out) {
    descriptor_views made = {0};
    bool of_texels = user->bindings[0].descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
    if ((of_texels && !create_texel_view(context, &target->bytes, &made.texels)) ||
        (target->image.image && !churn_create_image_view(context, &target->image, &made.image)))
        return false;
    VkDescriptorImageInfo image = {.imageView = made.image, .imageLayout = target->layout};
    VkWriteDescriptorSet write = {
        .pImageInfo = &image, .pBufferInfo = &target->bytes, .pTexelBufferView = &made.texels};
    churn_write_descriptor_set(context->gpu, user, set, (VkWriteDescriptorSet[]){write, {0}});
    *out = made;
    return true;
}

void churn_descriptor_views_destroy(const churn_gpu *gpu, descriptor_views views) {
    if (views.image) gpu->vk.vkDestroyImageView(gpu->device, views.image, NULL);
    if (views.texels) gpu->vk.vkDestroyBufferView(gpu->device, views.texels, NULL);
}
