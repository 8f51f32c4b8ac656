#include "kept_calls.h"

#include "../need.h"

#include <string.h>

struct kept_call {
    ARRAY(void *) parts; // the first is the info
    bool is_incomplete;
};

static void *keep_bytes(kept_call *copy, const void *source, size_t size) {
    if (!source || !size) return NULL;
    append(&copy->parts, memcpy(need_zeroed(size), source, size));
    return copy->parts.items[copy->parts.count - 1];
}

// Points a member at a copy of its array.
#define KEEP(copy, member, count) ((member) = keep_bytes(copy, member, (count) * sizeof *(member)))

static void keep_timeline_values(kept_call *copy, const void **next) {
    const VkBaseInStructure *chain = *next;
    if (!chain) return;
    copy->is_incomplete = chain->pNext || chain->sType != VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO;
    if (copy->is_incomplete) return;
    VkTimelineSemaphoreSubmitInfo *values = keep_bytes(copy, chain, sizeof *values);
    KEEP(copy, values->pWaitSemaphoreValues, values->waitSemaphoreValueCount);
    KEEP(copy, values->pSignalSemaphoreValues, values->signalSemaphoreValueCount);
    *next = values;
}

static void keep_submit(kept_call *copy, VkSubmitInfo *info) {
    KEEP(copy, info->pWaitSemaphores, info->waitSemaphoreCount);
    KEEP(copy, info->pWaitDstStageMask, info->waitSemaphoreCount);
    KEEP(copy, info->pCommandBuffers, info->commandBufferCount);
    KEEP(copy, info->pSignalSemaphores, info->signalSemaphoreCount);
    keep_timeline_values(copy, &info->pNext);
}

static void keep_binds(kept_call *copy, VkBindSparseInfo *info) {
    KEEP(copy, info->pWaitSemaphores, info->waitSemaphoreCount);
    KEEP(copy, info->pSignalSemaphores, info->signalSemaphoreCount);
#define KEEP_GROUPS(Type, groups, count)                                                                     \
    KEEP(copy, groups, count);                                                                               \
    for (uint32_t i = 0; i < (count); i++)                                                                   \
    KEEP(copy, ((Type *)(groups))[i].pBinds, (groups)[i].bindCount)
    KEEP_GROUPS(VkSparseBufferMemoryBindInfo, info->pBufferBinds, info->bufferBindCount);
    KEEP_GROUPS(VkSparseImageOpaqueMemoryBindInfo, info->pImageOpaqueBinds, info->imageOpaqueBindCount);
    KEEP_GROUPS(VkSparseImageMemoryBindInfo, info->pImageBinds, info->imageBindCount);
#undef KEEP_GROUPS
    keep_timeline_values(copy, &info->pNext);
}

static void keep_submit2(kept_call *copy, VkSubmitInfo2 *info) {
    KEEP(copy, info->pWaitSemaphoreInfos, info->waitSemaphoreInfoCount);
    KEEP(copy, info->pCommandBufferInfos, info->commandBufferInfoCount);
    KEEP(copy, info->pSignalSemaphoreInfos, info->signalSemaphoreInfoCount);
    copy->is_incomplete = info->pNext;
    for (uint32_t i = 0; i < info->commandBufferInfoCount; i++)
        copy->is_incomplete |= info->pCommandBufferInfos[i].pNext != NULL;
}

// The regions that have changed are only a hint, so they are left out.
static void keep_present(kept_call *copy, VkPresentInfoKHR *info) {
    const VkBaseInStructure *chain = info->pNext;
    copy->is_incomplete = chain && (chain->pNext || chain->sType != VK_STRUCTURE_TYPE_PRESENT_REGIONS_KHR);
    KEEP(copy, info->pWaitSemaphores, info->waitSemaphoreCount);
    KEEP(copy, info->pSwapchains, info->swapchainCount);
    KEEP(copy, info->pImageIndices, info->swapchainCount);
    for (uint32_t i = 0; info->pResults && i < info->swapchainCount; i++)
        info->pResults[i] = VK_SUCCESS;
    info->pNext = NULL;
    info->pResults = NULL;
}

kept_call *keep_call(const void *info) {
    kept_call *copy = need_zeroed(sizeof *copy);
    switch (((const VkBaseInStructure *)info)->sType) {
    case VK_STRUCTURE_TYPE_SUBMIT_INFO:
        keep_submit(copy, keep_bytes(copy, info, sizeof(VkSubmitInfo)));
        break;
    case VK_STRUCTURE_TYPE_SUBMIT_INFO_2:
        keep_submit2(copy, keep_bytes(copy, info, sizeof(VkSubmitInfo2)));
        break;
    case VK_STRUCTURE_TYPE_BIND_SPARSE_INFO:
        keep_binds(copy, keep_bytes(copy, info, sizeof(VkBindSparseInfo)));
        break;
    case VK_STRUCTURE_TYPE_PRESENT_INFO_KHR:
        keep_present(copy, keep_bytes(copy, info, sizeof(VkPresentInfoKHR)));
        break;
    default: copy->is_incomplete = true;
    }
    if (!copy->is_incomplete) return copy;
    free_kept_call(copy);
    return NULL;
}

kept_call *copy_binds(const VkBindSparseInfo *infos, uint32_t count, VkBindSparseInfo **out) {
    kept_call *copy = need_zeroed(sizeof *copy);
    *out = keep_bytes(copy, infos, count * sizeof *infos);
    for (uint32_t i = 0; *out && i < count; i++)
        keep_binds(copy, *out + i);
    return copy;
}

const void *info_of(const kept_call *copy) {
    return copy->parts.items[0];
}

void free_kept_call(kept_call *copy) {
    if (!copy) return;
    FOR_EACH_POINTER(void, part, copy->parts)
        free(part);
    array_free(&copy->parts);
    free(copy);
}
