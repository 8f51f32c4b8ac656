// Ranges of buffers and textures wait here, so that one dispatch serves many. Each is cut into pieces, one
// for each workgroup, and the kernel finds the list of pieces in staging.
#include "base/math.h"
#include "encode/encoder.h"

// Enough pieces keep a large GPU busy to the end; more only lengthen the list, which the GPU reads across the
// bus. The cap keeps a CPU device under its limit on a shader's loop iterations.
#define SMALLEST_PIECE (16 * CHURN_KIB)
#define LARGEST_PIECE (256 * CHURN_KIB)
enum { PIECES_WANTED = 8192, MAX_GROUPS = 65535 };

shader_range churn_byte_range(VkDeviceAddress address, uint64_t size) {
    return (shader_range){.size = size,
                          .first.buffer = {.address = address, .masks = churn_word_masks(NULL, 0)}};
}

bool churn_add_range(encoder *enc, kernel_id id, const shader_range *range) {
    if (!array_push(&enc->ranges[id], *range)) return NO_MEMORY(enc);
    enc->has_ranges = true;
    return true;
}

// The pieces of one kernel's ranges, as they are written and dispatched.
typedef struct {
    kernel_id kernel;
    uint64_t piece_size;
    staged pieces, reports;
    uint64_t written, dispatched;
    // The images of the pieces that are written but not yet dispatched.
    VkDescriptorImageInfo sources[MAX_TEXTURE_SLOTS], targets[MAX_TEXTURE_SLOTS];
    uint32_t slots_used;
} piece_list;

static bool bind_images(encoder *enc, piece_list *list) {
    // Every descriptor of an array must be valid, even one that no piece uses.
    for (uint32_t slot = list->slots_used; slot < enc->gpu->texture_slots; slot++) {
        list->sources[slot] = list->sources[0];
        list->targets[slot] = list->targets[0];
    }
    list->slots_used = 0;
    return churn_bind_descriptors(
        enc, (VkWriteDescriptorSet[]){{.pImageInfo = list->sources}, {.pImageInfo = list->targets}});
}

static bool dispatch_written(encoder *enc, piece_list *list) {
    if (list->slots_used && !bind_images(enc, list)) return false;
    while (list->dispatched < list->written) {
        uint64_t first = list->dispatched, groups = min_u64(list->written - first, MAX_GROUPS);
        kernel_arguments arguments = {.reports = staged_address(list->reports) + first * sizeof(uint32_t),
                                      .pieces = staged_address(list->pieces) + first * sizeof(piece)};
        churn_dispatch(enc, &arguments, (uint32_t)groups);
        list->dispatched += groups;
    }
    return true;
}

// Puts the range's images in the last slot in use. If all slots are taken, it dispatches first.
static bool take_slot(encoder *enc, piece_list *list, const shader_range *range) {
    uint32_t used = list->slots_used;
    if (used && list->sources[used - 1].imageView == range->source &&
        list->targets[used - 1].imageView == range->target)
        return true;
    if (used == enc->gpu->texture_slots && !dispatch_written(enc, list)) return false;
    uint32_t slot = list->slots_used++;
    list->sources[slot] = (VkDescriptorImageInfo){VK_NULL_HANDLE, range->source, VK_IMAGE_LAYOUT_GENERAL};
    list->targets[slot] = (VkDescriptorImageInfo){VK_NULL_HANDLE, range->target, VK_IMAGE_LAYOUT_GENERAL};
    return true;
}

static bool expect_reports(encoder *enc, const piece_list *list, const shader_range *range) {
    bool sums = list->kernel == KERNEL_SUM_BYTES ||
                (list->kernel >= KERNEL_SUM_TEXELS && list->kernel < KERNEL_VERIFY_TEXELS);
    readback pending = {.kind = sums ? READBACK_SUM : READBACK_DIFFERENCE,
                        .result = range->result,
                        .at = range->entry,
                        .data = staged_bytes(list->reports) + list->written * sizeof(uint32_t),
                        .reports = {.count = divide_up(range->size, list->piece_size),
                                    .base = range->position,
                                    .step = list->piece_size,
                                    .scale = 1}};
    return churn_encoder_read_back(enc, pending);
}

static bool write_pieces(encoder *enc, piece_list *list, const shader_range *range) {
    bool of_texture = range->source || range->target;
    if ((of_texture && !take_slot(enc, list, range)) || (range->result && !expect_reports(enc, list, range)))
        return false;
    piece *pieces = (piece *)staged_bytes(list->pieces);
    for (uint64_t at = 0; at < range->size; at += list->piece_size) {
        piece next = range->first;
        next.size = (uint32_t)min_u64(list->piece_size, range->size - at);
        next.first_word = (uint32_t)((range->position + at) / 4);
        next.first_byte = range->position % 4;
        if (of_texture) {
            next.texture.slot = list->slots_used - 1;
            next.texture.first_texel = (uint32_t)(at / next.texture.texel_bytes);
        } else {
            next.buffer.address += at;
            if (next.buffer.destination) next.buffer.destination += at;
        }
        pieces[list->written++] = next;
    }
    return true;
}

static uint64_t choose_piece_size(const shader_ranges *ranges) {
    uint64_t bytes = 0, piece_size = SMALLEST_PIECE;
    for (size_t i = 0; i < ranges->count; i++)
        bytes += ranges->items[i].size;
    while (piece_size < LARGEST_PIECE && piece_size * PIECES_WANTED < bytes)
        piece_size *= 2;
    return piece_size;
}

static bool dispatch_ranges(encoder *enc, kernel_id id) {
    shader_ranges *ranges = &enc->ranges[id];
    // In a draw, one invocation does all of a piece.
    piece_list list = {.kernel = id,
                       .piece_size =
                           enc->stage == IN_COMPUTE_SHADER ? choose_piece_size(ranges) : SMALLEST_PIECE};
    uint64_t count = 0;
    for (size_t i = 0; i < ranges->count; i++)
        count += divide_up(ranges->items[i].size, list.piece_size);

    // churn_encoder_take_staging() could start another batch, but the ranges' views and scratch belong to
    // this one.
    staging *host = enc->batches->staging;
    if (!churn_staging_take(host, &enc->batch->chunks, count * sizeof(piece), sizeof(piece), &list.pieces) ||
        !churn_staging_take(host, &enc->batch->chunks, count * sizeof(uint32_t), sizeof(uint32_t),
                            &list.reports) ||
        !churn_use_kernel(enc, id))
        return false;
    for (size_t i = 0; i < ranges->count; i++)
        if (!write_pieces(enc, &list, &ranges->items[i])) return false;
    ranges->count = 0;
    return dispatch_written(enc, &list);
}

bool churn_flush_ranges(encoder *enc) {
    if (!enc->has_ranges) return true;
    if (enc->ranges_replace_transfers) churn_begin_dispatch_as_transfer(enc);
    for (kernel_id id = 0; id < PIECE_KERNELS; id++)
        if (enc->ranges[id].count && !dispatch_ranges(enc, id)) return false;
    if (enc->ranges_replace_transfers) churn_end_dispatch_as_transfer(enc);
    enc->has_ranges = enc->ranges_replace_transfers = false;
    return true;
}
