// Gives lavapipe's sparse images one opaque mip tail for all layers, as a GPU may. Lavapipe lays out each mip
// after the one before, in whole tiles, so the end of the image can serve as that tail.
#include "rig.h"

#include "base/math.h"

static struct VolkDeviceTable driver;
static VkImageCreateInfo latest_image; // the core asks for an image's requirements as soon as it has made it

static VkResult create_image(VkDevice device, const VkImageCreateInfo *info,
                             const VkAllocationCallbacks *host, VkImage *out) {
    latest_image = *info;
    return driver.vkCreateImage(device, info, host, out);
}

static void get_requirements(VkDevice device, VkImage image, uint32_t *count,
                             VkSparseImageMemoryRequirements *out) {
    driver.vkGetImageSparseMemoryRequirements(device, image, count, out);
    VkMemoryRequirements whole;
    driver.vkGetImageMemoryRequirements(device, image, &whole);
    VkExtent3D tile = out->formatProperties.imageGranularity;
    uint64_t tiles = 0;
    uint32_t mip = 0;
    for (; mip < latest_image.mipLevels; mip++) {
        uint32_t width = latest_image.extent.width >> mip, height = latest_image.extent.height >> mip;
        if (width < tile.width || height < tile.height) break;
        tiles += divide_up(width, tile.width) * divide_up(height, tile.height) * latest_image.arrayLayers;
    }
    out->formatProperties.flags |= VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT;
    out->imageMipTailFirstLod = mip;
    out->imageMipTailOffset = tiles * whole.alignment;
    out->imageMipTailSize = whole.size - out->imageMipTailOffset;
}

void rig_add_mip_tails(churn_gpu *gpu) {
    if (!gpu->cpu) return;
    driver = gpu->vk;
    gpu->vk.vkCreateImage = create_image;
    gpu->vk.vkGetImageSparseMemoryRequirements = get_requirements;
}
