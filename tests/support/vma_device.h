// The Vulkan device of a test program that uses VMA.
#pragma once

#include <cstdio>
#include <cstdlib>

static void check(VkResult result, const char *what) {
    if (result >= VK_SUCCESS) return;
    std::fprintf(stderr, "%s failed with %d\n", what, result);
    std::exit(1);
}

// The instance has Vulkan 1.1 and debug names. VMA uses no more than `info->vulkanApiVersion` says.
static void open_first_device(VmaAllocatorCreateInfo *info) {
    VkApplicationInfo application = {};
    application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
    application.apiVersion = VK_API_VERSION_1_1;
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkInstanceCreateInfo instance = {};
    instance.pApplicationInfo = &application;
    instance.enabledExtensionCount = 1;
    instance.ppEnabledExtensionNames = &extension;
    instance.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    check(vkCreateInstance(&instance, nullptr, &info->instance), "vkCreateInstance");
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(info->instance, &count, &info->physicalDevice), "listing devices");

    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {};
    queue.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    VkDeviceCreateInfo device = {};
    device.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    device.queueCreateInfoCount = 1;
    device.pQueueCreateInfos = &queue;
    check(vkCreateDevice(info->physicalDevice, &device, nullptr, &info->device), "vkCreateDevice");
}
