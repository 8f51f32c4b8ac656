// The pages of a sparse resource: which bytes each holds, and which are bound.
//
// A buffer's pages are numbered by offset. A texture's *tiles* are numbered by mip, layer, row and column,
// and after them comes the mip tail of each layer, or the one that all layers share. A tail counts as one
// page, whatever its size.
//
// Vulkan orders a bind or an unbind with nothing, not even with the work of its own queue. So of the rules in
// rules.h only the first applies to it: one of the two must have finished.
#ifndef CHURN_SYNC_PAGES_H
#define CHURN_SYNC_PAGES_H

#include "sync/history.h"

// Numbers of pages. It is the type of a range of bytes so that a span_map can hold it.
typedef byte_range page_range;

typedef struct {
    uint64_t first_page;
    uint64_t row_bytes;     // of one row of texel blocks
    uint32_t columns, rows; // of tiles
} tiled_mip;

struct page_map {
    uint64_t page_size, count;
    span_map bound;        // each span has the bind that made those pages resident
    span_map unbound;      // and here the unbind since which they are not
    bool starts_undefined; // a new page may not be read before it is written

    // The rest is for a texture.
    uint32_t tile_width, tile_height; // in texels
    uint32_t tile_rows;               // of texel blocks
    uint64_t tile_row_bytes;
    uint32_t mip_tail; // the first mip of the tail, or the number of mips if there is no tail
    bool single_tail;
    tiled_mip mips[MAX_MIPS + 1]; // the one at `mip_tail` has only the `first_page` of the tails
};

// Where a texture's page begins.
typedef struct {
    uint32_t mip, layer, x, y;
} page_corner;

page_corner churn_page_corner(const history *texture, uint64_t page);
// The page that holds that texel.
uint64_t churn_page_at(const page_map *map, page_corner texel);
// Of a texture, the bytes must lie within one row, or else be whole rows.
page_range churn_pages_of(const history *subject, byte_range bytes);

#endif
