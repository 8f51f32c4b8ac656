// A space's invariants.
#ifndef TESTS_SPACE_CHECK_H
#define TESTS_SPACE_CHECK_H

#include "placement/space_internal.h"

// A large gap's group is the one that its block had when the gap last changed, so any is right.
static bool belongs_in(const space_node *node, uint32_t bin) {
    if (is_empty_block(node)) return bin == BIN_EMPTY_BLOCKS;
    if (node->flags & NODE_AVOIDED) return bin == BIN_AVOIDED;
    return bin == bin_of(gap_size(node), bin % ROW_BINS / LARGE_CLASSES);
}

static size_t tree_size(const tree_node *root) {
    return root ? 1 + tree_size(root->left) + tree_size(root->right) : 0;
}

// Adds the block's nodes to `count`.
static bool block_consistent(const churn_space *space, space_block index, size_t *count) {
    const space_block_state *block = &space->blocks.items[index];
    uint64_t offset = 0;
    size_t indexed = 0;
    space_range prev = 0;
    for (space_range id = block->head; id; prev = id, id = node_at(space, id)->next) {
        if (id >= space->nodes.count || ++*count >= space->nodes.count) return false;
        const space_node *node = node_at(space, id);
        if (!(node->flags & NODE_LIVE) || node->prev != prev || node->block != index) return false;
        if ((prev ? node->gap_start <= offset : node->gap_start != 0) || node->gap_end < node->gap_start)
            return false;
        if (node->flags & NODE_AVOIDED && !space->has_avoided_gaps) return false;
        const tree_node *entry =
            node->flags & NODE_INDEXED ? churn_tree_floor(block->by_offset, node->gap_start) : NULL;
        indexed += entry && entry->key == node->gap_start;
        offset = node->gap_end;
    }
    return offset == block->size && indexed == tree_size(block->by_offset);
}

// Whether the bins list just the live nodes, each where it belongs.
static bool bins_consistent(const churn_space *space, size_t live) {
    for (uint32_t bin = BIN_NONE + 1; bin < space->bins.count; bin++) {
        uint32_t row = bin / ROW_BINS;
        if ((space->filled_bins[row] >> bin % ROW_BINS & 1) != (space->bins.items[bin] != 0)) return false;
        if (space->filled_bins[row] && !(space->filled_rows >> row & 1)) return false;
        space_range prev = 0;
        for (space_range id = space->bins.items[bin]; id; prev = id, id = node_at(space, id)->bin_next) {
            if (id >= space->nodes.count || !live--) return false;
            const space_node *node = node_at(space, id);
            if (!(node->flags & NODE_LIVE) || node->bin_prev != prev || node->bin != bin ||
                !belongs_in(node, bin))
                return false;
        }
    }
    return !live;
}

// Walks everything and checks the indexes against it.
static bool churn_space_consistent(const churn_space *space) {
    size_t count = 0;
    for (space_block block = 0; block < space->blocks.count; block++)
        if (space->blocks.items[block].size && !block_consistent(space, block, &count)) return false;
    size_t live = count;
    for (space_range id = space->unused_node; id; id = node_at(space, id)->next)
        if (id >= space->nodes.count || ++count >= space->nodes.count || node_at(space, id)->flags)
            return false;
    return count + 1 == space->nodes.count && bins_consistent(space, live);
}

#endif
