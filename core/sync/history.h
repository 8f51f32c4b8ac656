// What has happened to one resource, byte by byte.
//
// A texture's bytes are those of its contents, tightly packed by mip, layer, aspect, slice and row. So a box
// of texels is some rows of bytes, and textures need nothing of their own but a layout for each subresource.
#ifndef CHURN_SYNC_HISTORY_H
#define CHURN_SYNC_HISTORY_H

#include "base/fault.h"
#include "sync/layers.h"

enum { MAX_MIPS = 32, REMEMBERED_BARRIERS = 4 };

// Subresources are numbered by mip, and then by layer.
typedef struct {
    uint32_t begin, end;
} subresource_range;

typedef struct {
    uint32_t layers, count;
    uint64_t mip_offsets[MAX_MIPS + 1]; // the one after the last mip's is the size
    uint8_t *layouts_before_release;    // both halves of a handover name the same old layout
    uint8_t layouts[];                  // a churn_layout for each subresource
} subresource_table;

// The bytes to which a barrier with these scopes has been applied since their last write. It only saves time:
// a repeat of the barrier skips them.
typedef struct {
    churn_scope from, to;
    churn_queue queue;
    uint64_t command_number;  // of the first such barrier
    bool skipped_unavailable; // it passed over writes that were not yet available
    span_map applied;
} remembered_barrier;

typedef struct alias_state alias_state;
typedef struct page_map page_map;

typedef struct {
    const object_label *label;
    uint64_t size;
    bool mapped;    // the CPU may map it, and needs a barrier to the host before it reads what the GPU wrote
    bool exclusive; // it belongs to one queue at a time
    bool needs_flushes;      // the script flushes and invalidates it
    uint64_t atom;           // of a mapped buffer: nonCoherentAtomSize, or 1 on coherent memory
    uint64_t offset_in_atom; // how far into an atom the buffer starts
    uint64_t spans_added, spans_after_pruning;
    subresource_table *subresources; // NULL for a buffer
    alias_state *alias;              // NULL unless it is in a heap that allows aliasing
    page_map *pages;                 // NULL unless it is sparse
    remembered_barrier *remembered;  // REMEMBERED_BARRIERS of them, or NULL while it has few spans

    span_map writes;          // the latest write to each byte
    span_map undefined;       // bytes that must be written before they are read
    span_map unflushed;       // bytes that the CPU wrote and has not flushed
    span_map not_invalidated; // bytes that the GPU wrote and the CPU has not invalidated
    span_map owners;          // of the bytes of an exclusive resource that have been used
    access_stack
        reads; // a map for each queue and type of read, with the latest since the byte's latest write

    // For rule 4 of rules.h, a texture keeps the layout changes that only submission order puts before
    // `writes`, and what all its changes since the latest access to each subresource had to follow.
    access_stack earlier_changes, followed;
} history;

// Over many resources, checking mostly waits for memory. GCC drops a function that does nothing but prefetch.
#define PREFETCH(start, size)                                                                                \
    for (size_t prefetched = 0; prefetched < (size); prefetched += 64)                                       \
    __builtin_prefetch((const char *)(start) + prefetched, 1)

static inline byte_range all_bytes(const history *subject) {
    return (byte_range){0, subject->size};
}

// The fault for a read of `undefined` bytes. A span there has the access that left them so, if one did.
static inline churn_code code_of_undefined(const access_record *cause) {
    return cause->value && cause->type != ACCESS_ALIAS ? CHURN_WRONG_OWNER : CHURN_UNDEFINED_CONTENTS;
}

// The bytes of a mapped buffer that a flush or an invalidate of this range takes.
static inline byte_range whole_atoms(const history *buffer, byte_range range) {
    uint64_t start = buffer->offset_in_atom;
    return (byte_range){max_u64(align_down(start + range.begin, buffer->atom), start) - start,
                        min_u64(align_up(start + range.end, buffer->atom) - start, buffer->size)};
}

typedef struct {
    const object_label *label; // it must outlive the history
    uint64_t size;
    bool mapped, exclusive;
    bool undefined;               // no byte may be read before it is written
    uint32_t mips, layers;        // 0 for a buffer
    uint64_t mip_sizes[MAX_MIPS]; // the bytes of one layer of each mip
} history_desc;

// False if the host is out of memory. The history must be freed even so.
bool churn_history_init(history *subject, const history_desc *desc, journal *changes);
// Call when a mapped buffer has been placed or has moved.
void churn_history_set_atoms(history *buffer, uint64_t atom, uint64_t offset_in_memory, bool needs_flushes);
void churn_history_free(history *subject);

byte_range churn_subresource_bytes(const subresource_table *table, subresource_range range);
// The subresources that the bytes lie in.
subresource_range churn_subresources_at(const subresource_table *table, byte_range bytes);
// For a release of these bytes that changes no layout. It does nothing for a buffer, and cannot be undone.
void churn_keep_layouts_for_acquire(history *subject, byte_range bytes);
// Steps through the runs of subresources that have the same entry in `layouts`. Start with `run` zeroed.
bool churn_next_layout_run(const uint8_t *layouts, subresource_range range, subresource_range *run);
// Steps through the parts of the range that have not been read since their latest write, from a zeroed
// `part`.
bool churn_next_unread(const history *subject, byte_range range, byte_range *part);

// These three are false if the host is out of memory.

// Gives `to`, from the byte `at` on, the accesses of `from` to the range and what is left to flush and
// invalidate there. They are accesses through `resource`, unless they name another.
bool churn_copy_accesses(history *to, uint64_t at, const history *from, byte_range range,
                         churn_handle resource, const uint64_t *known, journal *changes);
// Erases the reads of these bytes, and the `remembered` barriers on them, as a write to them must.
bool churn_erase_reads_and_barriers(history *subject, journal *changes, byte_range range);
// Erases the accesses to these bytes that have finished.
bool churn_erase_finished(history *subject, journal *changes, byte_range range, const uint64_t *finished);

// Frees the spans of accesses that the host knows to have finished, once enough were added to pay for the
// search. It changes no later verdict, and cannot be undone.
void churn_history_prune(history *subject, const uint64_t *known);

// Whether the host knows of a finished barrier that made the write visible to it.
static inline bool is_visible_to_host(const write_state *write, const uint64_t *known) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (write->host_barrier.on[queue] && write->host_barrier.on[queue] <= known[queue]) return true;
    return false;
}

#endif
