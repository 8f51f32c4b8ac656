#include "views.h"

typedef struct {
    uint32_t count; // 0 if it is imageless
    view_record views[];
} framebuffer_record;

view_record find_view(device_record *device, VkImageView view) {
    const view_record *found = table_find(&device->image_views, (uint64_t)view);
    return found ? *found : (view_record){0};
}

view_record attachment_of(device_record *device, const VkRenderPassBeginInfo *pass, uint32_t index) {
    const framebuffer_record *framebuffer = table_find(&device->framebuffers, (uint64_t)pass->framebuffer);
    if (framebuffer && index < framebuffer->count) return framebuffer->views[index];
    const VkRenderPassAttachmentBeginInfo *given =
        churn_find_in_chain(pass->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
    return find_view(device,
                     given && index < given->attachmentCount ? given->pAttachments[index] : VK_NULL_HANDLE);
}

VkDescriptorBufferInfo range_of_view(device_record *device, VkBufferView view) {
    const VkDescriptorBufferInfo *range = table_find(&device->buffer_views, (uint64_t)view);
    return range ? *range : (VkDescriptorBufferInfo){0};
}

static VkResult VKAPI_CALL create_image_view(VkDevice handle, const VkImageViewCreateInfo *info,
                                             const VkAllocationCallbacks *allocator, VkImageView *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateImageView(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    view_record *view = need_zeroed(sizeof *view);
    *view = (view_record){info->image, info->subresourceRange};
    free(table_add(&device->image_views, (uint64_t)*out, view));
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
    framebuffer_record *framebuffer = need_zeroed(sizeof *framebuffer + count * sizeof(view_record));
    for (; framebuffer->count < count; framebuffer->count++)
        framebuffer->views[framebuffer->count] = find_view(device, info->pAttachments[framebuffer->count]);
    free(table_add(&device->framebuffers, (uint64_t)*out, framebuffer));
    return result;
}

DESTROYER(Framebuffer, framebuffers, free)

void forget_views(device_record *device) {
    table_free(&device->image_views, free);
    table_free(&device->buffer_views, free);
    table_free(&device->framebuffers, free);
}

const hook view_hooks[] = {
    HOOK(vkCreateImageView, create_image_view),
    HOOK(vkCreateBufferView, create_buffer_view),
    HOOK(vkCreateFramebuffer, create_framebuffer),
    HOOK(vkDestroyFramebuffer, destroy_Framebuffer),
    {0},
};
