#include "device/device.h"

#include "defrag/job.h"

static bool start(churn_device *dev, const churn_device_desc *desc) {
    uint32_t in_flight = desc->frames_in_flight ? desc->frames_in_flight : 2;
    if (in_flight > CHURN_MAX_FRAMES_IN_FLIGHT) {
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "frames_in_flight is %u; the limit is %d", in_flight,
                    CHURN_MAX_FRAMES_IN_FLIGHT);
    }
    dev->manual_barriers = desc->manual_barriers;
    dev->real_timing = desc->real_timing;
    dev->frames.in_flight = in_flight;
    churn_clock_init(&dev->clock, desc->seed, in_flight);
    return churn_memory_init(dev, desc) && churn_lanes_init(dev);
}

static void destroy(churn_device *dev) {
    dev->listener = NULL;
    churn_lanes_free(dev);
    churn_jobs_free(dev);
    churn_lists_free(dev);
    churn_objects_free(dev);
    churn_memory_free(dev);
    churn_staging_free(dev);
    churn_result_release(dev->kept_result);
    churn_checker_free(&dev->checker);
    churn_clock_free(&dev->clock);
    array_free(&dev->frames.times);
    for (size_t i = 0; i < dev->sources.count; i++)
        free(dev->sources.items[i]);
    array_free(&dev->sources);
    free(dev);
}

churn_device *churn_open(churn_gpu *gpu, const churn_device_desc *desc, churn_fault *fault) {
    churn_device *dev = calloc(1, sizeof *dev);
    if (!dev) {
        churn_vk_ok(gpu, VK_ERROR_OUT_OF_HOST_MEMORY, "opening the device", fault);
        return NULL;
    }
    dev->gpu = gpu;
    if (!start(dev, desc)) {
        *fault = dev->fault;
        destroy(dev);
        return NULL;
    }
    gpu->references++;
    return dev;
}

bool churn_close(churn_device *dev, churn_fault *fault) {
    churn_gpu *gpu = dev->gpu;
    destroy(dev);
    bool silent = churn_instance_silent(gpu, fault);
    churn_gpu_close(gpu);
    return silent;
}

void churn_listen(churn_device *dev, churn_listener *listener, void *context) {
    dev->listener = listener;
    dev->listener_context = context;
}

void churn_emit(churn_device *dev, churn_event event) {
    if (!event.frame) event.frame = dev->frames.current;
    event.site = dev->site;
    dev->listener(dev->listener_context, &event);
}

const churn_gpu *churn_device_gpu(const churn_device *dev) {
    return dev->gpu;
}
