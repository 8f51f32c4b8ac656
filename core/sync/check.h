// Checks a whole list by the rules of rules.h, records its accesses, and works out its barriers and layouts.
#ifndef CHURN_SYNC_CHECK_H
#define CHURN_SYNC_CHECK_H

#include "sync/command.h"
#include "sync/rules.h"

// A barrier for the encoder: the script's, or an automatic one.
typedef struct {
    const use *target;   // NULL for a barrier on all memory
    uint64_t begin, end; // a buffer's bytes, or a texture's subresources
    uint32_t before;     // the index of the command that it precedes; those with the same are issued together
    churn_scope from, to;
    uint8_t old_layout, new_layout;
    churn_handover handover;
    churn_queue other_queue;
} barrier;

// Why a list was refused.
typedef struct {
    churn_code code;
    const command *command;
    const use *use;
    access_type type; // of the access that was refused
    conflict conflict;
    churn_layout layout; // the texture's, at the bytes of the conflict
    ownership owner; // for CHURN_WRONG_OWNER; its `queue` is NO_QUEUE if the contents or the release are gone
    uint64_t page;   // for CHURN_NOT_RESIDENT
    bool activated_by_list; // for CHURN_WRONG_OWNER: an earlier cmd:alias of the list would abandon a release
} hazard;

typedef struct {
    bool automatic;        // add the barriers that are missing, instead of refusing
    bool restore_layouts;  // undo automatic layout changes at the end
    bool ignore_ownership; // the core hands exclusive resources over by itself
    bool runs_at_once;     // the list will have finished before any other is checked
    bool permissive;       // let hazards through
    // The validation layer sees no read by cmd:use or by device address, so it misses the order that such a
    // read gives two writes. Version 1.3.239 also misses chains that lead to a layout change. This option
    // adds barriers that state both orders directly.
    bool for_validation;
} check_options;

// What the check of one list starts from.
typedef struct {
    check_options options;
    access_record access;  // what all the list's accesses share: their queue, fence value, frame and origin
    fence_values finished; // known to the host, or waited for by the queue
    const uint64_t *known; // to the host
    ARRAY(history *) mapped_buffers; // with GPU writes that a memory barrier to the host may cover
} check_setup;

// A zeroed one is ready.
typedef struct {
    // The results of the last check. The arrays are kept between checks for their memory.
    journal changes;
    ARRAY(barrier) barriers;
    ARRAY(barrier) validation_barriers; // those of `for_validation`, which order nothing new
    ARRAY(uint8_t) layouts; // of each subresource that a command accesses, in the order of the uses
    hazard hazard;

    uint64_t commands_checked;
    barrier_log logs[CHURN_QUEUES];
} checker;

typedef enum { CHECK_PASSED, CHECK_HAZARD, CHECK_NO_MEMORY } check_outcome;

// Unless it passes, the histories are as they were. If it does, churn_journal_undo() can still take it back.
check_outcome churn_check(checker *check, const check_setup *setup, const command_sequence *list);
void churn_checker_free(checker *check);

#endif
