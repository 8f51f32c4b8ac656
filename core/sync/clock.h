// What the script has ordered and what the host knows: a vector clock over the three timelines, and the
// scripted time at which work shows as completed. It knows nothing of Vulkan.
#ifndef CHURN_SYNC_CLOCK_H
#define CHURN_SYNC_CLOCK_H

#include "base/array.h"
#include "sync/api.h"

// A *fence value* is a value of a queue's timeline semaphore: its first list signals 1, the next 2, and so
// on. This holds one for each queue, and stands for all lists up to those values.
typedef struct {
    uint64_t on[CHURN_QUEUES];
} fence_values;

typedef struct {
    fence_values after;     // what the submission waits for, through any chain
    uint64_t due;           // the frame from which it shows as completed
    uint32_t first_retired; // the head of the list of retired objects that wait for it
} submission;

typedef struct {
    ARRAY(submission) log; // log.items[0] has the value `dropped + 1`
    // These four are fence values.
    uint64_t dropped;   // up to here, submissions are gone from `log`
    uint64_t forgotten; // up to here, churn_clock_forget() has handed them back
    uint64_t submitted;
    uint64_t due;                       // up to here, their scripted latency has passed
    fence_values after;                 // what the next submission waits for
    uint32_t latency_low, latency_high; // in frames
} timeline;

typedef struct {
    timeline timelines[CHURN_QUEUES];
    fence_values known;     // what the script has learned to be finished, by waiting, polling or frame pacing
    fence_values delivered; // results up to here may be read
    uint32_t idle_polls;    // of `completed`, since anything last happened
    churn_rng jitter;
} script_clock;

static inline void include_values(fence_values *into, const fence_values *other) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (other->on[queue] > into->on[queue]) into->on[queue] = other->on[queue];
}

void churn_clock_init(script_clock *clock, uint64_t seed, uint32_t latency);
void churn_clock_free(script_clock *clock);

// `value` must be submitted and not yet forgotten.
submission *churn_clock_submission(const script_clock *clock, churn_queue queue, uint64_t value);
// Adds the value, and all that it waits for, to `into`.
void churn_clock_include(const script_clock *clock, churn_queue queue, uint64_t value, fence_values *into);
fence_values churn_clock_everything(const script_clock *clock);

// Gets the memory for the queue's next submission.
bool churn_clock_prepare(script_clock *clock, churn_queue queue);
uint64_t churn_clock_submit(script_clock *clock, churn_queue queue, uint32_t frame);
// The work whose own latency has passed by this frame, whatever it waits for.
fence_values churn_clock_due(script_clock *clock, uint32_t frame);
// The value that the scripted clock shows as completed in this frame.
uint64_t churn_clock_completed(script_clock *clock, churn_queue queue, uint32_t frame);
// Drops the oldest known submission and hands back its `first_retired`; false if none is left.
bool churn_clock_forget(script_clock *clock, churn_queue queue, uint32_t *first_retired);

#endif
