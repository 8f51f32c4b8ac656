#include "signals.h"

#include "hostile/held.h"
#include "races/lifetimes.h"

static void *find_or_add(handle_table *table, uint64_t handle, size_t size) {
    void *record = table_find(table, handle);
    if (!record) table_add(table, handle, record = need_zeroed(size));
    return record;
}

fence_record *fence_of(device_record *device, VkFence fence) {
    return find_or_add(&device->fences, (uint64_t)fence, sizeof(fence_record));
}

event_record *event_of(device_record *device, uint64_t event) {
    return find_or_add(&device->events, event, sizeof(event_record));
}

swapchain_record *swapchain_of(device_record *device, VkSwapchainKHR swapchain) {
    return find_or_add(&device->swapchains, (uint64_t)swapchain, sizeof(swapchain_record));
}

semaphore_record *find_semaphore(device_record *device, VkSemaphore semaphore) {
    return table_find(&device->semaphores, (uint64_t)semaphore);
}

work_point *find_query(device_record *device, uint64_t pool, uint64_t query) {
    query_pool_record *found = table_find(&device->query_pools, pool);
    return found && query < found->count ? &found->ended_by[query] : NULL;
}

void teach(device_record *device, const progress *finished, lesson how) {
    run_until(device, *finished);
    learn(device->timeline, finished, how);
    destroy_postponed(device, false);
}

void teach_point(device_record *device, work_point point, lesson how) {
    run_through(device, point);
    learn_point(device->timeline, point, how);
    destroy_postponed(device, false);
}

VkResult heed_loss(device_record *device, VkResult result, lesson how) {
    if (result != VK_ERROR_DEVICE_LOST) return result;
    layer_lock();
    progress all = submitted_so_far(device->timeline);
    teach(device, &all, how);
    layer_unlock();
    return result;
}

// ---- Creating and destroying ----

// The clock counts its references, and other threads change that count as they submit and wait.
static void free_semaphore(void *record) {
    if (!record) return;
    layer_lock();
    churn_semaphore_release(((semaphore_record *)record)->in_clock);
    layer_unlock();
    free(record);
}

static VkResult VKAPI_CALL create_semaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                                            const VkAllocationCallbacks *allocator, VkSemaphore *out) {
    const VkSemaphoreTypeCreateInfo *type =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    bool is_binary = !type || type->semaphoreType == VK_SEMAPHORE_TYPE_BINARY;
    // An old validation layer cannot follow timelines, so vkchurn must know whether to believe it.
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (!is_binary && !atomic_flag_test_and_set(&told)) link_tell(MESSAGE_TIMELINE);

    device_record *device = device_of(handle);
    VkResult result = device->next.CreateSemaphore(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    semaphore_record *semaphore = need_zeroed(sizeof *semaphore);
    semaphore->is_binary = is_binary;
    need((semaphore->in_clock = churn_semaphore_create(is_binary, is_binary ? 0 : type->initialValue)));
    free_semaphore(table_add(&device->semaphores, (uint64_t)*out, semaphore));
    return result;
}

static uint32_t values_per_query(const VkQueryPoolCreateInfo *info) {
    switch (info->queryType) {
    case VK_QUERY_TYPE_OCCLUSION:
    case VK_QUERY_TYPE_TIMESTAMP:
    case VK_QUERY_TYPE_PRIMITIVES_GENERATED_EXT: return 1;
    case VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT: return 2;
    case VK_QUERY_TYPE_PIPELINE_STATISTICS: return (uint32_t)__builtin_popcount(info->pipelineStatistics);
    default: return 0;
    }
}

static VkResult VKAPI_CALL create_query_pool(VkDevice handle, const VkQueryPoolCreateInfo *info,
                                             const VkAllocationCallbacks *allocator, VkQueryPool *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateQueryPool(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    query_pool_record *pool = need_zeroed(sizeof *pool + info->queryCount * sizeof(work_point));
    *pool = (query_pool_record){info->queryCount, values_per_query(info)};
    free(table_add(&device->query_pools, (uint64_t)*out, pool));
    return result;
}

// A program cannot learn when a present has waited, so it destroys such a semaphore once the frame's fence is
// signalled.
static void VKAPI_CALL destroy_semaphore(VkDevice handle, VkSemaphore object,
                                         const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    layer_lock();
    semaphore_record *semaphore = table_remove(&device->semaphores, (uint64_t)object);
    if (semaphore) run_through(device, semaphore->used_by);
    layer_unlock();
    free_semaphore(semaphore);
    device->next.DestroySemaphore(handle, object, allocator);
}

DESTROYER(Fence, fences, free)
DESTROYER(Event, events, free)
DESTROYER(QueryPool, query_pools, free)

void forget_signals(device_record *device) {
    table_free(&device->fences, free);
    table_free(&device->semaphores, free_semaphore);
    table_free(&device->events, free);
    table_free(&device->query_pools, free);
    table_free(&device->swapchains, free_swapchain);
}

// ---- What the host does to them ----

static VkResult VKAPI_CALL reset_fences(VkDevice handle, uint32_t count, const VkFence *fences) {
    device_record *device = device_of(handle);
    layer_lock();
    for (uint32_t i = 0; i < count; i++)
        fence_of(device, fences[i])->signalled_by = (work_point){0};
    layer_unlock();
    return device->next.ResetFences(handle, count, fences);
}

// These two let work begin, so the layer must look at its bytes before the driver hears of them.

static VkResult VKAPI_CALL signal_semaphore(VkDevice handle, const VkSemaphoreSignalInfo *info) {
    device_record *device = device_of(handle);
    layer_lock();
    const semaphore_record *semaphore = find_semaphore(device, info->semaphore);
    if (semaphore) signal_from_host(device->timeline, (semaphore_point){semaphore->in_clock, info->value});
    layer_unlock();
    return device->next.SignalSemaphore(handle, info);
}

static VkResult VKAPI_CALL set_event(VkDevice handle, VkEvent event) {
    device_record *device = device_of(handle);
    layer_lock();
    *event_of(device, (uint64_t)event) = (event_record){.is_set = true};
    open_gate(device->timeline, (uint64_t)event);
    layer_unlock();
    return device->next.SetEvent(handle, event);
}

static VkResult VKAPI_CALL reset_event(VkDevice handle, VkEvent event) {
    device_record *device = device_of(handle);
    layer_lock();
    event_record *record = event_of(device, (uint64_t)event);
    record->is_set = false;
    record->reset_by = (work_point){0};
    layer_unlock();
    return device->next.ResetEvent(handle, event);
}

// ---- Sharing them ----

static void share_fence(device_record *device, VkFence handle) {
    layer_lock();
    fence_record *fence = fence_of(device, handle);
    fence->is_exported = true;
    run_through(device, fence->signalled_by);
    lose_sight_of(device->timeline, fence->signalled_by);
    layer_unlock();
}

// Whoever gave the program a payload can wait for it too, so an import is also an export.
static void share_semaphore(device_record *device, VkSemaphore handle, bool is_import) {
    layer_lock();
    semaphore_record *semaphore = find_semaphore(device, handle);
    if (semaphore) {
        semaphore->is_exported = true;
        semaphore->is_imported |= is_import;
        run_through(device, semaphore->used_by);
        lose_sight_of(device->timeline, semaphore->signalled_by);
    }
    layer_unlock();
}

static VkResult VKAPI_CALL export_fence(VkDevice handle, const VkFenceGetFdInfoKHR *info, int *out) {
    share_fence(device_of(handle), info->fence);
    return device_of(handle)->next.GetFenceFdKHR(handle, info, out);
}

static VkResult VKAPI_CALL import_fence(VkDevice handle, const VkImportFenceFdInfoKHR *info) {
    share_fence(device_of(handle), info->fence);
    return device_of(handle)->next.ImportFenceFdKHR(handle, info);
}

static VkResult VKAPI_CALL export_semaphore(VkDevice handle, const VkSemaphoreGetFdInfoKHR *info, int *out) {
    share_semaphore(device_of(handle), info->semaphore, false);
    return device_of(handle)->next.GetSemaphoreFdKHR(handle, info, out);
}

static VkResult VKAPI_CALL import_semaphore(VkDevice handle, const VkImportSemaphoreFdInfoKHR *info) {
    share_semaphore(device_of(handle), info->semaphore, true);
    return device_of(handle)->next.ImportSemaphoreFdKHR(handle, info);
}

const hook signal_hooks[] = {
    HOOK(vkCreateSemaphore, create_semaphore),
    HOOK(vkCreateQueryPool, create_query_pool),
    HOOK(vkDestroyFence, destroy_Fence),
    HOOK(vkDestroySemaphore, destroy_semaphore),
    HOOK(vkDestroyEvent, destroy_Event),
    HOOK(vkDestroyQueryPool, destroy_QueryPool),
    HOOK(vkResetFences, reset_fences),
    HOOK(vkSignalSemaphore, signal_semaphore),
    HOOK(vkSetEvent, set_event),
    HOOK(vkResetEvent, reset_event),
    HOOK(vkGetFenceFdKHR, export_fence),
    HOOK(vkImportFenceFdKHR, import_fence),
    HOOK(vkGetSemaphoreFdKHR, export_semaphore),
    HOOK(vkImportSemaphoreFdKHR, import_semaphore),
    {0},
};
