// Parts of resources: their defaults, their limits, and how their bytes lie on the host.
#ifndef CHURN_RESOURCE_REGION_H
#define CHURN_RESOURCE_REGION_H

#include "resource/resource.h"

// How a region's bytes lie in host memory or in a buffer, which is no image layout. Rows are of texel blocks.
// A buffer's region is one row.
typedef struct {
    uint64_t row_bytes, rows, slices;
    uint64_t row_stride, slice_stride;
    uint64_t packed; // the bytes without gaps
    uint64_t span;   // from the first byte to the last, with them
} host_layout;

// Bytes of a buffer, or whole subresources of a texture.
bool churn_resolve_range(churn_resources *resources, const resource *res, const churn_region *given,
                         churn_region *out);
// Bytes of a buffer, or a box of texels in one subresource.
bool churn_resolve_box(churn_resources *resources, const resource *res, const churn_region *given,
                       churn_region *out);
static inline bool has_box(const churn_region *region) {
    return region->x || region->y || region->width || region->height;
}

churn_region churn_whole_range(const resource *res);
bool churn_is_whole(const resource *res, const churn_region *range);

// A *plane* is one aspect of one subresource. It has nothing to do with multi-planar formats.
churn_region churn_whole_plane(const texture_shape *shape, uint32_t mip, uint32_t layer, churn_aspect aspect);
// Steps through the planes in the order of a texture's contents: by mip, layer, then aspect. Start from zero.
bool churn_next_plane(const texture_shape *shape, churn_region *plane);

// The bytes of one layer of a mip, with every aspect and sample.
uint64_t churn_subresource_size(const texture_shape *shape, uint32_t mip);
host_layout churn_host_layout(const texture_shape *shape, const churn_region *box);
void churn_pack_rows(const host_layout *layout, uint8_t *packed, const uint8_t *strided);
void churn_unpack_rows(const host_layout *layout, uint8_t *strided, const uint8_t *packed);

// Bytes of one resource, for finding accesses that collide within a command.
typedef struct {
    churn_handle handle;
    uint64_t begin, end;
    bool written;
} extent;

// Sorts them, and gives one that overlaps another where either is written; NULL if none does.
const extent *churn_find_collision(extent *extents, size_t count);

#endif
