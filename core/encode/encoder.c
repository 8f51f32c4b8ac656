#include "encode/encoder.h"

// Small enough to stay in the CPU's cache until the GPU takes it, large enough to pay for a submission.
#define STREAM_BYTES (4 * CHURN_MIB)
enum { STREAM_DEPTH = 3 };

static bool start_batch(encoder *enc, bool timed) {
    enc->batch = churn_batch_begin(enc->dev, enc->list->queue, timed);
    if (!enc->batch) return false;
    enc->commands = enc->batch->commands;
    enc->bound = NULL;
    enc->unsent = 0;
    return true;
}

static bool send_batch(encoder *enc, int lane_index) {
    batch *work = enc->batch;
    uint8_t writes = (CHURN_TRANSFER_WRITE | CHURN_SHADER_WRITE) & churn_queue_accesses(work->queue);
    if (work->harvests.count) churn_memory_barrier(enc, writes, CHURN_HOST_READ);
    enc->batch = NULL;
    return churn_batch_submit(enc->dev, work, lane_index, &enc->dev->checker.view.waits);
}

bool churn_encoder_stage(encoder *enc, uint64_t size, uint64_t alignment, staged *out) {
    if (enc->streaming && enc->unsent >= STREAM_BYTES &&
        !(send_batch(enc, OWN_LANE) && churn_lane_limit(enc->dev, OWN_LANE, STREAM_DEPTH) &&
          start_batch(enc, false)))
        return false;
    enc->unsent += size;
    return churn_stage(enc->dev, &enc->batch->chunks, size, alignment, out);
}

bool churn_encoder_harvest(encoder *enc, harvest crop) {
    if (!array_push(&enc->batch->harvests, crop)) return NO_MEMORY(enc->dev);
    crop.result->references++;
    return true;
}

bool churn_encoder_view(encoder *enc, const resource *res, VkImageViewType type, VkFormat format,
                        VkImageUsageFlags usage, VkImageSubresourceRange range, VkImageView *out) {
    // A view in another format need not support all of the image's usages.
    VkImageViewUsageCreateInfo limited = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                          .usage = usage};
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .pNext = &limited,
                                  .image = res->storage.image,
                                  .viewType = type,
                                  .format = format,
                                  .subresourceRange = range};
    if (!array_reserve(&enc->batch->image_views, 1)) return NO_MEMORY(enc->dev);
    if (!VK_TRY(enc->dev, vkCreateImageView, enc->dev->gpu->device, &info, NULL, out)) return false;
    *array_next(&enc->batch->image_views) = *out;
    return true;
}

static bool encode_command(encoder *enc, const command *cmd) {
    switch (cmd->op) {
    case OP_UPLOAD: return churn_encode_upload(enc, cmd);
    case OP_DOWNLOAD: return churn_encode_download(enc, cmd);
    case OP_COPY: churn_encode_copy(enc, cmd); return true;
    case OP_FILL: return churn_encode_fill(enc, cmd);
    case OP_RENDER: return churn_encode_render(enc, cmd);
    case OP_READ:
    case OP_WRITE: return churn_encode_set(enc, cmd);
    case OP_SUM:
    case OP_VERIFY: return churn_encode_inspection(enc, cmd);
    // Moves end a pass's list, and go together once every barrier before them is in.
    case OP_MOVE:
        return cmd + 1 < enc->list->commands.items + enc->list->commands.count || churn_encode_moves(enc);
    default: return true;
    }
}

static bool encode_list(encoder *enc) {
    const checker *check = &enc->dev->checker;
    size_t next = 0, count = enc->list->commands.count;
    for (size_t i = 0; i <= count; i++) {
        for (; next < check->barriers.count && check->barriers.items[next].before == i; next++) {
            const barrier *wanted = &check->barriers.items[next];
            const resource *res = wanted->target->resource;
            if (!churn_gather_barrier(enc, res, &res->storage, wanted)) return false;
        }
        churn_issue_barriers(enc);
        if (i < count && !encode_command(enc, &enc->list->commands.items[i])) return false;
    }
    return churn_flush_ranges(enc);
}

// If a later part failed, a layout that an earlier part changed would stay changed.
static bool must_restore_a_layout(const checker *check) {
    for (const barrier *each = check->barriers.items;
         each && each < check->barriers.items + check->barriers.count; each++)
        if (each->old_layout != each->new_layout && each->old_layout != CHURN_LAYOUT_UNDEFINED) return true;
    return false;
}

// The batch keeps the list's staging too, so that the list stays whole if sending fails.
static bool share_staging(encoder *enc) {
    const chunk_refs *held = &enc->list->chunks;
    if (!array_reserve(&enc->batch->chunks, held->count)) return NO_MEMORY(enc->dev);
    for (size_t i = 0; i < held->count; i++) {
        held->items[i]->references++;
        *array_next(&enc->batch->chunks) = held->items[i];
    }
    return true;
}

// What the work came after is done with it. Waiting for that too costs nothing, and the validation layer does
// not follow the host's wait from one queue to another.
static bool await_completion(churn_device *dev, churn_queue queue, bool sent) {
    moment earlier = dev->checker.view.waits;
    earlier.on[queue] = churn_submitted(dev, queue);
    return churn_lane_limit(dev, OWN_LANE, 0) && (!sent || churn_lanes_wait(dev, &earlier));
}

bool churn_encode_and_send(churn_list *list, bool synchronous) {
    churn_device *dev = list->dev;
    encoder enc = {.dev = dev,
                   .vk = &dev->gpu->vk,
                   .list = list,
                   .layouts = dev->checker.layouts.items,
                   .streaming = synchronous && !must_restore_a_layout(&dev->checker)};
    uint64_t uploaded = dev->uploaded, parts = dev->lanes[OWN_LANE].signalled;
    // Timestamps cost time, and outside a frame only a listener would hear of them.
    bool timed = !synchronous && (dev->frames.open || dev->listener);
    bool sent = start_batch(&enc, timed) && share_staging(&enc) && encode_list(&enc) &&
                send_batch(&enc, synchronous ? OWN_LANE : (int)list->queue);
    if (enc.batch) churn_batch_abandon(dev, enc.batch);
    array_free(&enc.buffer_barriers);
    array_free(&enc.image_barriers);
    array_free(&enc.ranges);
    if (synchronous && !await_completion(dev, list->queue, sent)) {
        // Nothing records that this work is in flight, so it must not outlive the call.
        dev->gpu->vk.vkDeviceWaitIdle(dev->gpu->device);
        sent = false;
    }
    if (sent) return true;

    dev->uploaded = uploaded;
    for (size_t i = 0; dev->lanes[OWN_LANE].signalled > parts && i < list->uses.count; i++)
        if (list->uses.items[i].access & ACCESS_WRITES) list->uses.items[i].resource->filled = false;
    return false;
}
