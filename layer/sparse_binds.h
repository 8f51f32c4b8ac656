// Reading and checking the binds of vkQueueBindSparse. races/pages.h follows them from there.
#ifndef CHURN_LAYER_SPARSE_BINDS_H
#define CHURN_LAYER_SPARSE_BINDS_H

#include "races/pages.h"

// The driver has refused these binds, which were followed already. It takes the lock itself.
void doubt_sparse_binds(const device_record *device, const VkBindSparseInfo *info);

// The rest need the lock.

// Replaces each bind's memory with what the driver is to bind, so `copy` must be the layer's own. False if
// the device is out of memory.
bool use_stand_ins(const device_record *device, VkBindSparseInfo *copy);
// Adds the binds to the work, and reports those that do not fit their resource.
void add_sparse_binds(device_record *device, work *pending, const VkBindSparseInfo *info, uint32_t site);

#endif
