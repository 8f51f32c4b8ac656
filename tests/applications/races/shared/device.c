#include "device.h"

#include <sched.h>

// ---- Opening ----

static VkInstance create_instance(bool presents) {
    const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, "VK_KHR_surface", "VK_KHR_xcb_surface"};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .enabledExtensionCount = presents ? COUNT_OF(extensions) : 1,
                                 .ppEnabledExtensionNames = extensions};
    VkInstance instance;
    VK(vkCreateInstance(&info, NULL, &instance));
    return instance;
}

static void choose_families(race_device *self) {
    VkQueueFamilyProperties families[16];
    uint32_t count = COUNT_OF(families);
    vkGetPhysicalDeviceQueueFamilyProperties(self->gpu.physical, &count, families);
    REQUIRE(families[0].queueFlags & VK_QUEUE_GRAPHICS_BIT);
    for (uint32_t i = 0; i < count && self->queue_count < MAX_QUEUES; i++)
        if (families[i].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT))
            self->families[self->queue_count++] = i;
}

static bool can_export_fences(VkPhysicalDevice physical) {
    VkPhysicalDeviceExternalFenceInfo wanted = {.sType =
                                                    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_FENCE_INFO,
                                                .handleType = VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT};
    VkExternalFenceProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_FENCE_PROPERTIES};
    vkGetPhysicalDeviceExternalFenceProperties(physical, &wanted, &properties);
    return properties.externalFenceFeatures & VK_EXTERNAL_FENCE_FEATURE_EXPORTABLE_BIT;
}

static bool can_bind_partly(VkPhysicalDevice physical) {
    VkPhysicalDeviceVulkan12Features vulkan12 = {.sType =
                                                     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &vulkan12};
    vkGetPhysicalDeviceFeatures2(physical, &features);
    return vulkan12.descriptorBindingPartiallyBound &&
           features.features.shaderStorageBufferArrayDynamicIndexing;
}

static void create_device(race_device *self, bool presents) {
    const char *extensions[7] = {
        VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
        VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME,
        VK_EXT_VERTEX_INPUT_DYNAMIC_STATE_EXTENSION_NAME};
    uint32_t extension_count = 5;
    if (presents) extensions[extension_count++] = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    if (self->exports_fences) extensions[extension_count++] = VK_KHR_EXTERNAL_FENCE_FD_EXTENSION_NAME;

    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT,
        .conditionalRendering = true};
    VkPhysicalDeviceVertexInputDynamicStateFeaturesEXT vertex_input = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT,
        .pNext = &conditions,
        .vertexInputDynamicState = true};
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
        .pNext = &vertex_input,
        .graphicsPipelineLibrary = true};
    VkPhysicalDeviceVulkan13Features vulkan13 = {.sType =
                                                     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                                 .pNext = &libraries,
                                                 .synchronization2 = true,
                                                 .dynamicRendering = true};
    VkPhysicalDeviceVulkan12Features vulkan12 = {.sType =
                                                     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                 .pNext = &vulkan13,
                                                 .drawIndirectCount = true,
                                                 .descriptorBindingPartiallyBound = self->binds_partly,
                                                 .hostQueryReset = true,
                                                 .timelineSemaphore = true,
                                                 .bufferDeviceAddress = true};
    VkPhysicalDeviceFeatures offered;
    vkGetPhysicalDeviceFeatures(self->gpu.physical, &offered);
    VkPhysicalDeviceFeatures features = {.multiDrawIndirect = true,
                                         .sparseBinding = offered.sparseBinding,
                                         .sparseResidencyBuffer = offered.sparseResidencyBuffer,
                                         .sparseResidencyImage2D = offered.sparseResidencyImage2D,
                                         .sparseResidencyAliased = offered.sparseResidencyAliased,
                                         .textureCompressionBC = true,
                                         .shaderStorageBufferArrayDynamicIndexing = self->binds_partly,
                                         .drawIndirectFirstInstance = true,
                                         .vertexPipelineStoresAndAtomics = true,
                                         .fragmentStoresAndAtomics = true};

    float priority = 1;
    VkDeviceQueueCreateInfo queues[MAX_QUEUES];
    for (uint32_t i = 0; i < self->queue_count; i++)
        queues[i] = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              .queueFamilyIndex = self->families[i],
                                              .queueCount = 1,
                                              .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &vulkan12,
                               .queueCreateInfoCount = self->queue_count,
                               .pQueueCreateInfos = queues,
                               .enabledExtensionCount = extension_count,
                               .ppEnabledExtensionNames = extensions,
                               .pEnabledFeatures = &features};
    VK(vkCreateDevice(self->gpu.physical, &info, NULL, &self->gpu.device));
}

race_device open_race_device(bool presents) {
    race_device self = {.gpu.instance = create_instance(presents)};
    gpu *base = &self.gpu;
    REQUIRE(vkEnumeratePhysicalDevices(base->instance, &(uint32_t){1}, &base->physical) >= 0);
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(base->physical, &properties);
    vkGetPhysicalDeviceMemoryProperties(base->physical, &base->memory);
    base->limits = properties.limits;
    base->set_name = (PFN_vkSetDebugUtilsObjectNameEXT)vkGetInstanceProcAddr(base->instance,
                                                                             "vkSetDebugUtilsObjectNameEXT");
    self.is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    self.exports_fences = can_export_fences(base->physical);
    self.binds_partly = can_bind_partly(base->physical);

    choose_families(&self);
    create_device(&self, presents);
    for (uint32_t i = 0; i < self.queue_count; i++)
        vkGetDeviceQueue(base->device, self.families[i], 0, &self.queues[i]);
    base->queue = self.queues[0];
    base->commands = new_command_pool(&self, 0);
    return self;
}

// ---- Memory ----

uint32_t mappable_type(const race_device *self, coherence kind) {
    VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    for (uint32_t type = 0; kind == NON_COHERENT && type < self->gpu.memory.memoryTypeCount; type++)
        if ((self->gpu.memory.memoryTypes[type].propertyFlags & coherent) ==
            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
            return type;
    return find_type(&self->gpu, UINT32_MAX, coherent);
}

VkDeviceMemory new_mappable_block(const race_device *self, VkDeviceSize size, coherence kind) {
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory = try_block(&self->gpu, size, mappable_type(self, kind), &flags);
    REQUIRE(memory);
    return memory;
}

VkBuffer bind_new_buffer(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset,
                         VkDeviceSize size, const char *name) {
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                 VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT,
        .sharingMode = self->queue_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = self->queue_count,
        .pQueueFamilyIndices = self->families};
    VkBuffer buffer;
    VK(vkCreateBuffer(self->gpu.device, &info, NULL, &buffer));
    name_object(&self->gpu, VK_OBJECT_TYPE_BUFFER, buffer, name);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(self->gpu.device, buffer, &needs);
    REQUIRE(offset % needs.alignment == 0);
    VK(vkBindBufferMemory(self->gpu.device, buffer, memory, offset));
    return buffer;
}

static VkDeviceSize round_up(VkDeviceSize size, VkDeviceSize unit) {
    return (size + unit - 1) / unit * unit;
}

mapped_buffer new_mapped_buffer(const race_device *self, VkDeviceSize size, coherence kind,
                                const char *name) {
    VkDeviceMemory memory = new_mappable_block(self, round_up(size, PAGE), kind);
    return (mapped_buffer){.buffer = bind_new_buffer(self, memory, 0, size, name),
                           .memory = memory,
                           .size = size,
                           .bytes = map_block(&self->gpu, memory)};
}

void destroy_mapped_buffer(const race_device *self, mapped_buffer buffer) {
    vkDestroyBuffer(self->gpu.device, buffer.buffer, NULL);
    vkFreeMemory(self->gpu.device, buffer.memory, NULL);
}

static VkMappedMemoryRange whole_atoms(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset,
                                       VkDeviceSize size) {
    VkDeviceSize atom = self->gpu.limits.nonCoherentAtomSize;
    VkMappedMemoryRange range = all_of(memory);
    range.offset = offset / atom * atom;
    if (size != VK_WHOLE_SIZE) range.size = round_up(offset + size, atom) - range.offset;
    return range;
}

void flush_range(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size) {
    VkMappedMemoryRange range = whole_atoms(self, memory, offset, size);
    VK(vkFlushMappedMemoryRanges(self->gpu.device, 1, &range));
}

void invalidate_range(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset,
                      VkDeviceSize size) {
    VkMappedMemoryRange range = whole_atoms(self, memory, offset, size);
    VK(vkInvalidateMappedMemoryRanges(self->gpu.device, 1, &range));
}

// ---- Other objects ----

VkFence new_fence(const race_device *self) {
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    VK(vkCreateFence(self->gpu.device, &info, NULL, &fence));
    return fence;
}

VkSemaphore new_semaphore(const race_device *self, VkSemaphoreType type) {
    VkSemaphoreTypeCreateInfo typed = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = type};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &typed};
    VkSemaphore semaphore;
    VK(vkCreateSemaphore(self->gpu.device, &info, NULL, &semaphore));
    return semaphore;
}

VkEvent new_event(const race_device *self) {
    VkEventCreateInfo info = {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    VkEvent event;
    VK(vkCreateEvent(self->gpu.device, &info, NULL, &event));
    return event;
}

VkQueryPool new_timestamps(const race_device *self, uint32_t count) {
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = count};
    VkQueryPool pool;
    VK(vkCreateQueryPool(self->gpu.device, &info, NULL, &pool));
    vkResetQueryPool(self->gpu.device, pool, 0, count);
    return pool;
}

VkCommandPool new_command_pool(const race_device *self, uint32_t queue) {
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = self->families[queue]};
    VkCommandPool pool;
    VK(vkCreateCommandPool(self->gpu.device, &info, NULL, &pool));
    return pool;
}

// ---- Work ----

VkCommandBuffer allocate_commands(const race_device *self, VkCommandPool pool, VkCommandBufferLevel level) {
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .level = level,
                                        .commandBufferCount = 1};
    VkCommandBuffer commands;
    VK(vkAllocateCommandBuffers(self->gpu.device, &info, &commands));
    return commands;
}

VkCommandBuffer start_recording(const race_device *self, VkCommandPool pool, VkCommandBufferLevel level) {
    VkCommandBuffer commands = allocate_commands(self, pool, level);
    VkCommandBufferInheritanceInfo nothing = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                     .pInheritanceInfo = &nothing};
    VK(vkBeginCommandBuffer(commands, &info));
    return commands;
}

void full_barrier(VkCommandBuffer commands) {
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
    VkAccessFlags writes = VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT;
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = writes,
                               .dstAccessMask = writes | VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static uint32_t list_semaphores(const timepoint points[2], VkSemaphoreSubmitInfo out[2]) {
    uint32_t count = 0;
    for (int i = 0; i < 2; i++)
        if (points[i].semaphore)
            out[count++] = (VkSemaphoreSubmitInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
                                                   .semaphore = points[i].semaphore,
                                                   .value = points[i].value,
                                                   .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
    return count;
}

void submit(const race_device *self, submission work) {
    VkSemaphoreSubmitInfo waits[2], signals[2];
    VkCommandBufferSubmitInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                          .commandBuffer = work.commands};
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .waitSemaphoreInfoCount = list_semaphores(work.waits, waits),
                          .pWaitSemaphoreInfos = waits,
                          .commandBufferInfoCount = work.commands != NULL,
                          .pCommandBufferInfos = &commands,
                          .signalSemaphoreInfoCount = list_semaphores(work.signals, signals),
                          .pSignalSemaphoreInfos = signals};
    VK(vkQueueSubmit2(self->queues[work.queue], 1, &info, work.fence));
}

// ---- Learning that work is done ----

void wait_for_fence(const race_device *self, VkFence fence) {
    VK(vkWaitForFences(self->gpu.device, 1, &fence, true, UINT64_MAX));
}

void poll_fence(const race_device *self, VkFence fence) {
    while (vkGetFenceStatus(self->gpu.device, fence) == VK_NOT_READY)
        sched_yield();
}

void wait_for_timeline(const race_device *self, timepoint point) {
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &point.semaphore,
                                .pValues = &point.value};
    VK(vkWaitSemaphores(self->gpu.device, &info, UINT64_MAX));
}

void poll_timeline(const race_device *self, timepoint point) {
    for (uint64_t value = 0; value < point.value; sched_yield())
        VK(vkGetSemaphoreCounterValue(self->gpu.device, point.semaphore, &value));
}

void signal_timeline(const race_device *self, timepoint point) {
    VkSemaphoreSignalInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .semaphore = point.semaphore, .value = point.value};
    VK(vkSignalSemaphore(self->gpu.device, &info));
}

void poll_event(const race_device *self, VkEvent event) {
    while (vkGetEventStatus(self->gpu.device, event) == VK_EVENT_RESET)
        sched_yield();
}

void wait_for_query(const race_device *self, VkQueryPool pool, uint32_t query) {
    uint64_t time;
    VK(vkGetQueryPoolResults(self->gpu.device, pool, query, 1, sizeof time, &time, sizeof time,
                             VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
}

void poll_query(const race_device *self, VkQueryPool pool, uint32_t query) {
    struct {
        uint64_t time, is_available;
    } result = {0};
    for (; !result.is_available; sched_yield())
        REQUIRE(vkGetQueryPoolResults(self->gpu.device, pool, query, 1, sizeof result, &result, sizeof result,
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) >= 0);
}
