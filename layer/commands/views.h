// Which buffers and images stand behind views and framebuffers.
#ifndef CHURN_LAYER_COMMANDS_VIEWS_H
#define CHURN_LAYER_COMMANDS_VIEWS_H

#include "../hooks.h"

// These two give zeros for VK_NULL_HANDLE.
VkImage image_of_view(device_record *device, VkImageView view);
VkDescriptorBufferInfo range_of_view(device_record *device, VkBufferView view);

typedef struct {
    uint32_t count; // 0 if it is imageless
    VkImage images[];
} framebuffer_record;

extern const hook view_hooks[];
void forget_views(device_record *device);

#endif
