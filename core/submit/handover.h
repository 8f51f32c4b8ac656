// Real queue family ownership transfers that the script did not ask for. Before any list runs, the core hands
// over whatever the list needs and another queue really holds (resource/holders.h). It waits for the GPU to
// do so, which the script's clock does not see.
#ifndef CHURN_SUBMIT_HANDOVER_H
#define CHURN_SUBMIT_HANDOVER_H

#include "submit/queue.h"

// Really hands over to the list's queue all that the list uses, except what it acquires itself. Call before
// the list is checked.
bool churn_fetch_exclusive_resources(churn_queues *queues, churn_list *list);
// Call once it has passed. The changes go into the checker's journal.
bool churn_note_script_handovers(churn_queues *queues, const churn_list *list);

#endif
