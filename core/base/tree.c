#include "base/tree.h"

#include "base/api.h"

static uint64_t priority(const tree_node *node) {
    return churn_rng_next(&(churn_rng){node->key});
}

void churn_tree_insert(tree_node **root, tree_node *node) {
    uint64_t rank = priority(node);
    while (*root && priority(*root) > rank)
        root = node->key < (*root)->key ? &(*root)->left : &(*root)->right;

    // Splits the subtree that the node displaces into its two children.
    tree_node *rest = *root, **left = &node->left, **right = &node->right;
    while (rest) {
        if (rest->key < node->key) {
            *left = rest;
            left = &rest->right;
            rest = rest->right;
        } else {
            *right = rest;
            right = &rest->left;
            rest = rest->left;
        }
    }
    *left = *right = NULL;
    *root = node;
}

void churn_tree_remove(tree_node **root, tree_node *node) {
    while (*root != node)
        root = node->key < (*root)->key ? &(*root)->left : &(*root)->right;

    tree_node *left = node->left, *right = node->right;
    while (left && right) {
        if (priority(left) > priority(right)) {
            *root = left;
            root = &left->right;
            left = left->right;
        } else {
            *root = right;
            root = &right->left;
            right = right->left;
        }
    }
    *root = left ? left : right;
}

tree_node *churn_tree_find(tree_node *root, uint64_t key) {
    tree_node *found = churn_tree_floor(root, key);
    return found && found->key == key ? found : NULL;
}

tree_node *churn_tree_floor(tree_node *root, uint64_t key) {
    tree_node *best = NULL;
    while (root) {
        if (root->key <= key) best = root;
        root = root->key <= key ? root->right : root->left;
    }
    return best;
}

tree_node *churn_tree_above(tree_node *root, uint64_t key) {
    tree_node *best = NULL;
    while (root) {
        if (root->key > key) best = root;
        root = root->key > key ? root->left : root->right;
    }
    return best;
}
