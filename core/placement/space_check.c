// A space's invariants, for tests and fuzzers.
#include "placement/space_internal.h"

static bool belongs_in(const space_node *node, uint32_t bin) {
    if (is_empty_block(node)) return bin == BIN_EMPTY;
    if (node->flags & NODE_SHUNNED) return bin == BIN_UNLISTED;
    return bin == bin_of(space_gap(node), bin / 8 % BLOCK_GROUPS);
}

static bool block_consistent(const churn_space *space, space_block index, size_t *count) {
    const space_block_state *block = &space->blocks.items[index];
    uint64_t offset = 0;
    space_range prev = 0;
    bool finger_found = false;
    for (space_range id = block->head; id; prev = id, id = space->nodes.items[id].next) {
        if (id >= space->nodes.count || ++*count >= space->nodes.count) return false;
        const space_node *node = &space->nodes.items[id];
        if (!(node->flags & NODE_LIVE) || node->prev != prev || node->block != index) return false;
        if ((prev ? node->end <= offset : node->end != 0) || node->limit < node->end) return false;
        if (node->flags & NODE_SHUNNED && !space->shunning) return false;
        if ((id == block->finger) != !!(node->flags & NODE_FINGER)) return false;
        finger_found |= id == block->finger;
        offset = node->limit;
    }
    return offset == block->size && finger_found;
}

// Whether the bins list just the live nodes, each where it belongs.
static bool bins_consistent(const churn_space *space, size_t unseen) {
    const space_node *nodes = space->nodes.items;
    for (uint32_t bin = 0; bin < BINS; bin++) {
        bool marked = space->used_bins[bin / 64] >> bin % 64 & space->used_words >> bin / 64 & 1;
        if (space->bins[bin] && !marked) return false;
        for (const space_range *link = &space->bins[bin]; *link; link = &nodes[*link].bin_next) {
            if (*link >= space->nodes.count || !unseen--) return false;
            const space_node *node = &nodes[*link];
            if (!(node->flags & NODE_LIVE) || node->bin_link != space_link(space, link) ||
                !belongs_in(node, bin))
                return false;
        }
    }
    return !unseen;
}

bool churn_space_consistent(const churn_space *space) {
    size_t count = 0;
    for (space_block block = 0; block < space->blocks.count; block++)
        if (space->blocks.items[block].size && !block_consistent(space, block, &count)) return false;
    size_t live = count;
    for (space_range id = space->spare_node; id; id = space->nodes.items[id].next)
        if (id >= space->nodes.count || ++count >= space->nodes.count || space->nodes.items[id].flags)
            return false;
    return count + 1 == space->nodes.count && bins_consistent(space, live);
}
