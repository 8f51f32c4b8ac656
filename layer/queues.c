// The calls on a queue: those that end a frame, and sparse binds.
#include "hooks.h"

// Call it after the driver, so that an application which is held has its frame on screen.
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

const hook queue_hooks[] = {
    HOOK(vkQueuePresentKHR, present),
    HOOK(vkQueueSubmit, submit),
    HOOK(vkQueueSubmit2, submit2),
    HOOK(vkQueueBindSparse, bind_sparse),
    {0},
};
