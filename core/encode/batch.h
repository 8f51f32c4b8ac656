// A *batch* is one real submission, with all that it holds until the GPU is really done with it. A wait in
// this file never changes what the script's clock knows.
#ifndef CHURN_ENCODE_BATCH_H
#define CHURN_ENCODE_BATCH_H

#include "commands/result.h"
#include "commands/staging.h"
#include "gpu/descriptors.h"

typedef struct batch {
    struct batch *next;
    churn_queue queue;
    VkCommandBuffer commands;
    VkQueryPool timestamps;
    bool timed;
    uint64_t value;
    uint32_t frame;
    chunk_refs chunks, scratch_chunks;
    descriptor_pools descriptors;
    ARRAY(descriptor_views) views;
    ARRAY(readback) readbacks;
} batch;

// A timeline semaphore and its batches in flight. Each queue has one, and an internal one serves immediate
// calls and observers. Sparse binds signal one more, which then starts a batch on their queue.
typedef struct {
    VkSemaphore semaphore;
    uint64_t signalled;
    batch *oldest, *newest;
    uint32_t in_flight;
    VkCommandPool commands; // these two: of the queue with this index
    batch *idle;
} gpu_timeline;

enum { INTERNAL_TIMELINE = CHURN_QUEUES, BIND_TIMELINE, GPU_TIMELINES };

// Hears how long a timed batch took on the GPU.
typedef void batch_timer(void *context, const batch *work, double ms);

// The context of this layer. The caller sets the members above `scratch`.
typedef struct {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    staging *staging;
    batch_timer *timer;
    void *timer_context;
    staging scratch; // see scratch.c
    gpu_timeline timelines[GPU_TIMELINES];
    uint64_t uploaded; // bytes, for the stats
} churn_batches;

bool churn_batches_init(churn_batches *batches);
void churn_batches_free(churn_batches *batches);

// Starts recording. Faults and gives NULL on failure.
batch *churn_batch_begin(churn_batches *batches, churn_queue queue, bool timed);
// On failure the batch is recycled.
bool churn_batch_submit(churn_batches *batches, batch *work, int timeline_index, const fence_values *after);
// Runs `first` unless that is NULL, then the binds, and then `work`, which takes its queue's next value. On
// failure the batches are recycled. If some of that was sent by then, the device is lost.
bool churn_batch_submit_with_binds(churn_batches *batches, batch *first, VkBindSparseInfo binds, batch *work,
                                   const fence_values *after);
// `second`, which is new, takes over the staging and the scratch of `first`, and ends its timing.
void churn_batch_hand_on(batch *first, batch *second);
void churn_batch_recycle(churn_batches *batches, batch *work);

// These wait, and then recycle what is done.
bool churn_batches_wait(churn_batches *batches, const fence_values *until);
bool churn_batches_limit(churn_batches *batches, int timeline_index, uint32_t most_in_flight);
bool churn_batches_wait_all(churn_batches *batches);
// For all of the internal timeline, and also for those values. Even if it fails, that work has ended.
bool churn_batches_finish(churn_batches *batches, const fence_values *also);

#endif
