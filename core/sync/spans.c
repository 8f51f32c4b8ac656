#include "sync/spans.h"

#include <string.h>

void churn_journal_commit(journal *changes) {
    for (size_t i = 0; i < changes->entries.count; i++)
        if (changes->entries.items[i].kind == SPAN_REMOVED) free(changes->entries.items[i].target);
    changes->entries.count = changes->saved_bytes.count = 0;
}

void churn_journal_undo(journal *changes) {
    while (changes->entries.count) {
        const journal_entry *last = &changes->entries.items[--changes->entries.count];
        if (last->kind == SPAN_INSERTED) {
            churn_delete_span(last->map, last->target);
        } else if (last->kind == SPAN_REMOVED) {
            churn_tree_insert(&last->map->root, &((span *)last->target)->node);
        } else {
            changes->saved_bytes.count -= last->size;
            memcpy(last->target, changes->saved_bytes.items + changes->saved_bytes.count, last->size);
        }
    }
}

void churn_journal_free(journal *changes) {
    churn_journal_commit(changes);
    array_free(&changes->entries);
    array_free(&changes->saved_bytes);
}

static inline bool save(journal *changes, void *bytes, size_t size) {
    if (!array_reserve(&changes->saved_bytes, size) ||
        !array_push(&changes->entries, (journal_entry){.kind = BYTES_SAVED, .target = bytes, .size = size}))
        return false;
    memcpy(changes->saved_bytes.items + changes->saved_bytes.count, bytes, size);
    changes->saved_bytes.count += size;
    return true;
}

bool churn_journal_save(journal *changes, void *bytes, size_t size) {
    return save(changes, bytes, size);
}

static bool insert_span(journal *changes, span_map *map, byte_range range, const span_value *value) {
    if (!array_reserve(&changes->entries, 1)) return false;
    span *added = malloc(sizeof *added);
    if (!added) return false;
    added->node.key = range.begin;
    added->end = range.end;
    added->value = *value;
    churn_tree_insert(&map->root, &added->node);
    *array_next(&changes->entries) = (journal_entry){.kind = SPAN_INSERTED, .target = added, .map = map};
    return true;
}

static bool shorten(journal *changes, span *longer, uint64_t end) {
    if (!save(changes, &longer->end, sizeof longer->end)) return false;
    longer->end = end;
    return true;
}

static bool split(journal *changes, span_map *map, span *whole, uint64_t at) {
    byte_range second_half = {at, whole->end};
    return shorten(changes, whole, at) && insert_span(changes, map, second_half, &whole->value);
}

bool churn_remove_spans(journal *changes, span_map *map, byte_range range) {
    FOR_EACH_SPAN(each, map, range) {
        if (each->end > range.end && !split(changes, map, each, range.end)) return false;
        if (each->node.key < range.begin) {
            if (!shorten(changes, each, range.begin)) return false;
            continue;
        }
        if (!array_push(&changes->entries, (journal_entry){.kind = SPAN_REMOVED, .target = each, .map = map}))
            return false;
        churn_tree_remove(&map->root, &each->node);
    }
    return true;
}

bool churn_assign_span(journal *changes, span_map *map, byte_range range, const span_value *value) {
    span *same = first_span(map, range);
    if (!same || same->node.key != range.begin || same->end != range.end)
        return erase_spans(changes, map, range) && insert_span(changes, map, range, value);
    if (!save(changes, &same->value, sizeof same->value)) return false;
    same->value = *value;
    return true;
}

void churn_delete_span(span_map *map, span *unwanted) {
    churn_tree_remove(&map->root, &unwanted->node);
    free(unwanted);
}

static void free_subtree(tree_node *node) {
    if (!node) return;
    free_subtree(node->left);
    free_subtree(node->right);
    free(span_of(node));
}

void churn_span_map_free(span_map *map) {
    free_subtree(map->root);
    map->root = NULL;
}
