// The one way down for all work: find the resources, check, encode, submit, and record what was done.
#ifndef CHURN_SUBMIT_SUBMIT_H
#define CHURN_SUBMIT_SUBMIT_H

#include "submit/queue.h"

typedef enum {
    SUBMIT_SCRIPT,
    SUBMIT_PASS,         // of begin_pass(), which the script orders
    SUBMIT_MANAGED_PASS, // of step() or run(): it really waits for what it moves, but leaves no trace
    SUBMIT_IMMEDIATE,    // finishes before it returns, and makes known only what it touches
    SUBMIT_OBSERVER,     // runs on an idle device, and leaves no trace
} submit_mode;

bool churn_run_list(churn_queues *queues, churn_list *list, submit_mode mode);
// What that does before and after the work is sent. If the first succeeds, the second must follow.
bool churn_begin_list(churn_queues *queues, churn_list *list, submit_mode mode);
void churn_end_list(churn_queues *queues, churn_list *list, submit_mode mode, bool sent);
// Runs a pass's list, and gives the write that makes each new copy.
bool churn_submit_pass(churn_queues *queues, churn_list *list, bool managed, access_record *copy);
// Waits for all that the end of that pass needs.
bool churn_wait_for_pass(churn_queues *queues, const access_record *copy, const fence_values *needs);

// The two parts of churn_run_list() that need no GPU: the check before the work is sent, and the bookkeeping
// after it. They are declared here so that a benchmark can time them.
bool churn_check_list(churn_queues *queues, churn_list *list, submit_mode mode);
void churn_note_list(churn_queues *queues, churn_list *list, submit_mode mode);

#endif
