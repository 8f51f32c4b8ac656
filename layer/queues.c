// The calls on a queue: those that end a frame, sparse binds, and the semaphores between them.
#include "hooks.h"

// Call this after the driver's function, so that the frame is on screen while a script holds the application.
static void end_frame(void) {
    layer_lock();
    link_end_frame();
    layer_unlock();
}

static VkResult VKAPI_CALL present(VkQueue queue, const VkPresentInfoKHR *info) {
    VkResult result = device_of(queue)->next.QueuePresentKHR(queue, info);
    if (!link_submits_are_frames()) end_frame();
    return result;
}

static VkResult VKAPI_CALL submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    VkResult result = device_of(queue)->next.QueueSubmit(queue, count, infos, fence);
    if (link_submits_are_frames()) end_frame();
    return result;
}

static VkResult VKAPI_CALL submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence) {
    VkResult result = device_of(queue)->next.QueueSubmit2(queue, count, infos, fence);
    if (link_submits_are_frames()) end_frame();
    return result;
}

static VkResult VKAPI_CALL bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *infos,
                                       VkFence fence) {
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&noted))
        post_note("sparse binds are not followed, so the blocks that they use look empty");
    return device_of(queue)->next.QueueBindSparse(queue, count, infos, fence);
}

// An old validation layer cannot follow these, so vkchurn must know whether to believe it.
static VkResult VKAPI_CALL create_semaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                                            const VkAllocationCallbacks *allocator, VkSemaphore *out) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    const VkSemaphoreTypeCreateInfo *type =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    if (type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE && !atomic_flag_test_and_set(&told))
        link_tell(MESSAGE_TIMELINE);
    return device_of(handle)->next.CreateSemaphore(handle, info, allocator, out);
}

const hook queue_hooks[] = {
    HOOK(vkCreateSemaphore, create_semaphore),
    HOOK(vkQueuePresentKHR, present),
    HOOK(vkQueueSubmit, submit),
    HOOK(vkQueueSubmit2, submit2),
    HOOK(vkQueueBindSparse, bind_sparse),
    {0},
};
