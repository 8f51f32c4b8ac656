// Which line of the application is calling.
#ifndef CHURN_LAYER_CALL_SITE_H
#define CHURN_LAYER_CALL_SITE_H

#include <stdint.h>

// Both need the lock, and give the number by which vkchurn knows the site.

// The nearest caller outside the loader, the layers and VMA; 0 if that has no symbol. `return_address` is
// that of the function that the application called.
uint32_t site_of_caller(const void *return_address);
// What stands for a site where there are no symbols, such as "sampled image". `usage` is Vulkan's.
uint32_t site_of_buffer_usage(uint32_t usage);
uint32_t site_of_image_usage(uint32_t usage);

#endif
