// Real submissions, and what each holds until the GPU is really done with it. Nothing here teaches the
// script.
#ifndef CHURN_SYNC_BATCH_H
#define CHURN_SYNC_BATCH_H

#include "transfer/result.h"

typedef struct batch {
    struct batch *next;
    churn_queue queue;
    VkCommandBuffer commands;
    VkQueryPool timestamps;
    bool timed;
    uint64_t value;
    uint32_t frame;
    chunk_refs chunks;
    ARRAY(VkImageView) image_views;
    ARRAY(VkBufferView) buffer_views;
    ARRAY(harvest) harvests;
} batch;

// A timeline semaphore and its batches in flight: one for each queue, and one for immediate calls and
// observers.
typedef struct {
    VkSemaphore semaphore;
    uint64_t signalled;
    batch *oldest, *newest;
    uint32_t in_flight;
    VkCommandPool commands; // these two: of the queue with this index
    batch *idle;
} lane;

enum { OWN_LANE = CHURN_QUEUES, LANES };

bool churn_lanes_init(churn_device *dev);
void churn_lanes_free(churn_device *dev);

// Starts recording. Faults and gives NULL on failure.
batch *churn_batch_begin(churn_device *dev, churn_queue queue, bool timed);
// On failure the batch is abandoned.
bool churn_batch_submit(churn_device *dev, batch *work, int lane_index, const moment *after);
void churn_batch_abandon(churn_device *dev, batch *work);

// These wait, and then recycle what is done.
bool churn_lanes_wait(churn_device *dev, const moment *until);
bool churn_lane_limit(churn_device *dev, int lane_index, uint32_t most_in_flight);
bool churn_drain(churn_device *dev);

#endif
