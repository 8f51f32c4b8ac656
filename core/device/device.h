// One scenario's whole state. Each part belongs to the folder that its header is in.
#ifndef CHURN_DEVICE_DEVICE_H
#define CHURN_DEVICE_DEVICE_H

#include "device/frames.h"
#include "device/gpu.h"
#include "memory/pool.h"
#include "resource/lifetime.h"
#include "sync/batch.h"
#include "sync/check.h"
#include "transfer/staging.h"

struct churn_device {
    churn_gpu *gpu;
    churn_site site;
    bool manual_barriers, real_timing;
    bool permissive; // lets hazards reach the driver; only tests that compare with the layer set it
    churn_listener *listener;
    void *listener_context;

    object_table objects;
    lifetimes lifetimes;
    memory_state memory;
    frame_state frames;

    script_clock clock;
    moment delivered; // results up to here may be read
    uint32_t polls;   // of `completed` since anything last happened
    checker checker;
    lane lanes[LANES];
    staging staging;
    churn_result *kept_result;
    uint64_t kept_result_size;
    churn_list *lists, spare_list;
    uint64_t barriers, uploaded;

    churn_job *jobs, *running_job;
    churn_move_handler *move_handler;
    void *move_context;

    ARRAY(char *) sources;
    churn_fault fault;
};

// Is false, so that `return FAIL(...)` both reports and fails.
#define FAIL(dev, ...) (churn_set_fault(&(dev)->fault, __VA_ARGS__), (dev)->fault.site = (dev)->site, false)
// The same, and fills in `resource`.
#define FAIL_ON(dev, object, ...) ((void)FAIL(dev, __VA_ARGS__), churn_blame(dev, object), false)
#define NO_MEMORY(dev) (churn_no_memory(dev), false)
// Calls a function of the device's table that returns a VkResult.
#define VK_TRY(dev, function, ...) churn_vk(dev, (dev)->gpu->vk.function(__VA_ARGS__), #function)

void churn_no_memory(churn_device *dev);
void churn_blame(churn_device *dev, const object *culprit);
bool churn_vk(churn_device *dev, VkResult result, const char *call);

// "file.lua:12".
phrase churn_where(const churn_device *dev, churn_site site);
// `buffer "camera"`, or `the buffer made at file.lua:12`.
phrase churn_label(const churn_device *dev, const object *subject);

// Call only if there is a listener.
void churn_emit(churn_device *dev, churn_event event);

#endif
