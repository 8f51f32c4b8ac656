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
    uint64_t journal; // the number of the last one that kept a copy of it
    range_state state;
} segment;

typedef enum { DEFERS_NOTHING, DEFERS_READS, DEFERS_EVERYTHING } deferral;

// A segment in the tree. An access to its whole subtree is recorded here alone, and handed down only when
// something needs a part, so that a wide command costs no more than a narrow one. Textures defer nothing.
typedef struct {
    uint32_t quiet[CHURN_QUEUES]; // sweeps known to find nothing to do beneath `deferred`
    deferral defers;
    segment own;
    range_state deferred;
} branch;

// Most resources are never split, so the first segment is inline and the tree holds only the others.
typedef struct {
    tree_node *root;
    uint32_t count; // of those others
    uint32_t kept;  // how many the last tidying left
    uint64_t units, visits;
    bool mapped, has_layouts;
    segment first;
} history;

typedef struct {
    ARRAY(unsigned char) copies; // each is followed by where it came from
    ARRAY(branch *) added;
    uint64_t number;
} journal;

// Bits of `quiet`. A write spoils them all; anything else, only those of barriers.
enum {
    QUIET_BARRIERS = (1 << 25) - 1, // one for each pair of the GPU's five accesses
    QUIET_TO_HOST = 1 << 25,
    QUIET_TRANSFER_READ = 1 << 26,
    QUIET_SHADER_READ = 1 << 27,
    QUIET_ALL = (1 << 28) - 1,
};

#define FOR_EACH_SEGMENT(each, first, until)                                                                 \
    for (segment *each = (first); (each) && (each)->node.key < (until); (each) = (each)->next)

void churn_history_init(history *past, uint64_t units, bool mapped, bool has_layouts);
void churn_history_free(history *past);
// The segment that holds the unit. A buffer's state there may be out of date.
segment *churn_history_at(history *past, uint64_t unit);
// Brings the segments that meet [begin, end) up to date, and gives the first. They may be changed.
segment *churn_history_flatten(history *past, uint64_t begin, uint64_t end);
// Merges what is done, once enough work has been spent on the history to pay for it.
void churn_history_tidy(history *past, const moment *known);

// Those two are not for use within a journal. These take one, or NULL, and are false if the host is out of
// memory.
bool churn_history_split(history *past, journal *log, uint64_t at);
bool churn_branch_hand_down(branch *parent, journal *log);
// Call before changing one.
bool churn_journal_keep_first(journal *log, history *past);
bool churn_journal_keep_branch(journal *log, branch *changing);

void churn_journal_begin(journal *log);
void churn_journal_undo(journal *log);
void churn_journal_free(journal *log);

static inline branch *branch_of(tree_node *node) {
    return node ? CONTAINER_OF(node, branch, own.node) : NULL;
}

// Over many resources, checking mostly waits for memory.
static inline void prefetch_history(const history *past) {
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; at < sizeof *past; at += CACHE_LINE)
        __builtin_prefetch((const char *)past + at, 1);
}

static inline void spoil_quiet(branch *changed, uint32_t bits) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        changed->quiet[queue] &= ~bits;
}

#endif
