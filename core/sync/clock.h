// Which submissions are ordered before which, on any number of queues. It serves scenarios and applications
// alike, and never asks a device how far it has got.
//
// Queues are numbered from 0, and each queue's submissions from 1. A submission is finished only after the
// earlier ones of its queue, so a *progress* is an array with one number for each queue, and stands for all
// submissions up to those. What the host knows to be finished is a progress, and so is what a queue has
// waited for.
//
// The clock keeps only each submission's own waits, and follows them when it is asked. So a wait may be
// submitted before its signal, and a progress costs time only for the waits that are new to it.
#ifndef CHURN_SYNC_CLOCK_H
#define CHURN_SYNC_CLOCK_H

#include "base/array.h"

#include <stdint.h>

typedef struct clock_semaphore clock_semaphore;
typedef struct clock_queue clock_queue;

// A zeroed clock has no queues.
typedef struct {
    ARRAY(clock_queue) queues;
} work_clock;

typedef struct {
    clock_semaphore *semaphore;
    uint64_t value; // ignored for a binary semaphore, whose nth wait is for its nth signal
} semaphore_point;

// What one VkSubmitInfo waits for and signals.
typedef struct {
    uint32_t queue;
    const semaphore_point *waits, *signals;
    size_t wait_count, signal_count;
} clock_submission;

// These four fail only if the host is out of memory.
bool churn_clock_add_queue(work_clock *clock);
clock_semaphore *churn_semaphore_create(bool binary, uint64_t initial_value);
// For a signal that follows no submission, such as vkSignalSemaphore's or a swapchain's.
bool churn_clock_signal_on_host(const work_clock *clock, semaphore_point signal);
// Gets the memory that churn_clock_submit() will need.
bool churn_clock_prepare(work_clock *clock, const clock_submission *next);

// Gives the submission's number.
uint64_t churn_clock_submit(work_clock *clock, const clock_submission *next);
uint64_t churn_clock_submitted(const work_clock *clock, uint32_t queue);

// These add to a progress all that is finished once the submission is, or once the timeline semaphore has
// that value. They are false if that takes a signal which has not been submitted, so that the work cannot
// have begun. The progress then gets only some of the work before it.
bool churn_clock_include(const work_clock *clock, uint32_t queue, uint64_t number, uint64_t *progress);
bool churn_clock_include_signal(const work_clock *clock, semaphore_point point, uint64_t *progress);

// Frees what the clock keeps of submissions that the host knows to be finished. From then on a progress may
// leave out those submissions, so compare with `known` too.
void churn_clock_forget(work_clock *clock, const uint64_t *known);

// The clock keeps a semaphore for as long as it keeps a wait for it. It takes NULL too.
void churn_semaphore_release(clock_semaphore *semaphore);
void churn_clock_free(work_clock *clock);

#endif
