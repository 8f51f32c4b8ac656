// Twins like those of twins/, for a program that learns only from its swapchain. It needs an X display.
#include "shared/scene.h"

#include <xcb/xcb.h>

#include <vulkan/vulkan_xcb.h>

enum { SIDE = 64, MAX_IMAGES = 8, FRAMES = 12, SLOT = 256 };

typedef struct {
    xcb_connection_t *connection;
    VkSurfaceKHR surface;
    VkSwapchainKHR swapchain;
    VkImage images[MAX_IMAGES];
} window;

static VkSurfaceKHR new_surface(const gpu *base, xcb_connection_t *connection) {
    REQUIRE(!xcb_connection_has_error(connection));
    xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
    VkXcbSurfaceCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR,
                                      .connection = connection,
                                      .window = xcb_generate_id(connection)};
    xcb_create_window(connection, XCB_COPY_FROM_PARENT, info.window, screen->root, 0, 0, SIDE, SIDE, 0,
                      XCB_WINDOW_CLASS_INPUT_OUTPUT, screen->root_visual, 0, NULL);
    xcb_map_window(connection, info.window);
    VkSurfaceKHR surface;
    VK(vkCreateXcbSurfaceKHR(base->instance, &info, NULL, &surface));
    return surface;
}

// It has one image more than it must, so that two may be acquired at once.
static window open_window(const gpu *base) {
    window self = {.connection = xcb_connect(NULL, NULL)};
    self.surface = new_surface(base, self.connection);
    VkSurfaceCapabilitiesKHR capabilities;
    VK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(base->physical, self.surface, &capabilities));
    VkSurfaceFormatKHR format;
    REQUIRE(vkGetPhysicalDeviceSurfaceFormatsKHR(base->physical, self.surface, &(uint32_t){1}, &format) >= 0);
    VkSwapchainCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                     .surface = self.surface,
                                     .minImageCount = capabilities.minImageCount + 1,
                                     .imageFormat = format.format,
                                     .imageColorSpace = format.colorSpace,
                                     .imageExtent = capabilities.currentExtent,
                                     .imageArrayLayers = 1,
                                     .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                     .preTransform = capabilities.currentTransform,
                                     .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                     .presentMode = VK_PRESENT_MODE_FIFO_KHR};
    VK(vkCreateSwapchainKHR(base->device, &info, NULL, &self.swapchain));
    uint32_t count;
    VK(vkGetSwapchainImagesKHR(base->device, self.swapchain, &count, NULL));
    REQUIRE(count <= MAX_IMAGES);
    VK(vkGetSwapchainImagesKHR(base->device, self.swapchain, &count, self.images));
    return self;
}

static void close_window(const gpu *base, const window *self) {
    VK(vkDeviceWaitIdle(base->device));
    vkDestroySwapchainKHR(base->device, self->swapchain, NULL);
    vkDestroySurfaceKHR(base->instance, self->surface, NULL);
    xcb_disconnect(self->connection);
}

static uint32_t acquire(scene *s, const window *shown) {
    VkFence fence = scene_fence(s);
    uint32_t index;
    VK(vkAcquireNextImageKHR(s->vk, shown->swapchain, UINT64_MAX, VK_NULL_HANDLE, fence, &index));
    wait_for_fence(s->device, fence);
    return index;
}

static void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .image = image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         0, NULL, 0, NULL, 1, &barrier);
}

// Clears the image, and copies its slot to the frame's part of the result. Gives the semaphore for its
// present.
static VkSemaphore render(scene *s, VkImage image, mapped_buffer slots, VkBufferCopy slot) {
    VkCommandBuffer commands = record(s);
    change_layout(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    vkCmdClearColorImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){0}, 1,
                         &(VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    change_layout(commands, image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    vkCmdCopyBuffer(commands, slots.buffer, s->result.buffer, 1, &slot);
    VkSemaphore rendered =
        own(s, VK_OBJECT_TYPE_SEMAPHORE, new_semaphore(s->device, VK_SEMAPHORE_TYPE_BINARY));
    submit(s->device, (submission){.commands = finish(commands), .signals = {{rendered, 0}}});
    return rendered;
}

// Each image has a slot, which is free once the image has been acquired again. The next image is acquired
// before this one is presented, so it is always another. In the last frame the bug takes this image's slot.
static void slot_for_each_image(scene *s) {
    window shown = open_window(&s->device->gpu);
    mapped_buffer slots = victim_buffer(s, MAX_IMAGES * SLOT, COHERENT);
    uint32_t image = acquire(s, &shown);
    cpu_write(slots, (span){image * SLOT, SLOT});
    for (uint32_t frame = 1; frame <= FRAMES; frame++) {
        VkSemaphore rendered =
            render(s, shown.images[image], slots, (VkBufferCopy){image * SLOT, frame * SLOT, SLOT});
        uint32_t next = acquire(s, &shown);
        cpu_write(slots, (span){(s->fixed || frame < FRAMES ? next : image) * SLOT, SLOT});
        VkPresentInfoKHR present = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                    .waitSemaphoreCount = 1,
                                    .pWaitSemaphores = &rendered,
                                    .swapchainCount = 1,
                                    .pSwapchains = &shown.swapchain,
                                    .pImageIndices = &image};
        VK(vkQueuePresentKHR(s->device->queues[0], &present));
        image = next;
    }
    close_window(&s->device->gpu, &shown);
}

int main(int count, char **arguments) {
    static const twin twins[] = {TWIN(slot_for_each_image, host_hazard), {0}};
    return run_twins((const twin *[]){twins, NULL}, true, count, arguments);
}
