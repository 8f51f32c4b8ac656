// The inside of a space, for its own files and the move planner.
//
// A node is a taken range together with the gap that follows it, and each block starts with a node that takes
// no bytes. So free space costs no memory, and gaps are joined by construction.
#ifndef CHURN_MEMORY_SPACE_INTERNAL_H
#define CHURN_MEMORY_SPACE_INTERNAL_H

#include "base/array.h"
#include "base/math.h"
#include "memory/space.h"

enum {
    // Gaps are listed by size in bins like a float's values. 32 to a doubling packs as tightly as best fit.
    BIN_BITS = 5,
    BIN_WORDS = (64 << BIN_BITS) / 64,
    BIN_UNLISTED = 0,               // no gap, or a shunned one
    BIN_EMPTY = BIN_WORDS * 64 - 1, // whole blocks; no size reaches this bin
};

enum {
    NODE_IMAGE = 1 << 0,
    NODE_MOVABLE = 1 << 1,
    NODE_LIVE = 1 << 2,
    NODE_CANDIDATE = 1 << 3, // the current plan may move it
    NODE_SHUNNED = 1 << 4,   // a plan is clearing this gap, so it is used only when no other will do
    NODE_FINGER = 1 << 5,    // its block's `finger`
    NODE_ARRIVING = 1 << 6,  // in a planner's copy: it was moved here in this stage
};

typedef struct {
    uint64_t end, limit;            // the gap; the range itself starts at the previous node's limit
    space_range prev, next;         // in the block; a spare node's `next` is the next spare
    space_range bin_prev, bin_next; // in the bin
    space_block block;
    uint32_t owner;
    uint16_t bin;
    uint8_t flags, alignment_log2;
} space_node;

typedef struct {
    uint64_t size;      // 0 once removed
    space_range head;   // once removed, the next spare block plus one
    space_range finger; // where the last search by offset ended
} space_block_state;

typedef struct space_summary space_summary;

struct churn_space {
    ARRAY(space_node) nodes; // node 0 takes the writes to absent neighbours
    space_range spare_node;
    uint32_t spare_block; // plus one
    uint64_t granularity;
    uint64_t *summarized; // for each group of nodes, the summaries that are up to date
    space_summary *summary;
    bool shunning; // some gap may be shunned
    ARRAY(space_block_state) blocks;
    uint64_t used_words, used_bins[BIN_WORDS];
    space_range bins[BIN_WORDS * 64];
};

static inline uint32_t space_bin_of(uint64_t size) {
    uint32_t shift = 63 - BIN_BITS - (uint32_t)__builtin_clzll(size | 1 << BIN_BITS);
    return (shift << BIN_BITS) + (uint32_t)(size >> shift);
}

static inline uint64_t space_gap(const space_node *node) {
    return node->limit - node->end;
}

// Not for a block's head.
static inline uint64_t space_offset(const churn_space *space, space_range range) {
    return space->nodes.items[space->nodes.items[range].prev].limit;
}

static inline uint64_t space_size(const churn_space *space, space_range range) {
    return space->nodes.items[range].end - space_offset(space, range);
}

// The lowest offset for the request after this node's range.
static inline uint64_t space_start_after(const churn_space *space, const space_node *node,
                                         const space_request *request) {
    bool unlike = (node->flags & NODE_IMAGE) != request->image;
    return align_up(node->end, max_u64(request->alignment, unlike ? space->granularity : 1));
}

// The highest end for the request in this node's gap.
static inline uint64_t space_end_before(const churn_space *space, const space_node *node,
                                        const space_request *request) {
    bool unlike = node->next && (space->nodes.items[node->next].flags & NODE_IMAGE) != request->image;
    return unlike ? align_down(node->limit, space->granularity) : node->limit;
}

// Whether the request may lie at this offset, which is no lower than space_start_after().
static inline bool space_ends_in_gap(const churn_space *space, const space_node *node, uint64_t offset,
                                     const space_request *request) {
    uint64_t end = offset + request->size;
    if (end > node->limit) return false;
    // Only the gap's last page can be shared, which saves reading the next node.
    return end <= align_down(node->limit, space->granularity) ||
           end <= space_end_before(space, node, request);
}

// ---- space.c ----

// The node whose gap is the best fit, neither shunned nor a whole block; 0 if there is none.
space_range churn_space_find(churn_space *space, const space_request *request);
// The smallest empty block's head that is large enough, or 0.
space_range churn_space_find_empty(const churn_space *space, uint64_t size);
// Takes bytes of the host's gap, in a prepared space. Both gaps that are left are shunned if that one was.
space_range churn_space_split(churn_space *space, space_range host, uint64_t offset,
                              const space_request *request);
// The last node of `near`'s block whose range starts at or before the offset. It walks from `near`.
space_range churn_space_seek(const churn_space *space, space_range near, uint64_t offset);
void churn_space_shun(churn_space *space, space_range node, bool shunned);
void churn_space_shun_none(churn_space *space);
// The highest bin below this one that lists a gap, or BIN_UNLISTED.
uint32_t churn_space_bin_below(const churn_space *space, uint32_t bin);

// ---- space_storage.c ----

// Gives `copy` the same ranges under the same numbers. False if the host is out of memory.
bool churn_space_copy(churn_space *copy, const churn_space *space);

// ---- space_summary.c ----

enum { SUMMARY_BITS = 5 }; // 32 nodes to a group

// Makes the summaries cover this many nodes. False, with nothing changed, if the host is out of memory.
bool churn_space_resize_summary(churn_space *space, size_t nodes);
void churn_space_free_summary(churn_space *space);
void churn_space_outdate_summary(churn_space *space, space_range node);
// Like churn_space_find(), but any gap that fits, in logarithmic time however many do not.
space_range churn_space_search(churn_space *space, const space_request *request, bool shunned_too);

#endif
