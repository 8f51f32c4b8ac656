#include "submit/queue.h"

#include "base/math.h"
#include "base/stopwatch.h"

static churn_frame_time *time_of(const frame_state *frames, uint32_t frame) {
    return &frames->times.items[(frame - 1) % CHURN_MAX_TIMED_FRAMES];
}

void churn_end_frame(churn_queues *queues) {
    frame_state *frames = &queues->frames;
    if (frames->open)
        time_of(frames, queues->sink->frame)->cpu_ms = (float)(stopwatch_ms() - frames->started_ms);
    frames->open = false;
}

bool churn_next_frame(churn_queues *queues) {
    frame_state *frames = &queues->frames;
    if (queues->sink->frame == UINT32_MAX)
        return FAIL(queues, CHURN_INVALID_STATE, "a device runs at most 2^32 - 1 frames");
    bool growing = frames->times.count < CHURN_MAX_TIMED_FRAMES;
    if (growing && !array_reserve(&frames->times, 1)) return NO_MEMORY(queues);
    churn_end_frame(queues);

    // The slot after this frame's still holds the value from `in_flight` frames before the next one.
    frames->last_values[queues->sink->frame % frames->in_flight] = frames->last_script_value;
    fence_values paced = churn_known_after(
        queues->clock, CHURN_GRAPHICS, frames->last_values[(queues->sink->frame + 1) % frames->in_flight]);
    if (!churn_batches_wait(&queues->batches, &paced) || !churn_recycle_finished(queues)) return false;

    queues->sink->frame++;
    frames->times.count += growing;
    *time_of(frames, queues->sink->frame) = (churn_frame_time){0};
    frames->open = true;
    frames->started_ms = stopwatch_ms();
    EMIT(queues->ledger, .type = CHURN_EVENT_FRAME_BEGUN);
    churn_learn(queues, &paced, true);
    churn_end_lifetimes(queues->resources);
    return true;
}

void churn_add_gpu_time(churn_queues *queues, uint32_t frame, double ms) {
    const frame_state *frames = &queues->frames;
    if (frame && queues->sink->frame - frame < CHURN_MAX_TIMED_FRAMES)
        time_of(frames, frame)->gpu_ms += (float)ms;
}

churn_frame_time churn_time_of(const churn_queues *queues, uint32_t frame) {
    return *time_of(&queues->frames, frame);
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

bool churn_get_timings(churn_queues *queues, churn_timings *out) {
    const frame_state *frames = &queues->frames;
    uint32_t count = (uint32_t)frames->times.count - frames->open;
    *out = (churn_timings){.first = queues->sink->frame - (uint32_t)frames->times.count + 1, .count = count};
    if (!churn_batches_wait_all(&queues->batches)) return false;
    if (!count) return true;

    float *cpu = malloc(sizeof *cpu * 2 * count);
    if (!cpu) return NO_MEMORY(queues);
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
