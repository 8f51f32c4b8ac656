// The inside of a space, for its own files and the planner.
//
// A node is a taken range together with the gap that follows it, and each block starts with a head: a node
// that takes no bytes. So free space costs no memory, and neighbouring gaps never need to be merged. A gap is
// named by the node that it follows.
//
// Three indexes lead to a node: the bins, by the size of its gap (below); the summaries, for what the bins
// cannot answer exactly (space_summary.c); and a tree by offset (space_offsets.c).
#ifndef CHURN_PLACEMENT_SPACE_INTERNAL_H
#define CHURN_PLACEMENT_SPACE_INTERNAL_H

#include "base/array.h"
#include "base/math.h"
#include "base/tree.h"
#include "placement/space.h"

// As in TLSF, gaps are listed in bins, with one row of 64 bins for each doubling of size.
// - A row of small gaps has 64 size classes, since many small ranges waste little only if each fits closely.
// - A row of large gaps has 8 size classes for each of 8 groups of blocks, and a search prefers the earliest
//   group. Best fit would scatter large ranges over all blocks, and leave none cheap to empty.
// A group is an eighth of the block numbers. A size class has the number of its first bin.
enum {
    ROW_BINS = 64,
    MAX_ROWS = 64,
    BLOCK_GROUPS = 8,
    LARGE_CLASSES = ROW_BINS / BLOCK_GROUPS,
    LARGE_GAP_LOG2 = 16,
    FIRST_LARGE_BIN = (LARGE_GAP_LOG2 - 4) * ROW_BINS,
    // The first row holds these three special bins, which no search for a size looks at.
    BIN_NONE = 0, // it lists nothing; remove_from_bin() writes to it to save a branch
    BIN_AVOIDED = 1,
    BIN_EMPTY_BLOCKS = 2, // the heads of empty blocks
};

enum {
    NODE_IMAGE = 1 << 0,
    NODE_MOVABLE = 1 << 1,   // it is not pinned, so a plan that is made now may move it
    NODE_LIVE = 1 << 2,      // it is in a block, and not on the list of unused nodes
    NODE_INDEXED = 1 << 3,   // it may be in its block's tree by offset
    NODE_AVOIDED = 1 << 4,   // a plan is clearing this gap, so it is used only when no other will do
    NODE_CANDIDATE = 1 << 5, // the current plan may move it
    NODE_ARRIVING = 1 << 6,  // in a planner's copy: it was moved here in this phase
};

typedef struct {
    uint64_t gap_start, gap_end; // the range runs from the previous node's `gap_end` to this `gap_start`
    space_range prev, next;      // in the block; an unused node's `next` is the next unused one
    space_range bin_prev, bin_next;
    space_block block;
    uint32_t owner;
    uint16_t bin;
    uint8_t flags, alignment_log2;
} space_node;

typedef struct {
    uint64_t size; // 0 once removed
    space_range head;
    uint32_t next_unused; // once removed: the next unused block number, plus one
    tree_node *by_offset;
} space_block_state;

typedef struct space_summary space_summary;

struct churn_space {
    ARRAY(space_node) nodes; // node 0 stands for none, and takes the writes to absent neighbours
    ARRAY(space_block_state) blocks;
    ARRAY(space_range) bins; // the first gap of each; only as many rows as the largest block needs
    space_range unused_node; // the first of the nodes that can be used again
    uint32_t unused_block;   // the same for block numbers, plus one
    uint64_t granularity;
    uint64_t group_scale;   // BLOCK_GROUPS over the number of blocks, with 32 bits after the point
    space_summary *summary; // NULL until a question needs one
    bool has_avoided_gaps;
    bool took_avoided_gap; // a request fitted nowhere else, which tells the plan that its draft is spoilt
    uint64_t filled_bins[MAX_ROWS]; // a bit for each bin that lists a gap
    // The same by row. A bit is cleared only when a search finds its row empty, which saves 4% of the time.
    uint64_t filled_rows;
};

static inline space_node *node_at(const churn_space *space, space_range id) {
    return &space->nodes.items[id];
}

static inline space_range head_of(const churn_space *space, space_block block) {
    return space->blocks.items[block].head;
}

static inline bool is_empty_block(const space_node *node) {
    return !node->prev && !node->next;
}

static inline uint64_t gap_size(const space_node *node) {
    return node->gap_end - node->gap_start;
}

// The next three are not for a block's head.
static inline uint64_t range_offset(const churn_space *space, space_range range) {
    return node_at(space, node_at(space, range)->prev)->gap_end;
}

static inline uint64_t range_size(const churn_space *space, space_range range) {
    return node_at(space, range)->gap_start - range_offset(space, range);
}

static inline space_request range_request(const churn_space *space, space_range range) {
    const space_node *node = node_at(space, range);
    return (space_request){.size = range_size(space, range),
                           .alignment = (uint64_t)1 << node->alignment_log2,
                           .owner = node->owner,
                           .image = node->flags & NODE_IMAGE,
                           .movable = node->flags & NODE_MOVABLE};
}

static inline bool is_other_kind(const space_node *node, const space_request *request) {
    return (bool)(node->flags & NODE_IMAGE) != request->image;
}

// The lowest offset that alignment and granularity allow the request in this gap.
static inline uint64_t lowest_offset(const churn_space *space, space_range gap,
                                     const space_request *request) {
    const space_node *node = node_at(space, gap);
    uint64_t page = is_other_kind(node, request) ? space->granularity : 1;
    return align_up(node->gap_start, max_u64(request->alignment, page));
}

// The highest end that granularity allows the request in this gap.
static inline uint64_t highest_end(const churn_space *space, space_range gap, const space_request *request) {
    const space_node *node = node_at(space, gap);
    uint64_t last_page = align_down(node->gap_end, space->granularity);
    if (last_page == node->gap_end || !node->next) return node->gap_end;
    return is_other_kind(node_at(space, node->next), request) ? last_page : node->gap_end;
}

static inline bool fits_gap(const churn_space *space, space_range gap, const space_request *request) {
    return lowest_offset(space, gap, request) + request->size <= highest_end(space, gap, request);
}

// Like a float: the size's exponent picks the row, and its leading 7 bits, or 4 if it is large, the class.
// Large and small gaps come at random, so a mask stands in for the branch. That saves a tenth of the time.
static inline uint32_t bin_of(uint64_t size, uint32_t group) {
    uint32_t exponent = (63 ^ (uint32_t)__builtin_clzll(size | ROW_BINS)) - 6;
    uint32_t if_large = -(uint32_t)(size >> LARGE_GAP_LOG2 != 0);
    uint32_t leading_bits = (uint32_t)(size >> (exponent + (if_large & 3))); // up to 127, or 8 to 15 if large
    return (exponent + 1) * ROW_BINS + leading_bits + (if_large & (ROW_BINS - 8 + group * LARGE_CLASSES));
}

// ---- space.c ----

// Takes bytes of the gap, in a prepared space. The two gaps that are left are avoided if that one was.
space_range churn_space_take_in_gap(churn_space *space, space_range gap, uint64_t offset,
                                    const space_request *request);
void churn_space_avoid(churn_space *space, space_range gap, bool avoided);
void churn_space_avoid_all(churn_space *space, bool avoided);

// ---- space_find.c ----

// A gap that is about the best fit, neither avoided nor an empty block; 0 if there is none. Unless
// `for_certain`, it may overlook a gap that only just fits among many that do not.
space_range churn_space_find(churn_space *space, const space_request *request, bool for_certain);
// The head of the smallest empty block that is large enough, or 0.
space_range churn_space_find_empty(const churn_space *space, uint64_t size);
// Fills in about the largest gaps that are not avoided, largest first, and returns how many.
size_t churn_space_large_gaps(const churn_space *space, space_range *gaps, size_t capacity);

// ---- space_offsets.c ----

// The last node of the block whose range starts at or before the offset. `guess` may be any number: if it is
// that node, or one shortly before it, the answer comes in constant time.
space_range churn_space_node_at_offset(churn_space *space, space_block block, uint64_t offset,
                                       space_range guess);
void churn_space_unindex(churn_space *space, space_range range);
void churn_space_drop_offset_trees(churn_space *space);

// ---- space_storage.c ----

// Gives `copy` the same ranges under the same numbers. False if the host is out of memory.
bool churn_space_copy(churn_space *copy, const churn_space *space);

// ---- space_summary.c ----

// Any gap that fits, other than an empty block, in logarithmic time however many nearly do; or 0.
space_range churn_space_search(churn_space *space, const space_request *request, bool avoided_too);
// Only for a space that has a summary.
void churn_space_outdate_summary(churn_space *space, space_range node);
void churn_space_drop_summary(churn_space *space);

#endif
