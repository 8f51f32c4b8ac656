// What the script has ordered and what the host knows: a vector clock over the three timelines, and the
// scripted time at which work shows as completed. It knows nothing of Vulkan.
#ifndef CHURN_SYNC_CLOCK_H
#define CHURN_SYNC_CLOCK_H

#include "base/array.h"
#include "sync/api.h"

// A value on each timeline; everything up to it is included.
typedef struct {
    uint64_t on[CHURN_QUEUES];
} moment;

typedef struct {
    moment after;    // what the submission waits for, through any chain
    uint64_t due;    // the frame from which it shows as completed
    uint32_t parked; // the first retired object that waits for it
} submission;

typedef struct {
    ARRAY(submission) log; // log.items[0] has the value `dropped + 1`
    uint64_t dropped, forgotten, submitted;
    uint64_t due; // everything up to this value is due
    moment after; // what the next submission waits for
    uint32_t latency_low, latency_high;
} timeline;

typedef struct {
    timeline timelines[CHURN_QUEUES];
    moment known;
    moment delivered;    // results up to here may be read
    uint32_t idle_polls; // of `completed`, since anything last happened
    churn_rng jitter;
} script_clock;

static inline void moment_join(moment *into, const moment *other) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (other->on[queue] > into->on[queue]) into->on[queue] = other->on[queue];
}

void churn_clock_init(script_clock *clock, uint64_t seed, uint32_t latency);
void churn_clock_free(script_clock *clock);

// `value` must be submitted and not yet forgotten.
submission *churn_clock_submission(const script_clock *clock, churn_queue queue, uint64_t value);
// Adds the value, and all that it waits for, to `into`.
void churn_clock_include(const script_clock *clock, churn_queue queue, uint64_t value, moment *into);
moment churn_clock_everything(const script_clock *clock);

// Gets the memory for the queue's next submission.
bool churn_clock_prepare(script_clock *clock, churn_queue queue);
uint64_t churn_clock_submit(script_clock *clock, churn_queue queue, uint32_t frame);
// The work whose own latency has passed by this frame, whatever it waits for.
moment churn_clock_due(script_clock *clock, uint32_t frame);
// The value that the scripted clock shows as completed in this frame.
uint64_t churn_clock_shown(script_clock *clock, churn_queue queue, uint32_t frame);
// Drops the oldest known submission and hands back its `parked`; false if none is left.
bool churn_clock_forget(script_clock *clock, churn_queue queue, uint32_t *parked);

#endif
