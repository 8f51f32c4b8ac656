// The one way down for all work: find the resources, check, encode, submit, and record what was done.
#ifndef CHURN_SYNC_SUBMIT_H
#define CHURN_SYNC_SUBMIT_H

#include "sync/list.h"

typedef enum {
    SUBMIT_SCRIPT,
    SUBMIT_PASS,         // ordered by the script
    SUBMIT_MANAGED_PASS, // ordered by the core
    SUBMIT_IMMEDIATE,    // finishes before it returns, and settles only what it touches
    SUBMIT_OBSERVER,     // runs on an idle device, and leaves no trace
} submit_mode;

// A pass's own record is the caller's to write, from the checker's `view.now`.
bool churn_run_list(churn_list *list, submit_mode mode);

// Its checking, before and after the work is sent. They are apart so that they can be timed.
bool churn_check_list(churn_list *list, submit_mode mode);
void churn_note_list(churn_list *list, submit_mode mode);

#endif
