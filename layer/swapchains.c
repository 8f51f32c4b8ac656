// Swapchains, and the records of their images.
#include "hooks.h"
#include "hostile/chosen.h"
#include "hostile/held.h"

static void add_images(device_record *device, VkSwapchainKHR handle, const VkSwapchainCreateInfoKHR *info,
                       stack_frame caller) {
    uint32_t count = 0;
    device->next.GetSwapchainImagesKHR(device->handle, handle, &count, NULL);
    VkImage *images = need_zeroed(count * sizeof(VkImage));
    device->next.GetSwapchainImagesKHR(device->handle, handle, &count, images);

    VkImageCreateInfo alike = {.format = info->imageFormat,
                               .extent = {info->imageExtent.width, info->imageExtent.height, 1},
                               .arrayLayers = info->imageArrayLayers,
                               .usage = info->imageUsage};
    bool is_plain = !(info->flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR) &&
                    info->presentMode != VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR &&
                    info->presentMode != VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR;
    swapchain_record *swapchain = need_zeroed(sizeof *swapchain);
    swapchain->is_readable = is_plain && info->imageUsage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    for (uint32_t i = 0; i < count; i++) {
        add_image(device, images[i], &alike,
                  is_plain && is_dirty() && info->imageUsage & VK_IMAGE_USAGE_TRANSFER_DST_BIT, caller);
        append(&swapchain->images, (swapchain_image){.handle = images[i]});
    }
    table_add(&device->swapchains, (uint64_t)handle, swapchain);
    free(images);
}

// What a hostile driver needs to read the images back, and to put garbage in them.
static VkImageUsageFlags added_usage(const device_record *device, VkSurfaceKHR surface) {
    VkImageUsageFlags wanted =
        (link_driver()->is_searching ? VK_IMAGE_USAGE_TRANSFER_SRC_BIT : 0) |
        (is_dirty() && !device->has_imageless_framebuffers ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : 0);
    VkSurfaceCapabilitiesKHR offered = {0};
    if (wanted)
        instance_of(device->gpu)
            ->next.GetPhysicalDeviceSurfaceCapabilitiesKHR(device->gpu, surface, &offered);
    return wanted & offered.supportedUsageFlags;
}

// A held present must reach its swapchain before that is replaced or destroyed.
static void run_presents(device_record *device, VkSwapchainKHR swapchain) {
    layer_lock();
    while (run_a_present(device, swapchain))
        continue;
    layer_unlock();
}

static VkResult VKAPI_CALL create(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                  const VkAllocationCallbacks *allocator, VkSwapchainKHR *out) {
    device_record *device = device_of(handle);
    run_presents(device, info->oldSwapchain);
    VkSwapchainCreateInfoKHR real = *info;
    real.imageUsage |= added_usage(device, info->surface);
    VkResult result = device->next.CreateSwapchainKHR(handle, &real, allocator, out);
    if (result == VK_SUCCESS) add_images(device, *out, &real, CALLER);
    return result;
}

void free_swapchain(void *swapchain) {
    if (swapchain) array_free(&((swapchain_record *)swapchain)->images);
    free(swapchain);
}

static void VKAPI_CALL destroy(VkDevice handle, VkSwapchainKHR object,
                               const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    run_presents(device, object);
    layer_lock();
    swapchain_record *swapchain = table_remove(&device->swapchains, (uint64_t)object);
    for (size_t i = 0; swapchain && i < swapchain->images.count; i++)
        release_resource(table_remove(&device->images, (uint64_t)swapchain->images.items[i].handle));
    layer_unlock();
    free_swapchain(swapchain);
    device->next.DestroySwapchainKHR(handle, object, allocator);
}

const hook swapchain_hooks[] = {
    HOOK(vkCreateSwapchainKHR, create), HOOK(vkDestroySwapchainKHR, destroy), {0}};
