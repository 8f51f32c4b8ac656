// Fences, semaphores, events, queries and swapchains: which work each of them speaks of. The lock guards
// their records.
#ifndef CHURN_LAYER_SIGNALS_H
#define CHURN_LAYER_SIGNALS_H

#include "hooks.h"
#include "races/timeline.h"

typedef struct {
    work_point signalled_by;
    bool is_exported;
} fence_record;

typedef struct {
    clock_semaphore *in_clock;
    work_point signalled_by; // the latest
    work_point used_by;      // the latest that waits for it or signals it
    bool is_binary, is_exported, is_imported;
} semaphore_record;

typedef struct {
    work_point set_by, reset_by;
    bool is_set; // once all submitted work has run
} event_record;

// These need the lock. The first three make the record if there is none.
fence_record *fence_of(device_record *device, VkFence fence);
event_record *event_of(device_record *device, uint64_t event);
swapchain_record *swapchain_of(device_record *device, VkSwapchainKHR swapchain);
semaphore_record *find_semaphore(device_record *device, VkSemaphore semaphore);
// NULL if the pool has no such query.
work_point *find_query(device_record *device, uint64_t pool, uint64_t query);

// These two are the timeline's, but first run any work that is held. They need the lock.
void teach(device_record *device, const progress *finished, lesson how);
void teach_point(device_record *device, work_point point, lesson how);

// Tells the timeline if the device is lost, which ends all work. It takes the lock itself, and gives
// `result`.
VkResult heed_loss(device_record *device, VkResult result, lesson how);

extern const hook signal_hooks[];
void forget_signals(device_record *device);

#endif
