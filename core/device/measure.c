// How fast the CPU and the GPU reach each residency.
#include "base/stopwatch.h"
#include "device/api.h"
#include "resource/resource.h"

#include <math.h>
#include <string.h>

// This is larger than a GPU's cache, and still fits a BAR of 256 MiB.
#define BUFFER_SIZE (128 * CHURN_MIB)
// Reading uncached memory can be a thousand times slower than writing it.
#define READ_SIZE (4 * CHURN_MIB)
enum { ROUNDS = 4 };

static void keep_best(double *best, uint64_t bytes, double started_ms) {
    *best = fmax(*best, (double)bytes / ((stopwatch_ms() - started_ms) / 1e3));
}

static void measure_cpu(uint8_t *mapped, uint8_t *scratch, churn_bandwidth *out) {
    for (int round = 0; round < ROUNDS; round++) {
        double started = stopwatch_ms();
        for (uint64_t at = 0; at < BUFFER_SIZE; at += READ_SIZE)
            memcpy(mapped + at, scratch, READ_SIZE);
        keep_best(&out->cpu_write, BUFFER_SIZE, started);
        // The start was written longest ago, so it has left the cache.
        started = stopwatch_ms();
        memcpy(scratch, mapped, READ_SIZE);
        keep_best(&out->cpu_read, READ_SIZE, started);
    }
}

static bool measure_buffer(churn_device *dev, churn_handle buffer, churn_bandwidth *out) {
    const vk_resource *bound = &churn_find_resource(dev->resources, buffer)->vk;
    if (bound->real.mapped) {
        uint8_t *scratch = calloc(1, READ_SIZE);
        if (!scratch) return NO_MEMORY(dev);
        measure_cpu(bound->real.mapped + bound->offset, scratch, out);
        free(scratch);
    }
    if (!churn_fill(dev->queues, buffer, 1)) return false;
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t sum;
        double started = stopwatch_ms();
        if (!churn_resource_checksum(dev->queues, buffer, &sum)) return false;
        keep_best(&out->gpu_read, BUFFER_SIZE, started);
    }
    return true;
}

bool churn_measure(churn_device *dev, churn_residency residency, churn_bandwidth *out) {
    *out = (churn_bandwidth){0};
    churn_buffer_desc desc = {.place = {.name = "bandwidth probe", .residency = residency, .dedicated = true},
                              .size = BUFFER_SIZE};
    churn_handle buffer;
    if (!churn_create_buffer(dev->resources, &desc, &buffer)) return false;
    bool measured = measure_buffer(dev, buffer, out);
    churn_retire(dev->resources, buffer);
    return measured;
}
