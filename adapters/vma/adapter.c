// Opening VMA, and its allocations and pools. The calls are those that an engine makes.
#include "adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static vkchurn_memory *current_memory;

adapter *adapter_enter(void *self) {
    current_memory = ((adapter *)self)->memory;
    return self;
}

void adapter_assertion_failed(const char *condition, int line) {
    char message[1024];
    snprintf(message, sizeof message, "VMA's assertion at vk_mem_alloc.h:%d failed: %s", line, condition);
    current_memory->fail(current_memory, VKCHURN_BUG, message);
}

static bool is_text(const vkchurn_option *option, const char *text) {
    return option->text && strcmp(option->text, text) == 0;
}

// Gives what is wrong with the option, or NULL.
static const char *apply_option(adapter *self, const vkchurn_option *option, VmaAllocatorCreateInfo *info) {
    if (strcmp(option->name, "strategy") == 0) {
        self->strategy = is_text(option, "min_memory")   ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT
                         : is_text(option, "min_time")   ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT
                         : is_text(option, "min_offset") ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT
                                                         : 0;
        return self->strategy ? NULL : "is not one of min_memory, min_time, min_offset";
    }
    if (strcmp(option->name, "memory_budget") == 0) {
        if (option->text) return "is not true or false";
        if (!option->number) info->flags &= ~VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
        return NULL;
    }
    return "is not an option of VMA, which takes strategy and memory_budget";
}

static bool create_allocator(adapter *self, const vkchurn_options *options) {
    const vkchurn_vulkan *vulkan = self->memory->vulkan;
    VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = vulkan->get_instance_proc_addr,
                                    .vkGetDeviceProcAddr = vulkan->get_device_proc_addr};
    VmaAllocatorCreateInfo info = {.flags = VMA_ALLOCATOR_CREATE_EXTERNALLY_SYNCHRONIZED_BIT |
                                            VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT,
                                   .instance = vulkan->instance,
                                   .physicalDevice = vulkan->physical_device,
                                   .device = vulkan->device,
                                   .vulkanApiVersion = VK_API_VERSION_1_1,
                                   .pVulkanFunctions = &functions,
                                   .preferredLargeHeapBlockSize = options->block_size};
    for (size_t i = 0; i < options->count; i++) {
        const char *problem = apply_option(self, &options->items[i], &info);
        if (!problem) continue;
        char message[512];
        snprintf(message, sizeof message, "allocator_options.%.200s %s", options->items[i].name, problem);
        self->memory->fail(self->memory, VKCHURN_WRONG_OPTION, message);
        return false;
    }
    if (vmaCreateAllocator(&info, &self->vma) == VK_SUCCESS) return true;
    self->memory->fail(self->memory, VKCHURN_BUG, "vmaCreateAllocator failed");
    return false;
}

static void *open_adapter(vkchurn_memory *memory, const vkchurn_options *options) {
    adapter *self = calloc(1, sizeof *self);
    if (!self) {
        memory->fail(memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
        return NULL;
    }
    self->memory = memory;
    if (create_allocator(adapter_enter(self), options)) return self;
    free(self);
    return NULL;
}

// What VMA's documentation recommends for each use. It chooses among the types that the request allows.
static VmaAllocationCreateInfo describe_use(vkchurn_purpose purpose) {
    const VmaAllocationCreateFlags written =
        VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
    const VmaAllocationCreateFlags read =
        VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
    switch (purpose) {
    case VKCHURN_FOR_UPLOAD:
        return (VmaAllocationCreateInfo){.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST, .flags = written};
    case VKCHURN_FOR_GPU_UPLOAD:
        return (VmaAllocationCreateInfo){.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE, .flags = written};
    case VKCHURN_FOR_READBACK:
        return (VmaAllocationCreateInfo){.usage = VMA_MEMORY_USAGE_AUTO, .flags = read};
    case VKCHURN_FOR_EVICTION: return (VmaAllocationCreateInfo){.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST};
    default: return (VmaAllocationCreateInfo){.usage = VMA_MEMORY_USAGE_AUTO};
    }
}

// VMA learns whether memory is for a buffer or an image only from vmaCreateBuffer and vmaCreateImage.
// vkchurn's device answers with the request's requirements whatever the description says, and keeps no record
// of the object, so the handle is dropped.
static VkResult create_resource(const adapter *self, const vkchurn_request *request,
                                const VmaAllocationCreateInfo *use, VmaAllocation *out) {
    if (!request->image) {
        VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = request->size,
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
        VkBuffer buffer;
        return vmaCreateBuffer(self->vma, &info, use, &buffer, out, NULL);
    }
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R8_UNORM,
                              .extent = {1, 1, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .tiling = VK_IMAGE_TILING_OPTIMAL,
                              .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    VkImage image;
    return vmaCreateImage(self->vma, &info, use, &image, out, NULL);
}

vkchurn_place adapter_place_of(const adapter *self, VmaAllocation allocation) {
    VmaAllocationInfo info;
    vmaGetAllocationInfo(self->vma, allocation, &info);
    return (vkchurn_place){vkchurn_block_id(info.deviceMemory), info.offset, info.size,
                           (uintptr_t)allocation};
}

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    adapter *self = adapter_enter(context);
    // VMA queries the budget again each time that it is given a frame index.
    if (self->frame != request->frame) vmaSetCurrentFrameIndex(self->vma, request->frame);
    self->frame = request->frame;

    const adapter_pool *pool = request->pool ? &self->pools[request->pool] : NULL;
    if (pool && pool->has_block_size && request->dedicated) {
        self->memory->fail(self->memory, VKCHURN_UNSUPPORTED,
                           "a VmaPool with a block_size holds no dedicated allocations");
        return false;
    }
    VmaAllocationCreateInfo use = describe_use(request->purpose);
    use.pool = pool ? pool->handle : NULL;
    use.flags |= self->strategy | (request->dedicated ? VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT : 0);
    VmaAllocation allocation;
    if (create_resource(self, request, &use, &allocation) != VK_SUCCESS) return false;
    *place = adapter_place_of(self, allocation);
    return true;
}

static void free_place(void *context, const vkchurn_place *place) {
    adapter *self = adapter_enter(context);
    // VMA forbids freeing an allocation that the open pass lists. Its move is marked instead, and VMA then
    // frees it when the pass ends.
    VmaDefragmentationMove *move = adapter_find_move(self, allocation_of(place));
    if (move) {
        move->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
    } else {
        vmaFreeMemory(self->vma, allocation_of(place));
    }
}

static bool make_room_for_pool(adapter *self, uint32_t number) {
    if (number < self->pool_count) return true;
    uint32_t count = 2 * number;
    adapter_pool *pools = realloc(self->pools, count * sizeof *pools);
    if (!pools) return false;
    memset(pools + self->pool_count, 0, (count - self->pool_count) * sizeof *pools);
    self->pools = pools;
    self->pool_count = count;
    return true;
}

static void create_pool(void *context, uint32_t number, vkchurn_pool *desc) {
    adapter *self = adapter_enter(context);
    VmaPoolCreateInfo info = {.memoryTypeIndex = desc->memory_type,
                              .blockSize = desc->block_size,
                              .maxBlockCount = desc->max_blocks};
    VmaPool made;
    if (!make_room_for_pool(self, number)) {
        self->memory->fail(self->memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    } else if (vmaCreatePool(self->vma, &info, &made) != VK_SUCCESS) {
        self->memory->fail(self->memory, VKCHURN_UNSUPPORTED, "vmaCreatePool refuses this memory type");
    } else {
        self->pools[number] = (adapter_pool){made, desc->purpose == VKCHURN_FOR_GPU, desc->block_size != 0};
    }
}

static void destroy_pool(void *context, uint32_t number) {
    adapter *self = adapter_enter(context);
    if (self->job.info.pool == self->pools[number].handle) adapter_end_context(self);
    vmaDestroyPool(self->vma, self->pools[number].handle);
    self->pools[number].handle = NULL;
}

static void close_adapter(void *context) {
    adapter *self = adapter_enter(context);
    adapter_end_context(self);
    for (uint32_t number = 0; number < self->pool_count; number++)
        if (self->pools[number].handle) destroy_pool(self, number);
    vmaDestroyAllocator(self->vma);
    free(self->pools);
    free(self);
}

const vkchurn_allocator vkchurn_plugin = {
    .version = VKCHURN_ALLOCATOR_VERSION,
    .open = open_adapter,
    .allocate = allocate,
    .free = free_place,
    .close = close_adapter,
    // VMA can be destroyed with allocations in it. It then asserts, but that is no longer reported.
    .abandon = close_adapter,
    .plan = adapter_plan,
    .begin_job = adapter_begin_job,
    .end_move = adapter_end_move,
    .end_pass = adapter_end_pass,
    .end_job = adapter_end_job,
    .create_pool = create_pool,
    .destroy_pool = destroy_pool,
};
