#include "views.h"

VkImage image_of_view(device_record *device, VkImageView view) {
    return table_find(&device->image_views, (uint64_t)view);
}

VkDescriptorBufferInfo range_of_view(device_record *device, VkBufferView view) {
    const VkDescriptorBufferInfo *range = table_find(&device->buffer_views, (uint64_t)view);
    return range ? *range : (VkDescriptorBufferInfo){0};
}

// An image view's record is only its image's handle.
static void keep(void *image) {
    (void)image;
}

static VkResult VKAPI_CALL create_image_view(VkDevice handle, const VkImageViewCreateInfo *info,
                                             const VkAllocationCallbacks *allocator, VkImageView *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateImageView(handle, info, allocator, out);
    if (result == VK_SUCCESS) table_add(&device->image_views, (uint64_t)*out, info->image);
    return result;
}

static VkResult VKAPI_CALL create_buffer_view(VkDevice handle, const VkBufferViewCreateInfo *info,
                                              const VkAllocationCallbacks *allocator, VkBufferView *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateBufferView(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    VkDescriptorBufferInfo *range = need_zeroed(sizeof *range);
    *range = (VkDescriptorBufferInfo){info->buffer, info->offset, info->range};
    free(table_add(&device->buffer_views, (uint64_t)*out, range));
    return result;
}

static VkResult VKAPI_CALL create_framebuffer(VkDevice handle, const VkFramebufferCreateInfo *info,
                                              const VkAllocationCallbacks *allocator, VkFramebuffer *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateFramebuffer(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    uint32_t count = info->flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT ? 0 : info->attachmentCount;
    framebuffer_record *framebuffer = need_zeroed(sizeof *framebuffer + count * sizeof(VkImage));
    for (; framebuffer->count < count; framebuffer->count++)
        framebuffer->images[framebuffer->count] =
            image_of_view(device, info->pAttachments[framebuffer->count]);
    free(table_add(&device->framebuffers, (uint64_t)*out, framebuffer));
    return result;
}

DESTROYER(ImageView, image_views, keep)
DESTROYER(BufferView, buffer_views, free)
DESTROYER(Framebuffer, framebuffers, free)

void forget_views(device_record *device) {
    table_free(&device->image_views, keep);
    table_free(&device->buffer_views, free);
    table_free(&device->framebuffers, free);
}

const hook view_hooks[] = {
    HOOK(vkCreateImageView, create_image_view),
    HOOK(vkCreateBufferView, create_buffer_view),
    HOOK(vkCreateFramebuffer, create_framebuffer),
    HOOK(vkDestroyImageView, destroy_ImageView),
    HOOK(vkDestroyBufferView, destroy_BufferView),
    HOOK(vkDestroyFramebuffer, destroy_Framebuffer),
    {0},
};
