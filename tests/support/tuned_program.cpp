// A VMA program that takes the C++ of `vkchurn tune`, a section in each .inc file. It reads lines of
// "allocate ID SIZE NAME", "free ID" and "frame", and prints its peak and the bytes that it moved.
#include <vk_mem_alloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <string>

#include "top.inc"
#include "vma_device.h"

static VkDeviceSize reserved, peak, moved;
static VmaAllocator allocator;
static VmaDefragmentationPassMoveInfo *open_pass;

static VkDeviceSize size_of(VmaAllocation allocation) {
    VmaAllocationInfo info;
    vmaGetAllocationInfo(allocator, allocation, &info);
    return info.size;
}

void startMoves(VmaDefragmentationPassMoveInfo &pass) {
    open_pass = &pass;
    for (uint32_t i = 0; i < pass.moveCount; i++)
        moved += size_of(pass.pMoves[i].srcAllocation);
}

void finishMoves(VmaDefragmentationPassMoveInfo &) {
    open_pass = nullptr;
}

static void free_allocation(VmaAllocation allocation) {
    for (uint32_t i = 0; open_pass && i < open_pass->moveCount; i++) {
        if (open_pass->pMoves[i].srcAllocation != allocation) continue;
        open_pass->pMoves[i].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
        return;
    }
    vmaFreeMemory(allocator, allocation);
}

static VmaAllocation allocate(VkDevice device, VkDeviceSize size, const char *name) {
    [[maybe_unused]] const bool isImage = false;
    [[maybe_unused]] const uint32_t memoryTypeBits = 1;
    VkBufferCreateInfo bufferInfo = {};
    bufferInfo.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    bufferInfo.size = size;
    bufferInfo.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    VmaAllocationCreateInfo allocationInfo = {};
    allocationInfo.usage = VMA_MEMORY_USAGE_AUTO;
#include "request.inc"
    VkBuffer buffer;
    VmaAllocation made;
    if (vmaCreateBuffer(allocator, &bufferInfo, &allocationInfo, &buffer, &made, nullptr) != VK_SUCCESS)
        std::abort();
    vmaSetAllocationName(allocator, made, name);
    vkDestroyBuffer(device, buffer, nullptr);
    return made;
}

int main() {
    VmaAllocatorCreateInfo allocatorInfo = {};
    allocatorInfo.vulkanApiVersion = VK_API_VERSION_1_1;
    open_first_device(&allocatorInfo);
    VmaDeviceMemoryCallbacks callbacks = {};
    callbacks.pfnAllocate = [](VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize size, void *) {
        peak = std::max(peak, reserved += size);
    };
    callbacks.pfnFree = [](VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize size, void *) {
        reserved -= size;
    };
    allocatorInfo.pDeviceMemoryCallbacks = &callbacks;
#include "before.inc"
    if (vmaCreateAllocator(&allocatorInfo, &allocator) != VK_SUCCESS) std::abort();
#include "after.inc"

    std::map<int, VmaAllocation> live;
    uint64_t frame = 1;
    int id;
    VkDeviceSize size;
    for (std::string word, name; std::cin >> word;) {
        if (word == "allocate" && std::cin >> id >> size >> std::ws && std::getline(std::cin, name)) {
            live[id] = allocate(allocatorInfo.device, size, name.c_str());
        } else if (word == "free" && std::cin >> id) {
            free_allocation(live.at(id));
            live.erase(id);
        } else {
#include "frame.inc"
            frame++;
        }
    }
    std::cout << peak << " " << moved << "\n";
    for (const auto &each : live)
        free_allocation(each.second);
#include "last.inc"
    vmaDestroyAllocator(allocator);
}
