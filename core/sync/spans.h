// Maps from ranges of bytes to what happened to them, and the journal that can undo changes to such maps.
#ifndef CHURN_SYNC_SPANS_H
#define CHURN_SYNC_SPANS_H

#include "base/math.h"
#include "base/tree.h"
#include "sync/scope.h"
#include "sync/script_clock.h"

typedef struct {
    uint64_t begin, end;
} byte_range;

typedef enum {
    BY_SCRIPT,
    BY_MOVE,         // by begin_pass(), which the script orders itself
    BY_MANAGED_MOVE, // by step() or run(), which leave no trace in a history
} access_origin;

typedef struct {
    uint64_t value;          // the fence value of its list; 0 if there was no access
    uint64_t command_number; // commands are numbered from 1 across the whole run
    churn_site site;
    uint32_t frame;
    uint16_t queue; // as the clock numbers it; in a scenario, a churn_queue
    uint8_t type;   // an access_type
    uint8_t origin; // an access_origin
} access_record;

// `finished` is a progress; see clock.h.
static inline bool has_finished(const access_record *access, const uint64_t *finished) {
    return access->value <= finished[access->queue];
}

// Of an object's latest use on each queue, one that has not finished, which makes it a fault to destroy the
// object. NULL if there is none.
static inline const access_record *pending_use(const access_record *latest, size_t queues,
                                               const uint64_t *known) {
    for (size_t queue = 0; queue < queues; queue++)
        if (latest[queue].value > known[queue]) return &latest[queue];
    return NULL;
}

// What barriers on its own resource have done for a write. The queue's barrier_log may add to it.
typedef struct {
    // Once a barrier has made the write available, this has the stages in which commands wait for that, from
    // the command numbered `as_of` on.
    uint32_t available_stages; // a mask of gpu_stage
    uint32_t visible_to;       // a mask of access_type
    uint64_t as_of;
    fence_values host_barrier; // on each queue, the first list that makes it visible to the host; or 0
    churn_scope barrier_to;    // if the write is a barrier's own, that barrier's second scope
} write_state;

enum { NO_QUEUE = CHURN_QUEUES };

typedef struct {
    uint8_t queue;       // the owner
    uint8_t released_to; // NO_QUEUE unless the owner has released it
    uint8_t new_layout;  // that the release names; CHURN_LAYOUT_UNDEFINED if it names none
    bool changes_layout; // some subresource was in another before
    // The acquire must match the release. One that takes some layers of several mips has a part for each mip.
    byte_range released; // this part
    uint64_t first_released_byte;
    uint32_t released_parts;
} ownership;

typedef struct {
    access_record access;
    union {
        write_state write;
        ownership owner;
        struct alias_state *active; // see alias.h
    };
    // These are for an access through another resource in the same heap.
    churn_handle resource;
    bool was_read; // it is a write, and a read came after it
} span_value;

typedef struct {
    tree_node node; // its key is the span's first byte
    uint64_t end;
    span_value value;
} span;

// Spans that do not overlap, with gaps where nothing happened. A zeroed map is empty.
typedef struct {
    tree_node *root;
} span_map;

static inline span *span_of(tree_node *node) {
    return node ? CONTAINER_OF(node, span, node) : NULL;
}

// The first span that shares bytes with the range, or NULL. Most maps have one span or none, so the searches
// are inline.
static inline span *first_span(const span_map *map, byte_range range) {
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

#define FOR_EACH_SPAN(each, map, range)                                                                      \
    for (span *each = first_span(map, range); (each);                                                        \
         (each) = first_span(map, (byte_range){(each)->end, (range).end}))

// The bytes of the span that are within the range.
static inline byte_range clip_span(const span *whole, byte_range range) {
    return (byte_range){max_u64(whole->node.key, range.begin), min_u64(whole->end, range.end)};
}

// Steps through the parts of the range that no span covers. Start with `gap` zeroed.
static inline bool next_gap(const span_map *map, byte_range range, byte_range *gap) {
    range.begin = max_u64(range.begin, gap->end);
    const span *next;
    while ((next = first_span(map, range)) && next->node.key <= range.begin)
        range.begin = next->end;
    *gap = (byte_range){range.begin, next ? next->node.key : range.end};
    return gap->begin < gap->end;
}

// ---- Changes ----

typedef struct {
    enum { SPAN_INSERTED, SPAN_REMOVED, BYTES_SAVED } kind;
    void *target;  // the span, or where the bytes came from
    span_map *map; // of the span
    size_t size;   // of the bytes
} journal_entry;

// The changes since the last commit. A zeroed journal is empty.
typedef struct {
    ARRAY(journal_entry) entries;
    ARRAY(unsigned char) saved_bytes;
} journal;

// Makes the changes so far final. Call it also before a series that may have to be undone.
void churn_journal_commit(journal *changes);
void churn_journal_undo(journal *changes);
void churn_journal_free(journal *changes);

// These are false if the host is out of memory, and the caller then undoes the journal.

// Call before changing those bytes.
bool churn_journal_save(journal *changes, void *bytes, size_t size);
// For erase_spans(), which does not call it for nothing.
bool churn_remove_spans(journal *changes, span_map *map, byte_range range);

static inline bool erase_spans(journal *changes, span_map *map, byte_range range) {
    return !first_span(map, range) || churn_remove_spans(changes, map, range);
}

// Replaces all that is in the range with one span.
bool churn_assign_span(journal *changes, span_map *map, byte_range range, const span_value *value);

// These two cannot be undone, and what came before them must not be undone later.
void churn_delete_span(span_map *map, span *unwanted);
void churn_span_map_free(span_map *map);

#endif
