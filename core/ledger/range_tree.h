// Byte ranges in order of offset. They may overlap.
//
// It is a treap whose nodes summarize their subtrees. A change only marks the summaries above it as outdated,
// and they are worked out when a query needs them, so ranges that never overlap cost one descent each.
#ifndef CHURN_LEDGER_RANGE_TREE_H
#define CHURN_LEDGER_RANGE_TREE_H

#include "base/api.h"

typedef struct range_node {
    struct range_node *left, *right, *parent;
    uint64_t offset, end; // the caller sets these two, with offset < end
    uint32_t priority;
    bool outdated; // the summary below; if a node's is, so are those of all its ancestors
    uint64_t lowest_offset, highest_end, largest_gap;
} range_node;

// A zeroed tree is empty.
typedef struct {
    range_node *root;
    churn_rng priorities;
    bool has_overlaps; // stays set until the tree is empty
} range_tree;

typedef struct {
    range_node *before, *after;
} range_neighbours;

// `overlaps` says whether the node shares bytes with one in the tree.
void churn_range_tree_insert(range_tree *tree, range_node *node, bool overlaps);
void churn_range_tree_remove(range_tree *tree, range_node *node);

// The last node that starts at or before the offset, and the first that starts after it.
range_neighbours churn_range_tree_neighbours(const range_tree *tree, uint64_t offset);
// Steps through the nodes that share bytes with [begin, end), in order. Start with `previous` NULL.
range_node *churn_range_tree_next(range_tree *tree, const range_node *previous, uint64_t begin, uint64_t end);
// How many bytes of [begin, end) some node covers.
uint64_t churn_range_tree_covered(range_tree *tree, uint64_t begin, uint64_t end);
// The longest run of [0, size) that no node covers.
uint64_t churn_range_tree_largest_gap(range_tree *tree, uint64_t size);

#define FOR_EACH_RANGE_NODE(each, tree, begin, end)                                                          \
    for (range_node *each = NULL; ((each) = churn_range_tree_next(tree, each, begin, end));)

#endif
