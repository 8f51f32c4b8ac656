// An intrusive ordered map from 64-bit keys: a treap whose priorities are a hash of the key.
#ifndef CHURN_BASE_TREE_H
#define CHURN_BASE_TREE_H

#include <stddef.h>
#include <stdint.h>

typedef struct tree_node {
    struct tree_node *left, *right;
    uint64_t key;
} tree_node;

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// No node of the tree may have the same key.
void churn_tree_insert(tree_node **root, tree_node *node);
void churn_tree_remove(tree_node **root, tree_node *node);
// The node with that key, or NULL.
tree_node *churn_tree_find(tree_node *root, uint64_t key);
// The node with the greatest key not above `key`, or NULL.
tree_node *churn_tree_floor(tree_node *root, uint64_t key);
// The node with the least key above `key`, or NULL.
tree_node *churn_tree_above(tree_node *root, uint64_t key);

#endif
