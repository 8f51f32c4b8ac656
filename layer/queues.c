// The calls that give a queue work. The layer follows each before the driver gets it, as another thread may
// learn of its end before the call returns.
#include "commands/recording.h"
#include "hostile/held.h"
#include "hostile/kept_calls.h"
#include "signals.h"
#include "sparse_binds.h"

// ---- One batch ----

// All of these need the lock.
typedef struct {
    device_record *device;
    work *work;
    work_point point;
    ARRAY(semaphore_point) waits, signals;
    bool signals_shared;
    queue_call call;
} batch;

static batch start_batch(device_record *device, VkQueue queue, const void *info, bool has_commands) {
    batch started = {.device = device, .call = {.queue = queue, .info = info}};
    started.work = start_work(device->timeline, queue, has_commands, &started.point);
    return started;
}

static work_point whole(work_point point) {
    return (work_point){point.queue, point.number, ALL_ACCESSES};
}

static semaphore_record *use_semaphore(batch *each, VkSemaphore handle) {
    semaphore_record *semaphore = find_semaphore(each->device, handle);
    if (!semaphore) return NULL;
    uint64_t *after = &each->call.after.of[semaphore->used_by.queue];
    if (semaphore->is_binary) *after = max_u64(*after, semaphore->used_by.number);
    semaphore->used_by = whole(each->point);
    return semaphore;
}

// A shared semaphore may get its signal out of sight and at any time, so the work never counts as begun. A
// binary one that is only exported was signalled here, by work that is no longer checked.
static void add_wait(batch *each, VkSemaphore handle, uint64_t value) {
    const semaphore_record *semaphore = use_semaphore(each, handle);
    if (!semaphore) return;
    semaphore_point point = {semaphore->in_clock, value};
    if (!semaphore->is_exported || (!semaphore->is_binary && has_signal(each->device->timeline, point))) {
        append(&each->waits, point);
    } else if (!semaphore->is_binary || semaphore->is_imported) {
        append(&each->work->gates, 0);
    }
}

static void add_signal(batch *each, VkSemaphore handle, uint64_t value) {
    semaphore_record *semaphore = use_semaphore(each, handle);
    if (!semaphore) return;
    semaphore->signalled_by = whole(each->point);
    each->signals_shared |= semaphore->is_exported;
    append(&each->signals, (semaphore_point){semaphore->in_clock, value});
}

static void add_commands(batch *each, VkCommandBuffer commands) {
    device_record *device = each->device;
    const step_list *steps = steps_of(device, commands);
    need(array_reserve(&each->work->accesses, steps->count));
    FOR_EACH(const step, next, *steps) {
        work_point here = {each->point.queue, each->point.number, each->work->accesses.count};
        if (next->kind == STEP_SET_EVENT || next->kind == STEP_RESET_EVENT) {
            event_record *event = event_of(device, next->handle);
            event->is_set = next->kind == STEP_SET_EVENT;
            *(event->is_set ? &event->set_by : &event->reset_by) = here;
        } else if (next->kind == STEP_WAIT_EVENT) {
            if (!event_of(device, next->handle)->is_set) append(&each->work->gates, next->handle);
        } else if (next->kind == STEP_QUERY) {
            work_point *query = find_query(device, next->handle, next->offset);
            if (query) *query = here;
        } else {
            add_to_work(device, each->work, next);
        }
    }
}

// `fence` is the call's if this is its last batch.
static void finish_batch(batch *each, VkFence fence) {
    complete_work(each->device, each->work);
    submit_work(each->device->timeline, each->work,
                &(clock_submission){each->point.queue, each->waits.items, each->signals.items,
                                    each->waits.count, each->signals.count});
    if (each->signals_shared) lose_sight_of(each->device->timeline, each->point);
    each->call.fence = fence;
    each->call.work = each->work;
    each->call.point = each->point;
    each->call.is_awaited = each->signals_shared || (fence && fence_of(each->device, fence)->is_exported);
    if (is_paced()) hold_call(each->device, &each->call);
    array_free(&each->waits);
    array_free(&each->signals);
}

// The semaphores of VkSubmitInfo and VkBindSparseInfo. The values of timelines are in the chain.
static void add_semaphores(batch *each, const void *chain, uint32_t wait_count, const VkSemaphore *waits,
                           uint32_t signal_count, const VkSemaphore *signals) {
    const VkTimelineSemaphoreSubmitInfo *given =
        churn_find_in_chain(chain, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    VkTimelineSemaphoreSubmitInfo values = given ? *given : (VkTimelineSemaphoreSubmitInfo){0};
    for (uint32_t i = 0; i < wait_count; i++) {
        bool has_value = i < values.waitSemaphoreValueCount && values.pWaitSemaphoreValues;
        add_wait(each, waits[i], has_value ? values.pWaitSemaphoreValues[i] : 0);
    }
    for (uint32_t i = 0; i < signal_count; i++) {
        bool has_value = i < values.signalSemaphoreValueCount && values.pSignalSemaphoreValues;
        add_signal(each, signals[i], has_value ? values.pSignalSemaphoreValues[i] : 0);
    }
}

// ---- One call ----

static void add_fence(device_record *device, VkFence handle, work_point point) {
    if (!handle) return;
    fence_record *fence = fence_of(device, handle);
    fence->signalled_by = point;
    if (fence->is_exported) lose_sight_of(device->timeline, point);
}

// It releases the lock. True if the layer itself passes the call on, which then has that result.
static bool finish_call(device_record *device, VkQueue queue, VkFence fence, VkResult *result) {
    add_fence(device, fence, latest_on(device->timeline, queue));
    hand_to_driver(device->timeline, queue);
    *result = is_paced() ? pace_calls(device) : VK_SUCCESS;
    layer_unlock();
    return is_paced();
}

// A frame ends after the driver's function, so that it is on screen while a script holds the application.
static VkResult after_call(VkQueue queue, VkResult result, bool ends_frame, lesson how) {
    device_record *device = device_of(queue);
    bool was_refused = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (!ends_frame && !was_refused) return heed_loss(device, result, how);
    layer_lock();
    if (was_refused) lose_sight_of(device->timeline, latest_on(device->timeline, queue));
    if (ends_frame) link_end_frame();
    layer_unlock();
    return heed_loss(device, result, how);
}

// A fence is held with its batch, so a call with no batch gets an empty one.

static VkResult VKAPI_CALL submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    if (!count && is_paced())
        return submit(queue, 1, &(VkSubmitInfo){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO}, fence);
    device_record *device = device_of(queue);
    layer_lock();
    for (const VkSubmitInfo *info = infos; info != infos + count; info++) {
        batch each = start_batch(device, queue, info, info->commandBufferCount);
        add_semaphores(&each, info->pNext, info->waitSemaphoreCount, info->pWaitSemaphores,
                       info->signalSemaphoreCount, info->pSignalSemaphores);
        for (uint32_t i = 0; i < info->commandBufferCount; i++)
            add_commands(&each, info->pCommandBuffers[i]);
        finish_batch(&each, info + 1 == infos + count ? fence : VK_NULL_HANDLE);
    }
    VkResult result;
    if (!finish_call(device, queue, fence, &result))
        result = device->next.QueueSubmit(queue, count, infos, fence);
    return after_call(queue, result, link_submits_are_frames(), LESSON("vkQueueSubmit"));
}

static VkResult VKAPI_CALL submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence) {
    if (!count && is_paced())
        return submit2(queue, 1, &(VkSubmitInfo2){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2}, fence);
    device_record *device = device_of(queue);
    layer_lock();
    for (const VkSubmitInfo2 *info = infos; info != infos + count; info++) {
        batch each = start_batch(device, queue, info, info->commandBufferInfoCount);
        for (uint32_t i = 0; i < info->waitSemaphoreInfoCount; i++)
            add_wait(&each, info->pWaitSemaphoreInfos[i].semaphore, info->pWaitSemaphoreInfos[i].value);
        for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++)
            add_signal(&each, info->pSignalSemaphoreInfos[i].semaphore, info->pSignalSemaphoreInfos[i].value);
        for (uint32_t i = 0; i < info->commandBufferInfoCount; i++)
            add_commands(&each, info->pCommandBufferInfos[i].commandBuffer);
        finish_batch(&each, info + 1 == infos + count ? fence : VK_NULL_HANDLE);
    }
    VkResult result;
    if (!finish_call(device, queue, fence, &result))
        result = device->next.QueueSubmit2(queue, count, infos, fence);
    return after_call(queue, result, link_submits_are_frames(), LESSON("vkQueueSubmit2"));
}

// ---- Presents ----

static void remember_presents(device_record *device, const VkPresentInfoKHR *info, work_point point) {
    // VkPresentId2KHR has the same members.
    const VkPresentIdKHR *ids = churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_PRESENT_ID_KHR);
    if (!ids) ids = churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_PRESENT_ID_2_KHR);
    const VkSwapchainPresentFenceInfoEXT *fences =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_SWAPCHAIN_PRESENT_FENCE_INFO_EXT);
    for (uint32_t i = 0; i < info->swapchainCount; i++) {
        swapchain_record *swapchain = swapchain_of(device, info->pSwapchains[i]);
        while (swapchain->images.count <= info->pImageIndices[i])
            append(&swapchain->images, (swapchain_image){0});
        swapchain_image *image = &swapchain->images.items[info->pImageIndices[i]];
        image->presented = point;
        image->present_id = ids && ids->pPresentIds ? ids->pPresentIds[i] : 0;
        if (fences) add_fence(device, fences->pFences[i], point);
    }
}

static VkResult VKAPI_CALL present(VkQueue queue, const VkPresentInfoKHR *info) {
    device_record *device = device_of(queue);
    layer_lock();
    batch each = start_batch(device, queue, info, false);
    add_semaphores(&each, NULL, info->waitSemaphoreCount, info->pWaitSemaphores, 0, NULL);
    finish_batch(&each, VK_NULL_HANDLE);
    remember_presents(device, info, each.point);
    VkResult result;
    if (!finish_call(device, queue, VK_NULL_HANDLE, &result))
        result = device->next.QueuePresentKHR(queue, info);
    return after_call(queue, result, !link_submits_are_frames(), LESSON("vkQueuePresentKHR"));
}

// ---- Sparse binds ----

// The driver gets `real`, which is a copy of the program's batches with stand-ins for their memory.
static VkResult follow_binds(VkQueue queue, uint32_t count, const VkBindSparseInfo *infos,
                             VkBindSparseInfo *real, VkFence fence, stack_frame caller) {
    device_record *device = device_of(queue);
    layer_lock();
    for (uint32_t i = 0; i < count; i++) {
        if (use_stand_ins(device, &real[i])) continue;
        layer_unlock();
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++) {
        const VkBindSparseInfo *info = &infos[i];
        batch each = start_batch(device, queue, &real[i],
                                 info->bufferBindCount || info->imageOpaqueBindCount || info->imageBindCount);
        add_semaphores(&each, info->pNext, info->waitSemaphoreCount, info->pWaitSemaphores,
                       info->signalSemaphoreCount, info->pSignalSemaphores);
        add_sparse_binds(device, each.work, info, site_of_caller(caller));
        finish_batch(&each, i + 1 == count ? fence : VK_NULL_HANDLE);
    }
    VkResult result;
    if (!finish_call(device, queue, fence, &result))
        result = device->next.QueueBindSparse(queue, count, real, fence);
    for (uint32_t i = 0; result < 0 && i < count; i++)
        doubt_sparse_binds(device, &infos[i]);
    return after_call(queue, result, false, (lesson){"vkQueueBindSparse", caller});
}

static VkResult VKAPI_CALL bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *infos,
                                       VkFence fence) {
    if (!count && is_paced())
        return bind_sparse(queue, 1, &(VkBindSparseInfo){.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO}, fence);
    VkBindSparseInfo *real;
    kept_call *copy = copy_binds(infos, count, &real);
    VkResult result = follow_binds(queue, count, infos, real, fence, CALLER);
    free_kept_call(copy);
    return result;
}

// ---- Queues ----

static void add_queue(device_record *device, VkQueue queue, uint32_t family) {
    if (queue && family < MAX_FAMILIES)
        table_add(&device->queue_families, (uint64_t)queue, &device->families[family]);
}

static void VKAPI_CALL get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *out) {
    device_of(handle)->next.GetDeviceQueue(handle, family, index, out);
    add_queue(device_of(handle), *out, family);
}

static void VKAPI_CALL get_queue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *out) {
    device_of(handle)->next.GetDeviceQueue2(handle, info, out);
    add_queue(device_of(handle), *out, info->queueFamilyIndex);
}

const hook queue_hooks[] = {
    HOOK(vkGetDeviceQueue, get_queue),
    HOOK(vkGetDeviceQueue2, get_queue2),
    HOOK(vkQueuePresentKHR, present),
    HOOK(vkQueueSubmit, submit),
    HOOK(vkQueueSubmit2, submit2),
    HOOK(vkQueueBindSparse, bind_sparse),
    {0},
};
