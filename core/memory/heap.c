#include "memory/heap.h"

#include "base/math.h"
#include "device/device.h"

bool churn_create_heap(churn_device *dev, const churn_heap_desc *desc, churn_handle *out) {
    if (!desc->size) return FAIL(dev, CHURN_INVALID_ARGUMENT, "a heap needs a size above 0");
    // A block of its own starts at offset 0, which suits every alignment and has no neighbours.
    churn_place_desc own = {
        .name = desc->name, .residency = desc->residency, .dedicated = true, .pinned = true};
    object *made = churn_object_prepare_placed(dev, CHURN_HEAP, &own, own.residency);
    if (!made) return false;
    heap *layout = calloc(1, sizeof *layout);
    if (!layout) return NO_MEMORY(dev);

    spot found;
    if (!churn_place(dev, made, &own, own.residency, &(memory_needs){desc->size, 1, UINT32_MAX, false, false},
                     &found)) {
        free(layout);
        return false;
    }
    layout->size = desc->size;
    layout->residency = own.residency;
    *out = churn_object_commit(dev, made, &layout->detail);
    churn_occupy(dev, made, &found);
    return true;
}

static const resource *guest_of(const tree_node *node) {
    return node ? CONTAINER_OF(node, resource, placement) : NULL;
}

static bool keeps_clear(churn_device *dev, const object *guest, uint64_t offset, const memory_needs *needs,
                        const resource *neighbour) {
    if (!neighbour) return true;
    uint64_t begin = neighbour->placement.key, end = begin + neighbour->placed_size;
    uint64_t gap_begin = min_u64(end, offset + needs->size), gap_end = max_u64(begin, offset);
    if (gap_begin > gap_end) {
        return FAIL_ON(
            dev, guest, CHURN_OVERLAP,
            "bytes %" PRIu64 " to %" PRIu64 " of the heap overlap %s, which %s bytes %" PRIu64 " to %" PRIu64,
            offset, offset + needs->size - 1, churn_label(dev, neighbour->object).text,
            neighbour->object->state == OBJECT_LIVE ? "holds" : "is retired but still holds", begin, end - 1);
    }
    uint64_t page = max_u64(dev->memory.profile.granularity, dev->gpu->info.memory.granularity);
    return needs->image == is_texture(neighbour) || (gap_begin - 1) / page != gap_end / page ||
           FAIL_ON(dev, guest, CHURN_MISALIGNED,
                   "at offset %" PRIu64 " it would share a page of %" PRIu64
                   " bytes (bufferImageGranularity) with %s, at "
                   "%" PRIu64 " to %" PRIu64 "; a buffer and a texture must not",
                   offset, page, churn_label(dev, neighbour->object).text, begin, end - 1);
}

bool churn_heap_admits(churn_device *dev, const object *container, const object *guest, uint64_t offset,
                       const memory_needs *needs) {
    const heap *layout = (const heap *)container->detail;
    if (!fits(offset, needs->size, layout->size)) {
        return FAIL_ON(dev, guest, CHURN_OUT_OF_BOUNDS,
                       "%" PRIu64 " bytes at offset %" PRIu64 " do not fit %s, of %" PRIu64 " bytes",
                       needs->size, offset, churn_label(dev, container).text, layout->size);
    }
    if (offset % needs->alignment) {
        return FAIL_ON(dev, guest, CHURN_MISALIGNED,
                       "offset %" PRIu64 " is not a multiple of %" PRIu64
                       ", the alignment that dev:requirements gives",
                       offset, needs->alignment);
    }
    if (!(needs->real_types >> dev->memory.pools.items[container->pool]->real_type & 1))
        return FAIL_ON(dev, guest, CHURN_UNSUPPORTED,
                       "the driver does not allow this resource in that heap's memory type");

    // Overlap is the graver fault, so the neighbour that could overlap goes first.
    const resource *last = guest_of(churn_tree_floor(layout->placements, offset + needs->size - 1));
    return keeps_clear(dev, guest, offset, needs, last) &&
           keeps_clear(dev, guest, offset, needs, guest_of(churn_tree_above(layout->placements, offset)));
}

void churn_heap_add(object *container, resource *guest, uint64_t offset, uint64_t size) {
    guest->heap = container;
    guest->placement.key = offset;
    guest->placed_size = size;
    churn_tree_insert(&((heap *)container->detail)->placements, &guest->placement);
}

void churn_heap_remove(churn_device *dev, resource *guest) {
    heap *layout = (heap *)guest->heap->detail;
    churn_tree_remove(&layout->placements, &guest->placement);
    if (!layout->placements) churn_container_emptied(dev, guest->heap);
}
