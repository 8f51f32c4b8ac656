#include "sync/spans.h"

#include <string.h>

static span *span_of(tree_node *node) {
    return node ? CONTAINER_OF(node, span, node) : NULL;
}

span *churn_first_span(const span_map *map, byte_range range) {
    span *found = NULL;
    for (tree_node *node = range.begin < range.end ? map->root : NULL; node;) {
        if (span_of(node)->end <= range.begin) {
            node = node->right;
        } else {
            found = span_of(node);
            node = node->key > range.begin ? node->left : NULL;
        }
    }
    return found && found->node.key < range.end ? found : NULL;
}

bool churn_next_gap(const span_map *map, byte_range range, byte_range *gap) {
    range.begin = max_u64(range.begin, gap->end);
    const span *next;
    while ((next = churn_first_span(map, range)) && next->node.key <= range.begin)
        range.begin = next->end;
    *gap = (byte_range){range.begin, next ? next->node.key : range.end};
    return gap->begin < gap->end;
}

void churn_journal_begin(journal *changes) {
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
    churn_journal_begin(changes);
    array_free(&changes->entries);
    array_free(&changes->saved_bytes);
}

bool churn_journal_save(journal *changes, void *bytes, size_t size) {
    if (!array_reserve(&changes->saved_bytes, size) ||
        !array_push(&changes->entries, (journal_entry){.kind = BYTES_SAVED, .target = bytes, .size = size}))
        return false;
    memcpy(changes->saved_bytes.items + changes->saved_bytes.count, bytes, size);
    changes->saved_bytes.count += size;
    return true;
}

static bool insert_span(journal *changes, span_map *map, byte_range range, const span_value *value) {
    span *added = array_reserve(&changes->entries, 1) ? malloc(sizeof *added) : NULL;
    if (!added) return false;
    *added = (span){.node.key = range.begin, .end = range.end, .value = *value};
    churn_tree_insert(&map->root, &added->node);
    *array_next(&changes->entries) = (journal_entry){.kind = SPAN_INSERTED, .target = added, .map = map};
    return true;
}

static bool split_at(journal *changes, span_map *map, uint64_t at) {
    span *crossing = span_of(churn_tree_floor(map->root, at));
    if (!crossing || crossing->node.key == at || crossing->end <= at) return true;
    byte_range second_half = {at, crossing->end};
    if (!churn_journal_save(changes, &crossing->end, sizeof crossing->end)) return false;
    crossing->end = at;
    return insert_span(changes, map, second_half, &crossing->value);
}

bool churn_split_spans(journal *changes, span_map *map, byte_range range) {
    return split_at(changes, map, range.begin) && split_at(changes, map, range.end);
}

bool churn_erase_spans(journal *changes, span_map *map, byte_range range) {
    if (!churn_first_span(map, range)) return true;
    if (!churn_split_spans(changes, map, range)) return false;
    FOR_EACH_SPAN(each, map, range) {
        if (!array_push(&changes->entries, (journal_entry){.kind = SPAN_REMOVED, .target = each, .map = map}))
            return false;
        churn_tree_remove(&map->root, &each->node);
    }
    return true;
}

bool churn_assign_span(journal *changes, span_map *map, byte_range range, const span_value *value) {
    span *same = churn_first_span(map, range);
    if (!same || same->node.key != range.begin || same->end != range.end)
        return churn_erase_spans(changes, map, range) && insert_span(changes, map, range, value);
    if (!churn_journal_save(changes, &same->value, sizeof same->value)) return false;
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
