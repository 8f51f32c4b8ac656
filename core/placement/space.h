// Placement: which offsets of a pool's blocks are taken. Arithmetic only; it knows nothing of Vulkan.
#ifndef CHURN_PLACEMENT_SPACE_H
#define CHURN_PLACEMENT_SPACE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct churn_space churn_space;
typedef uint32_t space_range; // 0 is none
typedef uint32_t space_block; // small, and reused after removal

typedef struct {
    uint64_t size, alignment; // the size is above 0; the alignment is a power of two
    uint32_t owner;
    bool image; // images and buffers share no page of `granularity` bytes
    bool movable;
} space_request;

typedef struct {
    space_request request;
    space_block block;
    uint64_t offset;
} space_place;

typedef struct {
    uint64_t size;
    space_block block;
} space_share;

// NULL if the host is out of memory.
churn_space *churn_space_create(uint64_t granularity);
void churn_space_destroy(churn_space *space);

// Gets the host memory that one added block and one taken range need, so that neither can fail for want of
// it.
bool churn_space_prepare(churn_space *space);
space_block churn_space_add_block(churn_space *space, uint64_t size);
// The block must be empty.
void churn_space_remove_block(churn_space *space, space_block block);

// 0 only if no free range is large enough once aligned. An empty block is the last resort.
space_range churn_space_take(churn_space *space, const space_request *request);
// 0 unless those bytes are free. Neighbours' granularity is not checked. Constant time for ascending offsets.
space_range churn_space_take_at(churn_space *space, space_block block, uint64_t offset,
                                const space_request *request);
void churn_space_give_back(churn_space *space, space_range range);
// Keeps the range out of every plan from now on.
void churn_space_pin(churn_space *space, space_range range);

space_place churn_space_place(const churn_space *space, space_range range);
// What a range takes of which block: all that counting needs, and cheaper than its whole place.
space_share churn_space_share(const churn_space *space, space_range range);
// The taken range that follows `after` in the block, or its first if `after` is 0; 0 past the last.
space_range churn_space_next(const churn_space *space, space_block block, space_range after);
// Exact, and never a scan of the ranges.
uint64_t churn_space_largest_free(churn_space *space);
// Walks everything and checks the index against it.
bool churn_space_consistent(const churn_space *space);

#endif
