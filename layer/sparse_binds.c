#include "sparse_binds.h"

#include "hooks.h"
#include "races/lifetimes.h"

#include <inttypes.h>
#include <stdarg.h>

// An image's addresses are its opaque offsets, then its tiles in order, and then its metadata.
static const uint64_t FIRST_TILE = UINT64_C(2) << 62, FIRST_METADATA = UINT64_C(3) << 62;

// ---- The three kinds of bind ----

typedef struct {
    resource_record *resource; // NULL unless the layer knows it as a sparse one
    const VkDeviceMemory *memory;
    // It is one of these two.
    const VkSparseMemoryBind *bytes;
    const VkSparseImageMemoryBind *tiles;
} any_bind;

typedef ARRAY(any_bind) bind_list;

static resource_record *find_sparse(const device_record *device, bool is_image, uint64_t handle) {
    resource_record *resource = find_resource(device, is_image, handle);
    if (!resource || !resource->pages) return NULL;
    const plane_record *plane = plane_with_requirements(device, resource, 0);
    if (is_image) resource->size = plane->real_size;
    return resource;
}

// The caller frees the list.
static bind_list list_binds(const device_record *device, const VkBindSparseInfo *info) {
    bind_list list = {0};
#define LIST_BINDS(count, groups, is_image, handle, kind)                                                    \
    for (uint32_t i = 0; i < info->count; i++) {                                                             \
        resource_record *resource = find_sparse(device, is_image, (uint64_t)info->groups[i].handle);         \
        for (uint32_t j = 0; j < info->groups[i].bindCount; j++)                                             \
            append(&list, (any_bind){resource, &info->groups[i].pBinds[j].memory,                            \
                                     .kind = &info->groups[i].pBinds[j]});                                   \
    }
    LIST_BINDS(bufferBindCount, pBufferBinds, false, buffer, bytes)
    LIST_BINDS(imageOpaqueBindCount, pImageOpaqueBinds, true, image, bytes)
    LIST_BINDS(imageBindCount, pImageBinds, true, image, tiles)
#undef LIST_BINDS
    return list;
}

bool use_stand_ins(const device_record *device, VkBindSparseInfo *copy) {
    bool succeeded = true;
    bind_list list = list_binds(device, copy);
    FOR_EACH(const any_bind, bind, list) {
        block_record *block = bind->resource ? find_block(device, *bind->memory) : NULL;
        if (block && succeeded)
            succeeded = use_stand_in(device, block, bind->resource, bind->resource->planes,
                                     (VkDeviceMemory *)bind->memory);
    }
    array_free(&list);
    return succeeded;
}

void doubt_sparse_binds(const device_record *device, const VkBindSparseInfo *info) {
    layer_lock();
    bind_list list = list_binds(device, info);
    FOR_EACH(const any_bind, bind, list) {
        if (bind->resource) bind->resource->pages->is_uncertain = true;
    }
    layer_unlock();
    array_free(&list);
}

// ---- Checks ----
//
// These are about the resource's side of a bind. The mirror checks the block's side, as it does for any bind.

// It is always false. The text is what follows the resource's name in the fault.
__attribute__((format(printf, 3, 4))) static bool refuse(const resource_record *resource, churn_cause cause,
                                                         const char *format, ...) {
    char text[MAX_MESSAGE_TEXT + 1];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(text + length, sizeof text - length, "\n%s", resource->name ? resource->name : "");
    link_post((message){.type = MESSAGE_WRONG_PAGES, .line = cause, .needs = resource->planes[0].needs},
              text);
    resource->pages->is_uncertain = true;
    return false;
}

static bool is_part(uint64_t offset, uint64_t size, uint64_t limit) {
    return size && fits(offset, size, limit);
}

// The tails of an aspect's layers may follow each other with no gap, and then one bind can cover several.
static bool is_in_mip_tail(const resource_record *image, const VkSparseMemoryBind *bind) {
    for (uint32_t i = 0; i < image->pages->aspect_count; i++) {
        const VkSparseImageMemoryRequirements *aspect = &image->pages->aspects[i];
        bool is_metadata = aspect->formatProperties.aspectMask & VK_IMAGE_ASPECT_METADATA_BIT;
        if (is_metadata != !!(bind->flags & VK_SPARSE_MEMORY_BIND_METADATA_BIT)) continue;
        uint64_t offset = bind->resourceOffset - aspect->imageMipTailOffset, size = aspect->imageMipTailSize;
        uint64_t stride = aspect->formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT
                              ? 0
                              : aspect->imageMipTailStride;
        if (stride > size && offset / stride < image->layers) offset %= stride;
        if (is_part(offset, bind->size, stride == size ? size * image->layers : size)) return true;
    }
    return false;
}

static bool check_bytes(const resource_record *resource, const VkSparseMemoryBind *bind) {
#define BYTES "at its offset %" PRIu64 ", with a size of %" PRIu64
    const resource_needs *needs = &resource->planes[0].needs;
    uint64_t offset = bind->resourceOffset, size = bind->size;
    // A driver may give a mip tail any offset, even one past the image's size.
    bool is_in_tail = is_in_mip_tail(resource, bind);
    if (!is_in_tail && bind->flags & VK_SPARSE_MEMORY_BIND_METADATA_BIT)
        return refuse(resource, CHURN_CAUSE_OUT_OF_BOUNDS,
                      BYTES " and as metadata, which is not within the mip tail of its metadata", offset,
                      size);
    if (!is_in_tail && !is_part(offset, size, needs->size))
        return refuse(resource, CHURN_CAUSE_OUT_OF_BOUNDS,
                      BYTES ". That must be one or more of its %" PRIu64 " bytes", offset, size, needs->size);
    if (offset % needs->alignment || (!needs->is_image && size % needs->alignment))
        return refuse(resource, CHURN_CAUSE_MISALIGNED,
                      BYTES ". Its pages have %" PRIu64 " bytes, and are bound whole", offset, size,
                      needs->alignment);
    return true;
#undef BYTES
}

typedef struct {
    uint64_t first, count, in_image; // `in_image` is how many the largest mip has
} tile_span;

// Gives the tiles of the bind along x, y and z.
static bool check_tiles(const resource_record *image, const VkSparseImageMemoryBind *bind,
                        const VkSparseImageMemoryRequirements *aspect, tile_span spans[3]) {
#define TEXELS "at %u texels from %c = %d of mip %u"
    const page_table *pages = image->pages;
    uint32_t mip = bind->subresource.mipLevel, layer = bind->subresource.arrayLayer;
    if (mip >= pages->mip_levels || layer >= image->layers)
        return refuse(image, CHURN_CAUSE_OUT_OF_BOUNDS,
                      "at mip %u of layer %u, but its last mip is %u and its last layer %u", mip, layer,
                      pages->mip_levels - 1, image->layers - 1);
    if (mip >= aspect->imageMipTailFirstLod)
        return refuse(
            image, CHURN_CAUSE_OUT_OF_BOUNDS,
            "at tiles of mip %u, but its mip tail starts at mip %u. Bind that with pImageOpaqueBinds", mip,
            aspect->imageMipTailFirstLod);
    VkExtent3D tile = aspect->formatProperties.imageGranularity;
    const struct {
        int32_t offset;
        uint32_t extent, tile, image;
    } axes[] = {{bind->offset.x, bind->extent.width, tile.width, pages->extent.width},
                {bind->offset.y, bind->extent.height, tile.height, pages->extent.height},
                {bind->offset.z, bind->extent.depth, tile.depth, pages->extent.depth}};
    // A plane may be smaller than its image, so its edge is not known.
    bool is_plane = bind->subresource.aspectMask >= VK_IMAGE_ASPECT_PLANE_0_BIT;
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        uint64_t offset = (uint32_t)axes[i].offset, extent = axes[i].extent, side = max_u64(axes[i].tile, 1);
        uint64_t edge = max_u64(axes[i].image >> mip, 1);
        // A tile at the edge may be named with its full extent.
        if (!is_part(offset, extent, align_up(edge, side)))
            return refuse(image, CHURN_CAUSE_OUT_OF_BOUNDS,
                          TEXELS ". Those must be one or more of the %" PRIu64 " that it has that way",
                          axes[i].extent, "xyz"[i], axes[i].offset, mip, edge);
        if (offset % side || (extent % side && offset + extent != edge && !is_plane))
            return refuse(image, CHURN_CAUSE_MISALIGNED,
                          TEXELS ". Its tiles have %" PRIu64 " texels that way, and are bound whole",
                          axes[i].extent, "xyz"[i], axes[i].offset, mip, side);
        spans[i] = (tile_span){offset / side, divide_up(extent, side), divide_up(axes[i].image, side)};
    }
    return true;
#undef TEXELS
}

// ---- Addresses ----

static void add_bytes(work *pending, page_bind added, const VkSparseMemoryBind *bind) {
    const resource_record *resource = added.resource;
    page_table *pages = resource->pages;
    if (!check_bytes(resource, bind)) return;
    uint64_t address = bind->resourceOffset;
    if (bind->flags & VK_SPARSE_MEMORY_BIND_METADATA_BIT) {
        address |= FIRST_METADATA;
        pages->has_tiles = true;
    } else if (resource->traits.is_image && !address && bind->size == resource->planes[0].needs.size) {
        append(&pending->binds, (page_bind){added.resource, ALL_BYTES, VK_NULL_HANDLE, 0, 0});
        pages->has_tiles = false;
        pages->has_opaque_texels = added.block_key;
    } else if (!is_in_mip_tail(resource, bind)) {
        pages->has_opaque_texels = true;
    }
    added.addresses = (byte_range){address, address + bind->size};
    append(&pending->binds, added);
}

// Each row of tiles is a run of addresses. Vulkan leaves open which page of a bind each tile gets, and the
// layer takes them row by row. That matters only to which bytes are shown as free after a partial unbind.
static void add_tiles(work *pending, page_bind added, const VkSparseImageMemoryBind *bind) {
    const resource_record *image = added.resource;
    page_table *pages = image->pages;
    uint32_t aspect = 0;
    while (aspect < pages->aspect_count &&
           !(pages->aspects[aspect].formatProperties.aspectMask & bind->subresource.aspectMask))
        aspect++;
    tile_span spans[3] = {0};
    if (aspect == pages->aspect_count) {
        refuse(image, CHURN_CAUSE_OUT_OF_BOUNDS,
               "at tiles, but it has none of that aspect. Tiles need VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT");
        return;
    }
    if (!check_tiles(image, bind, &pages->aspects[aspect], spans)) return;
    pages->has_tiles = true;

    tile_span x = spans[0], y = spans[1], z = spans[2];
    uint64_t page = image->planes[0].needs.alignment;
    uint64_t subresource =
        ((uint64_t)aspect * pages->mip_levels + bind->subresource.mipLevel) * image->layers +
        bind->subresource.arrayLayer;
    for (uint64_t i = 0; i < y.count * z.count; i++, added.offset += x.count * page) {
        uint64_t row =
            (subresource * z.in_image + z.first + i / y.count) * y.in_image + y.first + i % y.count;
        uint64_t address = FIRST_TILE + (row * x.in_image + x.first) * page;
        added.addresses = (byte_range){address, address + x.count * page};
        append(&pending->binds, added);
    }
}

// Only the driver knows which tiles an opaque offset outside the mip tails stands for.
static void doubt_if_mixed(page_table *pages) {
    if (!pages->has_tiles || !pages->has_opaque_texels || pages->is_uncertain) return;
    pages->is_uncertain = true;
    link_post(
        (message){.type = MESSAGE_NOTE},
        "a sparse image is bound both by tiles and by opaque offsets outside its mip tail. Pages that one "
        "kind replaces of the other still count as used, and work on it is not checked for freed memory");
}

void add_sparse_binds(device_record *device, work *pending, const VkBindSparseInfo *info, uint32_t site) {
    bind_list list = list_binds(device, info);
    FOR_EACH(const any_bind, bind, list) {
        block_record *block = find_block(device, *bind->memory);
        share_block(block);
        if (block) block->has_pages = true;
        if (!bind->resource) continue;
        add_to_work(device, pending,
                    &(step){.kind = bind->resource->traits.is_image ? STEP_IMAGE : STEP_BUFFER,
                            .handle = bind->resource->handle,
                            .command = "vkQueueBindSparse",
                            .site = site,
                            .certainty = CERTAIN_RESOURCE});
        page_bind added = {.resource = bind->resource,
                           .memory = *bind->memory,
                           .block_key = block ? block->key : 0,
                           .offset = bind->bytes ? bind->bytes->memoryOffset : bind->tiles->memoryOffset};
        if (bind->bytes) add_bytes(pending, added, bind->bytes);
        if (bind->tiles) add_tiles(pending, added, bind->tiles);
        doubt_if_mixed(bind->resource->pages);
    }
    array_free(&list);
}
