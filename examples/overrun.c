// Each frame writes its camera into a ring, and has the GPU copy it from there. The ring has one slot too
// few, which no run on a quick GPU shows. The README finds that out.
//
//   cc -g overrun.c -lvulkan -o overrun
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#ifndef SLOTS
#define SLOTS 2
#endif

enum { FRAMES = 10, FRAMES_IN_FLIGHT = 3 };
static const VkDeviceSize CAMERA_SIZE = 256;

#define CHECK(call) ((call) >= VK_SUCCESS ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;

static void open_device(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
                                   .enabledExtensionCount = 1,
                                   .ppEnabledExtensionNames = &(const char *){"VK_EXT_debug_utils"}};
    CHECK(vkCreateInstance(&wanted, NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues};
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
}

static VkBuffer new_buffer(const char *name, VkDeviceSize size, VkDeviceMemory *memory) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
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
    VkMemoryAllocateInfo wanted = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, 0};
    while (
        !(needs.memoryTypeBits >> wanted.memoryTypeIndex & 1 &&
          offered.memoryTypes[wanted.memoryTypeIndex].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        wanted.memoryTypeIndex++;
    CHECK(vkAllocateMemory(device, &wanted, NULL, memory));
    CHECK(vkBindBufferMemory(device, buffer, *memory, 0));
    return buffer;
}

static VkFence submit_frame(VkCommandBuffer commands, VkBuffer ring, VkBuffer drawn, VkBufferCopy camera) {
    CHECK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vkCmdCopyBuffer(commands, ring, drawn, 1, &camera);
    CHECK(vkEndCommandBuffer(commands));
    VkFence done;
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL,
                        &done));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(queue, 1, &submit, done));
    return done;
}

int main(void) {
    open_device();
    VkDeviceMemory ring_memory, drawn_memory;
    VkBuffer ring = new_buffer("camera", SLOTS * CAMERA_SIZE, &ring_memory);
    VkBuffer drawn = new_buffer("drawn", FRAMES * CAMERA_SIZE, &drawn_memory);
    char *cameras;
    CHECK(vkMapMemory(device, ring_memory, 0, VK_WHOLE_SIZE, 0, (void **)&cameras));

    VkCommandBuffer commands[FRAMES];
    VkCommandBufferAllocateInfo wanted = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandBufferCount = FRAMES};
    CHECK(vkCreateCommandPool(device,
                              &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO},
                              NULL, &wanted.commandPool));
    CHECK(vkAllocateCommandBuffers(device, &wanted, commands));

    VkFence done[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame >= FRAMES_IN_FLIGHT)
            CHECK(vkWaitForFences(device, 1, &done[frame - FRAMES_IN_FLIGHT], VK_TRUE, UINT64_MAX));
        VkBufferCopy camera = {frame % SLOTS * CAMERA_SIZE, frame * CAMERA_SIZE, CAMERA_SIZE};
        memset(cameras + camera.srcOffset, frame, CAMERA_SIZE);
        done[frame] = submit_frame(commands[frame], ring, drawn, camera);
    }
    CHECK(vkDeviceWaitIdle(device));
    return 0;
}
