// Every barrier that does not come from the checker is made here.
//
// No script can observe them. Each serves work or memory that is the core's own, and which no command of a
// script can name. What else they happen to order does not count: the checker does not know of them, so it
// still refuses a script that would rely on one.
#include "encode/encoder.h"

#define TRANSFERS ((churn_scope){CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE, CHURN_STAGE_TRANSFER})
#define DISPATCHES ((churn_scope){CHURN_SHADER_READ | CHURN_SHADER_WRITE, CHURN_STAGE_COMPUTE})
#define TRANSFER_WRITES ((churn_scope){CHURN_TRANSFER_WRITE, CHURN_STAGE_TRANSFER})

// These two chain a dispatch to the transfer stage on both sides, so the barriers that the checker has for
// the transfer order the dispatch in its place.
void churn_begin_dispatch_as_transfer(encoder *enc) {
    churn_issue_memory_barrier(enc, TRANSFERS, DISPATCHES);
}

void churn_end_dispatch_as_transfer(encoder *enc) {
    churn_issue_memory_barrier(enc, DISPATCHES, TRANSFERS);
}

// This goes on both sides of a dispatch in which the validation layer would see races on bytes that the
// shader does not touch.
void churn_order_all_for_validation(encoder *enc) {
    churn_issue_memory_barrier(enc, FULL_SCOPE, FULL_SCOPE);
}

// The core reads results from its staging, and a moved buffer's mapping must show what the old one did.
void churn_make_own_writes_visible_to_host(encoder *enc) {
    churn_issue_memory_barrier(enc, (churn_scope){.accesses = CHURN_TRANSFER_WRITE | CHURN_SHADER_WRITE},
                               (churn_scope){.accesses = CHURN_HOST_READ});
}

// Lavapipe 22.3 starts the next command buffer while it is still rasterizing this one, and skips a barrier
// that is the first or the last command of either. So a barrier with empty scopes goes here, and a harmless
// command after it.
void churn_wait_for_cpu_rasterizer(encoder *enc) {
    churn_issue_memory_barrier(enc, (churn_scope){0}, (churn_scope){0});
    enc->vk->vkCmdSetLineWidth(enc->commands, 1);
}

// No command of the script's can use the new image before the copy into it. By then it has the old image's
// layouts, and the checker takes the copy's write for its last access.
bool churn_gather_new_image_layouts(encoder *enc, const resource *texture, const vk_resource *new_image,
                                    churn_layout written_in, bool written) {
    const subresource_table *table = texture->history.subresources;
    for (subresource_range run = {0};
         churn_next_layout_run(table->layouts, (subresource_range){0, table->count}, &run);) {
        uint8_t final = table->layouts[run.begin];
        barrier change = {.begin = run.begin,
                          .end = run.end,
                          .from = written ? TRANSFER_WRITES : (churn_scope){0},
                          .to = TRANSFER_WRITES,
                          .old_layout = written ? written_in : CHURN_LAYOUT_UNDEFINED,
                          .new_layout = written ? final : written_in};
        if (final != CHURN_LAYOUT_UNDEFINED && change.old_layout != change.new_layout &&
            !churn_gather_barrier(enc, texture, new_image, &change))
            return false;
    }
    return true;
}

// The pass waits for all earlier work on a resource whose pages it moves, and all later work waits for the
// pass.
bool churn_gather_layout_for_page_move(encoder *enc, const resource *texture, uint32_t subresource,
                                       churn_layout layout, bool back) {
    churn_scope everything = churn_scope_on_queue(FULL_SCOPE, enc->queue);
    barrier change = {.begin = subresource,
                      .end = subresource + 1,
                      .from = everything,
                      .to = everything,
                      .old_layout = (uint8_t)(back ? CHURN_LAYOUT_GENERAL : layout),
                      .new_layout = (uint8_t)(back ? layout : CHURN_LAYOUT_GENERAL)};
    return churn_gather_barrier(enc, texture, &texture->vk, &change);
}

// Semaphores order these copies already. But the validation layer does not follow one through a bind.
void churn_order_page_copies(encoder *enc) {
    churn_issue_memory_barrier(enc, FULL_SCOPE, TRANSFERS);
}

static bool gather_handover(encoder *enc, const resource *res, byte_range bytes, barrier half) {
    const subresource_table *table = res->history.subresources;
    half.begin = bytes.begin;
    half.end = bytes.end;
    if (!table) return churn_gather_barrier(enc, res, &res->vk, &half);
    subresource_range range = churn_subresources_at(table, bytes);
    for (subresource_range run = {0}; churn_next_layout_run(table->layouts_before_release, range, &run);) {
        half.begin = run.begin;
        half.end = run.end;
        half.old_layout = table->layouts_before_release[run.begin];
        half.new_layout = table->layouts[run.begin];
        if (!churn_gather_barrier(enc, res, &res->vk, &half)) return false;
    }
    return true;
}

// It runs alone on an idle device, and changes neither the contents nor the layouts that the script knows of.
bool churn_run_handover(churn_batches *batches, const resource *res, byte_range bytes, churn_handover half,
                        churn_queue from, churn_queue to) {
    bool releases = half == CHURN_RELEASE;
    encoder enc = {
        .sink = batches->sink, .gpu = batches->gpu, .vk = &batches->gpu->vk, .queue = releases ? from : to};
    batch *work = churn_batches_wait_all(batches) ? churn_batch_begin(batches, enc.queue, false) : NULL;
    if (!work) return false;
    enc.commands = work->commands;
    barrier wanted = {.handover = half, .other_queue = releases ? to : from};
    *(releases ? &wanted.from : &wanted.to) = churn_scope_on_queue(FULL_SCOPE, enc.queue);
    bool gathered = gather_handover(&enc, res, bytes, wanted);
    if (gathered) churn_issue_barriers(&enc);
    churn_free_gathered_barriers(&enc);
    if (!gathered) {
        churn_batch_recycle(batches, work);
        return false;
    }
    const fence_values nothing = {0};
    return churn_batch_submit(batches, work, INTERNAL_TIMELINE, &nothing) &&
           churn_batches_finish(batches, &nothing);
}
