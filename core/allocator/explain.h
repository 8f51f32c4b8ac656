// The out_of_memory fault: its cause, what was asked, what there is, and what would help.
#ifndef CHURN_ALLOCATOR_EXPLAIN_H
#define CHURN_ALLOCATOR_EXPLAIN_H

#include "allocator/allocator.h"

typedef struct {
    memory_request request; // with no label, it is the script's request for a block
    block_refusal refusal;  // the last while the allocator looked for room; LIMIT_NONE if there was none
} refused_request;

// Takes a request and its fallback, if it had one. It explains the last, unless an earlier one failed only
// for fragmentation.
void churn_explain_no_room(churn_allocator *allocator, const refused_request *attempts, size_t count);

// For a call that makes several requests, and was refused as "fragmented". It adds to the fault a job after
// which they all fit, if a rehearsal finds one.
void churn_advise_job_for_call(churn_allocator *allocator, room_test test, void *context);

#endif
