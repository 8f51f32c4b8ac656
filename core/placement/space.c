// Taking and giving back ranges, in constant time.
#include "placement/space_internal.h"

#include <assert.h>

static inline uint32_t bin_for(const churn_space *space, const space_node *node) {
    if (is_empty_block(node)) return BIN_EMPTY_BLOCKS;
    if (node->flags & NODE_AVOIDED) return BIN_AVOIDED;
    return bin_of(gap_size(node), (uint32_t)(node->block * space->group_scale >> 32));
}

// Every change to a gap lies between remove_from_bin() and add_to_bin(), and is followed by note_change().
static inline void add_to_bin(churn_space *space, space_range gap) {
    space_node *node = node_at(space, gap);
    uint32_t bin = bin_for(space, node);
    space_range first = space->bins.items[bin];
    node->bin = (uint16_t)bin;
    node->bin_prev = 0;
    node->bin_next = first;
    node_at(space, first)->bin_prev = gap;
    space->bins.items[bin] = gap;
    space->filled_bins[bin / ROW_BINS] |= (uint64_t)1 << bin % ROW_BINS;
    space->filled_rows |= (uint64_t)1 << bin / ROW_BINS;
}

// Whether a gap is first or alone in its bin is as good as random. With branches on that, placement takes an
// eighth longer.
static inline void remove_from_bin(churn_space *space, space_range gap) {
    const space_node *node = node_at(space, gap);
    uint32_t bin = node->bin;
    space_range prev = node->bin_prev, next = node->bin_next;
    node_at(space, next)->bin_prev = prev;
    node_at(space, prev)->bin_next = next;
    space->bins.items[(size_t)bin * !prev] = next; // BIN_NONE unless it was first
    space->filled_bins[bin / ROW_BINS] ^= (uint64_t) !(prev | next) << bin % ROW_BINS;
}

static inline void note_change(churn_space *space, space_range id) {
    if (space->summary) churn_space_outdate_summary(space, id);
}

static inline space_range new_node(churn_space *space) {
    space_range id = space->unused_node;
    if (!id) return (space_range)space->nodes.count++;
    space->unused_node = node_at(space, id)->next;
    return id;
}

static inline void drop_node(churn_space *space, space_range id) {
    remove_from_bin(space, id);
    node_at(space, id)->flags = 0;
    node_at(space, id)->next = space->unused_node;
    space->unused_node = id;
}

space_block churn_space_add_block(churn_space *space, uint64_t size) {
    assert(bin_of(size, BLOCK_GROUPS - 1) < space->bins.count);
    space_block block = space->unused_block ? space->unused_block - 1 : (space_block)space->blocks.count++;
    if (space->unused_block) space->unused_block = space->blocks.items[block].next_unused;
    space->group_scale = ((uint64_t)BLOCK_GROUPS << 32) / space->blocks.count;
    space_range head = new_node(space);
    space->blocks.items[block] = (space_block_state){.size = size, .head = head};
    *node_at(space, head) = (space_node){.gap_end = size, .block = block, .flags = NODE_LIVE};
    add_to_bin(space, head);
    note_change(space, head);
    return block;
}

void churn_space_remove_block(churn_space *space, space_block block) {
    assert(is_empty_block(node_at(space, head_of(space, block))));
    drop_node(space, head_of(space, block));
    note_change(space, head_of(space, block));
    space->blocks.items[block] = (space_block_state){.next_unused = space->unused_block};
    space->unused_block = block + 1;
}

bool churn_space_has_block(const churn_space *space, space_block block) {
    return block < space->blocks.count && space->blocks.items[block].size;
}

space_range churn_space_take_in_gap(churn_space *space, space_range gap, uint64_t offset,
                                    const space_request *request) {
    remove_from_bin(space, gap);
    space_range id = new_node(space);
    space_node *before = node_at(space, gap), *node = node_at(space, id);
    node->gap_start = offset + request->size;
    node->gap_end = before->gap_end;
    node->prev = gap;
    node->next = before->next;
    node->block = before->block;
    node->owner = request->owner;
    node->flags = (uint8_t)(NODE_LIVE | (request->image ? NODE_IMAGE : 0) |
                            (request->movable ? NODE_MOVABLE : 0) | (before->flags & NODE_AVOIDED));
    node->alignment_log2 = (uint8_t)__builtin_ctzll(request->alignment);
    node_at(space, before->next)->prev = id;
    before->next = id;
    before->gap_end = offset;
    add_to_bin(space, gap);
    add_to_bin(space, id);
    note_change(space, gap);
    note_change(space, id);
    return id;
}

void churn_space_give_back(churn_space *space, space_range range) {
    space_node *node = node_at(space, range), *before = node_at(space, node->prev);
    space_range gap = node->prev;
    if (node->flags & NODE_INDEXED) churn_space_unindex(space, range);
    remove_from_bin(space, gap);
    before->gap_end = node->gap_end;
    before->next = node->next;
    node_at(space, node->next)->prev = gap;
    drop_node(space, range);
    add_to_bin(space, gap);
    note_change(space, gap);
    note_change(space, range);
}

void churn_space_avoid(churn_space *space, space_range gap, bool avoided) {
    space_node *node = node_at(space, gap);
    if (avoided == (bool)(node->flags & NODE_AVOIDED)) return;
    space->has_avoided_gaps |= avoided;
    remove_from_bin(space, gap);
    node->flags ^= NODE_AVOIDED;
    add_to_bin(space, gap);
    note_change(space, gap);
}

void churn_space_avoid_all(churn_space *space, bool avoided) {
    unsigned to_change = NODE_LIVE | (avoided ? 0 : NODE_AVOIDED);
    for (space_range id = 1; id < space->nodes.count; id++)
        if ((node_at(space, id)->flags & (NODE_LIVE | NODE_AVOIDED)) == to_change)
            churn_space_avoid(space, id, avoided);
    space->has_avoided_gaps = avoided;
    space->took_avoided_gap = false;
}

void churn_space_pin(churn_space *space, space_range range) {
    node_at(space, range)->flags &= (uint8_t) ~(NODE_MOVABLE | NODE_CANDIDATE);
}

space_place churn_space_place(const churn_space *space, space_range range) {
    return (space_place){range_request(space, range), node_at(space, range)->block,
                         range_offset(space, range)};
}

space_range churn_space_next(const churn_space *space, space_block block, space_range after) {
    return node_at(space, after ? after : head_of(space, block))->next;
}

space_usage churn_space_usage(const churn_space *space) {
    space_usage usage = {0};
    for (size_t i = 0; i < space->blocks.count; i++) {
        const space_block_state *block = &space->blocks.items[i];
        if (!block->size) continue;
        space_block_total *total = is_empty_block(node_at(space, block->head)) ? &usage.empty : &usage.in_use;
        total->count++;
        total->bytes += block->size;
    }
    return usage;
}
