// Chooses the route by which a resource is filled with the pattern, summed or verified.
#include "encode/encoder.h"
#include "gpu/pattern.h"

// For less than this in a list, the two barriers around a dispatch cost more than staging the pattern.
#define LEAST_BYTES_FOR_A_SHADER (256 * CHURN_KIB)

bool churn_worth_filling_by_shader(const churn_gpu *gpu, const churn_list *list) {
    const command_sequence *recorded = &list->recorded;
    uint64_t bytes = 0;
    for (size_t i = 0; gpu->shaders_beat_copies && i < recorded->commands.count; i++) {
        const command *cmd = &recorded->commands.items[i];
        if (cmd->op == OP_FILL) bytes += first_use_of(recorded, cmd)->resource->size;
    }
    return bytes >= LEAST_BYTES_FOR_A_SHADER;
}

static shader_range whole_buffer(const encoder *enc, const resource *buffer, uint64_t seed) {
    shader_range all = churn_byte_range(churn_vk_resource_address(enc->gpu, &buffer->vk), buffer->size);
    all.first.key = churn_pattern_key(seed);
    return all;
}

bool churn_encode_fill(encoder *enc, const command *cmd) {
    resource *res = first_resource(enc, cmd);
    if (res->shape.samples > 1) {
        churn_encode_clear(enc, res, cmd->seed);
        return true;
    }
    enc->uploaded += res->size;
    if (!enc->fills_by_shader) return churn_fill_through_staging(enc, res, cmd->seed);
    if (!is_texture(res)) {
        shader_range all = whole_buffer(enc, res, cmd->seed);
        enc->ranges_replace_transfers = true;
        return churn_add_range(enc, KERNEL_FILL_BYTES, &all);
    }
    if (churn_shader_writes_exactly(enc->gpu, res, enc->layouts))
        return churn_fill_texels(enc, res, cmd->seed);
    return churn_fits_scratch(&res->shape) ? churn_encode_through_scratch(enc, cmd, res)
                                           : churn_fill_through_staging(enc, res, cmd->seed);
}

inspection_route churn_inspection_route(const churn_gpu *gpu, const resource *res, opcode op) {
    if (res->shape.samples > 1) return ROUTE_SAMPLES;
    if (!gpu->shaders_beat_copies) return ROUTE_STAGING;
    if (!is_texture(res)) return ROUTE_BYTES;
    // A checksum adds up whole words, which may span the rows or the mips of smaller texels.
    bool whole_words = op == OP_VERIFY || res->shape.format->block_bytes >= 4;
    if (whole_words && churn_shader_reads_exactly(&res->shape)) return ROUTE_TEXELS;
    return churn_fits_scratch(&res->shape) ? ROUTE_SCRATCH : ROUTE_STAGING;
}

bool churn_encode_inspection(encoder *enc, const command *cmd) {
    resource *res = first_resource(enc, cmd);
    switch (churn_inspection_route(enc->gpu, res, cmd->op)) {
    case ROUTE_SAMPLES: return churn_inspect_samples(enc, cmd, res);
    case ROUTE_TEXELS: return churn_inspect_texels(enc, cmd, res);
    case ROUTE_SCRATCH: return churn_encode_through_scratch(enc, cmd, res);
    case ROUTE_STAGING: return churn_inspect_through_staging(enc, cmd, res);
    case ROUTE_BYTES: break;
    }
    shader_range all = whole_buffer(enc, res, cmd->seed);
    all.result = cmd->result;
    all.entry = cmd->entry;
    return churn_add_range(enc, cmd->op == OP_SUM ? KERNEL_SUM_BYTES : KERNEL_VERIFY_BYTES, &all);
}
