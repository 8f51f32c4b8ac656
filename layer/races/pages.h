// Which blocks the pages of a sparse resource are in. All that takes work needs the lock.
//
// Each sparse resource has *addresses*. A buffer's are its offsets, and sparse_binds.c gives an image its
// own.
#ifndef CHURN_LAYER_RACES_PAGES_H
#define CHURN_LAYER_RACES_PAGES_H

#include "work.h"

// Addresses that one call binds to consecutive bytes of a block.
typedef struct page_bind {
    resource_record *resource;
    byte_range addresses;
    VkDeviceMemory memory;
    uint64_t block_key; // 0 for an unbind
    uint64_t offset;
} page_bind;

// Those addresses of a resource that are in one block.
typedef struct {
    VkDeviceMemory memory;
    uint64_t block_key;
    range_set addresses;
    work_point unbound_by; // once they are leaving
} block_pages;

typedef struct page_table {
    const device_record *device;
    hash_map bound;             // a `block_pages` for each block's key
    ARRAY(block_pages) leaving; // what has been unbound, until the program knows that
    range_set gathered;         // empty between calls
    bool is_uncertain;          // pages may have left a block unseen, so `bound` proves nothing

    // Of an image.
    VkExtent3D extent;
    uint32_t mip_levels, aspect_count;
    VkSparseImageMemoryRequirements aspects[4];
    bool has_tiles, has_opaque_texels; // see sparse_binds.c
} page_table;

// For a resource that the driver has created. `image` and `info` are NULL for a buffer.
page_table *new_page_table(const device_record *device, VkImage image, const VkImageCreateInfo *info);
// Call it as the resource ends. It does nothing for one that is not sparse.
void free_page_table(resource_record *resource);

// Makes the work's binds, and tells vkchurn. Call it as the work begins, since binds on several queues take
// effect in the order of their semaphores. A second call does nothing.
void apply_binds(work *pending);
// The program knows the work to be finished.
void release_binds(work *pending);
// The CPU's accesses to sparse memory are not watched, so this counts the bytes that the work is certain to
// touch there as not checked.
void count_unwatched_pages(const work *pending);

#endif
