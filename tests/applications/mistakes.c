// mistakes NAME wrong|right: a program with one mistake that most GPUs forgive, or its twin without it.
#include "gpu.h"

enum { CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT, COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT };

// Copies a number through the GPU, and prints what arrives. One end is cached memory, which may not be
// coherent.
static void send_number(const gpu *self, bool upload_is_cached, bool synchronizes) {
    VkDeviceMemory upload = new_block(self, MIB, upload_is_cached ? CACHED : COHERENT);
    VkDeviceMemory readback = new_block(self, MIB, upload_is_cached ? COHERENT : CACHED);
    VkBuffer from = buffer_at(self, upload, 4 * KIB, KIB, "camera"),
             to = buffer_at(self, readback, 0, KIB, "result");
    uint32_t *written = map_block(self, upload), *read = map_block(self, readback);
    VkMappedMemoryRange flushed = all_of(upload), invalidated = all_of(readback);

    written[4 * KIB / sizeof *written + 2] = 1234;
    if (synchronizes) VK(vkFlushMappedMemoryRanges(self->device, 1, &flushed));
    copy_buffer(self, from, to, KIB);
    if (synchronizes) VK(vkInvalidateMappedMemoryRanges(self->device, 1, &invalidated));
    puts(read[2] == 1234 ? "the number arrived" : "the number was lost");
    fflush(stdout);

    vkDestroyBuffer(self->device, from, NULL);
    vkDestroyBuffer(self->device, to, NULL);
    vkFreeMemory(self->device, upload, NULL);
    vkFreeMemory(self->device, readback, NULL);
}

static void flush(const gpu *self, bool wrong) {
    send_number(self, true, !wrong);
}

static void invalidate(const gpu *self, bool wrong) {
    send_number(self, false, !wrong);
}

// Binds an image after a buffer of 256 bytes, at an offset that is a multiple of `alignment`.
static void bind_pair(const gpu *self, VkDeviceSize block_size, bool keeps_granularity,
                      VkDeviceSize misalignment) {
    VkDeviceMemory memory = new_block(self, block_size, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkBuffer buffer = buffer_at(self, memory, 0, 256, "indices");
    VkImage image = new_image(self, "albedo");
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(self->device, image, &needs);
    VkDeviceSize offset = needs.alignment > 256 ? needs.alignment : 256;
    if (keeps_granularity && self->limits.bufferImageGranularity > offset)
        offset = self->limits.bufferImageGranularity;
    VK(vkBindImageMemory(self->device, image, memory, offset + misalignment));
    vkDestroyImage(self->device, image, NULL);
    vkDestroyBuffer(self->device, buffer, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

static void granularity(const gpu *self, bool wrong) {
    bind_pair(self, MIB, !wrong, 0);
}

static void misaligned(const gpu *self, bool wrong) {
    bind_pair(self, MIB, true, wrong ? 4 : 0);
}

static void out_of_bounds(const gpu *self, bool wrong) {
    bind_pair(self, wrong ? 16 * KIB : MIB, true, 0);
}

static void memory_type(const gpu *self, bool wrong) {
    VkBuffer buffer = new_buffer(self, KIB, "vertices");
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(self->device, buffer, &needs);
    uint32_t type = find_type(self, wrong ? ~needs.memoryTypeBits : needs.memoryTypeBits, 0);
    VkDeviceMemory memory = try_block(self, MIB, type, NULL);
    VK(vkBindBufferMemory(self->device, buffer, memory, 0));
    vkDestroyBuffer(self->device, buffer, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

static void map_device_memory(const gpu *self, bool wrong) {
    VkDeviceMemory memory = new_block(self, MIB, wrong ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : COHERENT);
    map_block(self, memory);
    vkFreeMemory(self->device, memory, NULL);
}

// It flushes 4 bytes, where the right one flushes a whole atom.
static void flush_atom(const gpu *self, VkMemoryPropertyFlags flags, bool wrong) {
    VkMappedMemoryRange range = all_of(new_block(self, MIB, flags));
    map_block(self, range.memory);
    range.size = wrong ? 4 : self->limits.nonCoherentAtomSize;
    VK(vkFlushMappedMemoryRanges(self->device, 1, &range));
    vkFreeMemory(self->device, range.memory, NULL);
}

static void part_of_an_atom(const gpu *self, bool wrong) {
    flush_atom(self, CACHED, wrong);
}

// This does no harm, so only the validation layer minds it. By default that reports a rule only ten times.
static void part_of_a_coherent_atom(const gpu *self, bool wrong) {
    for (int i = 0; i < 25; i++)
        flush_atom(self, COHERENT, wrong);
}

static void leak(const gpu *self, bool wrong) {
    VkDeviceMemory memory = new_block(self, MIB, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkBuffer buffer = buffer_at(self, memory, 0, 64 * KIB, "particles");
    if (wrong) return;
    vkDestroyBuffer(self->device, buffer, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

// It takes three blocks, and checks only that it got the first and the last.
static void refusal(const gpu *self, bool wrong) {
    VkDeviceMemory blocks[3] = {0};
    int count = 0;
    for (; count < 3; count++) {
        blocks[count] = try_block(self, MIB, find_type(self, UINT32_MAX, COHERENT), NULL);
        if (!blocks[count] && !(wrong && count == 1)) break;
        volatile char *bytes = blocks[count] ? map_block(self, blocks[count]) : NULL;
        *bytes = 1; // NOLINT(clang-analyzer-core.NullDereference): this is the mistake
    }
    for (int i = 0; i < count; i++)
        vkFreeMemory(self->device, blocks[i], NULL);
    if (count < 3) exit(3);
}

int main(int count, char **arguments) {
#define MISTAKE(name)                                                                                        \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(const gpu *, bool wrong);
    } mistakes[] = {MISTAKE(flush),
                    MISTAKE(invalidate),
                    MISTAKE(granularity),
                    MISTAKE(misaligned),
                    MISTAKE(out_of_bounds),
                    MISTAKE(memory_type),
                    MISTAKE(map_device_memory),
                    MISTAKE(part_of_an_atom),
                    MISTAKE(part_of_a_coherent_atom),
                    MISTAKE(leak),
                    MISTAKE(refusal)};
    for (size_t i = 0; count == 3 && i < sizeof mistakes / sizeof *mistakes; i++) {
        if (strcmp(arguments[1], mistakes[i].name) != 0) continue;
        gpu self = open_gpu(NULL);
        mistakes[i].run(&self, strcmp(arguments[2], "wrong") == 0);
        close_gpu(&self);
        return 0;
    }
    fputs("usage: mistakes NAME wrong|right\n", stderr);
    return 2;
}
