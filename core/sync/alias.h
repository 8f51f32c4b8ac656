// Resources that share the bytes of a dev:heap { aliasing = true }, which is not a Vulkan memory heap.
//
// Of those that overlap, only one is active. When a resource goes inactive, its unfinished accesses move to
// the heap, at the heap's offsets.
//
// Buffers read the heap's bytes alike. So a buffer that becomes active takes over what other buffers did to
// its bytes, and has the contents that they wrote. Between a texture and any other resource nothing carries
// over, so no read can come before the first write to each byte. That write is checked against the heap's
// accesses.
//
// Where a texture's texels lie is the driver's secret, so any access to one counts for all of its memory.
#ifndef CHURN_SYNC_ALIAS_H
#define CHURN_SYNC_ALIAS_H

#include "ledger/range_tree.h"
#include "sync/rules.h"

// The caller sets `granularity`, and zeroes the rest.
typedef struct {
    uint64_t granularity; // a buffer and a texture race by whole pages of this size
    range_tree live;      // the `place` of each resource that the script has not released or retired
    span_map active;      // a span for each active resource, as no two of those overlap

    // The accesses that inactive resources left. An access to a texture also counts for its margins, which
    // are the rest of its first and last pages. Only a buffer races with those.
    history buffers;
    access_stack textures, margins;
    // The bytes whose latest write went through a buffer. If a span names a `resource`, that buffer has
    // handed them over since, which leaves them undefined to every other.
    span_map contents;
} alias_heap;

struct alias_state {
    range_node place;
    alias_heap *heap;
    history *subject;
    churn_handle resource;
    bool is_live;
    struct {
        bool active;
        // If it is inactive, the resource that it was placed over or that took its place.
        churn_handle replaced_by;
        access_record replaced_at; // the cmd:alias that made it inactive, if any
    } status;
    span_map unwritten; // the bytes that it has not written since it became active
};

static inline bool is_inactive(const history *subject) {
    return subject->alias && !subject->alias->status.active;
}

// The resource starts inactive. If it overlaps a live one, `status.replaced_by` names that. False if the host
// is out of memory.
bool churn_alias_join(alias_heap *heap, history *subject, churn_handle resource, byte_range place);
// The script has released or retired the resource. This and the next do nothing for a resource that is in no
// aliasing heap.
void churn_alias_end(history *subject);
// The resource is being freed.
void churn_alias_leave(history *subject, const uint64_t *known, journal *changes);
void churn_alias_heap_free(alias_heap *heap);

// The heap's bytes that an access to this range may touch.
byte_range churn_bytes_in_heap(const history *subject, byte_range range);

// As churn_check_write(), against the accesses that inactive resources left in the heap.
void churn_check_write_in_heap(const history *subject, byte_range range, const command_context *now,
                               write_order order, conflict *found);

// These are false if the host is out of memory.

// Makes the resource active and all that it overlaps inactive. Unless `undefined` is NULL, it is recorded for
// the bytes to which no contents carry over.
bool churn_alias_activate(history *subject, const command_context *now, const span_value *undefined);
// A barrier on a resource also covers the writes that others left in its memory.
bool churn_apply_barrier_in_heap(const history *subject, byte_range range, const command_context *now,
                                 const dependency *barrier);
// Later writes to these bytes are checked against this one, and no longer against the heap's accesses. It
// takes a resource that is in no aliasing heap too.
bool churn_note_write_in_heap(const history *subject, journal *changes, byte_range range, access_type type);

#endif
