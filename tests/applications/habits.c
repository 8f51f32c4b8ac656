// habits NAME: things that correct programs do, and that the layer must follow.
#include "gpu.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT };

// Prints what each kind of query says, for the test to compare with the profile.
static void queries(const gpu *self) {
    VkPhysicalDeviceVulkan11Properties vulkan11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = &vulkan11};
    vkGetPhysicalDeviceProperties2(self->physical, &properties);
    printf("limits %lu %lu %u %lu\n", self->limits.bufferImageGranularity,
           properties.properties.limits.nonCoherentAtomSize, self->limits.maxMemoryAllocationCount,
           vulkan11.maxMemoryAllocationSize);
    printf("types");
    for (uint32_t type = 0; type < self->memory.memoryTypeCount; type++)
        printf(" %u:%u", self->memory.memoryTypes[type].heapIndex,
               self->memory.memoryTypes[type].propertyFlags);

    VkImage image = new_image(self, NULL);
    VkMemoryRequirements of_image;
    vkGetImageMemoryRequirements(self->device, image, &of_image);
    vkDestroyImage(self->device, image, NULL);
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = KIB,
                                 .usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT};
    VkDeviceBufferMemoryRequirements question = {VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS, NULL,
                                                 &buffer};
    VkMemoryRequirements2 of_buffer = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    vkGetDeviceBufferMemoryRequirements(self->device, &question, &of_buffer);
    printf("\nimage %lu %u\nbuffer %u\n", of_image.alignment, of_image.memoryTypeBits,
           of_buffer.memoryRequirements.memoryTypeBits);
}

// In each frame it takes a block of 1 MiB if the budget allows one, and prints the budget and the usage of
// heap 0.
static void stream(const gpu *self) {
    enum { FRAMES = 6 };
    VkDeviceMemory blocks[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        blocks[frame] = try_block(self, MIB, find_type(self, UINT32_MAX, LOCAL), NULL);
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 memory = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
        vkGetPhysicalDeviceMemoryProperties2(self->physical, &memory);
        printf("%lu/%lu ", budget.heapUsage[0] / MIB, budget.heapBudget[0] / MIB);
        fflush(stdout);
        end_frame(self);
    }
    for (int frame = 0; frame < FRAMES; frame++)
        vkFreeMemory(self->device, blocks[frame], NULL);
}

// One frame shows a container with an image in it, two aliases, a dedicated image, a name that comes after
// the bind, and a buffer with no name. A block is then freed before its resources.
static void layout(const gpu *self) {
    VkDeviceMemory chunk = new_block(self, MIB, LOCAL), shared = new_block(self, MIB, LOCAL);
    VkBuffer container = buffer_at(self, chunk, 0, MIB, "container");
    VkImage inside = new_image(self, "inside"), alone = new_image(self, NULL);
    VkBindImageMemoryInfo bind = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, NULL, inside, chunk, 128 * KIB};
    VK(vkBindImageMemory2(self->device, 1, &bind));

    VkBuffer buffers[] = {buffer_at(self, shared, 0, 64 * KIB, "first alias"),
                          buffer_at(self, shared, 0, 32 * KIB, "second alias"), new_buffer(self, KIB, NULL)};
    VkBindBufferMemoryInfo unnamed = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, NULL, buffers[2], shared,
                                      512 * KIB};
    VK(vkBindBufferMemory2(self->device, 1, &unnamed));

    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(self->device, alone, &needs);
    VkMemoryDedicatedAllocateInfo dedicated = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                               .image = alone};
    VkDeviceMemory own =
        try_block(self, needs.size, find_type(self, needs.memoryTypeBits, LOCAL), &dedicated);
    VK(vkBindImageMemory(self->device, alone, own, 0));
    name_object(self, VK_OBJECT_TYPE_IMAGE, alone, "named ]]late\n");
    end_frame(self);

    vkDestroyBuffer(self->device, buffers[0], NULL);
    end_frame(self);
    vkFreeMemory(self->device, shared, NULL);
    vkDestroyBuffer(self->device, buffers[1], NULL);
    vkDestroyBuffer(self->device, buffers[2], NULL);
    vkDestroyBuffer(self->device, container, NULL);
    vkDestroyImage(self->device, inside, NULL);
    vkDestroyImage(self->device, alone, NULL);
    vkFreeMemory(self->device, chunk, NULL);
    vkFreeMemory(self->device, own, NULL);
}

// It imports one range of its memory twice, which is one block.
static void import(const gpu *unused) {
    (void)unused;
    gpu self = open_gpu(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    VkImportMemoryHostPointerInfoEXT imported = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                                 VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                                 aligned_alloc(MIB, MIB)};
    VkMemoryHostPointerPropertiesEXT allowed = {.sType =
                                                    VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    PFN_vkGetMemoryHostPointerPropertiesEXT ask =
        (PFN_vkGetMemoryHostPointerPropertiesEXT)vkGetDeviceProcAddr(self.device,
                                                                     "vkGetMemoryHostPointerPropertiesEXT");
    VK(ask(self.device, imported.handleType, imported.pHostPointer, &allowed));
    VkDeviceMemory memory = try_block(&self, MIB, find_type(&self, allowed.memoryTypeBits, 0), &imported);
    VkDeviceMemory again = try_block(&self, MIB, find_type(&self, allowed.memoryTypeBits, 0), &imported);
    vkFreeMemory(self.device, again, NULL);
    *(char *)imported.pHostPointer = 7;
    REQUIRE(*(char *)map_block(&self, memory) == 7);
    vkFreeMemory(self.device, memory, NULL);
    free(imported.pHostPointer);
    close_gpu(&self);
}

// A transient attachment of 16 MiB in lazily allocated memory, beside a buffer of 1 KiB in ordinary memory.
static void transient(const gpu *self) {
    VkImageCreateInfo info = image_info(2048);
    info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
    VkImage image;
    VkMemoryRequirements needs;
    VK(vkCreateImage(self->device, &info, NULL, &image));
    vkGetImageMemoryRequirements(self->device, image, &needs);
    uint32_t lazy = find_type(self, needs.memoryTypeBits, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT);
    VkDeviceMemory memory = try_block(self, needs.size, lazy, NULL);
    REQUIRE(memory);
    VK(vkBindImageMemory(self->device, image, memory, 0));
    buffer_at(self, new_block(self, MIB, LOCAL), 0, KIB, NULL);
    VkDeviceSize committed = 1;
    vkGetDeviceMemoryCommitment(self->device, memory, &committed);
    REQUIRE(committed == 0);
}

// It takes the first mappable type, as programs do, and so expects the one that is nothing more.
static void staging(const gpu *self) {
    buffer_at(self, new_block(self, MIB, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT), 0, KIB, NULL);
}

// The CPU resets a counter to the value that it wrote last time, and its flush also covers what only the GPU
// writes.
static void counter(const gpu *self) {
    VkDeviceMemory memory = new_block(self, MIB, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VkBuffer count = buffer_at(self, memory, 0, KIB, NULL), five = buffer_at(self, memory, KIB, KIB, NULL);
    VkBuffer seen = buffer_at(self, memory, 2 * KIB, KIB, NULL),
             kept = buffer_at(self, memory, 3 * KIB, KIB, NULL);
    uint64_t(*words)[KIB / 8] = map_block(self, memory);
    VkMappedMemoryRange all = all_of(memory);
    words[0][0] = 0;
    words[1][0] = 5;
    VK(vkFlushMappedMemoryRanges(self->device, 1, &all));
    copy_buffer(self, five, count, 8);
    copy_buffer(self, five, kept, 8);

    vkUnmapMemory(self->device, memory);
    words = map_block(self, memory);
    words[0][0] = 0;
    VK(vkFlushMappedMemoryRanges(self->device, 1, &all));
    copy_buffer(self, count, seen, 8);
    VK(vkInvalidateMappedMemoryRanges(self->device, 1, &all));
    REQUIRE(words[2][0] == 0 && words[3][0] == 5);

    for (VkBuffer *each = (VkBuffer[]){count, five, seen, kept, NULL}; *each; each++)
        vkDestroyBuffer(self->device, *each, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

// Takes 10 blocks in turn, and binds enough in each to fill the layer's ring.
static void *churn(void *context) {
    enum { BUFFERS = 1000 };
    const gpu *self = context;
    for (int round = 0; round < 10; round++) {
        VkDeviceMemory memory = new_block(self, MIB, LOCAL);
        VkBuffer buffers[BUFFERS];
        for (int i = 0; i < BUFFERS; i++)
            buffers[i] = buffer_at(self, memory, i * KIB, KIB, i % 2 ? "odd" : NULL);
        for (int i = 0; i < BUFFERS; i++)
            vkDestroyBuffer(self->device, buffers[i], NULL);
        vkFreeMemory(self->device, memory, NULL);
    }
    return NULL;
}

// Four threads on two devices, and a forked child with a third, take 50 blocks in all.
static void crowd(const gpu *self) {
    pid_t child = fork();
    gpu devices[] = {*self, open_gpu(NULL)};
    if (!child) {
        churn(&devices[1]);
        close_gpu(&devices[1]);
        _exit(0);
    }
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, churn, &devices[i % 2]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    close_gpu(&devices[1]);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// It takes mappable device memory until there is none.
static void bar(const gpu *self) {
    for (;;) {
        VkDeviceMemory memory = new_block(self, 64 * MIB, LOCAL | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
        buffer_at(self, memory, 0, 60 * MIB, "constants");
        map_block(self, memory);
    }
}

static void killed(const gpu *self) {
    buffer_at(self, new_block(self, MIB, LOCAL), KIB, KIB, "last words");
    raise(SIGKILL);
}

static void endless(const gpu *self) {
    buffer_at(self, new_block(self, MIB, LOCAL), 0, KIB, "held");
    printf("process %d runs\n", getpid());
    fflush(stdout);
    for (;;) {
        end_frame(self);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
}

// Between two frames it holds a block of 8 MiB, with three buffers of 1 MiB.
static void spike(const gpu *self) {
    end_frame(self);
    VkDeviceMemory memory = new_block(self, 8 * MIB, LOCAL);
    VkBuffer buffers[3];
    for (int i = 0; i < 3; i++)
        buffers[i] = buffer_at(self, memory, i * MIB, MIB, NULL);
    for (int i = 0; i < 3; i++)
        vkDestroyBuffer(self->device, buffers[i], NULL);
    vkFreeMemory(self->device, memory, NULL);
    end_frame(self);
}

// It wants 8 MiB of device memory, then 4, and settles for 4 of the host's. Then it takes 2 more of the
// host's for something else.
static void fallback(const gpu *self) {
    uint32_t local = find_type(self, UINT32_MAX, LOCAL);
    REQUIRE(!try_block(self, 8 * MIB, local, NULL) && !try_block(self, 4 * MIB, local, NULL));
    new_block(self, 4 * MIB, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    new_block(self, 2 * MIB, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
}

// Its block of 8 MiB has four holes of 1 MiB when it is refused a second. It then frees everything, and
// fails.
static void gives_up(const gpu *self) {
    VkDeviceMemory memory = new_block(self, 8 * MIB, LOCAL);
    VkBuffer buffers[4];
    for (int i = 0; i < 4; i++)
        buffers[i] = buffer_at(self, memory, 2 * i * MIB, MIB, "tile");
    end_frame(self);
    REQUIRE(!try_block(self, 2 * MIB, find_type(self, UINT32_MAX, LOCAL), NULL));
    for (int i = 0; i < 4; i++)
        vkDestroyBuffer(self->device, buffers[i], NULL);
    vkFreeMemory(self->device, memory, NULL);
    exit(1);
}

// It does without a block of 1 TiB, which no real device gives.
static void too_large(const gpu *self) {
    vkFreeMemory(self->device, try_block(self, MIB * MIB, find_type(self, UINT32_MAX, LOCAL), NULL), NULL);
}

// Two submissions fill one buffer, with no barrier between them.
static void unordered_copies(const gpu *self) {
    VkDeviceMemory memory = new_block(self, MIB, LOCAL);
    VkBuffer buffer = buffer_at(self, memory, 0, KIB, NULL);
    for (uint32_t value = 1; value <= 2; value++) {
        VkCommandBuffer commands = begin_commands(self);
        vkCmdFillBuffer(commands, buffer, 0, KIB, value);
        submit_commands(self, commands);
    }
    VK(vkQueueWaitIdle(self->queue));
    vkDestroyBuffer(self->device, buffer, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

int main(int count, char **arguments) {
    static const named_case cases[] = {CASE(queries),
                                       CASE(stream),
                                       CASE(layout),
                                       CASE(import),
                                       CASE(counter),
                                       CASE(crowd),
                                       CASE(bar),
                                       CASE(killed),
                                       CASE(endless),
                                       CASE(transient),
                                       CASE(staging),
                                       CASE(spike),
                                       CASE(fallback),
                                       CASE(gives_up),
                                       CASE(too_large),
                                       CASE(unordered_copies),
                                       {0}};
    // It looks for a GPU, and does without one.
    if (count == 2 && strcmp(arguments[1], "instance_only") == 0) {
        VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
        return vkCreateInstance(&info, NULL, &(VkInstance){0});
    }
    return run_case(cases, count, arguments);
}
