// Turns a checked list into Vulkan commands, with the barriers and layouts that the checker worked out.
#ifndef CHURN_ENCODE_ENCODER_H
#define CHURN_ENCODE_ENCODER_H

#include "commands/list.h"
#include "encode/batch.h"
#include "resource/set.h"
#include "sync/check.h"

// A range of a buffer that a shader reaches by its address.
typedef struct {
    VkDeviceAddress address, destination;
    uint64_t size;
    uint64_t position; // within what is summed or patterned; a multiple of 4
    uint32_t key;
    churn_result *result;
    uint64_t entry;
} shader_range;

// A list that has passed the checker, and how it is to be sent.
typedef struct {
    churn_list *list;
    const checker *check;
    moment waits;     // what the GPU must really wait for
    bool synchronous; // it runs on the internal timeline and is waited for
    bool timed;
    uint32_t frame; // that its time counts for, or 0
} checked_list;

typedef struct {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    churn_batches *batches;
    const checker *check;
    const moment *waits;
    const struct VolkDeviceTable *vk;
    const churn_list *list;
    batch *batch;
    VkCommandBuffer commands;
    const uint8_t *layouts; // the checker's, consumed a subresource at a time
    bool streaming;         // may send what it has and go on, so that the CPU and the GPU overlap
    uint64_t unsent;        // bytes staged since it last did
    const kernel *bound;

    ARRAY(VkBufferMemoryBarrier2) buffer_barriers;
    ARRAY(VkImageMemoryBarrier2) image_barriers;
    ARRAY(shader_range) ranges;
    kernel_id range_kernel;
} encoder;

bool churn_encode_and_send(churn_batches *batches, const checked_list *checked);

static inline const resource *operand(const encoder *enc, churn_handle handle) {
    return (const resource *)object_at(&enc->list->resources->objects, churn_slot(handle))->detail;
}

static inline const churn_region *region_of(const encoder *enc, const command *cmd) {
    return &enc->list->regions.items[cmd->region];
}

// Staging for the batch being recorded. A streaming list may first send that batch and start another.
bool churn_encoder_stage(encoder *enc, uint64_t size, uint64_t alignment, staged *out);
bool churn_encoder_read_back(encoder *enc, readback pending);
bool churn_encoder_view(encoder *enc, const resource *res, VkImageViewType type, VkFormat format,
                        VkImageUsageFlags usage, VkImageSubresourceRange range, VkImageView *out);

// barriers.c
VkImageLayout churn_vk_layout(const resource *res, uint8_t layout);
// Adds to the next churn_issue_barriers(). `bound` is the resource's Vulkan object, or the one that it moves
// to.
bool churn_gather_barrier(encoder *enc, const resource *res, const vk_resource *bound, const barrier *wanted);
void churn_issue_barriers(encoder *enc);
void churn_memory_barrier(encoder *enc, uint8_t from, uint8_t to);

// transfers.c
bool churn_encode_upload(encoder *enc, const command *cmd);
bool churn_encode_download(encoder *enc, const command *cmd);
bool churn_encode_fill(encoder *enc, const command *cmd);
void churn_encode_copy(encoder *enc, const command *cmd);

// clears.c
void churn_encode_clear(encoder *enc, const resource *res, uint64_t seed);
bool churn_encode_render(encoder *enc, const command *cmd);

// dispatch.c
bool churn_use_kernel(encoder *enc, kernel_id id);
void churn_dispatch(encoder *enc, const kernel_arguments *arguments, uint32_t groups);
// Ranges wait, so that one dispatch serves many; they go with churn_flush_ranges() or a range for another
// kernel.
bool churn_add_range(encoder *enc, kernel_id id, shader_range range);
bool churn_flush_ranges(encoder *enc);
// A shader may stand in for a transfer where it is faster. Flushed this way, it obeys the transfer's
// barriers.
bool churn_shader_may_transfer(const encoder *enc);
bool churn_flush_as_transfer(encoder *enc);

// sets.c
bool churn_encode_set(encoder *enc, const command *cmd);
bool churn_encode_inspection(encoder *enc, const command *cmd);

// moves.c: all of the list's moves at once.
bool churn_encode_moves(encoder *enc);

#endif
