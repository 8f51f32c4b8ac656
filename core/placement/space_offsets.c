// From an offset to its node.
//
// Each block has a tree, ordered by offset, that holds some of its nodes. A search starts at the nearest one
// and walks on, and adds every few nodes that it passes. So no stretch is walked twice at length, and a block
// in which nobody looks for an offset pays nothing.
#include "placement/space_internal.h"

enum { NODES_FOR_EACH_ENTRY = 16 };

typedef struct {
    tree_node link; // its key is the end of the range, which never changes
    space_range range;
} offset_entry;

// Without host memory it does nothing, which only makes later searches slower.
static void add_entry(churn_space *space, space_range range) {
    offset_entry *entry = malloc(sizeof *entry);
    if (!entry) return;
    space_node *node = node_at(space, range);
    *entry = (offset_entry){{.key = node->gap_start}, range};
    churn_tree_insert(&space->blocks.items[node->block].by_offset, &entry->link);
    node->flags |= NODE_INDEXED;
}

void churn_space_unindex(churn_space *space, space_range range) {
    const space_node *node = node_at(space, range);
    tree_node **root = &space->blocks.items[node->block].by_offset;
    tree_node *found = churn_tree_floor(*root, node->gap_start);
    // A copy of a space has the flags, but not the trees.
    if (!found || found->key != node->gap_start) return;
    churn_tree_remove(root, found);
    free(CONTAINER_OF(found, offset_entry, link));
}

static void free_entries(tree_node *root) {
    if (!root) return;
    free_entries(root->left);
    free_entries(root->right);
    free(CONTAINER_OF(root, offset_entry, link));
}

void churn_space_drop_offset_trees(churn_space *space) {
    for (size_t block = 0; block < space->blocks.count; block++) {
        free_entries(space->blocks.items[block].by_offset);
        space->blocks.items[block].by_offset = NULL;
    }
}

// Walks on from `id` by a few nodes at most. True if that reaches the offset.
static bool walk_towards(const churn_space *space, space_range *id, uint64_t offset) {
    for (int passed = 0; passed < NODES_FOR_EACH_ENTRY; passed++) {
        const space_node *node = node_at(space, *id);
        if (!node->next || node->gap_end > offset) return true;
        *id = node->next;
    }
    return false;
}

static bool starts_at_or_before(const churn_space *space, space_range id, space_block block,
                                uint64_t offset) {
    if (id >= space->nodes.count) return false;
    const space_node *node = node_at(space, id);
    return node->flags & NODE_LIVE && node->block == block &&
           (!node->prev || range_offset(space, id) <= offset);
}

space_range churn_space_node_at_offset(churn_space *space, space_block block, uint64_t offset,
                                       space_range guess) {
    if (starts_at_or_before(space, guess, block, offset) && walk_towards(space, &guess, offset)) return guess;
    tree_node *nearest = churn_tree_floor(space->blocks.items[block].by_offset, offset);
    space_range id = nearest ? CONTAINER_OF(nearest, offset_entry, link)->range : head_of(space, block);
    while (!walk_towards(space, &id, offset))
        if (node_at(space, id)->gap_start <= offset) add_entry(space, id);
    return id;
}

space_range churn_space_take_at(churn_space *space, space_block block, uint64_t offset,
                                const space_request *request) {
    space_range gap = churn_space_node_at_offset(space, block, offset, 0);
    const space_node *node = node_at(space, gap);
    if (offset < node->gap_start || !fits(offset, request->size, node->gap_end)) return 0;
    return churn_space_take_in_gap(space, gap, offset, request);
}
