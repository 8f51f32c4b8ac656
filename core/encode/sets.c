// Shaders that read and write through descriptors.
#include "base/math.h"
#include "encode/encoder.h"
#include "gpu/pattern.h"

#include <string.h>

enum { QUAD = 16, LEAST_ITEMS_A_GROUP = 4096, MOST_GROUPS = 8192 };
// A dispatch costs a CPU device 40 us. So only this many entries of a set get one each, and the small buffers
// after them share one.
enum { ENTRIES_BOUND_ON_A_CPU = 256 };
// Keeps item numbers within 32 bits, and a CPU device under its limit on a shader's loop iterations.
#define MOST_ITEMS ((uint64_t)1 << 30)

// What to do with one entry.
typedef struct {
    const command *cmd;
    const resource *res;
    const set_entry *entry;
    uint64_t index;          // in the result
    descriptor_table *table; // if the entry is in one
} task;

static bool bind_descriptor(encoder *enc, const task *work, kernel_id id, const descriptor_target *target) {
    if (!churn_use_kernel(enc, id)) return false;
    if (!work->table) return churn_bind_target(enc, target);
    VkDescriptorSet set;
    uint32_t slot = slot_at(enc->list, work->cmd, work->index);
    if (!churn_slot_descriptor_set(GPU_OF(enc), work->table, slot, enc->bound, target, &set)) return false;
    churn_bind_set(enc, set);
    return true;
}

// Dispatches over `arguments.count` items. A reading kernel's reports go to the task's result.
static bool run_kernel(encoder *enc, const task *work, kernel_id id, const descriptor_target *target,
                       kernel_arguments arguments, readback pending) {
    arguments.per_group =
        (uint32_t)max_u64(LEAST_ITEMS_A_GROUP, align_up(arguments.count / MOST_GROUPS, LEAST_ITEMS_A_GROUP));
    uint32_t groups = (uint32_t)divide_up(arguments.count, arguments.per_group);
    if (work->cmd->result) {
        staged reports;
        if (!churn_staging_take(enc->batches->staging, &enc->batch->chunks, groups * sizeof(uint32_t),
                                sizeof(uint32_t), &reports))
            return false;
        arguments.reports = staged_address(reports);
        pending.result = work->cmd->result;
        pending.at = work->index;
        pending.data = staged_bytes(reports);
        pending.reports.count = groups;
        if (!churn_encoder_read_back(enc, pending)) return false;
    }
    if (!bind_descriptor(enc, work, id, target)) return false;
    churn_dispatch(enc, &arguments, groups);
    return true;
}

typedef struct {
    kernel_id kernel;
    uint64_t alignment, chunk;
} binding_rules;

static binding_rules rules_for(const VkPhysicalDeviceLimits *limits, const task *work) {
    if (work->entry->role == CHURN_UNIFORM)
        return (binding_rules){KERNEL_READ_UNIFORM, limits->minUniformBufferOffsetAlignment, UNIFORM_CHUNK};
    if (work->entry->role == CHURN_TEXEL)
        return (binding_rules){KERNEL_READ_TEXEL, limits->minTexelBufferOffsetAlignment,
                               (uint64_t)limits->maxTexelBufferElements * QUAD};
    return (binding_rules){work->cmd->op == OP_WRITE ? KERNEL_WRITE_STORAGE : KERNEL_READ_STORAGE,
                           limits->minStorageBufferOffsetAlignment, limits->maxStorageBufferRange};
}

// A descriptor takes whole quads from an aligned offset. What is left over is reached by its address, so that
// no byte outside the range is touched.
static bool encode_buffer(encoder *enc, const task *work) {
    const set_entry *entry = work->entry;
    binding_rules rules = rules_for(&enc->gpu->limits, work);
    uint64_t chunk = align_down(min_u64(rules.chunk, CHURN_GIB), UNIFORM_CHUNK);
    bool crowded = enc->gpu->cpu && work->index >= ENTRIES_BOUND_ON_A_CPU && entry->size < UNIFORM_CHUNK;
    uint64_t bound = crowded || entry->offset % rules.alignment ? 0 : align_down(entry->size, QUAD);
    uint32_t key = churn_pattern_key(work->cmd->seed);
    for (uint64_t at = 0; at < bound; at += chunk) {
        descriptor_target target = {
            .bytes = {work->res->vk.buffer, entry->offset + at, min_u64(chunk, bound - at)}};
        kernel_arguments arguments = {
            .count = (uint32_t)(target.bytes.range / QUAD), .first = (uint32_t)(at / 4), .key = key};
        if (!run_kernel(enc, work, rules.kernel, &target, arguments, (readback){.kind = READBACK_SUM}))
            return false;
    }
    if (bound == entry->size) return true;
    VkDeviceAddress address = churn_vk_resource_address(enc->gpu, &work->res->vk) + entry->offset;
    shader_range rest = churn_byte_range(address + bound, entry->size - bound);
    rest.position = bound;
    rest.first.key = key;
    rest.result = work->cmd->result;
    rest.entry = work->index;
    return churn_add_range(enc, work->cmd->op == OP_WRITE ? KERNEL_FILL_BYTES : KERNEL_SUM_BYTES, &rest);
}

// `planes` is some layers of one mip and aspect, all in that layout; `first` counts the texels before them.
static bool encode_planes(encoder *enc, const task *work, const churn_region *planes, uint8_t layout,
                          uint64_t *first) {
    static const VkImageViewType view_types[] = {VK_IMAGE_VIEW_TYPE_1D_ARRAY, VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                                 VK_IMAGE_VIEW_TYPE_3D};
    const texture_shape *shape = &work->res->shape;
    const format_facts *format = work->entry->format;
    bool writing = work->cmd->op == OP_WRITE;
    image_view_desc desc = {
        .image = work->res->vk.image,
        .type = view_types[shape->type],
        .format = writing ? churn_raw_format(format) : format->vk,
        .usage = writing ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT,
        .range = {vk_aspect(planes->aspect), planes->mip, 1, planes->layer, planes->layers}};
    descriptor_target target = {.image = desc, .layout = churn_vk_layout(work->res, layout)};

    uint32_t texel_bytes = churn_plane_bytes(format, planes->aspect);
    kernel_arguments arguments = {
        .count = planes->width * planes->height * planes->depth * planes->layers * shape->samples,
        .first = (uint32_t)*first,
        .key = writing ? churn_pattern_key(work->cmd->seed) : work->cmd->op == OP_VERIFY,
        .width = planes->width,
        .height = planes->height,
        .samples = shape->samples};
    readback pending = {.kind = READBACK_SUM};
    if (work->cmd->op == OP_VERIFY) {
        sample_pattern pattern = churn_sample_pattern(format, planes->aspect, work->cmd->seed);
        memcpy(arguments.expected, pattern.values, sizeof arguments.expected);
        memcpy(arguments.tolerance, pattern.tolerance, sizeof arguments.tolerance);
        pending = (readback){.kind = READBACK_DIFFERENCE,
                             .reports = {.base = *first * texel_bytes, .scale = texel_bytes}};
    }
    *first += arguments.count;
    unsigned dimensions = shape->samples > 1 ? SHAPE_MULTISAMPLE : (unsigned)shape->type;
    numeric_type numeric = planes->aspect == CHURN_ASPECT_STENCIL ? NUMERIC_UINT : format->numeric;
    kernel_id id = writing ? KERNEL_STORE + TEXEL_SIZES * dimensions + texel_size_variant(texel_bytes)
                           : KERNEL_SAMPLE + NUMERIC_TYPES * dimensions + numeric;
    return run_kernel(enc, work, id, &target, arguments, pending);
}

// A descriptor has one layout, so layers go in runs that share theirs. Texels are numbered whatever the runs
// are.
static bool encode_mip(encoder *enc, const task *work, uint32_t mip, churn_aspect aspect, uint64_t *first) {
    const texture_shape *shape = &work->res->shape;
    const set_entry *entry = work->entry;
    for (uint32_t done = 0; done < entry->layers;) {
        churn_region planes = churn_whole_plane(shape, mip, entry->layer + done, aspect);
        uint64_t texels = (uint64_t)planes.width * planes.height * shape->samples;
        while (done + planes.layers < entry->layers &&
               enc->layouts[done + planes.layers] == enc->layouts[done] &&
               (planes.layers + 1) * texels <= MOST_ITEMS)
            planes.layers++;
        if (!encode_planes(enc, work, &planes, enc->layouts[done], first)) return false;
        done += planes.layers;
    }
    return true;
}

static bool encode_texture(encoder *enc, const task *work) {
    const set_entry *entry = work->entry;
    uint64_t first = 0;
    for (uint32_t mip = entry->mip; mip < entry->mip + entry->mips; mip++, enc->layouts += entry->layers)
        for (churn_aspect aspect = first_aspect(entry->format); aspect <= last_aspect(entry->format);
             aspect++)
            if (!encode_mip(enc, work, mip, aspect, &first)) return false;
    return true;
}

static bool encode_entries(encoder *enc, const command *cmd) {
    object_detail *bound = live_object(enc->objects, cmd->object)->detail;
    descriptor_table *table = cmd->bound.kind == CHURN_TABLE ? (descriptor_table *)bound : NULL;
    for (size_t i = 0; i < churn_entry_count(enc->list, cmd); i++) {
        const set_entry *entry = churn_entry_at(enc->list, cmd, i);
        task work = {cmd, operand(enc, entry->resource), entry, i, table};
        if (cmd->op == OP_WRITE && work.entry->role != CHURN_STORAGE) continue;
        if (!(is_texture(work.res) ? encode_texture(enc, &work) : encode_buffer(enc, &work))) return false;
    }
    return true;
}

bool churn_encode_set(encoder *enc, const command *cmd) {
    if (cmd->bound.stage == CHURN_STAGE_COMPUTE) return encode_entries(enc, cmd);
    if (!churn_begin_draws(enc,
                           cmd->bound.stage == CHURN_STAGE_VERTEX ? IN_VERTEX_SHADER : IN_FRAGMENT_SHADER))
        return false;
    bool encoded = encode_entries(enc, cmd);
    return churn_end_draws(enc) && encoded;
}

bool churn_inspect_samples(encoder *enc, const command *cmd, const resource *texture) {
    const texture_shape *shape = &texture->shape;
    set_entry whole = {.mips = shape->mips, .layers = shape->layers, .format = shape->format};
    return encode_texture(enc, &(task){cmd, texture, &whole, cmd->entry, NULL});
}
