// The arguments of one vkQueueBindSparse.
#ifndef CHURN_ENCODE_BINDS_H
#define CHURN_ENCODE_BINDS_H

#include "resource/sparse.h"

// A zeroed one is empty. Each of the first three arrays counts off the binds of one of the others.
typedef struct {
    ARRAY(VkSparseBufferMemoryBindInfo) buffers;
    ARRAY(VkSparseImageMemoryBindInfo) images;
    ARRAY(VkSparseImageOpaqueMemoryBindInfo) tails;
    ARRAY(VkSparseMemoryBind) buffer_ranges, tail_ranges;
    ARRAY(VkSparseImageMemoryBind) tiles;
} sparse_binds;

// False if the host is out of memory.
bool churn_binds_add(sparse_binds *binds, const resource *res, const page_binding *page);
// It has no semaphores, and points into `binds`.
VkBindSparseInfo churn_binds_info(sparse_binds *binds);
void churn_binds_free(sparse_binds *binds);

#endif
