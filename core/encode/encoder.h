// Turns a checked list into Vulkan commands, with the barriers and layouts that the checker worked out.
#ifndef CHURN_ENCODE_ENCODER_H
#define CHURN_ENCODE_ENCODER_H

#include "commands/bound.h"
#include "encode/batch.h"
#include "encode/binds.h"
#include "sync/check.h"

// Work for one of the kernels that take pieces: a range of a buffer, or a subresource of a texture.
typedef struct {
    piece first; // the key, and what is particular to buffers or to textures
    uint64_t size;
    uint64_t position;          // in the pattern or the checksum; for a buffer, a multiple of 4
    VkImageView source, target; // of a texture that is read, and of one that is written
    churn_result *result;       // where the reports go, if there are any
    uint64_t entry;
} shader_range;

typedef ARRAY(shader_range) shader_ranges;

// A copy between all of a texture and scratch.
typedef struct {
    const resource *texture;
    const uint8_t *layouts;
    staged at;
} scratch_copy;

// A list that has passed the checker, and how it is to be sent.
typedef struct {
    churn_list *list;
    const checker *check;
    fence_values waits; // what the GPU must really wait for
    bool synchronous;   // it runs on the internal timeline and is waited for
    bool timed;
    uint32_t frame; // that its time counts for, or 0
} checked_list;

typedef struct {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    churn_batches *batches;
    const checker *check;
    fence_values waits;
    const struct VolkDeviceTable *vk;
    const churn_list *list;
    const object_table *objects; // those that the list names
    churn_queue queue;           // that really runs it, which for an immediate call need not be the list's
    bool fills_by_shader;
    batch *batch;
    VkCommandBuffer commands;
    const uint8_t *layouts; // the checker's, consumed a subresource at a time
    bool streaming;         // may send what it has and go on, so that the CPU and the GPU overlap
    uint64_t unsent;        // bytes staged since it last did
    uint64_t uploaded;      // bytes, for the stats
    bool has_rendered;
    kernel_stage stage; // that kernels run in now
    const kernel *bound;
    VkPipeline bound_shader; // the user's last, which is still bound if no kernel is

    ARRAY(VkMemoryBarrier2) memory_barriers;
    ARRAY(VkBufferMemoryBarrier2) buffer_barriers;
    ARRAY(VkImageMemoryBarrier2) image_barriers;

    // Work that is deferred, so that many resources share a dispatch. It is recorded before the next barrier.
    shader_ranges ranges[PIECE_KERNELS];
    bool has_ranges;
    // Some of the ranges do what the checker knows as a transfer. Their dispatch then stands between two
    // barriers of its own, which chain it to the transfer's.
    bool ranges_replace_transfers;
    struct {
        staged start;
        uint64_t size, used;
        ARRAY(scratch_copy) fills; // to be copied in once the ranges have written them
    } scratch;

    // A pass that moves pages sends this batch and these binds before `batch`.
    batch *before_binds;
    sparse_binds new_binds;
} encoder;

bool churn_encode_and_send(churn_batches *batches, const checked_list *checked);

static inline const resource *operand(const encoder *enc, churn_handle handle) {
    return (const resource *)object_at(enc->objects, churn_slot(handle))->detail;
}

static inline resource *first_resource(const encoder *enc, const command *cmd) {
    return first_use_of(&enc->list->recorded, cmd)->resource;
}

static inline const churn_region *region_of(const encoder *enc, const command *cmd) {
    return &enc->list->regions.items[cmd->region];
}

// Staging for the batch being recorded. A streaming list may first send that batch and start another.
bool churn_encoder_take_staging(encoder *enc, uint64_t size, uint64_t alignment, staged *out);
bool churn_encoder_read_back(encoder *enc, readback pending);
// What was recorded so far runs before `new_binds`, and the rest after them.
bool churn_encoder_go_on_after_binds(encoder *enc);
// Makes a view that lasts as long as the batch.
bool churn_encoder_view(encoder *enc, const image_view_desc *desc, VkImageView *out);

// barriers.c
VkImageLayout churn_vk_layout(const resource *res, uint8_t layout);
// Adds to the next churn_issue_barriers(). `bound` is the resource's Vulkan object, or the one that it moves
// to. Both are NULL for a barrier on all memory.
bool churn_gather_barrier(encoder *enc, const resource *res, const vk_resource *bound, const barrier *wanted);
void churn_issue_barriers(encoder *enc);
void churn_free_gathered_barriers(encoder *enc);
void churn_issue_memory_barrier(encoder *enc, churn_scope from, churn_scope to);

// unchecked_barriers.c
void churn_begin_dispatch_as_transfer(encoder *enc);
void churn_end_dispatch_as_transfer(encoder *enc);
void churn_order_all_for_validation(encoder *enc);
void churn_wait_for_cpu_rasterizer(encoder *enc);
void churn_make_own_writes_visible_to_host(encoder *enc);
// Before it is written, a move's new image goes to the layout `written_in`, and afterwards to the old
// image's.
bool churn_gather_new_image_layouts(encoder *enc, const resource *texture, const vk_resource *new_image,
                                    churn_layout written_in, bool written);
// While its pages are copied, a subresource is in "general". With `back`, it returns to that layout.
bool churn_gather_layout_for_page_move(encoder *enc, const resource *texture, uint32_t subresource,
                                       churn_layout layout, bool back);
void churn_order_page_copies(encoder *enc);
// Runs one half of a handover of an exclusive resource, and waits for it.
bool churn_run_handover(churn_batches *batches, const resource *res, byte_range bytes, churn_handover half,
                        churn_queue from, churn_queue to);

// transfers.c
bool churn_encode_upload(encoder *enc, const command *cmd);
bool churn_encode_download(encoder *enc, const command *cmd);
void churn_encode_copy(encoder *enc, const command *cmd);
// Copies between a box of the resource and packed bytes.
void churn_copy_box(encoder *enc, const resource *res, const churn_region *box, churn_layout layout,
                    staged bytes, bool to_resource);
bool churn_fill_through_staging(encoder *enc, const resource *res, uint64_t seed);
bool churn_inspect_through_staging(encoder *enc, const command *cmd, const resource *res);

// clears.c
void churn_encode_clear(encoder *enc, const resource *res, uint64_t seed);
bool churn_encode_render(encoder *enc, const command *cmd);

// dispatch.c
bool churn_use_kernel(encoder *enc, kernel_id id);
// These bind a set for the kernel in use. The last two make one that lasts as long as the batch.
void churn_bind_set(encoder *enc, VkDescriptorSet set);
bool churn_bind_descriptors(encoder *enc, const VkWriteDescriptorSet contents[KERNEL_BINDINGS]);
bool churn_bind_target(encoder *enc, const descriptor_target *target);
void churn_dispatch(encoder *enc, const kernel_arguments *arguments, uint32_t groups);
// Between these two, kernels run in that stage of a draw, and no barrier may be issued.
bool churn_begin_draws(encoder *enc, kernel_stage stage);
bool churn_end_draws(encoder *enc);

// ranges.c
shader_range churn_byte_range(VkDeviceAddress address, uint64_t size);
bool churn_add_range(encoder *enc, kernel_id id, const shader_range *range);
bool churn_flush_ranges(encoder *enc);

// texels.c: the texture must be in the general layout.
bool churn_shader_reads_exactly(const texture_shape *shape);
bool churn_shader_writes_exactly(const churn_gpu *gpu, const resource *texture, const uint8_t *layouts);
bool churn_inspect_texels(encoder *enc, const command *cmd, resource *texture);
bool churn_fill_texels(encoder *enc, resource *texture, uint64_t seed);
bool churn_move_texels(encoder *enc, resource *texture, vk_resource *destination);

// scratch.c
bool churn_fits_scratch(const texture_shape *shape);
// The bytes last as long as the batch.
bool churn_take_scratch(encoder *enc, uint64_t size, uint64_t alignment, staged *out);
// Takes a fill or an inspection.
bool churn_encode_through_scratch(encoder *enc, const command *cmd, const resource *texture);
// Records all the deferred work: the ranges, and then the copies out of scratch.
bool churn_flush_deferred(encoder *enc);

// sets.c
bool churn_encode_set(encoder *enc, const command *cmd);
bool churn_inspect_samples(encoder *enc, const command *cmd, const resource *texture);

// user_shaders.c
bool churn_encode_dispatch(encoder *enc, const command *cmd);

// patterns.c. To inspect a resource is to sum it (OP_SUM) or to verify it (OP_VERIFY).
typedef enum {
    ROUTE_BYTES,   // a shader reads the buffer
    ROUTE_TEXELS,  // a shader reads the texture's exact bits
    ROUTE_SAMPLES, // a shader reads the decoded samples of a multisample texture, which cannot be copied
    ROUTE_SCRATCH, // it is copied to a buffer on the device, which a shader reads
    ROUTE_STAGING, // it is copied to the host, which reads it
} inspection_route;

inspection_route churn_inspection_route(const churn_gpu *gpu, const resource *res, opcode op);
bool churn_encode_inspection(encoder *enc, const command *cmd);
bool churn_worth_filling_by_shader(const churn_gpu *gpu, const churn_list *list);
bool churn_encode_fill(encoder *enc, const command *cmd);

// moves.c: all of the list's moves at once.
bool churn_encode_moves(encoder *enc);

// page_moves.c
bool churn_encode_page_moves(encoder *enc, const command *first, size_t count);

#endif
