// The inside of a space, for its own files and the move planner.
//
// A node is a taken range together with the gap that follows it, and each block starts with a node that takes
// no bytes. So free space costs no memory, and gaps are joined by construction.
#ifndef CHURN_PLACEMENT_SPACE_INTERNAL_H
#define CHURN_PLACEMENT_SPACE_INTERNAL_H

#include "base/array.h"
#include "base/math.h"
#include "placement/space.h"

// Gaps are listed in bins, 64 to each doubling of size, with a word that marks those in use. A search takes
// the lowest mark that is large enough.
// - Small gaps have 64 grades of size, since many small ranges waste little only if each fits closely.
// - Large gaps have 8 grades for each of 8 groups of blocks, so that early blocks are filled first. Best fit
//   would scatter large ranges over all blocks, and leave none cheap to empty.
// A grade is numbered as its first bin. A bin that runs empty may keep its mark until a search comes across
// it.
enum {
    LARGE_GAP_LOG2 = 16,
    FIRST_LARGE_BIN = (LARGE_GAP_LOG2 - 5) * 64,
    BLOCK_GROUPS = 8,
    BIN_WORDS = 64,
    BINS = BIN_WORDS * 64,
    BIN_UNLISTED = 0,     // no gap, or a shunned one
    BIN_EMPTY = BINS - 1, // whole blocks; no size reaches this word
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
    uint64_t end, limit;    // the gap; the range itself starts at the previous node's limit
    space_range prev, next; // in the block; a spare node's `next` is the next spare
    space_range bin_next;
    uint32_t bin_link; // what points at it in its bin, as an index into `bins`
    space_block block;
    uint32_t owner;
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
    space_range *bins;       // one allocation with the nodes, which follow
    space_range spare_node;
    uint32_t spare_block; // plus one
    uint64_t granularity;
    uint64_t group_scale; // turns a block into its group
    uint64_t *summarized; // for each group of nodes, the summaries that are up to date
    space_summary *summary;
    bool shunning; // some gap may be shunned
    bool intruded; // and one of those had to be taken
    ARRAY(space_block_state) blocks;
    uint64_t used_words, used_bins[BIN_WORDS];
};

// Like a float: an exponent picks the word, and the size's leading 7 bits, or 4 for a large gap, the bit.
// Large and small come at random, so a mask stands in for the branch.
static inline uint32_t bin_of(uint64_t gap, uint32_t group) {
    uint32_t exponent = (63 ^ (uint32_t)__builtin_clzll(gap | 64)) - 6;
    uint32_t if_large = -(uint32_t)(gap >> LARGE_GAP_LOG2 != 0);
    uint32_t leading = (uint32_t)(gap >> (exponent + (if_large & 3)));
    return exponent * 64 + leading + (if_large & (64 - 8 + group * 8));
}

static inline uint32_t grade_of(uint64_t size) {
    return bin_of(size, 0);
}

// The bins of a word's first grade, and all those of its first group.
static const uint64_t first_grade_bins[2] = {1, 0x0101010101010101}, first_group_bins[2] = {UINT64_MAX, 0xFF};

static inline uint32_t space_link(const churn_space *space, const space_range *link) {
    return (uint32_t)(link - space->bins);
}

static inline bool is_empty_block(const space_node *node) {
    return !(node->prev | node->next);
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

static inline space_request space_request_of(const churn_space *space, space_range range) {
    const space_node *node = &space->nodes.items[range];
    return (space_request){.size = space_size(space, range),
                           .alignment = (uint64_t)1 << node->alignment_log2,
                           .owner = node->owner,
                           .image = node->flags & NODE_IMAGE,
                           .movable = node->flags & NODE_MOVABLE};
}

// The lowest offset for the request after this node's range.
static inline uint64_t space_start_after(const churn_space *space, const space_node *node,
                                         const space_request *request) {
    uint64_t unlike = -(uint64_t)((node->flags & NODE_IMAGE) ^ request->image);
    uint64_t low_bits = (request->alignment - 1) | ((space->granularity - 1) & unlike);
    return (node->end + low_bits) & ~low_bits;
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

static inline bool space_fits_after(const churn_space *space, space_range id, const space_request *request) {
    const space_node *node = &space->nodes.items[id];
    return space_ends_in_gap(space, node, space_start_after(space, node, request), request);
}

// The preferred marked bin of this grade or above; BIN_EMPTY if there is none.
static inline uint32_t space_bin_from(churn_space *space, uint32_t grade) {
    uint32_t index = grade / 64, large = grade >= FIRST_LARGE_BIN;
    uint64_t word = space->used_bins[index] &
                    first_grade_bins[large] * (first_group_bins[large] & UINT64_MAX << grade % 64);
    while (!word) { // the last word is always marked
        index = (uint32_t)__builtin_ctzll(space->used_words & ~(uint64_t)1 << index);
        word = space->used_bins[index];
        if (!word) space->used_words &= ~((uint64_t)1 << index);
    }
    return index * 64 + (uint32_t)__builtin_ctzll(word);
}

static inline void space_unmark_bin(churn_space *space, uint32_t bin) {
    space->used_bins[bin / 64] &= ~((uint64_t)1 << bin % 64);
}

// The preferred bin of this grade or above that lists a gap; BIN_EMPTY if there is none.
static inline uint32_t space_filled_bin_from(churn_space *space, uint32_t grade) {
    uint32_t bin;
    while ((bin = space_bin_from(space, grade)) != BIN_EMPTY && !space->bins[bin])
        space_unmark_bin(space, bin);
    return bin;
}

// A gap of this grade may well fit: most gaps end on a multiple of the alignment.
static inline uint32_t likely_grade(const space_request *request) {
    return grade_of(align_up(request->size, request->alignment));
}

// Only granularity can keep the request out of a gap of this grade.
static inline uint32_t ample_grade(const space_request *request) {
    return grade_of(request->size + request->alignment - 1) + 1;
}

// ---- space.c ----

// Takes bytes of the host's gap, in a prepared space. Both gaps that are left are shunned if that one was.
space_range churn_space_split(churn_space *space, space_range host, uint64_t offset,
                              const space_request *request);
// The last node of `near`'s block whose range starts at or before the offset. It walks from `near`.
space_range churn_space_seek(const churn_space *space, space_range near, uint64_t offset);
void churn_space_shun(churn_space *space, space_range id, bool shunned);
void churn_space_shun_all(churn_space *space, bool shunned);

// ---- space_find.c ----

// The node whose gap is about the best fit, neither shunned nor a whole block; 0 if there is none. Unless
// `for_certain`, it may overlook a gap that only just fits among many that do not.
space_range churn_space_find(churn_space *space, const space_request *request, bool for_certain);
// The smallest empty block's head that is large enough, or 0.
space_range churn_space_find_empty(const churn_space *space, uint64_t size);
// Fills in the nodes of about the largest gaps that are not shunned, largest first, and returns how many.
size_t churn_space_large_gaps(churn_space *space, space_range *gaps, size_t capacity);

// ---- space_storage.c ----

// Gives `copy` the same ranges under the same numbers; it may start zeroed. False if the host is out of
// memory.
bool churn_space_copy(churn_space *copy, const churn_space *space);

// ---- space_summary.c ----

enum { SUMMARY_BITS = 5 }; // 32 nodes to a group

// Makes the summaries cover this many nodes. False, with nothing changed, if the host is out of memory.
bool churn_space_resize_summary(churn_space *space, size_t nodes);
void churn_space_free_summary(churn_space *space);
void churn_space_outdate_summary(churn_space *space, space_range node);
// Like churn_space_find(), but any gap that fits, in logarithmic time however many do not.
space_range churn_space_search(churn_space *space, const space_request *request, bool shunned_too);
uint64_t churn_space_search_largest(churn_space *space);

#endif
