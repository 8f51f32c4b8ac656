// Garbage in images whose contents the program discards: by a change from the layout UNDEFINED, or by
// DONT_CARE. A real driver often keeps the contents, so the layer clears the image in the program's command
// buffer. Each of these does nothing unless the driver is dirty.
#ifndef CHURN_LAYER_HOSTILE_DISCARDS_H
#define CHURN_LAYER_HOSTILE_DISCARDS_H

#include "../commands/recording.h"

// Gives the image the usage that a clear takes. False if it cannot be cleared.
bool make_spoilable(const device_record *device, VkImageCreateInfo *info);

// A change of layout that waits for all earlier commands, and that all later ones wait for.
void change_layout(const device_record *device, VkCommandBuffer commands, VkImage image,
                   VkImageSubresourceRange range, VkImageLayout from, VkImageLayout to);

// These two come after the driver's command.
void spoil_after_barriers(recording *r, uint32_t count, const VkImageMemoryBarrier *barriers);
void spoil_after_dependency(recording *r, const VkDependencyInfo *dependency);
// These two come before it.
void spoil_before_render_pass(recording *r, const VkRenderPassBeginInfo *info);
void spoil_before_rendering(recording *r, const VkRenderingInfo *info);
// This comes after the command that ends either.
void spoil_after_pass(recording *r);

extern const hook discard_hooks[];

#endif
