// Which buffers and images stand behind views and framebuffers.
#ifndef CHURN_LAYER_COMMANDS_VIEWS_H
#define CHURN_LAYER_COMMANDS_VIEWS_H

#include "../hooks.h"

typedef struct {
    VkImage image;
    VkImageSubresourceRange range;
} view_record;

// These give zeros for VK_NULL_HANDLE, and the last also for an index past the pass's attachments.
view_record find_view(device_record *device, VkImageView view);
VkDescriptorBufferInfo range_of_view(device_record *device, VkBufferView view);
view_record attachment_of(device_record *device, const VkRenderPassBeginInfo *pass, uint32_t index);

// Views are destroyed in resources.c, as held work may put that off.
extern const hook view_hooks[];
void forget_views(device_record *device);

#endif
