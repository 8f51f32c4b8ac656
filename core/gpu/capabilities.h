// Which of SPIR-V's capabilities and extensions a user's shader may have: those of Vulkan 1.3 itself, as far
// as the device has their features.
#ifndef CHURN_GPU_CAPABILITIES_H
#define CHURN_GPU_CAPABILITIES_H

#include "gpu/gpu.h"
#include "reflect/module.h"

// For a device that is about to be created: switches on each feature that the device has and that a compute
// shader may need, and notes them in the gpu.
void churn_enable_shader_features(churn_gpu *gpu, VkPhysicalDeviceFeatures *v10,
                                  VkPhysicalDeviceVulkan11Features *v11,
                                  VkPhysicalDeviceVulkan12Features *v12,
                                  VkPhysicalDeviceVulkan13Features *v13);
// Faults if the module needs anything else.
bool churn_check_capabilities(const gpu_context *context, const spirv_module *module);

#endif
