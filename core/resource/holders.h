// Which queue really holds each part of an exclusive resource: its `holders`, as opposed to the `owners` in
// its history.
//
// That is mostly the owner that the checker knows. But immediate calls, observers and managed passes use a
// resource on their own queue, whoever owns it, and leave it there. submit/handover.h fetches it back.
#ifndef CHURN_RESOURCE_HOLDERS_H
#define CHURN_RESOURCE_HOLDERS_H

#include "resource/resource.h"

// These are false if the host is out of memory, and the caller then undoes the journal.

// `released_to` is NO_QUEUE unless the queue has released the bytes.
bool churn_set_holder(journal *changes, resource *res, byte_range bytes, churn_queue queue,
                      uint8_t released_to);
// Bytes that have no contents to keep need no handover, so they become the queue's: those that no queue has
// used, and all of an inactive alias.
bool churn_hold_unused(journal *changes, resource *res, byte_range bytes, churn_queue queue);
// For a list on that queue that uses the bytes, or releases them. The queue must hold them, or be acquiring
// them.
bool churn_note_holder(journal *changes, resource *res, byte_range bytes, churn_queue queue,
                       uint8_t released_to);

// If exactly these bytes are released from one queue to the other, notes that the list with this number will
// acquire them, and is true.
bool churn_leave_for_acquire(resource *res, byte_range bytes, churn_queue from, churn_queue to,
                             uint64_t list);

static inline bool is_left_for(const span *held, uint64_t list) {
    return held->value.access.command_number == list;
}

#endif
