// What the small test programs share: a device, and the shortest way to a buffer, an image and a copy. They
// know nothing of vkchurn.
#ifndef TESTS_APPLICATIONS_GPU_H
#define TESTS_APPLICATIONS_GPU_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define KIB ((VkDeviceSize)1 << 10)
#define MIB ((VkDeviceSize)1 << 20)

// Exits with status 1 unless the condition holds.
#define REQUIRE(condition) ((condition) ? (void)0 : (printf("not true: %s\n", #condition), exit(1)))
#define VK(call) REQUIRE((call) == VK_SUCCESS)

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool commands;
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceLimits limits;
    PFN_vkSetDebugUtilsObjectNameEXT set_name;
} gpu;

// `extension` is a device extension to enable, or NULL, and `chain` extends VkDeviceCreateInfo.
static inline gpu open_gpu_with(uint32_t version, const char *extension, const void *chain) {
    gpu self;
    const char *debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = version};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application,
                                     .enabledExtensionCount = 1,
                                     .ppEnabledExtensionNames = &debug_utils};
    VK(vkCreateInstance(&instance, NULL, &self.instance));
    REQUIRE(vkEnumeratePhysicalDevices(self.instance, &(uint32_t){1}, &self.physical) >= 0);

    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = chain,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue,
                                 .enabledExtensionCount = extension != NULL,
                                 .ppEnabledExtensionNames = &extension};
    VK(vkCreateDevice(self.physical, &device, NULL, &self.device));
    vkGetDeviceQueue(self.device, 0, 0, &self.queue);
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VK(vkCreateCommandPool(self.device, &pool, NULL, &self.commands));

    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(self.physical, &properties);
    vkGetPhysicalDeviceMemoryProperties(self.physical, &self.memory);
    self.limits = properties.limits;
    self.set_name = (PFN_vkSetDebugUtilsObjectNameEXT)vkGetInstanceProcAddr(self.instance,
                                                                            "vkSetDebugUtilsObjectNameEXT");
    return self;
}

static inline gpu open_gpu(const char *extension) {
    return open_gpu_with(VK_API_VERSION_1_3, extension, NULL);
}

static inline void close_gpu(const gpu *self) {
    vkDestroyCommandPool(self->device, self->commands, NULL);
    vkDestroyDevice(self->device, NULL);
    vkDestroyInstance(self->instance, NULL);
}

// The first type among `bits` that has these flags.
static inline uint32_t find_type(const gpu *self, uint32_t bits, VkMemoryPropertyFlags flags) {
    uint32_t type = 0;
    while (type < self->memory.memoryTypeCount &&
           !(bits >> type & 1 && (self->memory.memoryTypes[type].propertyFlags & flags) == flags))
        type++;
    return type;
}

// VK_NULL_HANDLE if it is refused.
static inline VkDeviceMemory try_block(const gpu *self, VkDeviceSize size, uint32_t type, const void *chain) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, size, type};
    VkDeviceMemory memory;
    VkResult result = vkAllocateMemory(self->device, &info, NULL, &memory);
    REQUIRE(result == VK_SUCCESS || result == VK_ERROR_OUT_OF_DEVICE_MEMORY);
    return result == VK_SUCCESS ? memory : VK_NULL_HANDLE;
}

static inline VkDeviceMemory new_block(const gpu *self, VkDeviceSize size, VkMemoryPropertyFlags flags) {
    VkDeviceMemory memory = try_block(self, size, find_type(self, UINT32_MAX, flags), NULL);
    REQUIRE(memory);
    return memory;
}

static inline void name_object(const gpu *self, VkObjectType type, void *handle, const char *name) {
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type,
                                          (uint64_t)handle, name};
    if (name) VK(self->set_name(self->device, &info));
}

static inline VkBuffer new_buffer(const gpu *self, VkDeviceSize size, const char *name) {
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VK(vkCreateBuffer(self->device, &info, NULL, &buffer));
    name_object(self, VK_OBJECT_TYPE_BUFFER, buffer, name);
    return buffer;
}

static inline VkBuffer buffer_at(const gpu *self, VkDeviceMemory memory, VkDeviceSize offset,
                                 VkDeviceSize size, const char *name) {
    VkBuffer buffer = new_buffer(self, size, name);
    vkGetBufferMemoryRequirements(self->device, buffer, &(VkMemoryRequirements){0});
    VK(vkBindBufferMemory(self->device, buffer, memory, offset));
    return buffer;
}

// Its texels have 4 bytes.
static inline VkImageCreateInfo image_info(uint32_t side) {
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {side, side, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
}

static inline VkImage new_image(const gpu *self, const char *name) {
    VkImageCreateInfo info = image_info(64);
    VkImage image;
    VK(vkCreateImage(self->device, &info, NULL, &image));
    name_object(self, VK_OBJECT_TYPE_IMAGE, image, name);
    return image;
}

static inline void *map_block(const gpu *self, VkDeviceMemory memory) {
    void *bytes;
    VK(vkMapMemory(self->device, memory, 0, VK_WHOLE_SIZE, 0, &bytes));
    return bytes;
}

static inline VkMappedMemoryRange all_of(VkDeviceMemory memory) {
    return (VkMappedMemoryRange){VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, memory, 0, VK_WHOLE_SIZE};
}

// An empty submission, which is a frame to `frames = "submit"`.
static inline void end_frame(const gpu *self) {
    VK(vkQueueSubmit(self->queue, 0, NULL, VK_NULL_HANDLE));
}

static inline VkCommandBuffer begin_commands(const gpu *self) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo wanted = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = self->commands,
                                          .commandBufferCount = 1};
    VK(vkAllocateCommandBuffers(self->device, &wanted, &commands));
    VK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    return commands;
}

static inline void submit_commands(const gpu *self, VkCommandBuffer commands) {
    VK(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    VK(vkQueueSubmit(self->queue, 1, &submit, VK_NULL_HANDLE));
}

// Copies on the GPU, and waits until the host may read the result.
static inline void copy_buffer(const gpu *self, VkBuffer from, VkBuffer to, VkDeviceSize size) {
    VkCommandBuffer commands = begin_commands(self);
    vkCmdCopyBuffer(commands, from, to, 1, &(VkBufferCopy){.size = size});
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host,
                         0, NULL, 0, NULL);
    submit_commands(self, commands);
    VK(vkQueueWaitIdle(self->queue));
}

typedef struct {
    const char *name;
    void (*run)(const gpu *);
} named_case;

#define CASE(name)                                                                                           \
    { #name, name }

// A whole main(): runs the case that the one argument names. The list ends with one that has no name.
static inline int run_case(const named_case *cases, int count, char **arguments) {
    for (; count == 2 && cases->name; cases++) {
        if (strcmp(arguments[1], cases->name) != 0) continue;
        gpu self = open_gpu(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
        cases->run(&self);
        close_gpu(&self);
        return 0;
    }
    fprintf(stderr, "usage: %s NAME\n", arguments[0]);
    return 2;
}

#endif
