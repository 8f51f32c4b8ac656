#include "sync/queue.h"

#include "base/math.h"
#include "device/device.h"

// Far above any one frame's honest polling, and reached by a spin within milliseconds.
enum { MOST_POLLS = 50000, MOST_LATENCY = 1 << 20 };

moment churn_known_after(const churn_device *dev, churn_queue queue, uint64_t value) {
    moment known = dev->clock.known;
    churn_clock_include(&dev->clock, queue, value, &known);
    return known;
}

void churn_learn(churn_device *dev, const moment *waited, bool deliver) {
    for (churn_queue queue = 0; dev->listener && queue < CHURN_QUEUES; queue++)
        if (waited->on[queue] > dev->clock.known.on[queue])
            churn_emit(dev, (churn_event){.type = CHURN_EVENT_LEARNED, .work = {queue, waited->on[queue]}});
    moment_join(&dev->clock.known, waited);
    if (deliver) dev->delivered = dev->clock.known;
    dev->polls = 0;
    churn_collect_retired(dev);
}

bool churn_wait_and_learn(churn_device *dev, const moment *until, bool deliver) {
    if (!churn_lanes_wait(dev, until)) return false;
    churn_learn(dev, until, deliver);
    return true;
}

uint64_t churn_submitted(const churn_device *dev, churn_queue queue) {
    return dev->clock.timelines[queue].submitted;
}

static bool check_submitted(churn_device *dev, churn_queue queue, uint64_t value) {
    return value <= churn_submitted(dev, queue) ||
           FAIL(dev, CHURN_INVALID_STATE,
                "value %" PRIu64 " has not been submitted on %s, which is at %" PRIu64
                ", so the wait could never end",
                value, churn_queue_names[queue], churn_submitted(dev, queue));
}

bool churn_wait_for(churn_device *dev, churn_queue queue, churn_queue other, uint64_t value) {
    if (!check_submitted(dev, other, value)) return false;
    churn_clock_include(&dev->clock, other, value, &dev->clock.timelines[queue].after);
    return true;
}

bool churn_wait(churn_device *dev, churn_queue queue, uint64_t value) {
    if (!check_submitted(dev, queue, value)) return false;
    moment until = churn_known_after(dev, queue, value);
    return churn_wait_and_learn(dev, &until, true);
}

bool churn_wait_idle(churn_device *dev) {
    moment everything = churn_clock_everything(&dev->clock);
    return churn_wait_and_learn(dev, &everything, true);
}

static bool poll(churn_device *dev, churn_queue queue, uint64_t *value) {
    if (!VK_TRY(dev, vkGetSemaphoreCounterValue, dev->gpu->device, dev->lanes[queue].semaphore, value))
        return false;
    // A lost device may report any value.
    *value = min_u64(*value, churn_submitted(dev, queue));
    return true;
}

// With scripted timing the clock says what has finished, so that staging too is the same on every run.
bool churn_recycle_finished(churn_device *dev) {
    moment finished = churn_clock_due(&dev->clock, dev->frames.current);
    for (churn_queue queue = 0; dev->real_timing && queue < CHURN_QUEUES; queue++)
        if (dev->lanes[queue].oldest && !poll(dev, queue, &finished.on[queue])) return false;
    return churn_lanes_wait(dev, &finished);
}

bool churn_completed(churn_device *dev, churn_queue queue, uint64_t *value) {
    uint64_t known = dev->clock.known.on[queue];
    if (!dev->real_timing) {
        *value = churn_clock_shown(&dev->clock, queue, dev->frames.current);
    } else if (!poll(dev, queue, value)) {
        return false;
    }
    if (*value > known) {
        moment until = churn_known_after(dev, queue, *value);
        return churn_wait_and_learn(dev, &until, false);
    }
    return dev->real_timing || known == churn_submitted(dev, queue) || ++dev->polls <= MOST_POLLS ||
           FAIL(dev, CHURN_INVALID_STATE,
                "%s was polled %d times in frame %u, but with scripted timing work completes only as frames "
                "pass. "
                "Poll once a frame, or block with dev.%s:wait(value) or job:run()",
                churn_queue_names[queue], MOST_POLLS, dev->frames.current, churn_queue_names[queue]);
}

bool churn_set_latency(churn_device *dev, churn_queue queue, uint32_t low, uint32_t high) {
    if (low > high || high > MOST_LATENCY)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "a latency is from lo to hi frames, with lo <= hi <= %d",
                    MOST_LATENCY);
    dev->clock.timelines[queue].latency_low = low;
    dev->clock.timelines[queue].latency_high = high;
    return true;
}
