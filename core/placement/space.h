// Placement: which offsets of a pool's blocks are taken. Arithmetic only; it knows nothing of Vulkan.
//
// A *space* is the blocks of one pool. A *range* is the bytes that one request has taken, and a *gap* is the
// free bytes between two ranges. A range's *kind* is whether it is an image or a buffer.
//
// Where a range goes depends on nothing but the calls that changed the space before. Recordings rely on that,
// so the choices must stay the same from one release to the next.
#ifndef CHURN_PLACEMENT_SPACE_H
#define CHURN_PLACEMENT_SPACE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct churn_space churn_space;
typedef uint32_t space_range; // 0 is none
typedef uint32_t space_block; // small, and reused after removal

typedef struct {
    uint64_t size, alignment; // the size is above 0; the alignment is a power of two
    uint32_t owner;           // the caller's own number for the range
    bool image;               // images and buffers share no page of `granularity` bytes
    bool movable;
} space_request;

typedef struct {
    space_request request;
    space_block block;
    uint64_t offset;
} space_place;

// A number of blocks, and the sum of their sizes.
typedef struct {
    uint64_t count, bytes;
} space_block_total;

typedef struct {
    space_block_total in_use, empty;
} space_usage;

// `granularity` is bufferImageGranularity. NULL if the host is out of memory.
churn_space *churn_space_create(uint64_t granularity);
void churn_space_destroy(churn_space *space);

// Adding a block and taking a range never fail for want of host memory, because one of these is called first.
// Both return false if the host is out of memory.
// Gets what one taken range needs.
bool churn_space_prepare(churn_space *space);
// Gets what one added block of this size needs, and one taken range too.
bool churn_space_prepare_block(churn_space *space, uint64_t size);

space_block churn_space_add_block(churn_space *space, uint64_t size);
// The block must be empty.
void churn_space_remove_block(churn_space *space, space_block block);
// False once it has been removed.
bool churn_space_has_block(const churn_space *space, space_block block);

// 0 only if no gap is large enough once aligned. An empty block is the last resort.
space_range churn_space_take(churn_space *space, const space_request *request);
// Exactly whether churn_space_take() would succeed. Asking changes no later choice.
bool churn_space_fits(churn_space *space, const space_request *request);
// 0 unless those bytes are free. Neighbours' granularity is not checked. Takes logarithmic time on average,
// for offsets in any order.
space_range churn_space_take_at(churn_space *space, space_block block, uint64_t offset,
                                const space_request *request);
void churn_space_give_back(churn_space *space, space_range range);
// Keeps the range out of every plan from now on.
void churn_space_pin(churn_space *space, space_range range);

space_place churn_space_place(const churn_space *space, space_range range);
// The taken range that follows `after` in the block, or its first if `after` is 0; 0 past the last.
space_range churn_space_next(const churn_space *space, space_block block, space_range after);
// The size of the largest gap, which may be an empty block. Exact, and never a scan of the ranges.
uint64_t churn_space_largest_gap(churn_space *space);
// Takes time in proportion to the blocks.
space_usage churn_space_usage(const churn_space *space);

#endif
