// Recording transfers, for the script's lists and for the core's own.
#ifndef CHURN_COMMANDS_TRANSFER_H
#define CHURN_COMMANDS_TRANSFER_H

#include "commands/list.h"

// The queue for the core's own copies between the resource and the host.
churn_queue churn_copy_queue(const resource *res);
// Faults unless that queue can copy between the resource and a buffer.
bool churn_check_copyable(churn_resources *resources, churn_queue queue, const resource *res);
// Vulkan wants a buffer offset on a texel block, and a transfer-only queue also on a word.
uint32_t churn_offset_alignment(const texture_shape *shape, churn_aspect aspect);
// A buffer's region that gives no size takes that of the bytes.
bool churn_resolve_upload(churn_resources *resources, const resource *res, uint64_t size,
                          const churn_region *given, churn_region *out);

#endif
