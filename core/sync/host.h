// The CPU's accesses to a mapped buffer, by the rules of rules.h, and its flushes.
#ifndef CHURN_SYNC_HOST_H
#define CHURN_SYNC_HOST_H

#include "sync/rules.h"

typedef struct {
    conflict conflict; // NEEDS_BARRIER means that no barrier makes the write visible to the host
    churn_queue queue; // with NEEDS_WAIT, these two are what to wait for
    uint64_t value;
} host_conflict;

// Without `needs_visibility`, a read only needs the GPU to be done.
host_conflict churn_check_host_access(const history *buffer, byte_range range, const fence_values *known,
                                      bool write, bool needs_visibility);

// The first release among these bytes that waits for its acquire, or NULL. Until then they are undefined.
const span *churn_first_release(const history *buffer, byte_range range);

// These are false if the host is out of memory.

// No acquire may follow a write, so all that was released with these bytes stays undefined.
bool churn_abandon_releases_by_host(history *buffer, journal *changes, byte_range range);
// The write must have passed the check.
bool churn_record_host_write(history *buffer, journal *changes, byte_range range);
// An invalidate counts only for the writes that are visible to the host by then.
bool churn_record_invalidate(history *buffer, journal *changes, byte_range range, const fence_values *known);

#endif
