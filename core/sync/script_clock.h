// A scenario's use of the clock: three queues, each with a timeline semaphore that counts its lists, and the
// scripted time at which a list shows as completed. A *fence value* is a value of such a semaphore, and so a
// list's number.
#ifndef CHURN_SYNC_SCRIPT_CLOCK_H
#define CHURN_SYNC_SCRIPT_CLOCK_H

#include "base/api.h"
#include "sync/clock.h"

// A progress of the three queues.
typedef struct {
    uint64_t on[CHURN_QUEUES];
} fence_values;

typedef struct {
    uint64_t due;           // the frame from which it shows as completed
    uint32_t first_retired; // the head of the list of retired objects that wait for it
} pending_list;

typedef struct {
    clock_semaphore *semaphore;
    fence_values after;        // what the next list waits for, through any chain
    fence_values awaited;      // what the last one did
    ARRAY(pending_list) lists; // lists.items[0] has the value `dropped + 1`
    // These three are fence values.
    uint64_t dropped;                   // up to here, they are gone from `lists`
    uint64_t collected;                 // up to here, churn_next_retired() has handed them back
    uint64_t due;                       // up to here, their scripted latency has passed
    uint32_t latency_low, latency_high; // in frames
} timeline;

typedef struct {
    work_clock work;
    timeline timelines[CHURN_QUEUES];
    fence_values known;     // what the script has learned to be finished, by waiting, polling or frame pacing
    fence_values delivered; // results up to here may be read
    uint32_t idle_polls;    // since anything last happened
    churn_rng jitter;
} script_clock;

static inline void include_values(fence_values *into, const fence_values *other) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (other->on[queue] > into->on[queue]) into->on[queue] = other->on[queue];
}

// False if the host is out of memory. The clock must be freed even so.
bool churn_script_clock_init(script_clock *clock, uint64_t seed, uint32_t latency);
void churn_script_clock_free(script_clock *clock);

// The queue's next lists wait for that value of the other.
void churn_script_wait_for(script_clock *clock, churn_queue queue, churn_queue other, uint64_t value);
// Gets the memory for the queue's next list. False if there is none.
bool churn_script_prepare(script_clock *clock, churn_queue queue);
uint64_t churn_script_submit(script_clock *clock, churn_queue queue, uint32_t frame);
fence_values churn_all_submitted(const script_clock *clock);

// What the host would know if it waited for that value.
fence_values churn_known_after(const script_clock *clock, churn_queue queue, uint64_t value);
// With `deliver`, the results of all that is known may be read.
void churn_script_learn(script_clock *clock, const fence_values *finished, bool deliver);

void churn_script_set_latency(script_clock *clock, churn_queue queue, uint32_t low, uint32_t high);
// The work whose own latency has passed by this frame, whatever it waits for.
fence_values churn_due_by(script_clock *clock, uint32_t frame);
// The value that the scripted clock shows as completed in this frame.
uint64_t churn_completed_by(script_clock *clock, churn_queue queue, uint32_t frame);
// Counts a poll that found nothing new, and gives how many there were since a list was submitted, the host
// learned something, or the second function was called.
uint32_t churn_count_idle_poll(script_clock *clock);
void churn_reset_idle_polls(script_clock *clock);

// Makes this the head of the retired objects that wait for a list which is not known to be finished. It gives
// the former head, or 0.
uint32_t churn_push_retired(script_clock *clock, churn_queue queue, uint64_t value, uint32_t index);
// Hands back that head for the oldest list that has become known to be finished; false if there is none.
bool churn_next_retired(script_clock *clock, churn_queue queue, uint32_t *first_retired);

#endif
