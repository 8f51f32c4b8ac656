// A driver that sets its own pace. The layer *holds* each batch and each present, and runs it either at once
// or when the program could tell. It waits for what it runs, so a program behaves the same on every run.
//
// Queues must be used by one thread at a time, and held work may be run by any. So all of this needs the
// lock, and keeps it while it calls the driver.
#ifndef CHURN_LAYER_HOSTILE_HELD_H
#define CHURN_LAYER_HOSTILE_HELD_H

#include "../races/timeline.h"

static inline bool is_paced(void) {
    return link_driver()->pace != PACE_OF_DRIVER;
}

typedef struct {
    VkQueue queue;
    const void *info; // a VkSubmitInfo, a VkSubmitInfo2, a VkBindSparseInfo or a VkPresentInfoKHR
    VkFence fence;
    const work *work;
    work_point point;
    progress after;  // the earlier users of its binary semaphores, which the driver must get first
    bool is_awaited; // by something out of sight
} queue_call;

// Call it once the timeline has the work. `info` need only last until pace_calls().
void hold_call(device_record *device, const queue_call *call);
// Call it before the program's call returns. It gives the first error that the driver has had since the last.
VkResult pace_calls(device_record *device);

// These run held work, and all that it needs.
void run_until(device_record *device, progress wanted);
void run_through(device_record *device, work_point point);
void run_all(device_record *device);
// The program is about to wait for this work, or to poll it if the timeout is 0. It may release the lock for
// a moment.
void await_held(device_record *device, const progress *wanted, uint64_t timeout);
// Runs the oldest present of the swapchain. False if none is held.
bool run_a_present(device_record *device, VkSwapchainKHR swapchain);

// The resource is about to be destroyed, or to lose its memory.
void end_held_resource(const device_record *device, resource_record *resource);
// It releases the lock for a moment.
void stop_pacing(device_record *device);

#endif
