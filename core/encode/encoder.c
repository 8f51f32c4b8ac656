#include "encode/encoder.h"

// An immediate call submits each time that it has staged this much. That stays in the CPU's cache until the
// GPU reads it, and is still worth a submission.
#define STREAM_BYTES (4 * CHURN_MIB)
enum { STREAM_DEPTH = 3 };

static bool start_batch(encoder *enc, bool timed) {
    enc->batch = churn_batch_begin(enc->batches, enc->queue, timed);
    if (!enc->batch) return false;
    enc->commands = enc->batch->commands;
    enc->bound = NULL;
    enc->bound_shader = VK_NULL_HANDLE;
    enc->unsent = enc->scratch.size = 0;
    return true;
}

static bool send_batch(encoder *enc, int timeline_index) {
    if (!churn_flush_deferred(enc)) return false;
    batch *work = enc->batch;
    if (work->readbacks.count) churn_make_own_writes_visible_to_host(enc);
    if (enc->has_rendered && enc->gpu->cpu) churn_wait_for_cpu_rasterizer(enc);
    batch *before_binds = enc->before_binds;
    enc->batch = enc->before_binds = NULL;
    return before_binds ? churn_batch_submit_with_binds(enc->batches, before_binds,
                                                        churn_binds_info(&enc->new_binds), work, &enc->waits)
                        : churn_batch_submit(enc->batches, work, timeline_index, &enc->waits);
}

bool churn_encoder_go_on_after_binds(encoder *enc) {
    // This recycles the first batch of the last such pass.
    if (!churn_batches_limit(enc->batches, BIND_TIMELINE, 0)) return false;
    enc->before_binds = enc->batch;
    if (!start_batch(enc, false)) return false;
    churn_batch_hand_on(enc->before_binds, enc->batch);
    return true;
}

bool churn_encoder_take_staging(encoder *enc, uint64_t size, uint64_t alignment, staged *out) {
    if (enc->streaming && enc->unsent >= STREAM_BYTES &&
        !(send_batch(enc, INTERNAL_TIMELINE) &&
          churn_batches_limit(enc->batches, INTERNAL_TIMELINE, STREAM_DEPTH) && start_batch(enc, false)))
        return false;
    enc->unsent += size;
    return churn_staging_take(enc->batches->staging, &enc->batch->chunks, size, alignment, out);
}

bool churn_encoder_read_back(encoder *enc, readback pending) {
    if (!array_push(&enc->batch->readbacks, pending)) return NO_MEMORY(enc);
    churn_result_retain(pending.result);
    return true;
}

bool churn_encoder_view(encoder *enc, const image_view_desc *desc, VkImageView *out) {
    if (!array_reserve(&enc->batch->views, 1)) return NO_MEMORY(enc);
    if (!churn_create_image_view(GPU_OF(enc), desc, out)) return false;
    *array_next(&enc->batch->views) = (descriptor_views){.image = *out};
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
    case OP_DISPATCH: return churn_encode_dispatch(enc, cmd);
    case OP_SUM:
    case OP_VERIFY: return churn_encode_inspection(enc, cmd);
    // Moves end a pass's list, and go together once every barrier before them is in.
    case OP_MOVE:
        return cmd + 1 < enc->list->recorded.commands.items + enc->list->recorded.commands.count ||
               churn_encode_moves(enc);
    default: return true;
    }
}

// Issues the barriers from `*next` on that stand before this command.
static bool encode_barriers(encoder *enc, const barrier *barriers, size_t count, size_t *next,
                            size_t before) {
    for (; *next < count && barriers[*next].before == before; ++*next) {
        const barrier *wanted = &barriers[*next];
        const resource *res = wanted->target ? wanted->target->resource : NULL;
        if (!churn_flush_deferred(enc) || !churn_gather_barrier(enc, res, res ? &res->vk : NULL, wanted))
            return false;
    }
    churn_issue_barriers(enc);
    return true;
}

// In Vulkan a barrier on one resource is an execution dependency for all. Validation layer 1.3.239 sees that
// only if it is also written as a memory barrier with no accesses.
static bool spell_out_execution_dependency(encoder *enc, const command *cmd) {
    if (!enc->gpu->messenger || cmd->op != OP_BARRIER) return true;
    barrier same = {.from.stages = cmd->barrier.from.stages, .to.stages = cmd->barrier.to.stages};
    return churn_flush_deferred(enc) && churn_gather_barrier(enc, NULL, NULL, &same);
}

static bool encode_list(encoder *enc) {
    const checker *check = enc->check;
    size_t next = 0, next_for_validation = 0, count = enc->list->recorded.commands.count;
    for (size_t i = 0; i <= count; i++) {
        if ((i < count && !spell_out_execution_dependency(enc, &enc->list->recorded.commands.items[i])) ||
            !encode_barriers(enc, check->barriers.items, check->barriers.count, &next, i) ||
            !encode_barriers(enc, check->validation_barriers.items, check->validation_barriers.count,
                             &next_for_validation, i) ||
            (i < count && !encode_command(enc, &enc->list->recorded.commands.items[i])))
            return false;
    }
    return true;
}

// Such a list must be submitted whole. If a later part of it failed, the layout would never be changed back.
static bool must_restore_a_layout(const checker *check) {
    for (const barrier *each = check->barriers.items;
         each && each < check->barriers.items + check->barriers.count; each++)
        if (each->old_layout != each->new_layout && each->old_layout != CHURN_LAYOUT_UNDEFINED) return true;
    return false;
}

// The batch keeps the list's staging too, so that the list stays whole if sending fails.
static bool share_staging(encoder *enc) {
    return churn_staging_share(&enc->list->chunks, &enc->batch->chunks) || NO_MEMORY(enc);
}

// This also waits for the lists that the work was ordered after. They have finished, so that costs nothing,
// but the validation layer would not otherwise know it of those on other queues.
static bool await_completion(churn_batches *batches, churn_queue queue, fence_values earlier, bool sent) {
    earlier.on[queue] = batches->timelines[queue].signalled;
    return churn_batches_finish(batches, sent ? &earlier : &(fence_values){0});
}

// The transfer queue runs no shaders. An immediate call is waited for, so no script can tell if it really
// runs on the compute queue, after all that the transfer queue was given. An exclusive resource must stay on
// its queue.
static void choose_how_to_fill(encoder *enc, bool synchronous) {
    bool on_transfer = enc->queue == CHURN_TRANSFER;
    bool may_change_queue = synchronous && !enc->list->recorded.uses.items[0].history->exclusive;
    enc->fills_by_shader =
        (may_change_queue || !on_transfer) && churn_worth_filling_by_shader(enc->gpu, enc->list);
    if (!enc->fills_by_shader || !on_transfer) return;
    enc->queue = CHURN_COMPUTE;
    enc->waits.on[CHURN_TRANSFER] = enc->batches->timelines[CHURN_TRANSFER].signalled;
}

bool churn_encode_and_send(churn_batches *batches, const checked_list *checked) {
    const churn_list *list = checked->list;
    bool synchronous = checked->synchronous;
    encoder enc = {.sink = batches->sink,
                   .gpu = batches->gpu,
                   .batches = batches,
                   .check = checked->check,
                   .waits = checked->waits,
                   .queue = list->queue,
                   .vk = &batches->gpu->vk,
                   .list = list,
                   .objects = &list->resources->objects,
                   .layouts = checked->check->layouts.items,
                   .streaming = synchronous && !must_restore_a_layout(checked->check)};
    uint64_t parts = batches->timelines[INTERNAL_TIMELINE].signalled;
    choose_how_to_fill(&enc, synchronous);
    bool sent = start_batch(&enc, checked->timed);
    if (sent) enc.batch->frame = checked->frame;
    sent = sent && share_staging(&enc) && encode_list(&enc) &&
           send_batch(&enc, synchronous ? INTERNAL_TIMELINE : (int)list->queue);
    if (enc.batch) churn_batch_recycle(batches, enc.batch);
    if (enc.before_binds) churn_batch_recycle(batches, enc.before_binds);
    churn_binds_free(&enc.new_binds);
    churn_free_gathered_barriers(&enc);
    array_free(&enc.scratch.fills);
    for (kernel_id id = 0; id < PIECE_KERNELS; id++)
        array_free(&enc.ranges[id]);
    if (synchronous && !await_completion(batches, list->queue, checked->waits, sent)) sent = false;
    if (sent) batches->uploaded += enc.uploaded;
    // The parts of a failed call that were sent may have written anything.
    bool partly_sent = !sent && batches->timelines[INTERNAL_TIMELINE].signalled > parts;
    for (size_t i = 0; partly_sent && i < list->recorded.uses.count; i++) {
        const use *each = &list->recorded.uses.items[i];
        if (is_command_write(each->type)) note_contents(each->resource, false, 0);
    }
    return sent;
}
