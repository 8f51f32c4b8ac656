#include "device/device.h"

bool churn_lanes_init(churn_device *dev) {
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    for (int i = 0; i < LANES; i++)
        if (!VK_TRY(dev, vkCreateSemaphore, dev->gpu->device, &info, NULL, &dev->lanes[i].semaphore))
            return false;
    return true;
}

void churn_batch_abandon(churn_device *dev, batch *work) {
    const churn_gpu *gpu = dev->gpu;
    gpu->vk.vkResetCommandBuffer(work->commands, 0);
    for (size_t i = 0; i < work->image_views.count; i++)
        gpu->vk.vkDestroyImageView(gpu->device, work->image_views.items[i], NULL);
    for (size_t i = 0; i < work->buffer_views.count; i++)
        gpu->vk.vkDestroyBufferView(gpu->device, work->buffer_views.items[i], NULL);
    for (size_t i = 0; i < work->harvests.count; i++)
        churn_result_release(work->harvests.items[i].result);
    work->image_views.count = work->buffer_views.count = work->harvests.count = 0;
    churn_staging_release(dev, &work->chunks);
    work->next = dev->lanes[work->queue].idle;
    dev->lanes[work->queue].idle = work;
}

static void read_timestamps(churn_device *dev, const batch *work) {
    const churn_gpu *gpu = dev->gpu;
    uint64_t ticks[2];
    if (gpu->vk.vkGetQueryPoolResults(gpu->device, work->timestamps, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                                      VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
        return;
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - gpu->timestamp_bits[work->queue]);
    double ms = (double)elapsed * gpu->limits.timestampPeriod / 1e6;
    churn_add_gpu_time(&dev->frames, work->frame, ms);
    if (dev->listener) {
        churn_emit(dev, (churn_event){.type = CHURN_EVENT_EXECUTED,
                                      .work = {.queue = work->queue, .value = work->value, .gpu_ms = ms}});
    }
}

static batch *take_oldest(lane *from) {
    batch *work = from->oldest;
    from->oldest = work->next;
    from->in_flight--;
    return work;
}

static bool wait_for_lanes(churn_device *dev, const uint64_t values[LANES]) {
    VkSemaphore semaphores[LANES];
    uint64_t awaited[LANES];
    VkSemaphoreWaitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .pSemaphores = semaphores, .pValues = awaited};
    for (int i = 0; i < LANES; i++) {
        if (!dev->lanes[i].oldest || dev->lanes[i].oldest->value > values[i]) continue;
        semaphores[info.semaphoreCount] = dev->lanes[i].semaphore;
        awaited[info.semaphoreCount++] = values[i];
    }
    if (!info.semaphoreCount) return true;
    if (!VK_TRY(dev, vkWaitSemaphores, dev->gpu->device, &info, UINT64_MAX)) return false;

    for (int i = 0; i < LANES; i++) {
        while (dev->lanes[i].oldest && dev->lanes[i].oldest->value <= values[i]) {
            batch *done = take_oldest(&dev->lanes[i]);
            if (done->timed) read_timestamps(dev, done);
            for (size_t crop = 0; crop < done->harvests.count; crop++)
                churn_harvest(&done->harvests.items[crop]);
            churn_batch_abandon(dev, done);
        }
    }
    return true;
}

bool churn_lanes_wait(churn_device *dev, const moment *until) {
    return wait_for_lanes(dev, (uint64_t[LANES]){until->on[0], until->on[1], until->on[2]});
}

bool churn_lane_limit(churn_device *dev, int lane_index, uint32_t most_in_flight) {
    const lane *limited = &dev->lanes[lane_index];
    if (limited->in_flight <= most_in_flight) return true;
    uint64_t values[LANES] = {0};
    values[lane_index] = limited->signalled - most_in_flight;
    return wait_for_lanes(dev, values);
}

bool churn_drain(churn_device *dev) {
    uint64_t values[LANES];
    for (int i = 0; i < LANES; i++)
        values[i] = dev->lanes[i].signalled;
    return wait_for_lanes(dev, values);
}

void churn_lanes_free(churn_device *dev) {
    const churn_gpu *gpu = dev->gpu;
    churn_drain(dev);
    // Mesa 22.3's queue thread still touches a submission's semaphores after it has signalled them.
    gpu->vk.vkDeviceWaitIdle(gpu->device);
    for (int i = 0; i < LANES; i++)
        while (dev->lanes[i].oldest)
            churn_batch_abandon(dev, take_oldest(&dev->lanes[i]));

    for (lane *each = dev->lanes; each < dev->lanes + LANES; each++) {
        for (batch *work; (work = each->idle);) {
            each->idle = work->next;
            gpu->vk.vkDestroyQueryPool(gpu->device, work->timestamps, NULL);
            array_free(&work->chunks);
            array_free(&work->image_views);
            array_free(&work->buffer_views);
            array_free(&work->harvests);
            free(work);
        }
        gpu->vk.vkDestroyCommandPool(gpu->device, each->commands, NULL);
        gpu->vk.vkDestroySemaphore(gpu->device, each->semaphore, NULL);
    }
}

static bool add_idle_batch(churn_device *dev, churn_queue queue) {
    const churn_gpu *gpu = dev->gpu;
    lane *home = &dev->lanes[queue];
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         .queueFamilyIndex = gpu->info.queues[queue].family};
    if (!home->commands && !VK_TRY(dev, vkCreateCommandPool, gpu->device, &pool_info, NULL, &home->commands))
        return false;

    batch *work = calloc(1, sizeof *work);
    if (!work) return NO_MEMORY(dev);
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = home->commands,
                                        .commandBufferCount = 1};
    if (!VK_TRY(dev, vkAllocateCommandBuffers, gpu->device, &info, &work->commands)) {
        free(work);
        return false;
    }
    work->queue = queue;
    home->idle = work;
    return true;
}

static bool start_recording(churn_device *dev, batch *work) {
    const churn_gpu *gpu = dev->gpu;
    VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    if (work->timed && !work->timestamps &&
        !VK_TRY(dev, vkCreateQueryPool, gpu->device, &queries, NULL, &work->timestamps))
        return false;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!VK_TRY(dev, vkBeginCommandBuffer, work->commands, &info)) return false;
    if (work->timed) {
        // A transfer-only queue cannot reset queries.
        gpu->vk.vkResetQueryPool(gpu->device, work->timestamps, 0, 2);
        gpu->vk.vkCmdWriteTimestamp2(work->commands, VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT, work->timestamps,
                                     0);
    }
    return true;
}

batch *churn_batch_begin(churn_device *dev, churn_queue queue, bool timed) {
    if (!dev->lanes[queue].idle && !add_idle_batch(dev, queue)) return NULL;
    batch *work = dev->lanes[queue].idle;
    dev->lanes[queue].idle = work->next;
    work->next = NULL;
    work->timed = timed && dev->gpu->timestamp_bits[queue];
    work->frame = dev->frames.open ? dev->frames.current : 0;
    if (start_recording(dev, work)) return work;
    churn_batch_abandon(dev, work);
    return NULL;
}

static VkSemaphoreSubmitInfo point_on(const lane *where, uint64_t value) {
    return (VkSemaphoreSubmitInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
                                   .semaphore = where->semaphore,
                                   .value = value,
                                   .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
}

bool churn_batch_submit(churn_device *dev, batch *work, int lane_index, const moment *after) {
    const churn_gpu *gpu = dev->gpu;
    lane *target = &dev->lanes[lane_index];
    if (work->timed)
        gpu->vk.vkCmdWriteTimestamp2(work->commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, work->timestamps,
                                     1);

    VkSemaphoreSubmitInfo waits[CHURN_QUEUES], signal = point_on(target, target->signalled + 1);
    VkCommandBufferSubmitInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                          .commandBuffer = work->commands};
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .pWaitSemaphoreInfos = waits,
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &commands,
                          .signalSemaphoreInfoCount = 1,
                          .pSignalSemaphoreInfos = &signal};
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        const lane *awaited = &dev->lanes[queue];
        if (awaited->oldest && awaited->oldest->value <= after->on[queue])
            waits[info.waitSemaphoreInfoCount++] = point_on(awaited, after->on[queue]);
    }
    if (!VK_TRY(dev, vkEndCommandBuffer, work->commands) ||
        !VK_TRY(dev, vkQueueSubmit2, gpu->queues[work->queue], 1, &info, VK_NULL_HANDLE)) {
        churn_batch_abandon(dev, work);
        return false;
    }
    work->value = ++target->signalled;
    *(target->oldest ? &target->newest->next : &target->oldest) = work;
    target->newest = work;
    target->in_flight++;
    return true;
}
