// The CPU's own reads and writes of mapped buffers. They never wait.
#ifndef CHURN_RESOURCE_MAPPING_H
#define CHURN_RESOURCE_MAPPING_H

#include "resource/resource.h"

// Faults if the GPU may be at work on those bytes, or if they hold nothing to read.
bool churn_host_may_touch(churn_resources *resources, resource *buffer, uint64_t offset, uint64_t size,
                          bool write);
// These two flush and invalidate by themselves. The range must have passed churn_host_may_touch().
// A write is of ranges in rising order, all or none. `bytes` starts where the first does, and has their gaps.
bool churn_host_write(churn_resources *resources, resource *buffer, const byte_range *ranges, size_t count,
                      const void *bytes);
bool churn_host_read(churn_resources *resources, const resource *buffer, uint64_t offset, uint64_t size,
                     const void **bytes);

// Call when a mapped buffer has been placed or has moved. `memory` is its range, or its heap's.
void churn_note_mapped_place(const churn_resources *resources, resource *buffer, const ledger_range *memory);

// The list `gpu_written_buffers` has each mapped buffer that may have a write which the host cannot see yet.
void churn_add_to_gpu_written(churn_resources *resources, resource *buffer);
void churn_remove_from_gpu_written(resource *buffer);

#endif
