// Each way in which a program learns that work is finished. A hook learns before it returns, and so before
// the program can act on what the driver has said.
#include "hostile/held.h"
#include "signals.h"

// Gives a late driver its cue to run the work.
static void await_point(device_record *device, work_point point, uint64_t timeout) {
    progress wanted = {0};
    wanted.of[point.queue] = point.number;
    await_held(device, &wanted, timeout);
}

// Of a wait for any of several signals, the program learns only what all of them imply.
typedef struct {
    progress finished;
    bool needs_all, has_first;
} wait_result;

static void add_outcome(wait_result *wait, const progress *outcome) {
    for (size_t queue = 0; queue < MAX_QUEUES; queue++) {
        uint64_t *kept = &wait->finished.of[queue];
        *kept = (wait->needs_all || !wait->has_first ? max_u64 : min_u64)(*kept, outcome->of[queue]);
    }
    wait->has_first = true;
}

// ---- Fences ----

// Another thread may reset a fence and submit it again as soon as it is signalled, so this is asked before
// the wait. The caller frees the list.
static work_point *work_behind(device_record *device, uint32_t count, const VkFence *fences, bool needs_all,
                               uint64_t timeout) {
    work_point *points = need_zeroed(count * sizeof *points);
    layer_lock();
    for (uint32_t i = 0; i < count; i++)
        points[i] = fence_of(device, fences[i])->signalled_by;
    work_point oldest = {0};
    for (uint32_t i = 0; device->holds_work && i < count; i++) {
        if (needs_all) await_point(device, points[i], timeout);
        if (points[i].number && (!oldest.number || points[i].number < oldest.number)) oldest = points[i];
    }
    if (!needs_all) await_point(device, oldest, timeout);
    layer_unlock();
    return points;
}

static void learn_from_fences(device_record *device, uint32_t count, const VkFence *fences,
                              work_point *points, bool needs_all, lesson how) {
    layer_lock();
    wait_result wait = {.needs_all = needs_all || count == 1};
    for (uint32_t i = 0; i < count; i++) {
        // Another thread may also have submitted it during the wait.
        work_point now = fence_of(device, fences[i])->signalled_by;
        bool was_known = !points[i].number || is_released(device->timeline, points[i]);
        if (was_known && now.number != points[i].number &&
            device->next.GetFenceStatus(device->handle, fences[i]) == VK_SUCCESS)
            points[i] = now;
        if (wait.needs_all) {
            teach_point(device, points[i], how);
        } else if (points[i].number || device->next.GetFenceStatus(device->handle, fences[i]) == VK_SUCCESS) {
            progress outcome = retired_so_far(device->timeline);
            include_work(device->timeline, points[i], &outcome);
            add_outcome(&wait, &outcome);
        }
    }
    if (!wait.needs_all) teach(device, &wait.finished, how);
    layer_unlock();
}

static VkResult VKAPI_CALL wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences,
                                           VkBool32 needs_all, uint64_t timeout) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkWaitForFences");
    work_point *points = work_behind(device, count, fences, needs_all, timeout);
    VkResult result = device->next.WaitForFences(handle, count, fences, needs_all, timeout);
    if (result == VK_SUCCESS) learn_from_fences(device, count, fences, points, needs_all, how);
    free(points);
    return heed_loss(device, result, how);
}

static VkResult VKAPI_CALL get_fence_status(VkDevice handle, VkFence fence) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkGetFenceStatus");
    work_point *point = work_behind(device, 1, &fence, true, 0);
    VkResult result = device->next.GetFenceStatus(handle, fence);
    if (result == VK_SUCCESS) learn_from_fences(device, 1, &fence, point, true, how);
    free(point);
    return heed_loss(device, result, how);
}

// ---- Timeline semaphores ----

// For a wait for any of them, the first that has work will do.
static void await_semaphores(device_record *device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    if (!is_paced()) return;
    layer_lock();
    progress wanted = retired_so_far(device->timeline);
    for (uint32_t i = 0; i < info->semaphoreCount; i++) {
        const semaphore_record *semaphore = find_semaphore(device, info->pSemaphores[i]);
        if (semaphore &&
            include_signal(device->timeline, (semaphore_point){semaphore->in_clock, info->pValues[i]},
                           &wanted) &&
            info->flags & VK_SEMAPHORE_WAIT_ANY_BIT)
            break;
    }
    await_held(device, &wanted, timeout);
    layer_unlock();
}

static void learn_from_semaphores(device_record *device, const VkSemaphoreWaitInfo *info, lesson how) {
    layer_lock();
    wait_result wait = {.needs_all = !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) || info->semaphoreCount == 1};
    for (uint32_t i = 0; i < info->semaphoreCount; i++) {
        const semaphore_record *semaphore = find_semaphore(device, info->pSemaphores[i]);
        if (!semaphore) continue;
        // Another process may have given a shared one that value, before the work that will pass it.
        progress outcome = retired_so_far(device->timeline);
        if (semaphore->is_exported ||
            include_signal(device->timeline, (semaphore_point){semaphore->in_clock, info->pValues[i]},
                           &outcome) ||
            wait.needs_all)
            add_outcome(&wait, &outcome);
    }
    teach(device, &wait.finished, how);
    layer_unlock();
}

static VkResult VKAPI_CALL wait_for_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info,
                                               uint64_t timeout) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkWaitSemaphores");
    await_semaphores(device, info, timeout);
    VkResult result = device->next.WaitSemaphores(handle, info, timeout);
    if (result == VK_SUCCESS) learn_from_semaphores(device, info, how);
    return heed_loss(device, result, how);
}

static VkResult VKAPI_CALL get_counter(VkDevice handle, VkSemaphore semaphore, uint64_t *out) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkGetSemaphoreCounterValue");
    VkResult result = device->next.GetSemaphoreCounterValue(handle, semaphore, out);
    VkSemaphoreWaitInfo reached = {.semaphoreCount = 1, .pSemaphores = &semaphore, .pValues = out};
    if (result != VK_SUCCESS) return heed_loss(device, result, how);
    learn_from_semaphores(device, &reached, how);
    reached.pValues = &(uint64_t){*out + 1};
    await_semaphores(device, &reached, 0);
    return result;
}

// ---- Idle waits ----

// The program may submit nothing to a queue while it waits for that.

static VkResult VKAPI_CALL wait_for_queue(VkQueue queue) {
    device_record *device = device_of(queue);
    lesson how = LESSON("vkQueueWaitIdle");
    layer_lock();
    await_point(device, latest_on(device->timeline, queue), UINT64_MAX);
    layer_unlock();
    VkResult result = device->next.QueueWaitIdle(queue);
    layer_lock();
    if (result == VK_SUCCESS) teach_point(device, latest_on(device->timeline, queue), how);
    layer_unlock();
    return heed_loss(device, result, how);
}

static VkResult VKAPI_CALL wait_for_device(VkDevice handle) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkDeviceWaitIdle");
    layer_lock();
    progress all = submitted_so_far(device->timeline);
    await_held(device, &all, UINT64_MAX);
    layer_unlock();
    VkResult result = device->next.DeviceWaitIdle(handle);
    layer_lock();
    if (result == VK_SUCCESS) teach(device, &all, how);
    layer_unlock();
    return heed_loss(device, result, how);
}

// ---- Events and queries ----

static VkResult VKAPI_CALL get_event_status(VkDevice handle, VkEvent event) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkGetEventStatus");
    VkResult result = device->next.GetEventStatus(handle, event);
    layer_lock();
    const event_record *record = event_of(device, (uint64_t)event);
    if (result == VK_EVENT_SET) teach_point(device, record->set_by, how);
    if (result == VK_EVENT_RESET && !record->is_set) teach_point(device, record->reset_by, how);
    await_point(device, result == VK_EVENT_SET ? record->reset_by : record->set_by, 0);
    layer_unlock();
    return heed_loss(device, result, how);
}

// If only some are ready, the program can tell which by their values. The layer asks again for each.
static bool is_available(const device_record *device, VkQueryPool pool, uint32_t query) {
    uint64_t values[32];
    return device->next.GetQueryPoolResults(device->handle, pool, query, 1, sizeof values, values,
                                            sizeof values, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}

static VkResult VKAPI_CALL get_query_results(VkDevice handle, VkQueryPool pool, uint32_t first,
                                             uint32_t count, size_t size, void *out, VkDeviceSize stride,
                                             VkQueryResultFlags flags) {
    device_record *device = device_of(handle);
    lesson how = LESSON("vkGetQueryPoolResults");
    // A query that the driver has never seen reset may not even be asked about, so this counts as a wait.
    for (uint32_t query = first; is_paced() && query < first + count; query++) {
        layer_lock();
        const work_point *found = find_query(device, (uint64_t)pool, query);
        if (found) await_point(device, *found, UINT64_MAX);
        layer_unlock();
    }
    VkResult result = device->next.GetQueryPoolResults(handle, pool, first, count, size, out, stride, flags);
    const query_pool_record *record = table_find(&device->query_pools, (uint64_t)pool);
    bool may_have_some = result == VK_NOT_READY && count > 1 && record && record->values_per_query;
    // Later queries usually end later, and so make the rest needless.
    for (uint32_t query = first + count; (result == VK_SUCCESS || may_have_some) && query-- > first;) {
        layer_lock();
        const work_point *found = find_query(device, (uint64_t)pool, query);
        work_point point = found && !is_released(device->timeline, *found) ? *found : (work_point){0};
        layer_unlock();
        if (!point.number || (may_have_some && !is_available(device, pool, query))) continue;
        layer_lock();
        teach_point(device, point, how);
        layer_unlock();
    }
    return heed_loss(device, result, how);
}

// ---- Swapchains ----

static VkResult acquire_from_driver(const device_record *device, VkAcquireNextImageInfoKHR info,
                                    uint64_t timeout, uint32_t *out) {
    info.timeout = timeout;
    if (info.sType) return device->next.AcquireNextImage2KHR(device->handle, &info, out);
    return device->next.AcquireNextImageKHR(device->handle, info.swapchain, timeout, info.semaphore,
                                            info.fence, out);
}

// A late driver runs held presents only until an image is free. It gives VK_NOT_READY if none is left to run.
static VkResult acquire_while_holding(device_record *device, const VkAcquireNextImageInfoKHR *info,
                                      uint32_t *out) {
    if (!is_paced()) return VK_NOT_READY;
    layer_lock();
    const semaphore_record *semaphore = find_semaphore(device, info->semaphore);
    if (semaphore) run_through(device, semaphore->used_by);
    VkResult result = VK_NOT_READY;
    do {
        if (device->holds_work) result = acquire_from_driver(device, *info, 0, out);
    } while ((result == VK_NOT_READY || result == VK_TIMEOUT) && run_a_present(device, info->swapchain));
    layer_unlock();
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

// Programs keep resources for each image, and count on its last frame being over when they get it again.
// `info` has no sType if it stands for vkAcquireNextImageKHR.
static VkResult acquire_and_learn(device_record *device, const VkAcquireNextImageInfoKHR *info, uint32_t *out,
                                  lesson how) {
    VkResult result = acquire_while_holding(device, info, out);
    if (result == VK_NOT_READY) result = acquire_from_driver(device, *info, info->timeout, out);
    if (result != VK_SUCCESS && result != VK_SUBOPTIMAL_KHR) return heed_loss(device, result, how);
    layer_lock();
    const swapchain_record *swapchain = swapchain_of(device, info->swapchain);
    if (*out < swapchain->images.count) teach_point(device, swapchain->images.items[*out].presented, how);
    const semaphore_record *semaphore = find_semaphore(device, info->semaphore);
    if (semaphore) signal_from_host(device->timeline, (semaphore_point){semaphore->in_clock, 0});
    layer_unlock();
    return result;
}

static VkResult VKAPI_CALL acquire(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
                                   VkSemaphore semaphore, VkFence fence, uint32_t *out) {
    VkAcquireNextImageInfoKHR info = {
        .swapchain = swapchain, .timeout = timeout, .semaphore = semaphore, .fence = fence};
    return acquire_and_learn(device_of(handle), &info, out, LESSON("vkAcquireNextImageKHR"));
}

static VkResult VKAPI_CALL acquire2(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *out) {
    return acquire_and_learn(device_of(handle), info, out, LESSON("vkAcquireNextImage2KHR"));
}

static VkResult learn_from_present(device_record *device, VkSwapchainKHR swapchain, uint64_t id,
                                   VkResult result, lesson how) {
    layer_lock();
    const swapchain_record *record = swapchain_of(device, swapchain);
    FOR_EACH(const swapchain_image, each, record->images) {
        if ((result == VK_SUCCESS || result == VK_SUBOPTIMAL_KHR) && each->present_id &&
            each->present_id <= id)
            teach_point(device, each->presented, how);
    }
    layer_unlock();
    return heed_loss(device, result, how);
}

static VkResult VKAPI_CALL wait_for_present(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id,
                                            uint64_t timeout) {
    device_record *device = device_of(handle);
    VkResult result = device->next.WaitForPresentKHR(handle, swapchain, id, timeout);
    return learn_from_present(device, swapchain, id, result, LESSON("vkWaitForPresentKHR"));
}

static VkResult VKAPI_CALL wait_for_present2(VkDevice handle, VkSwapchainKHR swapchain,
                                             const VkPresentWait2InfoKHR *info) {
    device_record *device = device_of(handle);
    VkResult result = device->next.WaitForPresent2KHR(handle, swapchain, info);
    return learn_from_present(device, swapchain, info->presentId, result, LESSON("vkWaitForPresent2KHR"));
}

const hook wait_hooks[] = {
    HOOK(vkWaitForFences, wait_for_fences),
    HOOK(vkGetFenceStatus, get_fence_status),
    HOOK(vkWaitSemaphores, wait_for_semaphores),
    HOOK(vkGetSemaphoreCounterValue, get_counter),
    HOOK(vkQueueWaitIdle, wait_for_queue),
    HOOK(vkDeviceWaitIdle, wait_for_device),
    HOOK(vkGetEventStatus, get_event_status),
    HOOK(vkGetQueryPoolResults, get_query_results),
    HOOK(vkAcquireNextImageKHR, acquire),
    HOOK(vkAcquireNextImage2KHR, acquire2),
    HOOK(vkWaitForPresentKHR, wait_for_present),
    HOOK(vkWaitForPresent2KHR, wait_for_present2),
    {0},
};
