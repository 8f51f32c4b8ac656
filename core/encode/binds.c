#include "encode/binds.h"

#define LAST_OF(array) ((array).items[(array).count - 1])

static bool continues(const VkSparseMemoryBind *last, const VkSparseMemoryBind *next) {
    return last->resourceOffset + last->size == next->resourceOffset && last->memory == next->memory &&
           (!next->memory || last->memoryOffset + last->size == next->memoryOffset);
}

static bool add_buffer_page(sparse_binds *binds, const resource *buffer, const page_binding *page) {
    uint64_t size = buffer->sparse->map.page_size;
    VkSparseMemoryBind range = {page->page * size, size, page->memory, page->offset, 0};
    if (!binds->buffers.count || LAST_OF(binds->buffers).buffer != buffer->vk.buffer) {
        return array_push(&binds->buffers, (VkSparseBufferMemoryBindInfo){buffer->vk.buffer, 1, NULL}) &&
               array_push(&binds->buffer_ranges, range);
    }
    if (continues(&LAST_OF(binds->buffer_ranges), &range)) {
        LAST_OF(binds->buffer_ranges).size += size;
        return true;
    }
    LAST_OF(binds->buffers).bindCount++;
    return array_push(&binds->buffer_ranges, range);
}

static bool add_mip_tail(sparse_binds *binds, const resource *texture, const page_binding *page) {
    const sparse_state *sparse = texture->sparse;
    uint32_t layer = churn_page_corner(&texture->history, page->page).layer;
    VkSparseMemoryBind range = {sparse->tail_offset + layer * sparse->tail_stride, sparse->tail_size,
                                page->memory, page->offset, 0};
    return array_push(&binds->tails, (VkSparseImageOpaqueMemoryBindInfo){texture->vk.image, 1, NULL}) &&
           array_push(&binds->tail_ranges, range);
}

// Tiles are never joined. Vulkan does not say in which order the tiles of one bind lie in its memory, and
// each must be where the ledger has it.
static bool add_tiles(sparse_binds *binds, const resource *texture, const page_binding *page) {
    if ((!binds->images.count || LAST_OF(binds->images).image != texture->vk.image) &&
        !array_push(&binds->images, (VkSparseImageMemoryBindInfo){texture->vk.image, 0, NULL}))
        return false;
    uint64_t offset = page->offset;
    for (churn_region box = {0}; churn_next_box(texture, (page_range){page->page, page->page + 1}, &box);) {
        VkSparseImageMemoryBind tile = {.subresource = {vk_aspect(box.aspect), box.mip, box.layer},
                                        .offset = {(int32_t)box.x, (int32_t)box.y, 0},
                                        .extent = {box.width, box.height, 1},
                                        .memory = page->memory,
                                        .memoryOffset = offset};
        if (!array_push(&binds->tiles, tile)) return false;
        LAST_OF(binds->images).bindCount++;
        offset += texture->sparse->map.page_size;
    }
    return true;
}

bool churn_binds_add(sparse_binds *binds, const resource *res, const page_binding *page) {
    if (!is_texture(res)) return add_buffer_page(binds, res, page);
    bool opaque = churn_is_mip_tail(res, page->page) && !res->sparse->tail_of_tiles;
    return opaque ? add_mip_tail(binds, res, page) : add_tiles(binds, res, page);
}

VkBindSparseInfo churn_binds_info(sparse_binds *binds) {
    for (size_t i = 0, first = 0; i < binds->buffers.count; first += binds->buffers.items[i++].bindCount)
        binds->buffers.items[i].pBinds = &binds->buffer_ranges.items[first];
    for (size_t i = 0, first = 0; i < binds->images.count; first += binds->images.items[i++].bindCount)
        binds->images.items[i].pBinds = &binds->tiles.items[first];
    for (size_t i = 0; i < binds->tails.count; i++)
        binds->tails.items[i].pBinds = &binds->tail_ranges.items[i];
    return (VkBindSparseInfo){.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                              .bufferBindCount = (uint32_t)binds->buffers.count,
                              .pBufferBinds = binds->buffers.items,
                              .imageOpaqueBindCount = (uint32_t)binds->tails.count,
                              .pImageOpaqueBinds = binds->tails.items,
                              .imageBindCount = (uint32_t)binds->images.count,
                              .pImageBinds = binds->images.items};
}

void churn_binds_free(sparse_binds *binds) {
    array_free(&binds->buffers);
    array_free(&binds->images);
    array_free(&binds->tails);
    array_free(&binds->buffer_ranges);
    array_free(&binds->tail_ranges);
    array_free(&binds->tiles);
}
