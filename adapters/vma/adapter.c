// Opening VMA, and its allocations and pools. The calls are those that an engine makes.
#include "adapter.h"

#include <stdio.h>
#include <stdlib.h>

static vkchurn_memory *current_memory;

adapter *adapter_enter(void *self) {
    current_memory = ((adapter *)self)->memory;
    return self;
}

void adapter_assertion_failed(const char *condition, int line) {
    char message[1024];
    snprintf(message, sizeof message, "VMA's assertion at vk_mem_alloc.h:%d failed: %s", line, condition);
    // This one is the caller's mistake, but VMA has no call that tells whether a pool has become a ring.
    bool is_misuse = strstr(condition, "already being used as ring buffer");
    current_memory->fail(current_memory, is_misuse ? VKCHURN_UNSUPPORTED : VKCHURN_BUG, message);
}

bool adapter_refuse_option(const adapter *self, const vkchurn_option *option, const char *problem) {
    char message[512];
    snprintf(message, sizeof message, "allocator_options.%.200s %s", option->name, problem);
    self->memory->fail(self->memory, VKCHURN_WRONG_OPTION, message);
    return false;
}

static bool unsupported(const adapter *self, const char *message) {
    self->memory->fail(self->memory, VKCHURN_UNSUPPORTED, message);
    return false;
}

// This and the next are false if the option's value is wrong.
static bool read_flag(const adapter *self, const vkchurn_option *option, VkFlags flag, VkFlags *flags) {
    *flags = option->number ? *flags | flag : *flags & ~flag;
    return !option->text || adapter_refuse_option(self, option, "is not true or false");
}

static bool read_strategy(const adapter *self, const vkchurn_option *option,
                          VmaAllocationCreateFlags *flags) {
    VkFlags strategy = is_text(option, "min_memory")   ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT
                       : is_text(option, "min_time")   ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT
                       : is_text(option, "min_offset") ? VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT
                                                       : 0;
    *flags = (*flags & ~VMA_ALLOCATION_CREATE_STRATEGY_MASK) | strategy;
    return strategy || adapter_refuse_option(self, option, "is not one of min_memory, min_time, min_offset");
}

static bool apply_option(adapter *self, const vkchurn_option *option, VmaAllocatorCreateInfo *info) {
    if (is_named(option, "strategy")) return read_strategy(self, option, &self->strategy);
    if (is_named(option, "memory_budget"))
        return read_flag(self, option, VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT, &info->flags);
    if (is_named(option, "old_usages")) return read_flag(self, option, 1, &self->has_old_usages);
    return adapter_refuse_option(
        self, option, "is not an option of VMA, which takes strategy, memory_budget and old_usages");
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
    FOR_EACH_OPTION(option, options) {
        if (!apply_option(self, option, &info)) return false;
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
// vkchurn's device answers with the request's requirements whatever the description says. The object has no
// further use, so it is destroyed at once.
static VkResult create_resource(const adapter *self, const vkchurn_request *request,
                                const VmaAllocationCreateInfo *use, VmaAllocation *out) {
    if (!request->image) {
        VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = request->size,
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
        VkBuffer buffer = VK_NULL_HANDLE;
        VkResult result = vmaCreateBuffer(self->vma, &info, use, &buffer, out, NULL);
        vmaDestroyBuffer(self->vma, buffer, NULL);
        return result;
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
    VkImage image = VK_NULL_HANDLE;
    VkResult result = vmaCreateImage(self->vma, &info, use, &image, out, NULL);
    vmaDestroyImage(self->vma, image, NULL);
    return result;
}

vkchurn_place adapter_place_of(const adapter *self, VmaAllocation allocation) {
    VmaAllocationInfo info;
    vmaGetAllocationInfo(self->vma, allocation, &info);
    return (vkchurn_place){vkchurn_block_id(info.deviceMemory), info.offset, info.size,
                           (uintptr_t)allocation};
}

// Sets `flush` if the option asks for that.
static bool apply_request_option(const adapter *self, const vkchurn_option *option, VkFlags *flags,
                                 VkFlags *flush) {
    static const struct {
        const char *name;
        VmaAllocationCreateFlags flag;
    } named[] = {{"dedicated_memory", VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT},
                 {"never_allocate", VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT},
                 {"mapped", VMA_ALLOCATION_CREATE_MAPPED_BIT},
                 {"upper_address", VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT},
                 {"dont_bind", VMA_ALLOCATION_CREATE_DONT_BIND_BIT},
                 {"within_budget", VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT},
                 {"can_alias", VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT}};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        if (is_named(option, named[i].name)) return read_flag(self, option, named[i].flag, flags);
    if (is_named(option, "strategy")) return read_strategy(self, option, flags);
    if (is_named(option, "flush")) return read_flag(self, option, 1, flush);
    return adapter_refuse_option(
        self, option,
        "is not an option of a request to VMA, which takes strategy, dedicated_memory, "
        "never_allocate, mapped, upper_address, dont_bind, within_budget, can_alias and flush");
}

// VMA asserts on these combinations, but they are the caller's mistakes.
static bool check_flags(const adapter *self, const adapter_pool *pool, VmaAllocationCreateFlags flags) {
    bool dedicated = flags & VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    if (dedicated && pool && pool->has_block_size)
        return unsupported(self, "a VmaPool with a block_size holds no dedicated allocations");
    if (dedicated && flags & VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT)
        return unsupported(self, "a dedicated allocation cannot be never_allocate");
    return !(flags & VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT) || (pool && pool->is_double_stack) ||
           unsupported(self, "upper_address needs a linear pool with max_blocks = 1");
}

// What an engine does to write an allocation and read it back. It carries on if the driver cannot map.
static void map_and_flush(const adapter *self, VmaAllocation allocation, VkDeviceSize size) {
    void *bytes;
    if (vmaMapMemory(self->vma, allocation, &bytes) != VK_SUCCESS) return;
    ((char *)bytes)[size - 1] = 1;
    vmaFlushAllocation(self->vma, allocation, size - 1, 1);
    vmaInvalidateAllocation(self->vma, allocation, 0, VK_WHOLE_SIZE);
    vmaUnmapMemory(self->vma, allocation);
}

static bool allocate(void *context, const vkchurn_request *request, vkchurn_place *place) {
    adapter *self = adapter_enter(context);
    // VMA queries the budget again each time that it is given a frame index.
    if (self->frame != request->frame) vmaSetCurrentFrameIndex(self->vma, request->frame);
    self->frame = request->frame;

    const adapter_pool *pool = request->pool ? &self->pools[request->pool] : NULL;
    VmaAllocationCreateInfo use = describe_use(request->purpose);
    // VMA lets the CPU map what has such a usage, and so prefers mapped blocks for it.
    if (self->has_old_usages && request->purpose == VKCHURN_FOR_GPU) use.usage = VMA_MEMORY_USAGE_GPU_ONLY;
    if (request->maps_briefly) use.flags &= ~VMA_ALLOCATION_CREATE_MAPPED_BIT;
    use.pool = pool ? pool->handle : NULL;
    use.flags |= self->strategy | (request->dedicated ? VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT : 0);
    VkFlags flush = 0;
    FOR_EACH_OPTION(option, &self->memory->call_options) {
        if (!apply_request_option(self, option, &use.flags, &flush)) return false;
    }
    // An engine maps only what it has asked host access for.
    bool host_access = request->purpose != VKCHURN_FOR_GPU && request->purpose != VKCHURN_FOR_EVICTION;
    if (!host_access) use.flags &= ~VMA_ALLOCATION_CREATE_MAPPED_BIT;
    VmaAllocation allocation;
    if (!check_flags(self, pool, use.flags) ||
        create_resource(self, request, &use, &allocation) != VK_SUCCESS)
        return false;
    if (flush && host_access) map_and_flush(self, allocation, request->size);
    if (request->maps_briefly && host_access &&
        vmaMapMemory(self->vma, allocation, &(void *){NULL}) == VK_SUCCESS)
        vmaUnmapMemory(self->vma, allocation);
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

static bool apply_pool_option(const adapter *self, const vkchurn_option *option, VmaPoolCreateInfo *info) {
    if (is_named(option, "linear"))
        return read_flag(self, option, VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT, &info->flags);
    if (!is_named(option, "min_blocks"))
        return adapter_refuse_option(self, option,
                                     "is not an option of a VmaPool, which takes linear and min_blocks");
    if (option->text || !(option->number >= 0 && option->number <= UINT32_MAX) ||
        option->number != (uint32_t)option->number)
        return adapter_refuse_option(self, option, "is not a number of blocks");
    info->minBlockCount = (size_t)option->number;
    return true;
}

static void create_pool(void *context, uint32_t number, vkchurn_pool *desc) {
    adapter *self = adapter_enter(context);
    VmaPoolCreateInfo info = {.memoryTypeIndex = desc->memory_type,
                              .blockSize = desc->block_size,
                              .maxBlockCount = desc->max_blocks};
    FOR_EACH_OPTION(option, &self->memory->call_options) {
        if (!apply_pool_option(self, option, &info)) return;
    }
    VmaPool made;
    if (!make_room_for_pool(self, number)) {
        self->memory->fail(self->memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    } else if (vmaCreatePool(self->vma, &info, &made) != VK_SUCCESS) {
        unsupported(self, "vmaCreatePool refuses this memory type, or cannot have min_blocks blocks");
    } else {
        self->pools[number] =
            (adapter_pool){made, desc->purpose == VKCHURN_FOR_GPU, desc->block_size != 0,
                           info.flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT && desc->max_blocks == 1};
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

// To end a pass whose moves are wrong could crash VMA, and so hide the fault that was found. It can be
// destroyed with allocations in it. It then asserts, but that is no longer reported.
static void abandon_adapter(void *context) {
    ((adapter *)context)->job.pass.moveCount = 0;
    close_adapter(context);
}

static void count_totals(void *context, vkchurn_totals *totals) {
    VmaTotalStatistics all;
    vmaCalculateStatistics(adapter_enter(context)->vma, &all);
    const VmaStatistics *own = &all.total.statistics;
    *totals = (vkchurn_totals){own->blockCount, own->blockBytes, own->allocationCount, own->allocationBytes};
}

static const vkchurn_variant variants[] = {
    {"open", {"memory_budget", .number = false}},
    {"allocate", {"strategy", .text = "min_memory"}},
    {"allocate", {"strategy", .text = "min_time"}},
    {"allocate", {"strategy", .text = "min_offset"}},
    {"allocate", {"never_allocate", .number = true}},
    {"allocate", {"within_budget", .number = true}},
    {"allocate", {"upper_address", .number = true}},
    {"allocate", {"can_alias", .number = true}},
    {"allocate", {"mapped", .number = false}},
    {"allocate", {"flush", .number = true}},
    {"pool", {"linear", .number = true}},
    {"pool", {"min_blocks", .number = 2}},
    {"defragment", {"algorithm", .text = "extensive"}},
    {0},
};

const vkchurn_allocator vkchurn_plugin = {
    .version = VKCHURN_ALLOCATOR_VERSION,
    .open = open_adapter,
    .allocate = allocate,
    .free = free_place,
    .close = close_adapter,
    .abandon = abandon_adapter,
    .plan = adapter_plan,
    .begin_job = adapter_begin_job,
    .end_move = adapter_end_move,
    .end_pass = adapter_end_pass,
    .end_job = adapter_end_job,
    .create_pool = create_pool,
    .destroy_pool = destroy_pool,
    .totals = count_totals,
    .variants = variants,
};
