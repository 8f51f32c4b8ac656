// How tightly a set of allocations could lie in a set of blocks, if every one of them were placed anew. It
// takes plain arrays, so it can judge any allocator's blocks.
//
// The packing is first-fit decreasing, and respects alignment and bufferImageGranularity. What it finds can
// really be laid out; a cleverer packing may now and then do better. Besides sorting, it takes logarithmic
// time for each block that an item goes to, whatever the item's count.
#ifndef CHURN_PLACEMENT_REPACK_H
#define CHURN_PLACEMENT_REPACK_H

#include "placement/space.h"

#include <stddef.h>

// Equal allocations, which are packed in bulk. Smaller allocations can use the padding after only one of
// them.
typedef struct {
    uint64_t size, alignment; // the size is above 0; the alignment is a power of two
    uint64_t count;
    bool image;
} repack_item;

typedef struct {
    const uint64_t *block_sizes;
    size_t block_count;
    const repack_item *items; // in any order
    size_t item_count;
    const space_request *extra; // one more allocation to pack with them, or NULL
    uint64_t granularity;       // a power of two; 0 counts as 1
} repack_input;

typedef struct {
    bool fits; // every allocation found a place; if not, no block counts as empty
    space_block_total empty;
} repack_result;

// `left_empty` is NULL, or gets one answer for each block. False if the host is out of memory.
bool churn_repack(const repack_input *input, repack_result *result, bool *left_empty);

#endif
