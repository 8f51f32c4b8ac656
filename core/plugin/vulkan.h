// The Vulkan device that interface/vkchurn_vulkan.h describes.
#ifndef CHURN_PLUGIN_VULKAN_H
#define CHURN_PLUGIN_VULKAN_H

#include "allocator/allocator.h"

// Gives NULL if the host is out of memory. `allocator` need not be open yet.
vkchurn_vulkan *churn_vulkan_create(churn_allocator *allocator);
// It does nothing if `vulkan` is NULL.
void churn_vulkan_destroy(vkchurn_vulkan *vulkan);

#endif
