// random SEED: a legal program that uses memory at random. It aliases, binds containers, frees blocks before
// their resources, opens several devices in turn, and may leak or give up when it is refused a block.
#include "gpu.h"

enum { BLOCKS = 5, RESOURCES = 12, STEPS_FOR_A_DEVICE = 60 };

// Resources start on multiples of this, and so never share a page.
#define PAGE (64 * KIB)

typedef struct {
    VkDeviceMemory memory;
    VkDeviceSize size;
    uint32_t type;
    bool mapped;
} block;

typedef struct {
    VkBuffer buffer;
    VkImage image;
} resource;

static uint64_t state;

static uint32_t below(uint64_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 33) % limit);
}

// One of the first few types that the resource accepts, so that blocks often share one.
static uint32_t choose_type(const gpu *self) {
    VkBuffer probe = new_buffer(self, PAGE, NULL);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(self->device, probe, &needs);
    vkDestroyBuffer(self->device, probe, NULL);
    uint32_t type;
    do {
        type = below(4);
    } while (!(needs.memoryTypeBits >> type & 1));
    return type;
}

static void replace_block(const gpu *self, block *place, bool gives_up) {
    if (place->memory) {
        vkFreeMemory(self->device, place->memory, NULL);
        *place = (block){0};
        return;
    }
    place->size = (4 + below(13)) * PAGE;
    place->type = choose_type(self);
    place->memory = try_block(self, place->size, place->type, NULL);
    if (!place->memory && gives_up) exit(3);
}

static void destroy(const gpu *self, resource *place) {
    vkDestroyBuffer(self->device, place->buffer, NULL);
    vkDestroyImage(self->device, place->image, NULL);
    *place = (resource){0};
}

static void bind_new(const gpu *self, resource *place, const block *into) {
    static const char *const names[] = {NULL, "mesh", "terrain", "a \"quoted\" name]]"};
    const char *name = names[below(4)];
    VkDeviceSize offset = below(into->size / PAGE) * PAGE;
    uint32_t choice = below(6);
    if (choice == 0) {
        place->buffer = buffer_at(self, into->memory, 0, into->size, name);
    } else if (choice == 1) {
        VkMemoryRequirements needs;
        place->image = new_image(self, name);
        vkGetImageMemoryRequirements(self->device, place->image, &needs);
        if (needs.memoryTypeBits >> into->type & 1)
            VK(vkBindImageMemory(self->device, place->image, into->memory, offset));
    } else {
        VkDeviceSize most = choice == 2 ? into->size - offset : PAGE;
        place->buffer = buffer_at(self, into->memory, offset, (1 + below(most / (4 * KIB))) * 4 * KIB, name);
    }
}

static void use_a_device(bool gives_up) {
    gpu self = open_gpu(NULL);
    block blocks[BLOCKS] = {0};
    resource resources[RESOURCES] = {0};
    for (int step = 0; step < STEPS_FOR_A_DEVICE; step++) {
        block *some_block = &blocks[below(BLOCKS)];
        resource *some = &resources[below(RESOURCES)];
        uint32_t choice = below(12);
        if (!some_block->memory || choice == 0) {
            replace_block(&self, some_block, gives_up);
        } else if (choice == 1) {
            end_frame(&self);
        } else if (choice == 2 && !some_block->mapped) {
            VkMemoryPropertyFlags flags = self.memory.memoryTypes[some_block->type].propertyFlags;
            some_block->mapped =
                flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT && map_block(&self, some_block->memory);
        } else if (some->buffer || some->image) {
            destroy(&self, some);
        } else {
            bind_new(&self, some, some_block);
        }
    }

    bool leaks = below(3) == 0;
    for (int i = 0; i < RESOURCES; i++)
        if (!leaks || below(2)) destroy(&self, &resources[i]);
    for (int i = 0; i < BLOCKS; i++)
        if (!leaks || below(2)) vkFreeMemory(self.device, blocks[i].memory, NULL);
    close_gpu(&self);
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    state = strtoull(arguments[1], NULL, 10);
    below(1);
    bool gives_up = below(3) == 0;
    for (uint32_t devices = 1 + below(2); devices; devices--)
        use_a_device(gives_up);
    return below(12) == 0 ? 4 : 0;
}
