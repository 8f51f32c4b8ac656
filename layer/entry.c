// What the loader calls: finding functions, and creating instances and devices.
#include "commands/commands.h"
#include "commands/recording.h"
#include "commands/views.h"
#include "hostile/discards.h"
#include "hostile/held.h"
#include "races/lifetimes.h"
#include "signals.h"

#include <stdlib.h>
#include <vulkan/vk_layer.h>

#define EXPORTED __attribute__((visibility("default")))

// The loader puts several structures with the same sType in the chain. This finds the one that links to the
// next layer.
static void *find_link(const void *chain, VkStructureType type) {
    VkLayerInstanceCreateInfo *found = churn_find_in_chain(chain, type);
    while (found && found->function != VK_LAYER_LINK_INFO)
        found = churn_find_in_chain(found->pNext, type);
    return found;
}

static PFN_vkVoidFunction either(PFN_vkVoidFunction first, PFN_vkVoidFunction second) {
    return first ? first : second;
}

// A function has the same parameters in the core and in these extensions.
static const char *const alias_endings[] = {"", "KHR", "EXT", "AMD"};

static size_t length_without_ending(const char *name) {
    size_t length = strlen(name);
    for (size_t i = 1; length > 3 && i < COUNT_OF(alias_endings); i++)
        if (strcmp(name + length - 3, alias_endings[i]) == 0) return length - 3;
    return length;
}

static PFN_vkVoidFunction load_function(const device_record *device, const char *name) {
    PFN_vkVoidFunction found = device->next_function(device->handle, name);
    for (size_t i = 0; !found && i < COUNT_OF(alias_endings); i++) {
        char alias[128];
        snprintf(alias, sizeof alias, "%.*s%s", (int)length_without_ending(name), name, alias_endings[i]);
        found = device->next_function(device->handle, alias);
    }
    return found;
}

// Many programs exit without freeing anything.
static void check_at_exit(void) {
    if (!layer_try_lock()) return;
    for (tree_node *device = churn_tree_above(layer_devices, 0); device;
         device = churn_tree_above(layer_devices, device->key)) {
        run_all((device_record *)device);
        FOR_EACH_BLOCK(block, (device_record *)device) {
            if (block->process == getpid()) check_for_last_time(block);
        }
    }
    layer_unlock();
}

static VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                           const VkAllocationCallbacks *allocator, VkInstance *out) {
    VkLayerInstanceCreateInfo *link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    if (!link || !link_connect()) return VK_ERROR_INITIALIZATION_FAILED;
    instance_record *instance = calloc(1, sizeof *instance);
    if (!instance) return VK_ERROR_OUT_OF_HOST_MEMORY;
    PFN_vkGetInstanceProcAddr next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next(NULL, "vkCreateInstance"))(info, allocator, out);
    if (result != VK_SUCCESS) {
        free(instance);
        return result;
    }

    *instance = (instance_record){.by_key.key = dispatch_key(*out), .handle = *out, .next_function = next};
#define LOAD(name) instance->next.name = (PFN_vk##name)next(*out, "vk" #name);
    INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    if (!info->pApplicationInfo || info->pApplicationInfo->apiVersion < VK_API_VERSION_1_1) {
        instance->next.GetPhysicalDeviceProperties2 = (PFN_vkGetPhysicalDeviceProperties2)either(
            next(*out, "vkGetPhysicalDeviceProperties2KHR"), next(*out, "vkGetPhysicalDeviceProperties2"));
    }
    add_record(&layer_instances, &instance->by_key);
    link_tell(MESSAGE_INSTANCE);
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator) {
    if (!handle) return;
    instance_record *instance = instance_of(handle);
    remove_record(&layer_instances, &instance->by_key);
    instance->next.DestroyInstance(handle, allocator);
    free(instance);
    layer_lock();
    if (!layer_instances) link_post((message){.type = MESSAGE_DONE}, NULL);
    layer_unlock();
}

static bool enables_imageless_framebuffers(const void *chain) {
    const VkPhysicalDeviceVulkan12Features *core =
        churn_find_in_chain(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    const VkPhysicalDeviceImagelessFramebufferFeatures *own =
        churn_find_in_chain(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGELESS_FRAMEBUFFER_FEATURES);
    return (core && core->imagelessFramebuffer) || (own && own->imagelessFramebuffer);
}

static VkResult VKAPI_CALL create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkLayerDeviceCreateInfo *link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    if (!link) return VK_ERROR_INITIALIZATION_FAILED;
    device_record *device = calloc(1, sizeof *device);
    if (!device) return VK_ERROR_OUT_OF_HOST_MEMORY;
    const instance_record *instance = instance_of(gpu);
    PFN_vkGetDeviceProcAddr next = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(
        instance->handle, "vkCreateDevice");
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    device->types = map_types_of(gpu);
    VkDeviceCreateInfo translated = *info;
    translated.pNext = translate_memory_reports(device, info->pNext);
    // The layer offers VK_EXT_memory_budget itself. The loader removes it from the list if the driver lacks
    // it.
    VkResult result = create(gpu, &translated, allocator, out);
    if (result != VK_SUCCESS) {
        free_copied_chain(device);
        free(device);
        return result;
    }

    device->by_key.key = dispatch_key(*out);
    device->handle = *out;
    device->gpu = gpu;
    device->has_imageless_framebuffers = enables_imageless_framebuffers(info->pNext);
    instance->next.GetPhysicalDeviceQueueFamilyProperties(gpu, &(uint32_t){MAX_FAMILIES}, device->families);
    device->next_function = next;
#define LOAD(name) device->next.name = (PFN_vk##name)load_function(device, "vk" #name);
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
    for (size_t i = 0; command_hooks[i].name; i++)
        device->next_commands[i] = load_function(device, command_hooks[i].name);
    device->timeline = create_timeline();
    // Exit handlers run last to first, so the driver's own cannot yet have taken its memory away.
    atexit(check_at_exit);
    add_record(&layer_devices, &device->by_key);
    link_tell(MESSAGE_DEVICE);
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator) {
    if (!handle) return;
    device_record *device = device_of(handle);
    remove_record(&layer_devices, &device->by_key);
    layer_lock();
    stop_pacing(device);
    end_all_work(device->timeline);
    destroy_postponed(device, true);
    abandon_blocks(device);
    forget_resources(device);
    destroy_timeline(device->timeline);
    layer_unlock();
    forget_command_buffers(device);
    pooled_table_free(&device->sets, destroy_set);
    forget_layouts(device);
    forget_pipelines(device);
    forget_views(device);
    forget_signals(device);
    table_free(&device->queue_families, keep_record);
    table_free(&device->render_passes, free);
    device->next.DestroyDevice(handle, allocator);
    free_copied_chain(device);
    free(device);
}

// ---- Finding functions ----

static PFN_vkVoidFunction find_hook(const hook *const *lists, const char *name) {
    size_t length = length_without_ending(name);
    for (; *lists; lists++) {
        for (const hook *each = *lists; each->name; each++)
            if (strncmp(each->name, name, length) == 0 && length_without_ending(each->name) == length)
                return each->function;
    }
    return NULL;
}

static PFN_vkVoidFunction VKAPI_CALL get_device_function(VkDevice handle, const char *name);
static PFN_vkVoidFunction VKAPI_CALL get_instance_function(VkInstance instance, const char *name);

static const hook device_entry_hooks[] = {
    HOOK(vkGetDeviceProcAddr, get_device_function), HOOK(vkDestroyDevice, destroy_device), {0}};

// These need no instance, and the loader may ask for them before there is one.
static const hook instance_entry_hooks[] = {HOOK(vkGetInstanceProcAddr, get_instance_function),
                                            HOOK(vkCreateInstance, create_instance),
                                            HOOK(vkDestroyInstance, destroy_instance),
                                            HOOK(vkCreateDevice, create_device),
                                            {0}};

static const hook *const device_hooks[] = {device_entry_hooks,
                                           block_hooks,
                                           mapping_hooks,
                                           resource_hooks,
                                           requirement_hooks,
                                           bind_hooks,
                                           sharing_hooks,
                                           queue_hooks,
                                           signal_hooks,
                                           wait_hooks,
                                           command_buffer_hooks,
                                           command_hooks,
                                           view_hooks,
                                           layout_hooks,
                                           set_hooks,
                                           pipeline_hooks,
                                           swapchain_hooks,
                                           discard_hooks,
                                           NULL};

// The layer offers no function that the next layer lacks, since programs detect features by that.
static PFN_vkVoidFunction VKAPI_CALL get_device_function(VkDevice handle, const char *name) {
    device_record *device = device_of(handle);
    PFN_vkVoidFunction next = device->next_function(handle, name), own = find_hook(device_hooks, name);
    return !next ? NULL : own ? own : wrap_if_unknown(device, name, next);
}

static PFN_vkVoidFunction VKAPI_CALL get_instance_function(VkInstance instance, const char *name) {
    PFN_vkVoidFunction own = find_hook((const hook *const[]){instance_entry_hooks, NULL}, name);
    if (own || !instance) return own;
    PFN_vkVoidFunction next = instance_of(instance)->next_function(instance, name);
    own = either(find_hook((const hook *const[]){physical_device_hooks, NULL}, name),
                 find_hook(device_hooks, name));
    return next ? either(own, next) : NULL;
}

EXPORTED VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct) {
    enum { INTERFACE_VERSION = 2 };
    if (pVersionStruct->loaderLayerInterfaceVersion < INTERFACE_VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = INTERFACE_VERSION;
    pVersionStruct->pfnGetInstanceProcAddr = get_instance_function;
    pVersionStruct->pfnGetDeviceProcAddr = get_device_function;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
