// A device: one scenario's state on a gpu.
#ifndef CHURN_DEVICE_API_H
#define CHURN_DEVICE_API_H

#include "allocator/api.h"
#include "defrag/api.h"
#include "mirror/api.h"

// Each layer's calls take that layer's part.
typedef struct {
    churn_gpu *gpu;
    churn_fault_sink *sink;
    churn_ledger *ledger;
    churn_allocator *allocator;
    churn_resources *resources;
    churn_command_pool *commands;
    churn_queues *queues;
    churn_jobs *jobs;
    churn_mirror *mirror;
} churn_device;

typedef struct {
    const churn_profile *profile;          // NULL is the gpu's own memory
    const churn_allocator_desc *allocator; // NULL is the built-in one
    uint64_t block_size;                   // for the built-in allocator
    // The most real memory that all devices on the gpu may hold together, where that memory is the host's.
    uint64_t max_memory;
    uint32_t frames_in_flight;
    uint64_t seed;
    bool manual_barriers, manual_flushes, fail_uninitialized, real_timing;
} churn_device_desc;

churn_device *churn_open(churn_gpu *gpu, const churn_device_desc *desc, churn_fault *fault);
// Waits for the GPU and frees everything, lists and jobs too. Only results outlive it. False, with the device
// closed all the same, if the allocator or the validation layer reported something.
bool churn_close(churn_device *dev, churn_fault *fault);
// False once the gpu is lost or the validation layer has reported.
bool churn_healthy(churn_device *dev);
// False, once, if the allocator did wrong during a call that cannot fail, such as a free.
bool churn_allocator_behaved(churn_device *dev);
// Faults if the device and this many bytes that the script keeps are over `max_memory`.
bool churn_check_kept_memory(churn_device *dev, uint64_t size);

typedef struct {
    churn_memory_stats memory;
    uint64_t barriers, staging, uploaded;
} churn_stats;

void churn_get_stats(churn_device *dev, churn_stats_detail detail, churn_stats *out);
// Walks every structure and checks it against the running totals. For tests and fuzzers.
bool churn_check_invariants(churn_device *dev);

// Bytes a second.
typedef struct {
    double cpu_write, cpu_read, gpu_read; // the first two are 0 for memory that is not mapped
} churn_bandwidth;
bool churn_measure(churn_device *dev, churn_residency residency, churn_bandwidth *out);

#endif
