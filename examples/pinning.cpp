// A small game on VMA, with a common bug: its save data, which lives for ever, is made among a level's
// meshes, and so keeps their blocks alive once they are gone. The next level then finds no room for its
// terrain.
//
// pinning [--block-size BYTES] [--pool NAME=BYTES]...
//   --block-size  VMA's preferredLargeHeapBlockSize; by default its own, 256 MiB
//   --pool        gives the allocations of that name a VmaPool, with blocks of that size
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

constexpr VkDeviceSize KiB = 1 << 10, MiB = 1 << 20;

struct Buffer {
    VkBuffer handle;
    VmaAllocation allocation;
};

struct Game {
    VkInstance instance;
    VkDevice device;
    VkQueue queue;
    VmaAllocator allocator;
    uint32_t memory_type;
    std::map<std::string, VmaPool> pools;
};

static void check(VkResult result, const char *what) {
    if (result == VK_SUCCESS) return;
    std::printf("%s: %s\n", what,
                result == VK_ERROR_OUT_OF_DEVICE_MEMORY ? "out of device memory" : "Vulkan failed");
    std::exit(1);
}

static VkBufferCreateInfo buffer_info(VkDeviceSize size) {
    VkBufferCreateInfo info{};
    info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    info.size = size;
    info.usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    return info;
}

static VkPhysicalDevice open_device(Game &game) {
    const char *debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application{};
    application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
    application.apiVersion = VK_API_VERSION_1_1;
    VkInstanceCreateInfo instance{
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application, 0, nullptr, 1, &debug_utils};
    check(vkCreateInstance(&instance, nullptr, &game.instance), "instance");

    uint32_t count = 1;
    VkPhysicalDevice gpu;
    vkEnumeratePhysicalDevices(game.instance, &count, &gpu);
    float priority = 1;
    VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    VkDeviceCreateInfo device{
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue, 0, nullptr, 0, nullptr, nullptr};
    check(vkCreateDevice(gpu, &device, nullptr, &game.device), "device");
    vkGetDeviceQueue(game.device, 0, 0, &game.queue);
    return gpu;
}

static Game start_game(VkDeviceSize block_size, const std::map<std::string, VkDeviceSize> &pool_sizes) {
    Game game{};
    VmaAllocatorCreateInfo allocator{};
    allocator.physicalDevice = open_device(game);
    allocator.instance = game.instance;
    allocator.device = game.device;
    allocator.vulkanApiVersion = VK_API_VERSION_1_1;
    allocator.preferredLargeHeapBlockSize = block_size;
    check(vmaCreateAllocator(&allocator, &game.allocator), "allocator");

    // The game is too slow from any memory but the GPU's own, so it allows no other type.
    VkBufferCreateInfo example = buffer_info(KiB);
    VmaAllocationCreateInfo local{};
    local.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    check(vmaFindMemoryTypeIndexForBufferInfo(game.allocator, &example, &local, &game.memory_type),
          "memory type");
    for (const auto &[name, size] : pool_sizes) {
        VmaPoolCreateInfo pool{};
        pool.memoryTypeIndex = game.memory_type;
        pool.blockSize = size;
        check(vmaCreatePool(game.allocator, &pool, &game.pools[name]), "pool");
    }
    return game;
}

static Buffer make_buffer(const Game &game, const char *name, VkDeviceSize size) {
    VkBufferCreateInfo info = buffer_info(size);
    VmaAllocationCreateInfo place{};
    place.memoryTypeBits = 1U << game.memory_type;
    if (game.pools.count(name)) place.pool = game.pools.at(name);
    Buffer buffer;
    check(vmaCreateBuffer(game.allocator, &info, &place, &buffer.handle, &buffer.allocation, nullptr), name);

    VkDebugUtilsObjectNameInfoEXT label{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                        VK_OBJECT_TYPE_BUFFER, reinterpret_cast<uint64_t>(buffer.handle),
                                        name};
    auto set_name = vkGetInstanceProcAddr(game.instance, "vkSetDebugUtilsObjectNameEXT");
    reinterpret_cast<PFN_vkSetDebugUtilsObjectNameEXT>(set_name)(game.device, &label);
    return buffer;
}

static void destroy_all(const Game &game, std::vector<Buffer> &buffers) {
    for (const Buffer &buffer : buffers)
        vmaDestroyBuffer(game.allocator, buffer.handle, buffer.allocation);
    buffers.clear();
}

static void play(const Game &game) {
    std::vector<Buffer> meshes, lasting;
    for (int room = 0; room < 36; room++) {
        for (int mesh = 0; mesh < 4; mesh++)
            meshes.push_back(make_buffer(game, "mesh", 3 * MiB));
        lasting.push_back(make_buffer(game, "save data", 640 * KiB));
        check(vkQueueSubmit(game.queue, 0, nullptr, VK_NULL_HANDLE), "frame");
    }
    destroy_all(game, meshes);
    lasting.push_back(make_buffer(game, "terrain", 300 * MiB));
    std::puts("level 2 is loaded");
    destroy_all(game, lasting);
}

int main(int count, char **arguments) {
    VkDeviceSize block_size = 0;
    std::map<std::string, VkDeviceSize> pool_sizes;
    for (int i = 1; i < count; i += 2) {
        std::string option = arguments[i], value = i + 1 < count ? arguments[i + 1] : "";
        size_t equals = value.rfind('=');
        if (option == "--block-size" && !value.empty()) {
            block_size = std::stoull(value);
        } else if (option == "--pool" && equals != std::string::npos) {
            pool_sizes[value.substr(0, equals)] = std::stoull(value.substr(equals + 1));
        } else {
            std::fputs("usage: pinning [--block-size BYTES] [--pool NAME=BYTES]...\n", stderr);
            return 2;
        }
    }

    Game game = start_game(block_size, pool_sizes);
    play(game);
    for (const auto &[name, pool] : game.pools)
        vmaDestroyPool(game.allocator, pool);
    vmaDestroyAllocator(game.allocator);
    vkDestroyDevice(game.device, nullptr);
    vkDestroyInstance(game.instance, nullptr);
}
