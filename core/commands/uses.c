// From a command's regions to the bytes that the checker tracks.
#include "commands/list.h"

static uint8_t layouts_for(access_type type) {
    unsigned special;
    switch (churn_access_facts[type].scope.accesses) {
    case CHURN_TRANSFER_READ: special = LAYOUT_BIT(CHURN_LAYOUT_TRANSFER_SRC); break;
    case CHURN_TRANSFER_WRITE: special = LAYOUT_BIT(CHURN_LAYOUT_TRANSFER_DST); break;
    case CHURN_SHADER_READ: special = SHADER_READ_LAYOUTS; break;
    case CHURN_ATTACHMENT: special = LAYOUT_BIT(CHURN_LAYOUT_ATTACHMENT); break;
    case CHURN_DEPTH_READ:
        special = LAYOUT_BIT(CHURN_LAYOUT_ATTACHMENT) | LAYOUT_BIT(CHURN_LAYOUT_DEPTH_READ);
        break;
    default: special = 0;
    }
    return (uint8_t)(special | LAYOUT_BIT(CHURN_LAYOUT_GENERAL));
}

static access_type type_of(const command *cmd, const resource *res, uint32_t access) {
    switch (access) {
    case 0: return ACCESS_BARRIER;
    case CHURN_TRANSFER_READ: return ACCESS_TRANSFER_READ;
    case CHURN_TRANSFER_WRITE: return ACCESS_TRANSFER_WRITE;
    case CHURN_ATTACHMENT:
        return is_texture(res) && is_depth_stencil(res->shape.format) ? ACCESS_DEPTH_WRITE
                                                                      : ACCESS_COLOR_WRITE;
    default:
        return churn_access_type(access, has_bound_operand(cmd) ? cmd->bound.stage : CHURN_STAGE_COMPUTE);
    }
}

static use *add_use(churn_list *list, const resource *res, byte_range bytes, uint32_t access) {
    access_type type = type_of(list->recording, res, access);
    list->recording->use_count++;
    use *added = array_next(&list->recorded.uses);
    *added =
        (use){.handle = handle_of(res->object), .bytes = bytes, .type = type, .layouts = layouts_for(type)};
    return added;
}

// Rows that follow each other with no gap become one.
static use *add_rows(churn_list *list, const resource *res, uint64_t offset, host_layout rows,
                     uint32_t access) {
    if (rows.row_bytes == rows.row_stride) {
        rows.row_bytes *= rows.rows;
        rows.rows = 1;
    }
    uint64_t length =
        (rows.slices - 1) * rows.slice_stride + (rows.rows - 1) * rows.row_stride + rows.row_bytes;
    use *added = add_use(list, res, (byte_range){offset, offset + length}, access);
    if (length > rows.slices * rows.rows * rows.row_bytes) {
        added->rows = (byte_rows){(uint32_t)(rows.slices * rows.rows), (uint32_t)rows.rows, rows.row_bytes,
                                  rows.row_stride, rows.slice_stride};
    }
    return added;
}

void churn_list_use_rows(churn_list *list, const resource *buffer, uint64_t offset, const host_layout *rows,
                         uint32_t access) {
    add_rows(list, buffer, offset, *rows, access);
}

// The rows of a box of texels, among those of its whole aspect.
static use *add_box(churn_list *list, const resource *texture, const churn_region *box, uint32_t access) {
    const texture_shape *shape = &texture->shape;
    uint32_t index = box->mip * shape->layers + box->layer;
    subresource_range one = {index, index + 1};
    byte_range subresource = churn_subresource_bytes(texture->history.subresources, one);

    churn_region whole_plane = churn_whole_plane(shape, box->mip, box->layer, box->aspect);
    host_layout plane = churn_host_layout(shape, &whole_plane), rows = churn_host_layout(shape, box);
    rows.row_bytes *= shape->samples;
    rows.row_stride = plane.row_stride * shape->samples;
    rows.slice_stride = plane.slice_stride * shape->samples;
    uint64_t texel_bytes = (uint64_t)churn_plane_bytes(shape->format, box->aspect) * shape->samples;
    uint64_t start = box->aspect == first_aspect(shape->format)
                         ? subresource.begin
                         : subresource.end - plane.packed * shape->samples;
    start += box->z * rows.slice_stride + box->y / shape->format->block_height * rows.row_stride +
             box->x / shape->format->block_width * texel_bytes;

    use *added = add_rows(list, texture, start, rows, access);
    added->subresources = one;
    return added;
}

static use *add_subresources(churn_list *list, const resource *texture, uint32_t first, uint32_t count,
                             uint32_t access) {
    subresource_range range = {first, first + count};
    use *added =
        add_use(list, texture, churn_subresource_bytes(texture->history.subresources, range), access);
    added->subresources = range;
    return added;
}

use *churn_list_use_region(churn_list *list, const resource *res, const churn_region *region,
                           uint32_t access) {
    if (!is_texture(res))
        return add_use(list, res, (byte_range){region->offset, region->offset + region->size}, access);
    if (region->width) return add_box(list, res, region, access);

    uint32_t layers = res->shape.layers, first = region->mip * layers + region->layer;
    if (region->layers == layers) return add_subresources(list, res, first, region->mips * layers, access);
    use *first_use = list->recorded.uses.items + list->recorded.uses.count;
    for (uint32_t mip = 0; mip < region->mips; mip++)
        add_subresources(list, res, first + mip * layers, region->layers, access);
    return first_use;
}

bool churn_list_use_pages(churn_list *list, const resource *res, page_range run, access_type type) {
    for (churn_region box = {0}; churn_next_box(res, run, &box);) {
        if (!churn_list_reserve_uses(list, 1)) return false;
        use *added = churn_list_use_region(list, res, &box, 0);
        added->type = type;
        added->layouts = UINT8_MAX;
    }
    return true;
}
