#include "ledger/range_tree.h"

#include "base/math.h"

static void mark_outdated(range_node *node) {
    for (; node && !node->outdated; node = node->parent)
        node->outdated = true;
}

static range_node **link_to(range_tree *tree, const range_node *node) {
    if (!node->parent) return &tree->root;
    return node->parent->left == node ? &node->parent->left : &node->parent->right;
}

// Makes the node its parent's parent, and keeps the order. The parent must be outdated already.
static void rotate_up(range_tree *tree, range_node *node) {
    range_node *parent = node->parent;
    bool is_left = parent->left == node;
    range_node **inner = is_left ? &node->right : &node->left;
    *link_to(tree, parent) = node;
    node->parent = parent->parent;
    *(is_left ? &parent->left : &parent->right) = *inner;
    if (*inner) (*inner)->parent = parent;
    *inner = parent;
    parent->parent = node;
    node->outdated = true;
}

void churn_range_tree_insert(range_tree *tree, range_node *node, bool overlaps) {
    range_node *parent = NULL, **link = &tree->root;
    while (*link) {
        parent = *link;
        link = node->offset < parent->offset ? &parent->left : &parent->right;
    }
    *node = (range_node){.parent = parent,
                         .offset = node->offset,
                         .end = node->end,
                         .priority = (uint32_t)churn_rng_next(&tree->priorities)};
    *link = node;
    mark_outdated(node);
    while (node->parent && node->parent->priority < node->priority)
        rotate_up(tree, node);
    tree->has_overlaps |= overlaps;
}

void churn_range_tree_remove(range_tree *tree, range_node *node) {
    mark_outdated(node);
    while (node->left && node->right)
        rotate_up(tree, node->left->priority > node->right->priority ? node->left : node->right);
    range_node *child = node->left ? node->left : node->right;
    *link_to(tree, node) = child;
    if (child) child->parent = node->parent;
    if (!tree->root) tree->has_overlaps = false;
}

// The largest gap among the subtree's ranges, if all bytes below `covered` count as covered. It descends only
// where a range from further left reaches into the subtree.
static uint64_t largest_gap_from(const range_node *node, uint64_t covered) {
    if (!node || covered >= node->highest_end) return 0;
    if (covered <= node->lowest_offset) return max_u64(node->lowest_offset - covered, node->largest_gap);
    uint64_t largest = largest_gap_from(node->left, covered);
    if (node->left) covered = max_u64(covered, node->left->highest_end);
    if (node->offset > covered) largest = max_u64(largest, node->offset - covered);
    return max_u64(largest, largest_gap_from(node->right, max_u64(covered, node->end)));
}

static void summarize(range_node *node) {
    if (!node || !node->outdated) return;
    summarize(node->left);
    summarize(node->right);
    const range_node *left = node->left;
    uint64_t covered = left ? left->highest_end : node->offset;
    uint64_t gap_before = node->offset > covered ? node->offset - covered : 0;
    covered = max_u64(covered, node->end);
    node->lowest_offset = left ? left->lowest_offset : node->offset;
    node->highest_end = max_u64(covered, node->right ? node->right->highest_end : 0);
    node->largest_gap =
        max_u64(max_u64(left ? left->largest_gap : 0, gap_before), largest_gap_from(node->right, covered));
    node->outdated = false;
}

uint64_t churn_range_tree_largest_gap(range_tree *tree, uint64_t size) {
    if (!tree->root) return size;
    summarize(tree->root);
    return max_u64(largest_gap_from(tree->root, 0), size - tree->root->highest_end);
}

range_neighbours churn_range_tree_neighbours(const range_tree *tree, uint64_t offset) {
    range_neighbours found = {0};
    for (range_node *node = tree->root; node; node = node->offset <= offset ? node->right : node->left)
        *(node->offset <= offset ? &found.before : &found.after) = node;
    return found;
}

// The subtree's summaries must be up to date.
static range_node *first_ending_after(range_node *node, uint64_t offset) {
    while (node && node->highest_end > offset) {
        if (node->left && node->left->highest_end > offset) {
            node = node->left;
        } else if (node->end > offset) {
            return node;
        } else {
            node = node->right;
        }
    }
    return NULL;
}

static range_node *next_ending_after(const range_node *node, uint64_t offset) {
    range_node *found;
    while (!(found = first_ending_after(node->right, offset))) {
        while (node->parent && node->parent->right == node)
            node = node->parent;
        if (!node->parent || node->parent->end > offset) return node->parent;
        node = node->parent;
    }
    return found;
}

range_node *churn_range_tree_next(range_tree *tree, const range_node *previous, uint64_t begin,
                                  uint64_t end) {
    summarize(tree->root);
    range_node *found = previous ? next_ending_after(previous, begin) : first_ending_after(tree->root, begin);
    return found && found->offset < end ? found : NULL;
}

uint64_t churn_range_tree_covered(range_tree *tree, uint64_t begin, uint64_t end) {
    uint64_t covered = 0;
    // Each step jumps to the end of a range, so ranges inside that one are never visited.
    for (const range_node *node; begin < end && (node = churn_range_tree_next(tree, NULL, begin, end));) {
        covered += min_u64(node->end, end) - max_u64(node->offset, begin);
        begin = node->end;
    }
    return covered;
}
