// Which queue really holds each part of an exclusive resource: the resource's `holders`, as opposed to the
// `owners` in its history.
//
// That is mostly the owner that the checker knows. But immediate calls, observers and managed passes use a
// resource on their own queue, whoever owns it, and leave it there. So before any list runs, the core really
// hands over whatever the list needs from another queue. It waits for the GPU to do so, which the script's
// clock does not see.
#ifndef CHURN_SUBMIT_HANDOVER_H
#define CHURN_SUBMIT_HANDOVER_H

#include "submit/queue.h"

// Really hands over to the list's queue all that the list uses, except what it acquires itself. Call before
// the list is checked.
bool churn_fetch_exclusive_resources(churn_queues *queues, churn_list *list);
// Call once it has passed. The changes go into the checker's journal.
bool churn_note_script_handovers(churn_queues *queues, const churn_list *list);

#endif
