// A ball flies in a circle, and on some GPUs it jumps back and forth. docs/stress.md finds out why.
//
//   glslangValidator -V --quiet --vn flicker_shader -o flicker.h flicker.comp
//   cc -g -I. flicker.c -lvulkan -lxcb -lm -o flicker
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xcb/xcb.h>

#define VK_USE_PLATFORM_XCB_KHR
#include <vulkan/vulkan.h>

#include "flicker.h"

#ifndef SLOTS
#define SLOTS 2
#endif

enum { SIDE = 256, FRAMES = 30, FRAMES_IN_FLIGHT = 3, MAX_IMAGES = 8 };

#define CHECK(call) ((call) >= VK_SUCCESS ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkSwapchainKHR swapchain;
static VkImage images[MAX_IMAGES];
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkDescriptorSet set;

static void open_device(void) {
    const char *extensions[] = {"VK_KHR_surface", "VK_KHR_xcb_surface", "VK_EXT_debug_utils"};
    VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .enabledExtensionCount = 3,
                                   .ppEnabledExtensionNames = extensions};
    CHECK(vkCreateInstance(&wanted, NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues, .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = &(const char *){"VK_KHR_swapchain"}};
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
}

static void open_window(void) {
    xcb_connection_t *connection = xcb_connect(NULL, NULL);
    if (xcb_connection_has_error(connection)) {
        fputs("flicker needs an X display: try xvfb-run -a\n", stderr);
        exit(1);
    }
    xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
    VkXcbSurfaceCreateInfoKHR window = {VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR,
                                        .connection = connection, .window = xcb_generate_id(connection)};
    xcb_create_window(connection, XCB_COPY_FROM_PARENT, window.window, screen->root, 0, 0, SIDE, SIDE, 0,
                      XCB_WINDOW_CLASS_INPUT_OUTPUT, screen->root_visual, 0, NULL);
    xcb_map_window(connection, window.window);
    VkSwapchainCreateInfoKHR info = {VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                     .minImageCount = FRAMES_IN_FLIGHT + 1,
                                     .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                     .imageExtent = {SIDE, SIDE},
                                     .imageArrayLayers = 1,
                                     .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                     .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                     .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                     .presentMode = VK_PRESENT_MODE_FIFO_KHR};
    CHECK(vkCreateXcbSurfaceKHR(instance, &window, NULL, &info.surface));
    CHECK(vkCreateSwapchainKHR(device, &info, NULL, &swapchain));
    CHECK(vkGetSwapchainImagesKHR(device, swapchain, &(uint32_t){MAX_IMAGES}, images));
}

static VkBuffer new_buffer(const char *name, VkDeviceSize size, void **mapping) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage =
                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device, &info, NULL, &buffer));
    VkDebugUtilsObjectNameInfoEXT naming = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                                            VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, name};
    ((PFN_vkSetDebugUtilsObjectNameEXT)vkGetInstanceProcAddr(instance, "vkSetDebugUtilsObjectNameEXT"))(
        device, &naming);

    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties offered;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(physical, &offered);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1 &&
             offered.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(
        device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type}, NULL,
        &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    if (mapping) CHECK(vkMapMemory(device, memory, 0, size, 0, mapping));
    return buffer;
}

static void make_pipeline(VkBuffer positions, VkBuffer canvas) {
    VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    VkDescriptorSetLayoutBinding bindings[] = {{0, storage, 1, stage, NULL}, {1, storage, 1, stage, NULL}};
    VkDescriptorSetLayoutCreateInfo of_set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 2,
                                              bindings};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(device, &of_set, NULL, &set_layout));
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1, &(VkDescriptorPoolSize){storage, 2}};
    VkDescriptorSetAllocateInfo wanted = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                          .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreateDescriptorPool(device, &pool, NULL, &wanted.descriptorPool));
    CHECK(vkAllocateDescriptorSets(device, &wanted, &set));
    VkDescriptorBufferInfo buffers[] = {{positions, 0, VK_WHOLE_SIZE}, {canvas, 0, VK_WHOLE_SIZE}};
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 2,
                                  .descriptorType = storage, .pBufferInfo = buffers};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);

    VkPipelineLayoutCreateInfo of_pipeline = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,     NULL, 0, 1, &set_layout, 1,
        &(VkPushConstantRange){stage, 0, sizeof(uint32_t)}};
    CHECK(vkCreatePipelineLayout(device, &of_pipeline, NULL, &layout));
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                       sizeof flicker_shader, flicker_shader};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .pName = "main"}};
    CHECK(vkCreateShaderModule(device, &module, NULL, &info.stage.module));
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
}

// It also orders everything before it with everything after it.
static void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
    VkAccessFlags all = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, all, all};
    VkImageMemoryBarrier change = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   NULL,
                                   all,
                                   all,
                                   from,
                                   to,
                                   .image = image,
                                   .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         1, &memory, 0, NULL, 1, &change);
}

static void record_frame(VkCommandBuffer commands, uint32_t slot, VkBuffer canvas, VkImage image) {
    CHECK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof slot, &slot);
    vkCmdDispatch(commands, SIDE / 8, SIDE / 8, 1);
    change_layout(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyBufferToImage(commands, canvas, image, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    change_layout(commands, image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    CHECK(vkEndCommandBuffer(commands));
}

static VkSemaphore new_semaphore(void) {
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(device,
                            &(VkSemaphoreCreateInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}, NULL,
                            &semaphore));
    return semaphore;
}

static double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    int has_fixed_step = count > 1 && strcmp(arguments[1], "--fixed-step") == 0;
    open_device();
    open_window();
    float(*positions)[2];
    VkBuffer ring = new_buffer("positions", SLOTS * sizeof *positions, (void **)&positions);
    VkBuffer canvas = new_buffer("canvas", sizeof(uint32_t) * SIDE * SIDE, NULL);
    make_pipeline(ring, canvas);

    VkCommandBuffer commands[FRAMES];
    VkCommandBufferAllocateInfo wanted = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandBufferCount = FRAMES};
    CHECK(vkCreateCommandPool(device,
                              &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO},
                              NULL, &wanted.commandPool));
    CHECK(vkAllocateCommandBuffers(device, &wanted, commands));

    VkFence done[FRAMES];
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= FRAMES_IN_FLIGHT)
            CHECK(vkWaitForFences(device, 1, &done[frame - FRAMES_IN_FLIGHT], VK_TRUE, UINT64_MAX));
        double seconds = has_fixed_step ? frame / 60.0 : clock_seconds();
        uint32_t slot = frame % SLOTS, image;
        positions[slot][0] = (float)(0.5 + 0.3 * cos(12 * seconds));
        positions[slot][1] = (float)(0.5 + 0.3 * sin(12 * seconds));

        VkSemaphore acquired = new_semaphore(), drawn = new_semaphore();
        CHECK(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired, VK_NULL_HANDLE, &image));
        record_frame(commands[frame], slot, canvas, images[image]);
        VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        VkSubmitInfo submit = {
            VK_STRUCTURE_TYPE_SUBMIT_INFO, NULL, 1, &acquired, &stages, 1, &commands[frame], 1, &drawn};
        CHECK(vkCreateFence(device, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL,
                            &done[frame]));
        CHECK(vkQueueSubmit(queue, 1, &submit, done[frame]));
        CHECK(vkQueuePresentKHR(queue, &(VkPresentInfoKHR){VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, NULL, 1,
                                                           &drawn, 1, &swapchain, &image, NULL}));
    }
    CHECK(vkDeviceWaitIdle(device));
    return 0;
}
