// From a description to a sparse resource with no pages, laid out as the driver says.
#include "resource/sparse.h"

#include "resource/region.h"

static const char *lacking_for(const churn_gpu *gpu, const texture_shape *shape) {
    if (shape->type != VK_IMAGE_TYPE_2D || shape->samples > 1) return "it must be 2D, with one sample";
    if (first_aspect(shape->format) != last_aspect(shape->format))
        return "it may have depth or stencil, but not both";
    // Vulkan promises no others. Lavapipe offers texels of 12 bytes, and then reads past their pages.
    if (!is_power_of_two(shape->format->block_bytes)) return "the size of its texels must be a power of two";
    uint32_t aspects = 0;
    vkGetPhysicalDeviceSparseImageFormatProperties(gpu->physical, shape->format->vk, shape->type,
                                                   VK_SAMPLE_COUNT_1_BIT, shape->vk_usage,
                                                   VK_IMAGE_TILING_OPTIMAL, &aspects, NULL);
    return aspects ? NULL : "the device has no tiles of that format for these usages";
}

bool churn_require_sparse_device(churn_resources *resources) {
    const churn_gpu_info *info = &resources->gpu->info;
    return info->sparse || FAIL_BECAUSE(resources, CHURN_UNSUPPORTED, CHURN_CAUSE_SPARSE,
                                        "%s lacks sparse residency. Desktop GPUs have it, and so has the "
                                        "lavapipe of Mesa 26.2, which is conda-forge's mesa-lavapipe",
                                        info->name);
}

bool churn_check_sparse_shape(churn_resources *resources, const texture_shape *shape) {
    if (!churn_require_sparse_device(resources)) return false;
    const char *lacking = lacking_for(resources->gpu, shape);
    return !lacking || FAIL(resources, CHURN_UNSUPPORTED, "this texture of %s cannot be sparse on %s: %s",
                            shape->format->name, resources->gpu->info.name, lacking);
}

static bool has_address_space(churn_resources *resources, uint64_t size) {
    const churn_gpu *gpu = resources->gpu;
    uint64_t limit = gpu->limits.sparseAddressSpaceSize;
    if (fits(gpu->sparse_address_space, size, limit)) return true;
    (void)FAIL_BECAUSE(resources, CHURN_OUT_OF_MEMORY, CHURN_BACKING,
                       "the real device (%s) has no addresses for a sparse resource of %s: others take %s of "
                       "its %s (sparseAddressSpaceSize)",
                       gpu->info.name, churn_size_phrase(size).text,
                       churn_size_phrase(gpu->sparse_address_space).text, churn_size_phrase(limit).text);
    resources->sink->fault.requested = size;
    return false;
}

bool churn_check_sparse(churn_resources *resources, const resource_spec *spec, const churn_place_desc *place,
                        churn_residency residency) {
    if (place->heap || place->dedicated || place->footprint ||
        resources->allocator->services.call_options.count)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a sparse resource holds no memory of its own, so it takes none of heap, dedicated, "
                    "footprint and allocator_options");
    if (residency != CHURN_GPU)
        return FAIL(resources, CHURN_RESIDENCY_MISMATCH,
                    "a sparse resource lives in \"gpu\" memory, not in \"%s\", which the CPU maps",
                    churn_residency_names[residency]);
    return has_address_space(resources, spec->size);
}

// Lavapipe has no mip tails, and gives even the smallest mip a tile. A scenario should meet a tail there as
// it will on a GPU, so the mips that are smaller than a tile are made into one.
static void make_tail_of_tiles(sparse_state *sparse, const texture_shape *shape) {
    page_map *map = &sparse->map;
    map->mip_tail = 0;
    while (map->mip_tail < shape->mips && (shape->width >> map->mip_tail >= map->tile_width ||
                                           shape->height >> map->mip_tail >= map->tile_height))
        map->mip_tail++;
    map->single_tail = false;
    sparse->tail_of_tiles = true;
    sparse->tail_size = (shape->mips - map->mip_tail) * map->page_size;
}

static void lay_out_tiles(resource *texture, const VkSparseImageMemoryRequirements *required) {
    sparse_state *sparse = texture->sparse;
    page_map *map = &sparse->map;
    const texture_shape *shape = &texture->shape;
    churn_aspect aspect = first_aspect(shape->format);
    map->tile_width = required->formatProperties.imageGranularity.width;
    map->tile_height = required->formatProperties.imageGranularity.height;
    host_layout tile = churn_host_layout(
        shape, &(churn_region){.width = map->tile_width, .height = map->tile_height, .aspect = aspect});
    map->tile_rows = (uint32_t)tile.rows;
    map->tile_row_bytes = tile.row_bytes;
    map->mip_tail = (uint32_t)min_u64(required->imageMipTailFirstLod, shape->mips);
    map->single_tail = required->formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT;
    sparse->tail_size = required->imageMipTailSize;
    sparse->tail_offset = required->imageMipTailOffset;
    sparse->tail_stride = map->single_tail ? 0 : required->imageMipTailStride;
    if (map->mip_tail == shape->mips) make_tail_of_tiles(sparse, shape);

    for (uint32_t level = 0; level < map->mip_tail; level++) {
        churn_region plane = churn_whole_plane(shape, level, 0, aspect);
        tiled_mip *mip = &map->mips[level];
        *mip = (tiled_mip){map->count, churn_host_layout(shape, &plane).row_bytes,
                           (uint32_t)divide_up(plane.width, map->tile_width),
                           (uint32_t)divide_up(plane.height, map->tile_height)};
        map->count += (uint64_t)mip->columns * mip->rows * shape->layers;
    }
    map->mips[map->mip_tail].first_page = map->count;
    if (map->mip_tail < shape->mips) map->count += map->single_tail ? 1 : shape->layers;
}

// Some drivers keep data of their own beside the texels, which must be bound before any use of the image,
// even a barrier. It is no page of the script's, so it takes real memory outside the ledger.
static bool bind_metadata(churn_resources *resources, resource *texture,
                          const VkSparseImageMemoryRequirements *required) {
    const churn_gpu *gpu = resources->gpu;
    bool single = required->formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT;
    uint32_t count = single ? 1 : texture->shape.layers;
    uint64_t size = required->imageMipTailSize;
    texture->vk.has_own_memory = true;
    if (!churn_allocate_own_memory(resources, &texture->vk, count * size, texture->real_types,
                                   VKCHURN_FOR_GPU))
        return false;
    VkQueue queue = gpu->bind_queues[CHURN_TRANSFER];
    bool bound = true;
    for (uint32_t i = 0; bound && i < count; i++) {
        VkSparseMemoryBind range = {required->imageMipTailOffset + i * required->imageMipTailStride, size,
                                    texture->vk.real.memory, i * size, VK_SPARSE_MEMORY_BIND_METADATA_BIT};
        VkSparseImageOpaqueMemoryBindInfo image = {texture->vk.image, 1, &range};
        VkBindSparseInfo info = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                 .imageOpaqueBindCount = 1,
                                 .pImageOpaqueBinds = &image};
        bound = VK_TRY(resources, vkQueueBindSparse, queue, 1, &info, VK_NULL_HANDLE);
    }
    return VK_TRY(resources, vkQueueWaitIdle, queue) && bound;
}

static bool describe_texture(churn_resources *resources, resource *texture) {
    const churn_gpu *gpu = resources->gpu;
    VkSparseImageMemoryRequirements required[2]; // its one aspect, and perhaps metadata
    uint32_t count = COUNT_OF(required);
    gpu->vk.vkGetImageSparseMemoryRequirements(gpu->device, texture->vk.image, &count, required);
    for (uint32_t i = 0; i < count; i++) {
        if (!(required[i].formatProperties.aspectMask & VK_IMAGE_ASPECT_METADATA_BIT)) {
            lay_out_tiles(texture, &required[i]);
        } else if (required[i].imageMipTailSize && !bind_metadata(resources, texture, &required[i])) {
            return false;
        }
    }
    return texture->sparse->map.count ||
           FAIL(resources, CHURN_UNSUPPORTED, "%s reports no tiles for this texture", gpu->info.name);
}

bool churn_sparse_init(churn_resources *resources, resource *res, const churn_place_desc *place) {
    churn_gpu *gpu = resources->gpu;
    VkMemoryRequirements required = churn_vk_resource_requirements(gpu, &res->vk);
    if (!has_address_space(resources, required.size)) return false;
    sparse_state *sparse = res->sparse = calloc(1, sizeof *sparse);
    if (!sparse) return NO_MEMORY(resources);
    sparse->address_space = required.size;
    gpu->sparse_address_space += required.size;
    sparse->spill = place->spill;
    sparse->alignment = max_u64(required.alignment, place->alignment);
    sparse->map.page_size = required.alignment;
    sparse->map.starts_undefined = resources->fail_uninitialized;
    res->history.pages = &sparse->map;
    res->real_types = required.memoryTypeBits;
    res->object->pool = place->pool;

    if (is_texture(res)) {
        sparse->alignment = max_u64(sparse->alignment, resources->ledger->profile.image_alignment);
        if (!describe_texture(resources, res)) return false;
    } else {
        sparse->map.count = divide_up(res->size, sparse->map.page_size);
    }
    sparse->pages = calloc(sparse->map.count, sizeof(object *));
    return sparse->pages || NO_MEMORY(resources);
}

void churn_sparse_free(churn_resources *resources, resource *res) {
    sparse_state *sparse = res->sparse;
    // A closing device frees its objects in any order.
    FOR_EACH_BOUND_PAGE(page, sparse) {
        if (page->state != OBJECT_FREE) churn_object_destroy(resources, page);
    }
    resources->gpu->sparse_address_space -= sparse->address_space;
    churn_span_map_free(&sparse->map.bound);
    churn_span_map_free(&sparse->map.unbound);
    free(sparse->pages);
    free(sparse);
}

bool churn_describe_pages(churn_resources *resources, churn_handle handle, churn_pages_info *out) {
    const resource *res = churn_find_resource(resources, handle);
    if (!res) return false;
    const page_map *map = res->history.pages;
    *out = map ? (churn_pages_info){map->page_size, map->tile_width, map->tile_height, map->mip_tail}
               : (churn_pages_info){0};
    return true;
}
