// A resource's past, as segments that tile its units: a buffer's bytes or a texture's subresources. Changes
// go through a journal, so that a refused list leaves no trace. It knows nothing of Vulkan.
#ifndef CHURN_SYNC_HISTORY_H
#define CHURN_SYNC_HISTORY_H

#include "base/tree.h"
#include "sync/rules.h"

typedef struct segment {
    tree_node node; // keyed by its first unit
    uint64_t end;
    struct segment *next;
    uint64_t serial; // of the last command that opened it
    range_state state;
} segment;

// Most resources are never split, so the first segment is inline and the tree holds only the others.
typedef struct {
    tree_node *root;
    uint32_t count; // of those others
    uint32_t kept;  // how many the last sweep left
    uint64_t visits;
    bool mapped, has_layouts;
    segment first;
} history;

typedef struct {
    history *owner;
    uint64_t begin, end;
    range_state state;
} journal_entry;

typedef struct {
    ARRAY(journal_entry) entries;
    uint64_t first_serial, serial; // commands are numbered across the whole run
} journal;

#define FOR_EACH_SEGMENT(each, first, until)                                                                 \
    for (segment *each = (first); (each) && (each)->node.key < (until); (each) = (each)->next)

void churn_history_init(history *past, uint64_t units, bool mapped, bool has_layouts);
void churn_history_free(history *past);
// The segment that holds the unit.
segment *churn_history_at(history *past, uint64_t unit);

// Makes [begin, end) whole segments that may be changed, and returns the first; NULL if the host is out of
// memory. `latest` is raised to the serial of the last command before this one that opened any of them.
segment *churn_history_open(history *past, journal *log, uint64_t begin, uint64_t end, uint64_t *latest);
// Merges what is done, once enough work has been spent on the history to pay for it. Not within a journal.
void churn_history_tidy(history *past, const moment *known);

void churn_journal_begin(journal *log);
void churn_journal_undo(journal *log);

#endif
