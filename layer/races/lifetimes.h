// Resources and blocks as they come and go, and the fault in_use. All of this needs the lock, and leaves the
// guards up to date.
#ifndef CHURN_LAYER_RACES_LIFETIMES_H
#define CHURN_LAYER_RACES_LIFETIMES_H

#include "../objects.h"

// The plane has its offset, and the resource its size.
void bind_plane(block_record *block, resource_record *resource, plane_record *plane);

// These two take the record. They give false if the caller must not pass the call on to the driver, as work
// may still use the object. It is then destroyed once that has finished.
bool end_resource(device_record *device, resource_record *resource, const VkAllocationCallbacks *allocator);
bool end_block(device_record *device, block_record *block, bool is_freed,
               const VkAllocationCallbacks *allocator);
// All of Vulkan's functions that destroy a device's object are called alike.
typedef PFN_vkDestroyBuffer any_destroyer;
void postpone(device_record *device, any_destroyer destroy, uint64_t handle,
              const VkAllocationCallbacks *allocator);
// Destroys those objects whose work has finished, or all.
void destroy_postponed(device_record *device, bool all);

// Reports all that the block shows so far, as nothing may look at it again.
void check_for_last_time(block_record *block);
// Something out of sight can write to the block from now on.
void share_block(block_record *block);

#endif
