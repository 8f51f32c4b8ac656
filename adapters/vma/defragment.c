// VMA's defragmentation passes. While a pass is open, the user data of each of its allocations points at its
// move.
#include "adapter.h"

#include <stdlib.h>

void adapter_begin_job(void *context, const vkchurn_job *job) {
    static const VmaDefragmentationFlags algorithms[] = {
        [VKCHURN_BALANCED] = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_BALANCED_BIT,
        [VKCHURN_FAST] = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT,
        [VKCHURN_FULL] = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT,
        [VKCHURN_LISTED] = 0};
    adapter *self = adapter_enter(context);
    if (job->room)
        self->memory->fail(self->memory, VKCHURN_UNSUPPORTED,
                           "VMA has no job that makes `room` for a request");
    self->job =
        (adapter_job){.info = {.flags = algorithms[job->strategy],
                               .maxBytesPerPass = job->max_bytes,
                               .maxAllocationsPerPass =
                                   job->max_moves < UINT32_MAX ? (uint32_t)job->max_moves : UINT32_MAX},
                      .mapped = job->mapped,
                      .next_pool = job->pool,
                      .last_pool = job->pool || !self->pool_count ? job->pool : self->pool_count - 1};
    FOR_EACH_OPTION(option, &self->memory->call_options) {
        if (is_named(option, "algorithm") && is_text(option, "extensive")) {
            self->job.info.flags = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_EXTENSIVE_BIT;
        } else {
            adapter_refuse_option(self, option,
                                  "is wrong: a job of VMA takes only algorithm = \"extensive\"");
        }
    }
}

// Passes over the pools that the job leaves alone.
static bool has_next_pool(adapter *self) {
    adapter_job *job = &self->job;
    for (; job->next_pool <= job->last_pool; job->next_pool++) {
        const adapter_pool *pool = job->next_pool ? &self->pools[job->next_pool] : NULL;
        if (!pool || (pool->handle && (pool->is_for_gpu || job->mapped))) return true;
    }
    return false;
}

// False if no pool is left.
static bool begin_next_context(adapter *self) {
    adapter_job *job = &self->job;
    while (has_next_pool(self)) {
        job->info.pool = job->next_pool ? self->pools[job->next_pool].handle : NULL;
        job->next_pool++;
        if (vmaBeginDefragmentation(self->vma, &job->info, &job->context) == VK_SUCCESS) return true;
    }
    return false;
}

// Returns true if VMA has finished with the context, and false if it has more to move.
static bool end_open_pass(adapter *self) {
    adapter_job *job = &self->job;
    for (uint32_t i = 0; i < job->pass.moveCount; i++)
        vmaSetAllocationUserData(self->vma, job->pass.pMoves[i].srcAllocation, NULL);
    bool finished =
        !job->pass.moveCount || vmaEndDefragmentationPass(self->vma, job->context, &job->pass) == VK_SUCCESS;
    job->pass.moveCount = 0;
    free(job->moves);
    job->moves = NULL;
    return finished;
}

void adapter_end_context(adapter *self) {
    if (!self->job.context) return;
    end_open_pass(self);
    vmaEndDefragmentation(self->vma, self->job.context, NULL);
    self->job.context = NULL;
}

// VMA has no way to cancel a pass. It would treat the moves as declined, and never try to empty their blocks
// again. So this ends the context, and starts the same pool over with a new one.
static void call_off_pass(adapter *self) {
    adapter_end_context(self);
    self->job.next_pool--;
}

VmaDefragmentationMove *adapter_find_move(const adapter *self, VmaAllocation allocation) {
    if (!self->job.pass.moveCount) return NULL;
    VmaAllocationInfo info;
    vmaGetAllocationInfo(self->vma, allocation, &info);
    return info.pUserData;
}

static size_t offer_moves(adapter *self, const vkchurn_move **moves) {
    adapter_job *job = &self->job;
    *moves = job->moves = malloc(job->pass.moveCount * sizeof *job->moves);
    for (uint32_t i = 0; i < job->pass.moveCount; i++) {
        VmaDefragmentationMove *move = &job->pass.pMoves[i];
        move->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE; // until vkchurn says that it has moved
        vmaSetAllocationUserData(self->vma, move->srcAllocation, move);
        if (!job->moves) continue;
        job->moves[i] = (vkchurn_move){adapter_place_of(self, move->srcAllocation),
                                       adapter_place_of(self, move->dstTmpAllocation)};
        // After the pass it is the source's VmaAllocation that has the new place.
        job->moves[i].to.tag = job->moves[i].from.tag;
    }
    if (job->moves) return job->pass.moveCount;
    call_off_pass(self);
    self->memory->fail(self->memory, VKCHURN_OUT_OF_HOST_MEMORY, NULL);
    return 0;
}

size_t adapter_plan(void *context, const vkchurn_job *job, const vkchurn_move **moves) {
    (void)job;
    adapter *self = adapter_enter(context);
    // A pass is still open if vkchurn refused its very first move.
    if (self->job.pass.moveCount) call_off_pass(self);
    while (self->job.context || begin_next_context(self)) {
        if (vmaBeginDefragmentationPass(self->vma, self->job.context, &self->job.pass) == VK_INCOMPLETE)
            return offer_moves(self, moves);
        adapter_end_context(self);
    }
    return 0;
}

void adapter_end_move(void *context, const vkchurn_move *move, vkchurn_outcome outcome) {
    adapter *self = adapter_enter(context);
    VmaDefragmentationMove *ended = adapter_find_move(self, allocation_of(&move->from));
    if (outcome == VKCHURN_MOVED) ended->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY;
    if (outcome == VKCHURN_CALLED_OFF && ended == self->job.pass.pMoves) call_off_pass(self);
}

bool adapter_end_pass(void *context) {
    adapter *self = adapter_enter(context);
    if (end_open_pass(self)) adapter_end_context(self);
    return !self->job.context && !has_next_pool(self);
}

bool adapter_end_job(void *context, const vkchurn_job *job) {
    (void)job;
    adapter_end_context(adapter_enter(context));
    return false;
}
