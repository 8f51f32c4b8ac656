// The game of docs/ci.md, which is also built for Windows. Its overlay rewrites its vertices in flight. It
// crashes if a texture's block is refused, unless the variable MENDED is set.
#include "gpu.h"

enum { MESHES = 3, TEXTURES = 4, FRAMES = 10 };
enum { MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT };

// The compiler must neither copy these functions into their callers nor unroll the loops around them, as each
// copy would be a call stack of its own.
#define ONE_COPY __attribute__((noinline))
static volatile int meshes = MESHES, textures = TEXTURES;

static void give_up(void) {
    puts("out of video memory");
    exit(1);
}

ONE_COPY static VkBuffer load_mesh(const gpu *self) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 16 * MIB,
                                 find_type(self, UINT32_MAX, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)};
    VkDeviceMemory memory;
    if (vkAllocateMemory(self->device, &info, NULL, &memory) != VK_SUCCESS) give_up();
    return buffer_at(self, memory, 0, 12 * MIB, "mesh");
}

ONE_COPY static void load_texture(const gpu *self) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 4 * MIB,
                                 find_type(self, UINT32_MAX, MAPPABLE)};
    VkDeviceMemory memory;
    bool is_refused = vkAllocateMemory(self->device, &info, NULL, &memory) != VK_SUCCESS;
    if (is_refused && getenv("MENDED")) give_up();
    volatile char *volatile texels = is_refused ? NULL : map_block(self, memory);
    *texels = 1; // NOLINT(clang-analyzer-core.NullDereference): this is the mistake
}

int main(void) {
    gpu self = open_gpu(NULL);
    VkBuffer mesh = VK_NULL_HANDLE;
    for (int i = 0; i < meshes; i++)
        mesh = load_mesh(&self);
    for (int i = 0; i < textures; i++)
        load_texture(&self);
    VkDeviceMemory memory = try_block(&self, MIB, find_type(&self, UINT32_MAX, MAPPABLE), NULL);
    if (!memory) give_up();
    VkBuffer overlay = buffer_at(&self, memory, 0, KIB, "overlay vertices");
    void *vertices = map_block(&self, memory);

    for (int frame = 1; frame <= FRAMES; frame++) {
        VkCommandBuffer commands = begin_commands(&self);
        vkCmdCopyBuffer(commands, overlay, mesh, 1, &(VkBufferCopy){.size = KIB});
        submit_commands(&self, commands);
        memset(vertices, frame, KIB);
        VK(vkQueueWaitIdle(self.queue));
    }
    printf("%d frames\n", FRAMES);
    return 0;
}
