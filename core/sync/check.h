// Checks a whole list against its resources' histories, and works out its barriers. It knows nothing of
// Vulkan.
#ifndef CHURN_SYNC_CHECK_H
#define CHURN_SYNC_CHECK_H

#include "sync/command.h"

typedef struct {
    const use *target;
    uint64_t begin, end;
    uint32_t before; // the command that it precedes; those with the same one are issued together
    uint8_t from, to, old_layout, new_layout;
} barrier;

typedef struct {
    churn_code code;
    const command *command;
    const use *use;
    uint64_t begin, end;
    access_record earlier;
    uint8_t access, from;
    churn_layout layout;
    uint8_t layouts; // a mask of those that the whole command works in
} hazard;

typedef struct {
    // Set before each check.
    viewpoint view;
    bool automatic;       // add missing barriers instead of refusing
    bool restore_layouts; // undo automatic layout changes at the end
    bool permissive;      // let hazards through

    // Its results. The arrays are kept between checks for their memory.
    uint64_t commands; // checked so far, over the whole run
    journal log;
    ARRAY(barrier) barriers;
    ARRAY(uint8_t) layouts; // of each subresource that a command accesses, in the order of the uses
    hazard hazard;
} checker;

typedef enum { CHECK_PASSED, CHECK_HAZARD, CHECK_NO_MEMORY } check_outcome;

// Unless it passes, the histories are as they were. If it does, churn_journal_undo() can still take it back.
check_outcome churn_check(checker *check, const command_sequence *list);
void churn_checker_free(checker *check);

#endif
