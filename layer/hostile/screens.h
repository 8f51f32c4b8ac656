// What the program shows on a screen. It needs the lock.
#ifndef CHURN_LAYER_HOSTILE_SCREENS_H
#define CHURN_LAYER_HOSTILE_SCREENS_H

#include "../objects.h"

// Presents. During a search it first reads each image back, and tells vkchurn its hash.
VkResult present_and_observe(device_record *device, VkQueue queue, const VkPresentInfoKHR *info);

#endif
