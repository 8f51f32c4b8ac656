// From a script's regions to pages, and back.
#include "resource/region.h"
#include "resource/sparse.h"

bool churn_is_mip_tail(const resource *res, uint64_t page) {
    const page_map *map = &res->sparse->map;
    return is_texture(res) && page >= map->mips[map->mip_tail].first_page;
}

uint64_t churn_size_of_page(const resource *res, uint64_t page) {
    return churn_is_mip_tail(res, page) ? res->sparse->tail_size : res->sparse->map.page_size;
}

static bool next_in_mip_tail(const resource *texture, page_corner corner, churn_region *box) {
    const texture_shape *shape = &texture->shape;
    if (box->mips) {
        bool has_next_layer = texture->sparse->map.single_tail && box->layer + 1 < shape->layers;
        corner.mip = has_next_layer ? box->mip : box->mip + 1;
        if (has_next_layer) corner.layer = box->layer + 1;
    }
    if (corner.mip == shape->mips) return false;
    *box = churn_whole_plane(shape, corner.mip, corner.layer, first_aspect(shape->format));
    return true;
}

bool churn_next_box(const resource *res, page_range run, churn_region *box) {
    const page_map *map = &res->sparse->map;
    if (churn_is_mip_tail(res, run.begin))
        return next_in_mip_tail(res, churn_page_corner(&res->history, run.begin), box);
    if (box->size || box->mips) return false;
    if (!is_texture(res)) {
        box->offset = run.begin * map->page_size;
        box->size = min_u64(run.end * map->page_size, res->size) - box->offset;
        return true;
    }
    page_corner corner = churn_page_corner(&res->history, run.begin);
    *box = churn_whole_plane(&res->shape, corner.mip, corner.layer, first_aspect(res->shape.format));
    box->x = corner.x;
    box->y = corner.y;
    box->width = (uint32_t)min_u64((run.end - run.begin) * map->tile_width, box->width - corner.x);
    box->height = (uint32_t)min_u64(map->tile_height, box->height - corner.y);
    return true;
}

// A count of 0 reaches to the edge. One that goes past the edge is left to the check of the bounds.
static bool in_whole_pages(uint64_t first, uint64_t count, uint64_t edge, uint64_t page) {
    return first % page == 0 && (count % page == 0 || first >= edge || count >= edge - first);
}

static bool find_buffer_pages(churn_resources *resources, const resource *buffer, const churn_region *region,
                              bool exactly, page_ranges *out) {
    uint64_t page_size = buffer->sparse->map.page_size;
    churn_region range;
    if (!churn_resolve_range(resources, buffer, region, &range)) return false;
    if (exactly && !in_whole_pages(range.offset, range.size, buffer->size, page_size)) {
        return FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_ARGUMENT,
                       "bytes %" PRIu64 " to %" PRIu64 " of %s are not whole pages: a region starts on a "
                       "multiple of its page_size, %" PRIu64 ", and ends on one or at the buffer's end",
                       range.offset, range.offset + range.size - 1,
                       NAME_OF(resources, &buffer->object->label), page_size);
    }
    byte_range bytes = {range.offset, range.offset + range.size};
    return array_push(out, churn_pages_of(&buffer->history, bytes)) || NO_MEMORY(resources);
}

static bool check_whole_tiles(churn_resources *resources, const resource *texture, const churn_region *box) {
    const page_map *map = &texture->sparse->map;
    const object_label *label = &texture->object->label;
    churn_region edge = churn_whole_plane(&texture->shape, box->mip, 0, box->aspect);
    bool in_tail = box->mip >= map->mip_tail;
    if (in_whole_pages(box->x, box->width, edge.width, in_tail ? edge.width : map->tile_width) &&
        in_whole_pages(box->y, box->height, edge.height, in_tail ? edge.height : map->tile_height))
        return true;
    if (in_tail)
        return FAIL_ON(
            resources, label, CHURN_INVALID_ARGUMENT,
            "mip %u of %s is in its mip tail, which is bound whole: leave out x, y, width and height",
            box->mip, NAME_OF(resources, label));
    return FAIL_ON(
        resources, label, CHURN_INVALID_ARGUMENT,
        "that region of %s is not whole pages: it must start on a tile of %u x %u texels, and end on "
        "one or at the edge of mip %u, which is %u x %u",
        NAME_OF(resources, label), map->tile_width, map->tile_height, box->mip, edge.width, edge.height);
}

static bool add_tiles(const page_map *map, const churn_region *box, uint32_t layer, page_ranges *out) {
    bool in_tail = box->mip >= map->mip_tail;
    for (uint32_t y = box->y - box->y % map->tile_height; y < box->y + box->height; y += map->tile_height) {
        uint64_t first = churn_page_at(map, (page_corner){box->mip, layer, box->x, y});
        uint64_t last = churn_page_at(map, (page_corner){box->mip, layer, box->x + box->width - 1, y});
        // The pages come in order, and several mips and layers may share a tail.
        if (in_tail && out->count && first < out->items[out->count - 1].end) return true;
        if (!array_push(out, (page_range){first, last + 1})) return false;
    }
    return true;
}

static bool find_texture_pages(churn_resources *resources, const resource *texture,
                               const churn_region *region, bool exactly, page_ranges *out) {
    churn_region range;
    if (!churn_resolve_range(resources, texture, region, &range)) return false;
    if (range.mips > 1 && has_box(region))
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a region with x, y, width or height lies in one mip");
    for (uint32_t mip = range.mip; mip < range.mip + range.mips; mip++) {
        churn_region given = *region, box;
        given.mip = mip;
        if ((exactly && !check_whole_tiles(resources, texture, &given)) ||
            !churn_resolve_box(resources, texture, &given, &box))
            return false;
        for (uint32_t layer = range.layer; layer < range.layer + range.layers; layer++)
            if (!add_tiles(&texture->sparse->map, &box, layer, out)) return NO_MEMORY(resources);
    }
    return true;
}

bool churn_find_pages(churn_resources *resources, const resource *res, const churn_region *region,
                      bool exactly, page_ranges *out) {
    if (!res->sparse)
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                       "%s has no pages: add sparse = true at %s", NAME_OF(resources, &res->object->label),
                       WHERE(resources, res->object->label.site));
    return is_texture(res) ? find_texture_pages(resources, res, region, exactly, out)
                           : find_buffer_pages(resources, res, region, exactly, out);
}

bool churn_is_resident(churn_resources *resources, churn_handle handle, const churn_region *region,
                       bool *out) {
    const resource *res = churn_find_resource(resources, handle);
    *out = true;
    if (!res) return false;
    if (!res->sparse) return churn_resolve_range(resources, res, region, &(churn_region){0});
    page_ranges touched = {0};
    bool found = churn_find_pages(resources, res, region, false, &touched);
    for (size_t i = 0; *out && i < touched.count; i++)
        *out = !next_gap(&res->sparse->map.bound, touched.items[i], &(page_range){0});
    array_free(&touched);
    return found;
}
