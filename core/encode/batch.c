#include "encode/batch.h"

bool churn_batches_init(churn_batches *batches) {
    batches->scratch = (staging){.sink = batches->sink, .gpu = batches->gpu, .on_device = true};
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    for (int i = 0; i < GPU_TIMELINES; i++)
        if (!VK_TRY(batches, vkCreateSemaphore, batches->gpu->device, &info, NULL,
                    &batches->timelines[i].semaphore))
            return false;
    return true;
}

void churn_batch_recycle(churn_batches *batches, batch *work) {
    const churn_gpu *gpu = batches->gpu;
    gpu->vk.vkResetCommandBuffer(work->commands, 0);
    for (size_t i = 0; i < work->views.count; i++)
        churn_descriptor_views_destroy(gpu, work->views.items[i]);
    for (size_t i = 0; i < work->readbacks.count; i++)
        churn_result_release(work->readbacks.items[i].result);
    work->views.count = work->readbacks.count = 0;
    churn_staging_release(batches->staging, &work->chunks);
    churn_staging_release(&batches->scratch, &work->scratch_chunks);
    churn_descriptor_pools_free(gpu, &work->descriptors);
    work->next = batches->timelines[work->queue].idle;
    batches->timelines[work->queue].idle = work;
}

static void read_timestamps(churn_batches *batches, const batch *work) {
    const churn_gpu *gpu = batches->gpu;
    uint64_t ticks[2];
    if (gpu->vk.vkGetQueryPoolResults(gpu->device, work->timestamps, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                                      VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
        return;
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - gpu->timestamp_bits[work->queue]);
    double ms = (double)elapsed * gpu->limits.timestampPeriod / 1e6;
    batches->timer(batches->timer_context, work, ms);
}

static batch *take_oldest(gpu_timeline *from) {
    batch *work = from->oldest;
    from->oldest = work->next;
    from->in_flight--;
    return work;
}

static bool wait_for_timelines(churn_batches *batches, const uint64_t values[GPU_TIMELINES]) {
    VkSemaphore semaphores[GPU_TIMELINES];
    uint64_t awaited[GPU_TIMELINES];
    VkSemaphoreWaitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .pSemaphores = semaphores, .pValues = awaited};
    for (int i = 0; i < GPU_TIMELINES; i++) {
        if (!batches->timelines[i].oldest || batches->timelines[i].oldest->value > values[i]) continue;
        semaphores[info.semaphoreCount] = batches->timelines[i].semaphore;
        awaited[info.semaphoreCount++] = values[i];
    }
    if (!info.semaphoreCount) return true;
    if (!VK_TRY(batches, vkWaitSemaphores, batches->gpu->device, &info, UINT64_MAX)) return false;

    for (int i = 0; i < GPU_TIMELINES; i++) {
        while (batches->timelines[i].oldest && batches->timelines[i].oldest->value <= values[i]) {
            batch *done = take_oldest(&batches->timelines[i]);
            if (done->timed) read_timestamps(batches, done);
            for (size_t pending = 0; pending < done->readbacks.count; pending++)
                churn_finish_readback(&done->readbacks.items[pending]);
            churn_batch_recycle(batches, done);
        }
    }
    return true;
}

bool churn_batches_wait(churn_batches *batches, const fence_values *until) {
    return wait_for_timelines(batches, (uint64_t[GPU_TIMELINES]){until->on[0], until->on[1], until->on[2]});
}

bool churn_batches_limit(churn_batches *batches, int timeline_index, uint32_t most_in_flight) {
    const gpu_timeline *limited = &batches->timelines[timeline_index];
    if (limited->in_flight <= most_in_flight) return true;
    uint64_t values[GPU_TIMELINES] = {0};
    values[timeline_index] = limited->signalled - most_in_flight;
    return wait_for_timelines(batches, values);
}

bool churn_batches_wait_all(churn_batches *batches) {
    uint64_t values[GPU_TIMELINES];
    for (int i = 0; i < GPU_TIMELINES; i++)
        values[i] = batches->timelines[i].signalled;
    return wait_for_timelines(batches, values);
}

bool churn_batches_finish(churn_batches *batches, const fence_values *also) {
    if (churn_batches_limit(batches, INTERNAL_TIMELINE, 0) && churn_batches_wait(batches, also)) return true;
    // Nothing records that this work is in flight, so it must not outlive the call.
    batches->gpu->vk.vkDeviceWaitIdle(batches->gpu->device);
    return false;
}

void churn_batches_free(churn_batches *batches) {
    const churn_gpu *gpu = batches->gpu;
    churn_batches_wait_all(batches);
    // Mesa 22.3's queue thread still touches a submission's semaphores after it has signalled them.
    gpu->vk.vkDeviceWaitIdle(gpu->device);
    for (int i = 0; i < GPU_TIMELINES; i++)
        while (batches->timelines[i].oldest)
            churn_batch_recycle(batches, take_oldest(&batches->timelines[i]));

    for (gpu_timeline *each = batches->timelines; each < batches->timelines + GPU_TIMELINES; each++) {
        for (batch *work; (work = each->idle);) {
            each->idle = work->next;
            gpu->vk.vkDestroyQueryPool(gpu->device, work->timestamps, NULL);
            array_free(&work->chunks);
            array_free(&work->scratch_chunks);
            array_free(&work->views);
            array_free(&work->readbacks);
            free(work);
        }
        gpu->vk.vkDestroyCommandPool(gpu->device, each->commands, NULL);
        gpu->vk.vkDestroySemaphore(gpu->device, each->semaphore, NULL);
    }
    churn_staging_free(&batches->scratch);
}

static bool add_idle_batch(churn_batches *batches, churn_queue queue) {
    const churn_gpu *gpu = batches->gpu;
    gpu_timeline *bound = &batches->timelines[queue];
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         .queueFamilyIndex = gpu->info.queues[queue].family};
    if (!bound->commands &&
        !VK_TRY(batches, vkCreateCommandPool, gpu->device, &pool_info, NULL, &bound->commands))
        return false;

    batch *work = calloc(1, sizeof *work);
    if (!work) return NO_MEMORY(batches);
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = bound->commands,
                                        .commandBufferCount = 1};
    if (!VK_TRY(batches, vkAllocateCommandBuffers, gpu->device, &info, &work->commands)) {
        free(work);
        return false;
    }
    work->queue = queue;
    bound->idle = work;
    return true;
}

static bool start_recording(churn_batches *batches, batch *work) {
    const churn_gpu *gpu = batches->gpu;
    VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    if (work->timed && !work->timestamps &&
        !VK_TRY(batches, vkCreateQueryPool, gpu->device, &queries, NULL, &work->timestamps))
        return false;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!VK_TRY(batches, vkBeginCommandBuffer, work->commands, &info)) return false;
    if (work->timed) {
        // A transfer-only queue cannot reset queries.
        gpu->vk.vkResetQueryPool(gpu->device, work->timestamps, 0, 2);
        gpu->vk.vkCmdWriteTimestamp2(work->commands, VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT, work->timestamps,
                                     0);
    }
    return true;
}

batch *churn_batch_begin(churn_batches *batches, churn_queue queue, bool timed) {
    if (!batches->timelines[queue].idle && !add_idle_batch(batches, queue)) return NULL;
    batch *work = batches->timelines[queue].idle;
    batches->timelines[queue].idle = work->next;
    work->next = NULL;
    work->timed = timed && batches->gpu->timestamp_bits[queue];

    if (start_recording(batches, work)) return work;
    churn_batch_recycle(batches, work);
    return NULL;
}

static VkSemaphoreSubmitInfo point_on(const gpu_timeline *where, uint64_t value) {
    return (VkSemaphoreSubmitInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
                                   .semaphore = where->semaphore,
                                   .value = value,
                                   .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
}

// Gives the count of the waits for those values, but for the ones that are known to have been reached.
static uint32_t list_waits(const churn_batches *batches, const fence_values *after, uint64_t bind,
                           VkSemaphoreSubmitInfo waits[GPU_TIMELINES]) {
    uint32_t count = 0;
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        const gpu_timeline *awaited = &batches->timelines[queue];
        if (awaited->oldest && awaited->oldest->value <= after->on[queue])
            waits[count++] = point_on(awaited, after->on[queue]);
    }
    if (bind) waits[count++] = point_on(&batches->timelines[BIND_TIMELINE], bind);
    return count;
}

// `bind` is a value of the timeline of binds to wait for, or 0.
static bool submit(churn_batches *batches, batch *work, int timeline_index, const fence_values *after,
                   uint64_t bind) {
    const churn_gpu *gpu = batches->gpu;
    gpu_timeline *target = &batches->timelines[timeline_index];
    if (work->timed)
        gpu->vk.vkCmdWriteTimestamp2(work->commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, work->timestamps,
                                     1);

    VkSemaphoreSubmitInfo waits[GPU_TIMELINES], signal = point_on(target, target->signalled + 1);
    VkCommandBufferSubmitInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                          .commandBuffer = work->commands};
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .waitSemaphoreInfoCount = list_waits(batches, after, bind, waits),
                          .pWaitSemaphoreInfos = waits,
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &commands,
                          .signalSemaphoreInfoCount = 1,
                          .pSignalSemaphoreInfos = &signal};
    if (!VK_TRY(batches, vkEndCommandBuffer, work->commands) ||
        !VK_TRY(batches, vkQueueSubmit2, gpu->queues[work->queue], 1, &info, VK_NULL_HANDLE)) {
        churn_batch_recycle(batches, work);
        return false;
    }
    work->value = ++target->signalled;
    *(target->oldest ? &target->newest->next : &target->oldest) = work;
    target->newest = work;
    target->in_flight++;
    return true;
}

bool churn_batch_submit(churn_batches *batches, batch *work, int timeline_index, const fence_values *after) {
    return submit(batches, work, timeline_index, after, 0);
}

// ---- Sparse binds ----

// A timeline's values must be signalled in order, so the binds wait for the one before theirs.
static bool send_binds(churn_batches *batches, churn_queue queue, VkBindSparseInfo info,
                       const fence_values *after) {
    gpu_timeline *line = &batches->timelines[BIND_TIMELINE];
    VkSemaphoreSubmitInfo waits[GPU_TIMELINES];
    VkSemaphore semaphores[GPU_TIMELINES];
    uint64_t awaited[GPU_TIMELINES], next = line->signalled + 1;
    info.waitSemaphoreCount = list_waits(batches, after, line->signalled, waits);
    for (uint32_t i = 0; i < info.waitSemaphoreCount; i++) {
        semaphores[i] = waits[i].semaphore;
        awaited[i] = waits[i].value;
    }
    VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = info.waitSemaphoreCount,
                                            .pWaitSemaphoreValues = awaited,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &next};
    info.pNext = &values;
    info.pWaitSemaphores = semaphores;
    info.signalSemaphoreCount = 1;
    info.pSignalSemaphores = &line->semaphore;
    if (!VK_TRY(batches, vkQueueBindSparse, batches->gpu->bind_queues[queue], 1, &info, VK_NULL_HANDLE))
        return false;
    line->signalled = next;
    return true;
}

// Synchronization validation does not see a bind's signal. It would put off checking a submission that waits
// for one, and all that follow, for ever. So under validation the host waits in the GPU's place.
static bool submit_after_binds(churn_batches *batches, batch *work, int timeline_index,
                               const fence_values *after) {
    const gpu_timeline *line = &batches->timelines[BIND_TIMELINE];
    if (!batches->gpu->messenger) return submit(batches, work, timeline_index, after, line->signalled);
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &line->semaphore,
                                .pValues = &line->signalled};
    if (VK_TRY(batches, vkWaitSemaphores, batches->gpu->device, &info, UINT64_MAX))
        return submit(batches, work, timeline_index, after, 0);
    churn_batch_recycle(batches, work);
    return false;
}

void churn_batch_hand_on(batch *first, batch *second) {
    batch fresh = *second;
    second->chunks = first->chunks;
    second->scratch_chunks = first->scratch_chunks;
    second->timestamps = first->timestamps;
    second->timed = first->timed;
    second->frame = first->frame;
    first->chunks = fresh.chunks;
    first->scratch_chunks = fresh.scratch_chunks;
    first->timestamps = fresh.timestamps;
    first->timed = false;
}

// What was sent cannot be taken back, and has left some pages' memory, layouts or contents unknown.
static bool fail_halfway(churn_batches *batches) {
    batches->gpu->vk.vkDeviceWaitIdle(batches->gpu->device);
    batches->gpu->lost = true;
    return FAIL(batches, CHURN_DEVICE_LOST, "the driver failed halfway through a change to sparse pages");
}

bool churn_batch_submit_with_binds(churn_batches *batches, batch *first, VkBindSparseInfo binds, batch *work,
                                   const fence_values *after) {
    churn_queue queue = work->queue;
    bool began = !first || submit_after_binds(batches, first, BIND_TIMELINE, after);
    if (began && send_binds(batches, queue, binds, after))
        return submit_after_binds(batches, work, (int)queue, after) || fail_halfway(batches);
    churn_batch_recycle(batches, work);
    return first && began ? fail_halfway(batches) : false;
}
