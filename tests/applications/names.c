// Makes buffers through functions that have the symbols of Rust and C++ ones, and leaves them bound.
#include "gpu.h"

static gpu self;
static VkDeviceMemory memory;

// A function with a frame of its own, as the call in it is not the last thing that it does.
#define FUNCTION(linkage, name, symbol, call)                                                                \
    linkage VkBuffer name(void) __asm__(symbol);                                                             \
    __attribute__((noinline)) linkage VkBuffer name(void) {                                                  \
        VkBuffer volatile made = call;                                                                       \
        return made;                                                                                         \
    }

#define LONG_PART "40of_a_module_that_has_a_very_long_name___"

static VkBuffer vmaCreateBuffer(void) {
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = KIB,
                               .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    VkBuffer buffer;
    VK(vkCreateBuffer(self.device, &info, NULL, &buffer));
    return buffer;
}

FUNCTION(extern, hal,
         "_ZN8wgpu_hal6vulkan6device71_$LT$impl$u20$wgpu_hal..Device$u20$for$u20$wgpu_hal..vulkan..Device$GT$"
         "13create_buffer17h0123456789abcdefE",
         vmaCreateBuffer())
FUNCTION(extern, blanket,
         "_ZN47_$LT$T$u20$as$u20$wgpu..context..DynContext$GT$20device_create_buffer17h0123456789abcdefE",
         hal())
FUNCTION(extern, v0_ash, "_RNvNtCs1234_3ash6device13create_buffer", blanket())
FUNCTION(extern, rust_caller,
         "_ZN56_$LT$game..Terrain$u20$as$u20$core..default..Default$GT$7default17h0123456789abcdefE",
         v0_ash())
// The debug information of a static function has no namespace.
FUNCTION(static, createBuffer, "_ZN4dxvkL12createBufferEv", vmaCreateBuffer())
FUNCTION(extern, engine, "_ZN4core3Gfx10makeBufferEv", createBuffer())
FUNCTION(extern, cxx_caller, "_ZN4game9loadWaterEv", engine())
FUNCTION(extern, long_caller,
         "_ZN" LONG_PART LONG_PART LONG_PART LONG_PART LONG_PART LONG_PART LONG_PART "9load_treeEv",
         createBuffer())

int main(void) {
    self = open_gpu(NULL);
    memory = new_block(&self, MIB, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkBuffer buffers[] = {rust_caller(), cxx_caller(), long_caller()};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        VK(vkBindBufferMemory(self.device, buffers[i], memory, i * 64 * KIB));
    return 0;
}
