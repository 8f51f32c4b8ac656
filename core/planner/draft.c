#include "planner/draft.h"

// The least alignment of any range that may move. The bytes of a gap below a multiple of it are of no use.
static uint64_t least_alignment(const churn_space *space) {
    uint64_t alignments = 0; // a bit for each
    for (space_range id = 1; id < space->nodes.count; id++) {
        const space_node *node = node_at(space, id);
        alignments |= (uint64_t)((node->flags & NODE_CANDIDATE) != 0) << node->alignment_log2;
    }
    return alignments ? (uint64_t)1 << __builtin_ctzll(alignments) : 1;
}

bool churn_draft_measure_blocks(plan_draft *draft) {
    const churn_space *space = draft->original;
    draft->blocks.count = 0;
    if (!draft_reserve(draft, &draft->blocks, space->blocks.count)) return false;
    for (size_t block = 0; block < space->blocks.count; block++)
        *array_next(&draft->blocks) = (block_stats){.used = space->blocks.items[block].size};

    uint64_t alignment = least_alignment(space);
    for (space_range id = 1; id < space->nodes.count; id++) {
        const space_node *node = node_at(space, id);
        if (!(node->flags & NODE_LIVE)) continue;
        block_stats *stats = &draft->blocks.items[node->block];
        stats->used -= gap_size(node);
        stats->free += gap_size(node);
        stats->padding += min_u64(gap_size(node), align_up(node->gap_start, alignment) - node->gap_start);
        stats->pinned |= node->prev && !(node->flags & NODE_CANDIDATE);
    }
    return true;
}

void churn_draft_clear(plan_draft *draft) {
    draft->steps.count = draft->cleared.count = draft->phase_moves.count = 0;
    draft->phases_ended = 0;
    draft->bytes = 0;
    draft->exact = false;
}

bool churn_draft_restart(plan_draft *draft) {
    churn_draft_clear(draft);
    if (!draft->copy) draft->copy = churn_space_create(draft->original->granularity);
    draft->out_of_memory |= !draft->copy || !churn_space_copy(draft->copy, draft->original);
    return !draft->out_of_memory;
}

void churn_draft_swap_steps(plan_draft *a, plan_draft *b) {
    plan_draft old_a = *a;
    a->steps = b->steps;
    a->cleared = b->cleared;
    a->bytes = b->bytes;
    b->steps = old_a.steps;
    b->cleared = old_a.cleared;
    b->bytes = old_a.bytes;
}

void churn_draft_free(plan_draft *draft) {
    churn_space_destroy(draft->copy);
    array_free(&draft->blocks);
    array_free(&draft->steps);
    array_free(&draft->cleared);
    array_free(&draft->phase_moves);
}

plan_step *churn_draft_add_step(plan_draft *draft, space_range range) {
    if (!draft_reserve(draft, &draft->steps, 1)) return NULL;
    space_node *node = node_at(draft->copy, range);
    node->flags &= (uint8_t)~NODE_CANDIDATE;
    plan_step *step = array_next(&draft->steps);
    *step = (plan_step){
        .from_offset = range_offset(draft->copy, range), .from_block = node->block, .range = range};
    return step;
}

void churn_draft_set_destination(plan_draft *draft, plan_step *step, space_range gap, uint64_t offset,
                                 uint64_t size) {
    step->to_block = node_at(draft->copy, gap)->block;
    step->to_offset = offset;
    step->near_gap = gap;
    draft->bytes += size;
}

space_range churn_draft_take(plan_draft *draft, space_range gap, uint64_t offset,
                             const space_request *request) {
    if (churn_space_prepare(draft->copy)) return churn_space_take_in_gap(draft->copy, gap, offset, request);
    draft->out_of_memory = true;
    return 0;
}

space_range churn_draft_add_placeholder(plan_draft *draft, space_range gap, uint64_t start, uint64_t end,
                                        bool image) {
    if (!gap || start >= end) return 0;
    return churn_draft_take(draft, gap, start,
                            &(space_request){.size = end - start, .alignment = 1, .image = image});
}

void churn_avoid_span(churn_space *space, plan_span span, bool avoided) {
    for (space_range id = span.left; id; id = id == span.right ? 0 : node_at(space, id)->next)
        churn_space_avoid(space, id, avoided);
}
