// The bytes that transfer commands touch.
#include "base/math.h"
#include "effects.h"
#include "gpu/format.h"

#define FOR_EACH_REGION(type, each, regions)                                                                 \
    for (const type *each = (const type *)(regions).first; (regions).count--;                                \
         each = (const type *)((const char *)each + (regions).stride))

void use_bytes(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, bool writes) {
    add_access(r, bytes_step(buffer, offset, size, writes, CERTAIN_BYTES));
}

void may_use_bytes(recording *r, VkBuffer buffer, uint64_t offset, uint64_t size, bool writes) {
    add_access(r, bytes_step(buffer, offset, size, writes, CERTAIN_RESOURCE));
}

static step image_step(VkImage image, bool writes, certainty level) {
    step access = bytes_step(VK_NULL_HANDLE, 0, VK_WHOLE_SIZE, writes, level);
    access.kind = STEP_IMAGE;
    access.handle = (uint64_t)image;
    return access;
}

void use_image(recording *r, VkImage image, bool writes) {
    add_access(r, image_step(image, writes, CERTAIN_RESOURCE));
}

void copy_buffer(recording *r, VkBuffer source, VkBuffer target, region_list regions) {
    FOR_EACH_REGION(VkBufferCopy, region, regions) {
        use_bytes(r, source, region->srcOffset, region->size, READS);
        use_bytes(r, target, region->dstOffset, region->size, WRITES);
    }
}

void copy_query_results(recording *r, VkQueryPool pool, uint32_t count, VkBuffer buffer, uint64_t offset,
                        uint64_t stride, VkQueryResultFlags flags) {
    const query_pool_record *queries = table_find(&r->device->query_pools, (uint64_t)pool);
    uint32_t values = queries ? queries->values_per_query : 0;
    if (!values || stride > UINT32_MAX) {
        may_use_bytes(r, buffer, offset, VK_WHOLE_SIZE, WRITES);
        return;
    }
    values += (flags & (VK_QUERY_RESULT_WITH_AVAILABILITY_BIT | VK_QUERY_RESULT_WITH_STATUS_BIT_KHR)) != 0;
    step rows =
        bytes_step(buffer, offset, values * (flags & VK_QUERY_RESULT_64_BIT ? 8 : 4), WRITES, CERTAIN_BYTES);
    rows.stride = (uint32_t)stride;
    rows.count = count;
    add_access(r, rows);
}

// ---- Texels ----

// Adds a box of texel blocks. `rows` has the first slice's start, and the distance between rows.
static void use_box(recording *r, step rows, const format_facts *format, uint32_t block_bytes,
                    VkExtent3D extent, uint64_t slice_pitch) {
    rows.size = divide_up(extent.width, format->block_width) * block_bytes;
    rows.count = (uint32_t)divide_up(extent.height, format->block_height);
    for (uint32_t slice = 0; slice < extent.depth; slice++, rows.offset += slice_pitch)
        add_access(r, rows);
}

static const resource_record *find_image(const recording *r, VkImage image) {
    return find_resource(r->device, true, (uint64_t)image);
}

// Only a linear image has bytes that the application may know. Every driver gives those one level and one
// layer, and few give more.
static void use_texels(recording *r, VkImage handle, bool writes, VkImageSubresourceLayers subresource,
                       VkOffset3D at, VkExtent3D extent) {
    const resource_record *image = find_image(r, handle);
    const format_facts *format = image && !image->is_opaque ? image->format : NULL;
    if (!format || format->block_width > 1 || subresource.aspectMask != VK_IMAGE_ASPECT_COLOR_BIT ||
        subresource.layerCount != 1) {
        use_image(r, handle, writes);
        return;
    }
    VkSubresourceLayout layout;
    VkImageSubresource first = {subresource.aspectMask, subresource.mipLevel, subresource.baseArrayLayer};
    r->device->next.GetImageSubresourceLayout(r->device->handle, handle, &first, &layout);
    step rows = image_step(handle, writes, CERTAIN_BYTES);
    rows.offset =
        layout.offset + at.z * layout.depthPitch + at.y * layout.rowPitch + at.x * format->block_bytes;
    rows.stride = (uint32_t)layout.rowPitch;
    use_box(r, rows, format, format->block_bytes, extent, layout.depthPitch);
}

void copy_image(recording *r, VkImage source, VkImage target, region_list regions) {
    const resource_record *from = find_image(r, source);
    FOR_EACH_REGION(VkImageCopy, region, regions) {
        use_texels(r, source, READS, region->srcSubresource, region->srcOffset, region->extent);
        // The extent is in the source's texels, and each block of those becomes one of the target's.
        VkExtent3D extent = region->extent;
        if (from && from->format) {
            extent.width = (uint32_t)divide_up(extent.width, from->format->block_width);
            extent.height = (uint32_t)divide_up(extent.height, from->format->block_height);
        }
        use_texels(r, target, WRITES, region->dstSubresource, region->dstOffset, extent);
    }
}

// A filter decides which texels are read, but each of the target's box is written. Its corners may be
// swapped.
void blit_image(recording *r, VkImage source, VkImage target, region_list regions) {
    use_image(r, source, READS);
    FOR_EACH_REGION(VkImageBlit, region, regions) {
        VkOffset3D a = region->dstOffsets[0], b = region->dstOffsets[1];
        VkOffset3D corner = {a.x < b.x ? a.x : b.x, a.y < b.y ? a.y : b.y, a.z < b.z ? a.z : b.z};
        use_texels(r, target, WRITES, region->dstSubresource, corner,
                   (VkExtent3D){abs(a.x - b.x), abs(a.y - b.y), abs(a.z - b.z)});
    }
}

static void use_packed_texels(recording *r, VkBuffer buffer, bool writes, const resource_record *image,
                              const VkBufferImageCopy *region) {
    const format_facts *format = image->format;
    VkImageSubresourceLayers subresource = region->imageSubresource;
    uint32_t block_bytes = churn_plane_bytes(format, (churn_aspect)__builtin_ctz(subresource.aspectMask));
    VkExtent3D extent = region->imageExtent;
    uint32_t row_length = region->bufferRowLength ? region->bufferRowLength : extent.width;
    uint32_t height = region->bufferImageHeight ? region->bufferImageHeight : extent.height;
    step rows = bytes_step(buffer, region->bufferOffset, 0, writes, CERTAIN_BYTES);
    rows.stride = (uint32_t)divide_up(row_length, format->block_width) * block_bytes;
    // The count may be VK_REMAINING_ARRAY_LAYERS.
    extent.depth *= (uint32_t)min_u64(subresource.layerCount, image->layers - subresource.baseArrayLayer);
    use_box(r, rows, format, block_bytes, extent, divide_up(height, format->block_height) * rows.stride);
}

void copy_texels(recording *r, VkBuffer buffer, VkImage handle, bool writes_buffer, region_list regions) {
    const resource_record *image = find_image(r, handle);
    FOR_EACH_REGION(VkBufferImageCopy, region, regions) {
        use_texels(r, handle, !writes_buffer, region->imageSubresource, region->imageOffset,
                   region->imageExtent);
        if (image && image->format) {
            use_packed_texels(r, buffer, writes_buffer, image, region);
        } else {
            may_use_bytes(r, buffer, region->bufferOffset, VK_WHOLE_SIZE, writes_buffer);
        }
    }
}
