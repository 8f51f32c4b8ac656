// A game on VMA, with the habits that its arguments name. It takes the C++ of `vkchurn tune`, a section in
// each .inc file, and really moves its resources in a job.
#include <vk_mem_alloc.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <random>
#include <set>
#include <string>

#include "top.inc"
#include "vma_device.h"

constexpr VkDeviceSize KiB = 1024, MiB = 1024 * KiB;
enum class Access { none, staging, dynamic, readback };

struct Resource {
    VkBufferCreateInfo bufferInfo;
    VkImageCreateInfo imageInfo;
    VkBuffer buffer, oldBuffer;
    VkImage image, oldImage;
    VmaAllocation allocation;
    Access access;
    uint64_t lastFrame;
};

static std::set<std::string> habits;
static VkDevice device;
static VmaAllocator allocator;
static VmaPool ownPool;
static std::list<Resource> live;
static VmaDefragmentationPassMoveInfo *openPass;
static PFN_vkSetDebugUtilsObjectNameEXT setName;

static VkMemoryRequirements create_unbound(Resource &made, bool isImage) {
    VkMemoryRequirements needs;
    if (isImage) {
        check(vkCreateImage(device, &made.imageInfo, nullptr, &made.image), "vkCreateImage");
        vkGetImageMemoryRequirements(device, made.image, &needs);
    } else {
        check(vkCreateBuffer(device, &made.bufferInfo, nullptr, &made.buffer), "vkCreateBuffer");
        vkGetBufferMemoryRequirements(device, made.buffer, &needs);
    }
    return needs;
}

static void destroy_handles(VkBuffer &buffer, VkImage &image) {
    vkDestroyBuffer(device, buffer, nullptr);
    vkDestroyImage(device, image, nullptr);
    buffer = VK_NULL_HANDLE;
    image = VK_NULL_HANDLE;
}

// ---- Jobs ----

void startMoves(VmaDefragmentationPassMoveInfo &pass) {
    openPass = &pass;
    for (VmaDefragmentationMove *move = pass.pMoves; move < pass.pMoves + pass.moveCount; move++) {
        VmaAllocationInfo info;
        vmaGetAllocationInfo(allocator, move->srcAllocation, &info);
        Resource &moved = *static_cast<Resource *>(info.pUserData);
        if (moved.access != Access::none) {
            move->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
            continue;
        }
        moved.oldBuffer = moved.buffer;
        moved.oldImage = moved.image;
        create_unbound(moved, moved.image);
        check(moved.image ? vmaBindImageMemory(allocator, move->dstTmpAllocation, moved.image)
                          : vmaBindBufferMemory(allocator, move->dstTmpAllocation, moved.buffer),
              "binding the new place");
    }
}

void finishMoves(VmaDefragmentationPassMoveInfo &) {
    for (Resource &each : live)
        destroy_handles(each.oldBuffer, each.oldImage);
    openPass = nullptr;
}

static void destroy(Resource &gone) {
    destroy_handles(gone.buffer, gone.image);
    destroy_handles(gone.oldBuffer, gone.oldImage);
    for (uint32_t i = 0; openPass && i < openPass->moveCount; i++) {
        if (openPass->pMoves[i].srcAllocation != gone.allocation) continue;
        openPass->pMoves[i].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
        return;
    }
    vmaFreeMemory(allocator, gone.allocation);
}

// ---- Requests ----

static VmaAllocationCreateInfo describe(const std::string &name, Access access) {
    const VmaMemoryUsage oldUsages[] = {VMA_MEMORY_USAGE_GPU_ONLY, VMA_MEMORY_USAGE_CPU_ONLY,
                                        VMA_MEMORY_USAGE_CPU_TO_GPU, VMA_MEMORY_USAGE_GPU_TO_CPU};
    VmaAllocationCreateInfo info = {};
    info.usage = habits.count("old_usages") ? oldUsages[int(access)] : VMA_MEMORY_USAGE_AUTO;
    if (access != Access::none && !habits.count("old_usages"))
        info.flags = access == Access::readback ? VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT
                                                : VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
    if (access != Access::none && !habits.count("maps_briefly"))
        info.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
    if (habits.count("min_time")) info.flags |= VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT;
    if (habits.count("dedicated") && name == "target")
        info.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    if (habits.count("cold_saves") && name == "save") info.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
    if (habits.count("lazy") && name == "target") info.usage = VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED;
    if (habits.count("last_type") && name == "texture") info.memoryTypeBits = 1 << 2;
    if (name == "save") info.pool = ownPool;
    return info;
}

static void make(const char *name, VkDeviceSize bytes, uint64_t lastFrame, Access access = Access::none) {
    const bool isTarget = strcmp(name, "target") == 0, isImage = isTarget || strcmp(name, "texture") == 0;
    Resource &made = live.emplace_back();
    made.access = access;
    made.lastFrame = lastFrame;
    made.bufferInfo.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    made.bufferInfo.size = bytes;
    made.bufferInfo.usage = access == Access::staging ? VK_BUFFER_USAGE_TRANSFER_SRC_BIT
                            : access == Access::readback
                                ? VK_BUFFER_USAGE_TRANSFER_DST_BIT
                                : VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    made.imageInfo.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    made.imageInfo.imageType = VK_IMAGE_TYPE_2D;
    made.imageInfo.format = VK_FORMAT_R8G8B8A8_UNORM;
    made.imageInfo.extent = {1024, uint32_t(bytes / 4096 + 1), 1};
    made.imageInfo.mipLevels = made.imageInfo.arrayLayers = 1;
    made.imageInfo.samples = VK_SAMPLE_COUNT_1_BIT;
    made.imageInfo.usage = isTarget
                               ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT
                               : VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;

    [[maybe_unused]] const auto [size, alignment, memoryTypeBits] = create_unbound(made, isImage);
    destroy_handles(made.buffer, made.image);
    VmaAllocationCreateInfo allocationInfo = describe(name, access);
    allocationInfo.pUserData = &made;
#include "request.inc"
    auto create = [&] {
        return isImage ? vmaCreateImage(allocator, &made.imageInfo, &allocationInfo, &made.image,
                                        &made.allocation, nullptr)
                       : vmaCreateBuffer(allocator, &made.bufferInfo, &allocationInfo, &made.buffer,
                                         &made.allocation, nullptr);
    };
    if (habits.count("no_fallback") && access != Access::staging && access != Access::readback)
        allocationInfo.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (create() != VK_SUCCESS) {
#include "refusal.inc"
        check(create(), name);
    }

    VkDebugUtilsObjectNameInfoEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                           isImage ? VK_OBJECT_TYPE_IMAGE : VK_OBJECT_TYPE_BUFFER,
                                           isImage ? uint64_t(made.image) : uint64_t(made.buffer), name};
    if (!habits.count("no_names")) setName(device, &label);
    if (access != Access::none && habits.count("maps_briefly"))
        check(vmaCopyMemoryToAllocation(allocator, name, made.allocation, 0, 1), "writing");
}

// Levels come and go, and a few small buffers of each stay.
static void play_frame(uint64_t frame, std::mt19937 &random) {
    auto between = [&](VkDeviceSize least, VkDeviceSize most) { return least + random() % (most - least); };
    const uint64_t levelEnd = frame / 50 * 50 + 35;
    if (frame % 50 == 1) make("target", between(8 * MiB, 20 * MiB), levelEnd);
    if (frame % 50 < 30) make("mesh", between(MiB, 6 * MiB), levelEnd);
    if (frame % 50 < 30) make("texture", between(MiB, 8 * MiB), levelEnd);
    if (frame % 2 == 0) make("save", between(20 * KiB, 200 * KiB), UINT64_MAX - 1);
    make("staging", between(64 * KiB, 6 * MiB), frame + 3, Access::staging);
    make("dynamic", between(64 * KiB, 6 * MiB), frame + between(1, 30), Access::dynamic);
    if (frame % 10 == 0) make("screenshot", between(MiB, 8 * MiB), frame + 4, Access::readback);
    if (frame % 50 == 40) make("video", 150 * MiB, frame + 3);
}

static void destroy_until(uint64_t frame) {
    live.remove_if([&](Resource &each) { return each.lastFrame <= frame && (destroy(each), true); });
}

int main(int count, char **arguments) {
    std::mt19937 random(atoi(arguments[1]));
    habits.insert(arguments + 2, arguments + count);
    VmaAllocatorCreateInfo allocatorInfo = {};
    open_first_device(&allocatorInfo);
    device = allocatorInfo.device;
    setName = PFN_vkSetDebugUtilsObjectNameEXT(
        vkGetInstanceProcAddr(allocatorInfo.instance, "vkSetDebugUtilsObjectNameEXT"));
    if (!habits.count("vulkan_1_0")) allocatorInfo.vulkanApiVersion = VK_API_VERSION_1_1;
    if (habits.count("budget")) allocatorInfo.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
    if (habits.count("small_blocks")) allocatorInfo.preferredLargeHeapBlockSize = 48 * MiB;
#include "before.inc"
    check(vmaCreateAllocator(&allocatorInfo, &allocator), "vmaCreateAllocator");
#include "after.inc"
    VmaPoolCreateInfo ownPoolInfo = {};
    ownPoolInfo.blockSize = 4 * MiB;
    if (habits.count("pool")) check(vmaCreatePool(allocator, &ownPoolInfo, &ownPool), "vmaCreatePool");

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    for (uint64_t frame = 1; frame <= 150; frame++) {
        play_frame(frame, random);
        destroy_until(frame);
#include "frame.inc"
        check(vkQueueSubmit(queue, 0, nullptr, VK_NULL_HANDLE), "vkQueueSubmit");
    }
    if (habits.count("leaks")) return 0;
    destroy_until(UINT64_MAX);
#include "last.inc"
    vmaDestroyPool(allocator, ownPool);
    vmaDestroyAllocator(allocator);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(allocatorInfo.instance, nullptr);
}
