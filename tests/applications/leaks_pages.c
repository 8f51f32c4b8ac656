// It destroys its device while a block still holds a sparse buffer's page. It needs sparse binding.
#include "gpu.h"

int main(void) {
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .features.sparseBinding = true};
    gpu self = open_gpu_with(VK_API_VERSION_1_3, NULL, &features);
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
                               .size = MIB,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VK(vkCreateBuffer(self.device, &info, NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(self.device, buffer, &needs);
    VkSparseMemoryBind pages = {
        .size = MIB, .memory = try_block(&self, MIB, find_type(&self, needs.memoryTypeBits, 0), NULL)};
    VkBindSparseInfo bind = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                             .bufferBindCount = 1,
                             .pBufferBinds = &(VkSparseBufferMemoryBindInfo){buffer, 1, &pages}};
    VK(vkQueueBindSparse(self.queue, 1, &bind, VK_NULL_HANDLE));
    VK(vkQueueWaitIdle(self.queue));
    close_gpu(&self);
    return 0;
}
