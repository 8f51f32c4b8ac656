// The Vulkan instance, and the validation layer on it.
#include "gpu/gpu.h"

#include "base/array.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static const char *const layer_name = "VK_LAYER_KHRONOS_validation";

// Older layers take timeline semaphores for binary ones, and report false hazards between submissions.
#define SOUND_ACROSS_SUBMISSIONS VK_MAKE_API_VERSION(0, 1, 3, 296)

static VkBool32 VKAPI_CALL on_report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                     VkDebugUtilsMessageTypeFlagsEXT types,
                                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *context) {
    (void)severity;
    (void)types;
    churn_gpu *gpu = context;
    if (!atomic_exchange(&gpu->reporting, true)) {
        (void)snprintf(gpu->report, sizeof gpu->report, "%s: %s",
                       data->pMessageIdName ? data->pMessageIdName : "", data->pMessage);
        gpu->reports = 1;
    }
    return VK_FALSE;
}

bool churn_instance_silent(churn_gpu *gpu, churn_fault *fault) {
    if (!gpu->reports) return true;
    churn_set_fault(fault, CHURN_VALIDATION, "the validation layer reported: %s", gpu->report);
    gpu->reports = 0;
    gpu->reporting = false;
    return false;
}

// Up to 1.4.341 the layer lists what was switched on and off, and later versions list what is on.
bool churn_validation_says_it_is_on(const char *message) {
    if (strstr(message, "- Core Checks")) return strstr(message, "- Synchronization") != NULL;
    const char *disabled = strstr(message, "Current Disables:");
    const char *synchronization = strstr(message, "SYNCHRONIZATION_VALIDATION");
    return disabled && synchronization && synchronization < disabled && !strstr(disabled, "CORE_CHECKS") &&
           !strstr(disabled, "DISABLE_ALL");
}

static VkBool32 VKAPI_CALL on_status(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                     VkDebugUtilsMessageTypeFlagsEXT types,
                                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *context) {
    (void)severity;
    (void)types;
    churn_gpu *gpu = context;
    if (churn_validation_says_it_is_on(data->pMessage)) gpu->validation_is_on = true;
    return VK_FALSE;
}

// 0 if the layer is not installed.
static uint32_t layer_version(void) {
    VkLayerProperties layers[128];
    uint32_t count = COUNT_OF(layers);
    if (vkEnumerateInstanceLayerProperties(&count, layers) < 0) return 0;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(layers[i].layerName, layer_name) == 0) return layers[i].specVersion;
    return 0;
}

bool churn_validation_follows_timelines(void) {
    return volkGetInstanceVersion() && layer_version() >= SOUND_ACROSS_SUBMISSIONS;
}

// The environment is the one way to these settings that every version of the layer and the headers has.
static bool configure_layer(churn_fault *fault) {
    if (!layer_version()) {
        return SET_FAULT(fault, CHURN_NO_DEVICE,
                         "validation was asked for, but the layer %s is not installed "
                         "(Debian and Ubuntu: vulkan-validationlayers)",
                         layer_name);
    }
    const char *across = churn_validation_follows_timelines() ? "true" : "false";
    setenv("VK_KHRONOS_VALIDATION_SYNC_QUEUE_SUBMIT", across, 1);
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SUBMIT_TIME_VALIDATION", across, 1);
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 1);
    // By default it falls silent after ten reports of a kind, and a gpu serves many scenarios.
    setenv("VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT", "false", 1);
    return true;
}

bool churn_instance_open(churn_gpu *gpu, bool validate, churn_fault *fault) {
    if (!volkGetInstanceVersion() && volkInitialize() != VK_SUCCESS) {
        return SET_FAULT(
            fault, CHURN_NO_DEVICE,
            "no Vulkan: the loader libvulkan.so.1 is not installed (Debian and Ubuntu: libvulkan1)");
    }
    if (validate && !configure_layer(fault)) return false;

    const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    // The user's environment or settings file can switch checks off, which the layer tells as it starts.
    VkDebugUtilsMessengerCreateInfoEXT status = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = on_status,
        .pUserData = gpu};
    VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                        .pNext = &status,
                                        .enabledValidationFeatureCount = 1,
                                        .pEnabledValidationFeatures = &synchronization};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vkchurn",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pNext = validate ? &features : NULL,
                                 .pApplicationInfo = &application,
                                 .enabledLayerCount = validate,
                                 .ppEnabledLayerNames = &layer_name,
                                 .enabledExtensionCount = validate ? 2 : 1,
                                 .ppEnabledExtensionNames = extensions};
    VkInstance instance;
    VkResult result = vkCreateInstance(&info, NULL, &instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        return SET_FAULT(fault, CHURN_NO_DEVICE, "the layer %s is listed, but could not be loaded",
                         layer_name);
    if (result != VK_SUCCESS) {
        return SET_FAULT(fault, CHURN_NO_DEVICE,
                         "no Vulkan driver could be started (VkResult %d); install your GPU's driver, or "
                         "lavapipe (Debian and Ubuntu: mesa-vulkan-drivers)",
                         result);
    }
    gpu->instance = instance;
    volkLoadInstanceOnly(instance);
    if (!validate) return true;
    if (!gpu->validation_is_on) {
        return SET_FAULT(fault, CHURN_NO_DEVICE,
                         "the validation layer did not say that its core and synchronization checks were on. "
                         "Disable none of them, in the environment or in a vk_layer_settings.txt");
    }

    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = on_report,
        .pUserData = gpu};
    return churn_vk_ok(gpu, vkCreateDebugUtilsMessengerEXT(instance, &messenger, NULL, &gpu->messenger),
                       "vkCreateDebugUtilsMessengerEXT", fault);
}

void churn_instance_close(churn_gpu *gpu) {
    if (gpu->messenger) vkDestroyDebugUtilsMessengerEXT(gpu->instance, gpu->messenger, NULL);
    if (gpu->instance) vkDestroyInstance(gpu->instance, NULL);
}
