// Copies of what the program gave to a queue, for when the driver gets it later.
#ifndef CHURN_LAYER_HOSTILE_KEPT_CALLS_H
#define CHURN_LAYER_HOSTILE_KEPT_CALLS_H

#include <vulkan/vulkan_core.h>

typedef struct kept_call kept_call;

// It takes a VkSubmitInfo, a VkSubmitInfo2, a VkBindSparseInfo or a VkPresentInfoKHR. It gives NULL if the
// call has a part that the layer cannot copy or cannot answer for.
kept_call *keep_call(const void *info);
// A copy that the layer may change. It may point into the program's chains, so it lasts only for the call.
kept_call *copy_binds(const VkBindSparseInfo *infos, uint32_t count, VkBindSparseInfo **out);
const void *info_of(const kept_call *copy);
// It takes NULL too.
void free_kept_call(kept_call *copy);

#endif
