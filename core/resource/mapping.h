// The CPU's own reads and writes of mapped buffers. They never wait.
#ifndef CHURN_RESOURCE_MAPPING_H
#define CHURN_RESOURCE_MAPPING_H

#include "resource/resource.h"

// Faults if the GPU may be at work on those bytes.
bool churn_host_may_touch(churn_resources *resources, resource *buffer, uint64_t offset, uint64_t size,
                          bool write);
// The range must have passed churn_host_may_touch().
bool churn_host_write(churn_resources *resources, resource *buffer, uint64_t offset, const void *bytes,
                      uint64_t size);
bool churn_host_read(churn_resources *resources, const resource *buffer, uint64_t offset, uint64_t size,
                     const void **bytes);

#endif
