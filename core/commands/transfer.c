#include "commands/transfer.h"

#include "base/math.h"
#include "commands/list.h"

churn_queue churn_copy_queue(const resource *res) {
    bool special = is_texture(res) && (is_depth_stencil(res->shape.format) || res->shape.samples > 1);
    return special ? CHURN_GRAPHICS : CHURN_TRANSFER;
}

static bool check_depth_queue(churn_resources *resources, churn_queue queue, const resource *res) {
    return queue == CHURN_GRAPHICS || !is_texture(res) || !is_depth_stencil(res->shape.format) ||
           FAIL_ON(resources, &res->object->label, CHURN_UNSUPPORTED,
                   "%s is %s: only dev.graphics can fill depth and stencil, or copy them to and from buffers",
                   NAME_OF(resources, &res->object->label), res->shape.format->name);
}

bool churn_check_copyable(churn_resources *resources, churn_queue queue, const resource *res) {
    if (res->shape.samples > 1) {
        return FAIL_ON(resources, &res->object->label, CHURN_UNSUPPORTED,
                       "%s is multisample, so its bytes cannot be copied to or from a buffer or the host",
                       NAME_OF(resources, &res->object->label));
    }
    return check_depth_queue(resources, queue, res);
}

uint32_t churn_offset_alignment(const texture_shape *shape, churn_aspect aspect) {
    uint32_t bytes = shape->format ? churn_plane_bytes(shape->format, aspect) : 16;
    return bytes % 4 == 0 ? bytes : bytes % 2 == 0 ? 2 * bytes : 4 * bytes;
}

bool churn_resolve_upload(churn_resources *resources, const resource *res, uint64_t size,
                          const churn_region *given, churn_region *out) {
    if (!size) return FAIL(resources, CHURN_INVALID_ARGUMENT, "there are no bytes to upload");
    churn_region wanted = *given;
    if (!wanted.size) wanted.size = size;
    if (!churn_resolve_box(resources, res, &wanted, out)) return false;
    // Strided bytes may be a window on a larger image, so they may go on after the region.
    uint64_t needed = churn_host_layout(&res->shape, out).span;
    return size == needed || (size > needed && (out->row_stride || out->slice_stride)) ||
           FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                   "that region of %s takes %" PRIu64 " bytes, but %" PRIu64 " were given",
                   NAME_OF(resources, &res->object->label), needed, size);
}

bool churn_cmd_upload(churn_list *list, churn_handle handle, const void *bytes, uint64_t size,
                      const churn_region *region) {
    churn_resources *resources = list->resources;
    const resource *res = churn_operand(list, handle);
    churn_region box;
    if (!res || !churn_check_copyable(resources, list->queue, res) ||
        !churn_require_usage(resources, res, CHURN_TRANSFER_DST, "an upload") ||
        !churn_resolve_upload(resources, res, size, region, &box) || !churn_list_reserve(list, 1, 1, 1))
        return false;

    staged copy = {0};
    if (!list->stages_at_submit) {
        churn_list_take_staging(list);
        host_layout layout = churn_host_layout(&res->shape, &box);
        if (!churn_staging_take(&list->pool->staging, &list->chunks, layout.packed,
                                churn_offset_alignment(&res->shape, box.aspect), &copy))
            return false;
        churn_pack_rows(&layout, staged_bytes(copy), bytes);
    }
    command *cmd = churn_list_add(list, OP_UPLOAD, handle);
    churn_list_add_region(list, &box);
    cmd->upload.source = bytes;
    cmd->upload.copy = copy;
    churn_list_use_region(list, res, &box, CHURN_TRANSFER_WRITE);
    return true;
}

bool churn_cmd_download(churn_list *list, churn_handle handle, const churn_region *region,
                        churn_result **out) {
    churn_resources *resources = list->resources;
    const resource *res = churn_operand(list, handle);
    churn_region box;
    if (!res || !churn_check_copyable(resources, list->queue, res) ||
        !churn_require_usage(resources, res, CHURN_TRANSFER_SRC, "a download") ||
        !churn_resolve_box(resources, res, region, &box))
        return false;
    host_layout layout = churn_host_layout(&res->shape, &box);
    if (layout.span - layout.packed > CHURN_GIB)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "these strides leave more than 1 GiB of gaps in the download");

    bool gaps = box.row_stride || box.slice_stride;
    *out = churn_list_reserve(list, 1, 1, 1) ? churn_result_of_bytes(&list->pool->results, layout.span, gaps)
                                             : NULL;
    if (!*out) return false;
    churn_list_add(list, OP_DOWNLOAD, handle)->result = *out;
    (*out)->references++;
    churn_list_add_region(list, &box);
    churn_list_use_region(list, res, &box, CHURN_TRANSFER_READ);
    return true;
}

bool churn_cmd_fill(churn_list *list, churn_handle handle, uint64_t seed) {
    const resource *res = churn_operand(list, handle);
    if (!res || !check_depth_queue(list->resources, list->queue, res)) return false;
    if (res->shape.samples > 1 && list->queue == CHURN_TRANSFER)
        return FAIL_ON(list->resources, &res->object->label, CHURN_UNSUPPORTED,
                       "a multisample texture is filled by a clear, which dev.transfer lacks");
    if (!churn_list_reserve(list, 1, 1, 0)) return false;
    churn_list_add(list, OP_FILL, handle)->seed = seed;
    churn_region whole = churn_whole_range(res);
    churn_list_use_region(list, res, &whole, CHURN_TRANSFER_WRITE)->fills = true;
    return true;
}
