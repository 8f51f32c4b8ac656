// The context of this layer, and how the host comes to know that work is done.
#ifndef CHURN_SUBMIT_QUEUE_H
#define CHURN_SUBMIT_QUEUE_H

#include "commands/list.h"
#include "encode/batch.h"
#include "submit/frames.h"
#include "sync/check.h"

struct churn_queues {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    churn_ledger *ledger; // which hears when a frame begins
    churn_resources *resources;
    churn_command_pool *commands;
    script_clock *clock;
    bool manual_barriers, real_timing;

    churn_batches batches;
    bool waits_after_submit;
    frame_state frames;
    checker checker;
    churn_work_listener *listener;
    void *listener_context;
    // These three are of the list last checked.
    check_setup setup;
    fence_values real_waits; // the script's waits, and those that only keep a managed pass safe
    bool uses_exclusive_resources;
    uint64_t lists_with_exclusive_resources; // so far
    uint64_t barriers;                       // for the stats
};

// The caller has set the members above `batches`.
bool churn_queues_init(churn_queues *queues);
// Waits for the GPU first.
void churn_queues_free(churn_queues *queues);

void churn_report_work(const churn_queues *queues, churn_work_event event);

// Recycles the staging and command buffers of finished lists, even on a queue that the script never waits
// for. The script's clock learns nothing from it.
bool churn_recycle_finished(churn_queues *queues);
// Whether churn_completed() would show all of that as finished. The host learns nothing.
bool churn_peek_finished(churn_queues *queues, const fence_values *until, bool *finished);
// Adds work that has really been waited for to what the script knows, and frees the retired objects that were
// waiting for it. With `deliver`, the results of that work may be read.
void churn_learn(churn_queues *queues, const fence_values *waited, bool deliver);

#endif
