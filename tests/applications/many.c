// many COUNT IN_FRAME: makes and destroys that many buffers and images, with 10,000 live at a time.
#include "gpu.h"

enum { LIVE = 10000, SLOTS_IN_BLOCK = 1000, SLOT_BYTES = 64 << 10 };

typedef struct {
    VkBuffer buffer;
    VkImage image;
} slot;

static void empty(const gpu *self, slot *place) {
    if (place->buffer) vkDestroyBuffer(self->device, place->buffer, NULL);
    if (place->image) vkDestroyImage(self->device, place->image, NULL);
    *place = (slot){0};
}

int main(int count, char **arguments) {
    static slot slots[LIVE];
    REQUIRE(count == 3);
    long total = strtol(arguments[1], NULL, 10), in_frame = strtol(arguments[2], NULL, 10);
    gpu self = open_gpu(NULL);
    VkDeviceMemory blocks[LIVE / SLOTS_IN_BLOCK];
    for (int i = 0; i < LIVE / SLOTS_IN_BLOCK; i++)
        blocks[i] =
            new_block(&self, (VkDeviceSize)SLOTS_IN_BLOCK * SLOT_BYTES, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);

    uint64_t random = 1;
    for (long made = 1; made <= total; made++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint32_t index = (random >> 33) % LIVE;
        VkDeviceMemory memory = blocks[index / SLOTS_IN_BLOCK];
        VkDeviceSize offset = (VkDeviceSize)(index % SLOTS_IN_BLOCK) * SLOT_BYTES;
        empty(&self, &slots[index]);
        if (made % 8) {
            slots[index].buffer = buffer_at(&self, memory, offset, 256 + (random >> 20) % (32 * KIB), NULL);
        } else {
            slots[index].image = new_image(&self, NULL);
            vkGetImageMemoryRequirements(self.device, slots[index].image, &(VkMemoryRequirements){0});
            VK(vkBindImageMemory(self.device, slots[index].image, memory, offset));
        }
        if (made % in_frame == 0) end_frame(&self);
    }

    for (int i = 0; i < LIVE; i++)
        empty(&self, &slots[i]);
    for (int i = 0; i < LIVE / SLOTS_IN_BLOCK; i++)
        vkFreeMemory(self.device, blocks[i], NULL);
    close_gpu(&self);
    return 0;
}
