// The CPU's accesses to a mapped buffer, by the rules of rules.h, and its flushes.
#ifndef CHURN_SYNC_HOST_H
#define CHURN_SYNC_HOST_H

#include "sync/rules.h"

typedef struct {
    conflict conflict; // NEEDS_BARRIER means that no barrier makes the write visible to the host
    uint32_t queue;    // with NEEDS_WAIT, these two are what to wait for
    uint64_t value;
    bool writes;               // the CPU's access is a write
    bool only_barrier_pending; // the GPU's write has finished, but not its barrier to the host
    bool only_in_atom;         // the two accesses share no byte, only a non-coherent atom
} host_conflict;

typedef struct {
    churn_site site;
    uint32_t frame;
    bool flushes;    // the write is flushed at once
    bool by_mapping; // unlike an immediate call, a write through a mapping handles no handover
} host_write;

static inline const char *host_action_name(bool write) {
    return write ? "host_write" : "host_read";
}

// `known` is the host's progress. The result's `conflict.kind` is NO_CONFLICT if the CPU may go ahead. A read
// needs a barrier to the host only if the history is `mapped`.
host_conflict churn_check_host_access(const history *buffer, byte_range range, const uint64_t *known,
                                      bool write);

// The first release among these bytes that waits for its acquire, or NULL. Until then they are undefined.
const span *churn_first_release(const history *buffer, byte_range range);

// These are false if the host is out of memory.

// The write must have passed the check.
bool churn_record_host_write(history *buffer, journal *changes, byte_range range, const host_write *how);
bool churn_record_flush(history *buffer, journal *changes, byte_range range);
// An invalidate counts only for the writes that are visible to the host by then.
bool churn_record_invalidate(history *buffer, journal *changes, byte_range range, const uint64_t *known);

#endif
