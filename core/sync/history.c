#include "sync/history.h"

#include "base/math.h"

#include <string.h>

void churn_history_init(history *past, uint64_t units, bool mapped, bool has_layouts) {
    // The read slots are marked unused, so they need no clearing.
    memset(past, 0, offsetof(history, first.state.reads));
    past->mapped = mapped;
    past->has_layouts = has_layouts;
    past->first.end = units;
}

void churn_history_free(history *past) {
    for (segment *each = past->first.next, *next; each; each = next) {
        next = each->next;
        free(each);
    }
}

segment *churn_history_at(history *past, uint64_t unit) {
    if (unit < past->first.end) return &past->first;
    return CONTAINER_OF(churn_tree_floor(past->root, unit), segment, node);
}

// Both halves keep the state, so a split changes no verdict and is never undone.
static bool split(history *past, segment *left, uint64_t at) {
    segment *right = malloc(sizeof *right);
    if (!right) return false;
    *right = *left;
    right->node.key = left->end = at;
    left->next = right;
    churn_tree_insert(&past->root, &right->node);
    past->count++;
    return true;
}

static void copy_state(range_state *to, const range_state *from) {
    if (from->read_slots) {
        *to = *from;
    } else {
        memcpy(to, from, offsetof(range_state, reads));
    }
}

segment *churn_history_open(history *past, journal *log, uint64_t begin, uint64_t end, uint64_t *latest) {
    segment *first = churn_history_at(past, begin);
    if (first->node.key < begin) {
        if (!split(past, first, begin)) return NULL;
        first = first->next;
    }
    FOR_EACH_SEGMENT(each, first, end) {
        if (each->end > end && !split(past, each, end)) return NULL;
        if (each->serial < log->first_serial) {
            if (!array_reserve(&log->entries, 1)) return NULL;
            journal_entry *entry = array_next(&log->entries);
            entry->owner = past;
            entry->begin = each->node.key;
            entry->end = each->end;
            copy_state(&entry->state, &each->state);
        }
        *latest = max_u64(*latest, each->serial);
        each->serial = log->serial;
        past->visits++;
    }
    return first;
}

void churn_history_tidy(history *past, const moment *known) {
    enum { SLACK = 16 }; // spares small histories a sweep at every use
    if (!past->count || past->visits < 2 * (uint64_t)past->kept + SLACK) return;

    segment *each = &past->first;
    churn_forget_done(&each->state, known, past->mapped);
    for (segment *next; (next = each->next);) {
        churn_forget_done(&next->state, known, past->mapped);
        if (!churn_same_state(&each->state, &next->state)) {
            each = next;
            continue;
        }
        each->end = next->end;
        each->next = next->next;
        churn_tree_remove(&past->root, &next->node);
        past->count--;
        free(next);
    }
    past->kept = past->count;
    past->visits = 0;
}

void churn_journal_begin(journal *log) {
    log->entries.count = 0;
    log->first_serial = ++log->serial;
}

void churn_journal_undo(journal *log) {
    for (size_t i = 0; i < log->entries.count; i++) {
        const journal_entry *entry = &log->entries.items[i];
        FOR_EACH_SEGMENT(each, churn_history_at(entry->owner, entry->begin), entry->end) {
            copy_state(&each->state, &entry->state);
        }
    }
    log->entries.count = 0;
}
