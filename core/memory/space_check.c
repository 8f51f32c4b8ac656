// A space's invariants, for tests and fuzzers.
#include "memory/space_internal.h"

static bool in_right_bin(const space_node *node) {
    if (!node->prev && !node->next) return node->bin == BIN_EMPTY;
    return node->bin == (node->flags & NODE_SHUNNED ? BIN_UNLISTED : space_bin_of(space_gap(node)));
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
        if (!in_right_bin(node) || (node->flags & NODE_SHUNNED && !space->shunning)) return false;
        if ((id == block->finger) != !!(node->flags & NODE_FINGER)) return false;
        finger_found |= id == block->finger;
        offset = node->limit;
    }
    return offset == block->size && finger_found;
}

// Whether the bins list just the live nodes that belong in one.
static bool bins_consistent(const churn_space *space) {
    const space_node *nodes = space->nodes.items;
    size_t unseen = 0;
    for (size_t id = 1; id < space->nodes.count; id++)
        unseen += nodes[id].flags & NODE_LIVE && nodes[id].bin != BIN_UNLISTED;

    for (uint32_t bin = BIN_UNLISTED + 1; bin <= BIN_EMPTY; bin++) {
        uint64_t word = space->used_bins[bin / 64];
        if (!space->bins[bin] != !(word >> bin % 64 & 1)) return false;
        if (!word != !(space->used_words >> bin / 64 & 1)) return false;
        for (space_range prev = 0, id = space->bins[bin]; id; prev = id, id = nodes[id].bin_next) {
            if (id >= space->nodes.count || !unseen-- || !(nodes[id].flags & NODE_LIVE)) return false;
            if (nodes[id].bin != bin || nodes[id].bin_prev != prev) return false;
        }
    }
    return !unseen;
}

bool churn_space_consistent(const churn_space *space) {
    size_t count = 0;
    for (space_block block = 0; block < space->blocks.count; block++)
        if (space->blocks.items[block].size && !block_consistent(space, block, &count)) return false;
    for (space_range id = space->spare_node; id; id = space->nodes.items[id].next)
        if (id >= space->nodes.count || ++count >= space->nodes.count || space->nodes.items[id].flags)
            return false;
    return count + 1 == space->nodes.count && bins_consistent(space);
}
