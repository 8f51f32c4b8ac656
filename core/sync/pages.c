#include "sync/pages.h"

static uint64_t tiles_in_layer(const tiled_mip *mip) {
    return (uint64_t)mip->columns * mip->rows;
}

page_corner churn_page_corner(const history *texture, uint64_t page) {
    const page_map *map = texture->pages;
    uint32_t level = 0;
    while (level < map->mip_tail && map->mips[level + 1].first_page <= page)
        level++;
    const tiled_mip *mip = &map->mips[level];
    uint64_t in_mip = page - mip->first_page;
    if (level == map->mip_tail) return (page_corner){.mip = level, .layer = (uint32_t)in_mip};
    uint32_t in_layer = (uint32_t)(in_mip % tiles_in_layer(mip));
    return (page_corner){level, (uint32_t)(in_mip / tiles_in_layer(mip)),
                         in_layer % mip->columns * map->tile_width,
                         in_layer / mip->columns * map->tile_height};
}

uint64_t churn_page_at(const page_map *map, page_corner texel) {
    if (texel.mip >= map->mip_tail)
        return map->mips[map->mip_tail].first_page + (map->single_tail ? 0 : texel.layer);
    const tiled_mip *mip = &map->mips[texel.mip];
    return mip->first_page + texel.layer * tiles_in_layer(mip) +
           (uint64_t)(texel.y / map->tile_height) * mip->columns + texel.x / map->tile_width;
}

static uint64_t page_of_byte(const history *subject, uint64_t byte) {
    const page_map *map = subject->pages;
    const subresource_table *table = subject->subresources;
    if (!table) return byte / map->page_size;
    subresource_range one = churn_subresources_at(table, (byte_range){byte, byte + 1});
    page_corner corner = {.mip = one.begin / table->layers, .layer = one.begin % table->layers};
    if (corner.mip < map->mip_tail) {
        uint64_t offset = byte - churn_subresource_bytes(table, one).begin;
        uint64_t row_bytes = map->mips[corner.mip].row_bytes;
        corner.x = (uint32_t)(offset % row_bytes / map->tile_row_bytes) * map->tile_width;
        corner.y = (uint32_t)(offset / row_bytes / map->tile_rows) * map->tile_height;
    }
    return churn_page_at(map, corner);
}

page_range churn_pages_of(const history *subject, byte_range bytes) {
    return (page_range){page_of_byte(subject, bytes.begin), page_of_byte(subject, bytes.end - 1) + 1};
}
