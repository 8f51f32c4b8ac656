#include "device/device.h"

#include "base/math.h"
#include "base/stopwatch.h"
#include "sync/queue.h"

static churn_frame_time *time_of(const frame_state *frames, uint32_t frame) {
    return &frames->times.items[(frame - 1) % CHURN_MAX_TIMED_FRAMES];
}

uint32_t churn_frame(const churn_device *dev) {
    return dev->frames.current;
}

void churn_end_frame(churn_device *dev) {
    frame_state *frames = &dev->frames;
    if (frames->open) time_of(frames, frames->current)->cpu_ms = (float)(stopwatch_ms() - frames->started_ms);
    frames->open = false;
}

bool churn_next_frame(churn_device *dev) {
    frame_state *frames = &dev->frames;
    if (frames->current == UINT32_MAX)
        return FAIL(dev, CHURN_INVALID_STATE, "a device runs at most 2^32 - 1 frames");
    bool growing = frames->times.count < CHURN_MAX_TIMED_FRAMES;
    if (growing && !array_reserve(&frames->times, 1)) return NO_MEMORY(dev);
    churn_end_frame(dev);

    // The slot after this frame's still holds the value from `in_flight` frames before the next one.
    frames->last_values[frames->current % frames->in_flight] = churn_submitted(dev, CHURN_GRAPHICS);
    moment paced = churn_known_after(dev, CHURN_GRAPHICS,
                                     frames->last_values[(frames->current + 1) % frames->in_flight]);
    if (!churn_lanes_wait(dev, &paced) || !churn_recycle_finished(dev)) return false;

    frames->current++;
    frames->times.count += growing;
    *time_of(frames, frames->current) = (churn_frame_time){0};
    frames->open = true;
    frames->started_ms = stopwatch_ms();
    if (dev->listener) churn_emit(dev, (churn_event){.type = CHURN_EVENT_FRAME_BEGUN});
    churn_learn(dev, &paced, true);
    churn_end_lifetimes(dev);
    return true;
}

void churn_add_gpu_time(frame_state *frames, uint32_t frame, double ms) {
    if (frame && frames->current - frame < CHURN_MAX_TIMED_FRAMES)
        time_of(frames, frame)->gpu_ms += (float)ms;
}

churn_frame_time churn_time_of(const churn_device *dev, uint32_t frame) {
    return *time_of(&dev->frames, frame);
}

static int by_value(const void *a, const void *b) {
    float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

// Nearest rank.
static churn_spread spread_of(float *values, uint32_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (churn_spread){values[(count - 1) / 2], values[divide_up((uint64_t)count * 99, 100) - 1],
                          values[count - 1]};
}

bool churn_get_timings(churn_device *dev, churn_timings *out) {
    const frame_state *frames = &dev->frames;
    uint32_t count = (uint32_t)frames->times.count - frames->open;
    *out = (churn_timings){.first = frames->current - (uint32_t)frames->times.count + 1, .count = count};
    if (!churn_drain(dev)) return false;
    if (!count) return true;

    float *cpu = malloc(sizeof *cpu * 2 * count);
    if (!cpu) return NO_MEMORY(dev);
    float *gpu = cpu + count;
    for (uint32_t i = 0; i < count; i++) {
        cpu[i] = time_of(frames, out->first + i)->cpu_ms;
        gpu[i] = time_of(frames, out->first + i)->gpu_ms;
    }
    out->cpu = spread_of(cpu, count);
    out->gpu = spread_of(gpu, count);
    free(cpu);
    return true;
}
