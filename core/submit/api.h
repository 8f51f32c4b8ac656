// Running work: submissions, waits, frames, immediate calls and observers.
#ifndef CHURN_SUBMIT_API_H
#define CHURN_SUBMIT_API_H

#include "commands/api.h"

enum { CHURN_MAX_FRAMES_IN_FLIGHT = 64, CHURN_MAX_TIMED_FRAMES = 1 << 17 };

// A scenario's three queues, and its frames.
typedef struct churn_queues churn_queues;

// ---- Queues ----

bool churn_submit(churn_queues *queues, churn_list *list, uint64_t *value);
// From now on churn_submit waits for its list, unseen by the checker. A shader that crashes a CPU driver then
// does so inside that call on every run, and not at whichever call the script has got to.
void churn_wait_after_each_submit(churn_queues *queues);
bool churn_wait_for(churn_queues *queues, churn_queue queue, churn_queue other, uint64_t value);
bool churn_wait(churn_queues *queues, churn_queue queue, uint64_t value);
bool churn_wait_idle(churn_queues *queues);
bool churn_completed(churn_queues *queues, churn_queue queue, uint64_t *value);
uint64_t churn_submitted(const churn_queues *queues, churn_queue queue);
bool churn_set_latency(churn_queues *queues, churn_queue queue, uint32_t low, uint32_t high);

// Binds or unbinds pages of a sparse resource. It takes the queue's next value, as a list does.
bool churn_set_resident(churn_queues *queues, churn_queue queue, churn_handle resource,
                        const churn_region *region, bool resident, uint64_t *value);

// ---- Events of the queues ----

typedef enum {
    CHURN_WORK_SUBMITTED,
    CHURN_WORK_EXECUTED,      // once its GPU time is read; in no fixed order with the other events
    CHURN_WORK_LEARNED,       // the host now knows that the queue has reached `value`
    CHURN_WORK_PASS_PLANNING, // before the allocator is asked for moves, which it may not have
    CHURN_WORK_PASS_BEGUN,    // before the ledger's events of its moves
    CHURN_WORK_PASS_ENDED,    // after them
} churn_work_event_type;

typedef struct {
    churn_work_event_type type;
    churn_site site;
    churn_queue queue;
    uint64_t value;
    uint64_t commands, barriers, after[CHURN_QUEUES]; // when it is submitted; what it waits for on each queue
    double gpu_ms;                                    // when it is executed
    uint64_t moves, bytes;                            // when a pass begins
} churn_work_event;

// The listener may ask for stats, and nothing else. NULL removes it.
typedef void churn_work_listener(void *context, const churn_work_event *event);
void churn_listen_to_work(churn_queues *queues, churn_work_listener *listener, void *context);

// ---- Frames ----

// Ends the open frame, waits as frame pacing asks, retires what has outlived its lifetime, and starts the
// next.
bool churn_next_frame(churn_queues *queues);
// Stops the open frame's CPU clock.
void churn_end_frame(churn_queues *queues);

typedef struct {
    float cpu_ms, gpu_ms;
} churn_frame_time;

typedef struct {
    double median, p99, max;
} churn_spread;

typedef struct {
    uint32_t first, count; // the frames kept: the last CHURN_MAX_TIMED_FRAMES that have ended
    churn_spread cpu, gpu;
} churn_timings;

// Idles the GPU as an observer does.
bool churn_get_timings(churn_queues *queues, churn_timings *out);
churn_frame_time churn_time_of(const churn_queues *queues, uint32_t frame);

// ---- Immediate calls, which finish before they return ----

bool churn_upload(churn_queues *queues, churn_handle resource, const void *bytes, uint64_t size,
                  const churn_region *region);
// The result is delivered at once.
bool churn_download(churn_queues *queues, churn_handle resource, const churn_region *region,
                    churn_result **out);
bool churn_fill(churn_queues *queues, churn_handle resource, uint64_t seed);

// ---- Observers: they wait for the GPU, but the checker does not count that as the script's wait ----

bool churn_resource_checksum(churn_queues *queues, churn_handle resource, uint32_t *sum);
bool churn_verify(churn_queues *queues, churn_handle resource, uint64_t seed);
bool churn_verify_all(churn_queues *queues, uint64_t *verified);

#endif
