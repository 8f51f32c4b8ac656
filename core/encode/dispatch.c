// Dispatches, and the one that serves any number of buffer ranges.
#include "base/math.h"
#include "encode/encoder.h"

// A piece is one group's work. Enough of them keep a large GPU busy to the end; more only lengthen the list,
// which the GPU reads across the bus. The cap keeps a CPU device under its limit on a shader's loop
// iterations.
#define LEAST_PIECE (16 * CHURN_KIB)
#define LARGEST_PIECE (256 * CHURN_KIB)
enum {
    PIECES_WANTED = 8192,
    COPY_PIECES_WANTED = 65536, // a copy reports nothing back, and runs a tenth faster in small pieces
    MOST_GROUPS = 65535,
};

bool churn_use_kernel(encoder *enc, kernel_id id) {
    const kernel *wanted = churn_kernel(GPU_OF(enc), id);
    if (wanted && wanted != enc->bound)
        enc->vk->vkCmdBindPipeline(enc->commands, VK_PIPELINE_BIND_POINT_COMPUTE, wanted->pipeline);
    enc->bound = wanted;
    return wanted;
}

void churn_dispatch(encoder *enc, const kernel_arguments *arguments, uint32_t groups) {
    enc->vk->vkCmdPushConstants(enc->commands, enc->bound->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof *arguments, arguments);
    enc->vk->vkCmdDispatch(enc->commands, groups, 1, 1);
}

bool churn_add_range(encoder *enc, kernel_id id, shader_range range) {
    if (id != enc->range_kernel && !churn_flush_ranges(enc)) return false;
    enc->range_kernel = id;
    // Most lists that have many ranges have one for each use.
    if (!array_reserve(&enc->ranges, enc->ranges.capacity ? 1 : enc->list->recorded.uses.count + 1))
        return NO_MEMORY(enc);
    *array_next(&enc->ranges) = range;
    return true;
}

static bool write_pieces(encoder *enc, uint64_t piece_size, staged room, uint64_t list_size) {
    piece *pieces = (piece *)staged_bytes(room);
    uint8_t *reports = staged_bytes(room) + list_size;
    for (const shader_range *range = enc->ranges.items; range < enc->ranges.items + enc->ranges.count;
         range++) {
        uint64_t count = divide_up(range->size, piece_size);
        readback pending = {.kind =
                                enc->range_kernel == KERNEL_SUM_PIECES ? READBACK_SUM : READBACK_DIFFERENCE,
                            .result = range->result,
                            .at = range->entry,
                            .data = reports,
                            .reports = {count, range->position, piece_size, 1}};
        if (range->result && !churn_encoder_read_back(enc, pending)) return false;
        reports += count * sizeof(uint32_t);
        for (uint64_t at = 0; at < range->size; at += piece_size) {
            *pieces++ = (piece){.address = range->address + at,
                                .destination = range->destination ? range->destination + at : 0,
                                .size = (uint32_t)min_u64(piece_size, range->size - at),
                                .first_word = (uint32_t)((range->position + at) / 4),
                                .key = range->key};
        }
    }
    return true;
}

bool churn_flush_ranges(encoder *enc) {
    if (!enc->ranges.count) return true;
    uint64_t bytes = 0, count = 0, piece_size = LEAST_PIECE;
    for (size_t i = 0; i < enc->ranges.count; i++)
        bytes += enc->ranges.items[i].size;
    uint64_t wanted = enc->range_kernel == KERNEL_COPY_PIECES ? COPY_PIECES_WANTED : PIECES_WANTED;
    while (piece_size < LARGEST_PIECE && piece_size * wanted < bytes)
        piece_size *= 2;
    for (size_t i = 0; i < enc->ranges.count; i++)
        count += divide_up(enc->ranges.items[i].size, piece_size);

    staged room;
    uint64_t list_size = count * sizeof(piece);
    if (!churn_encoder_stage(enc, list_size + count * sizeof(uint32_t), sizeof(piece), &room) ||
        !write_pieces(enc, piece_size, room, list_size) || !churn_use_kernel(enc, enc->range_kernel))
        return false;
    for (uint64_t first = 0; first < count; first += MOST_GROUPS) {
        kernel_arguments arguments = {.reports = staged_address(room) + list_size + first * sizeof(uint32_t),
                                      .pieces = staged_address(room) + first * sizeof(piece)};
        churn_dispatch(enc, &arguments, (uint32_t)min_u64(count - first, MOST_GROUPS));
    }
    enc->ranges.count = 0;
    return true;
}

bool churn_shader_may_transfer(const encoder *enc) {
    return enc->gpu->moves_by_shader && enc->list->queue != CHURN_TRANSFER;
}

bool churn_flush_as_transfer(encoder *enc) {
    if (!enc->ranges.count) return true;
    churn_memory_barrier(enc, CHURN_TRANSFER_READ, CHURN_SHADER_READ | CHURN_SHADER_WRITE);
    if (!churn_flush_ranges(enc)) return false;
    churn_memory_barrier(enc, CHURN_SHADER_WRITE, CHURN_TRANSFER_WRITE);
    return true;
}
