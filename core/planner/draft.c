// A draft: moves tried on a copy of the space.
#include "planner/internal.h"

#include <string.h>

void churn_draft_clear(plan_draft *draft) {
    draft->steps.count = draft->cleared.count = 0;
    draft->bytes = 0;
    draft->exact = false;
}

bool churn_draft_survey(plan_draft *draft) {
    const churn_space *space = draft->origin;
    churn_draft_clear(draft);
    draft->blocks.count = 0;
    if (!draft_reserve(draft, &draft->blocks, space->blocks.count + 1)) return false;
    draft->blocks.count = space->blocks.count;
    block_survey *blocks = memset(draft->blocks.items, 0, draft->blocks.count * sizeof *blocks);

    // Live and spare nodes are mixed at random, so these loops take no branch on that.
    const space_node *first = space->nodes.items + 1, *end = space->nodes.items + space->nodes.count;
    uint64_t alignments = 0;
    for (const space_node *node = first; node < end; node++)
        alignments |= (uint64_t)(node->flags & NODE_CANDIDATE ? 1 : 0) << node->alignment_log2;
    uint64_t below_least = alignments ? (alignments & -alignments) - 1 : 0;
    for (const space_node *node = first; node < end; node++) {
        block_survey *survey = &blocks[node->block];
        bool live = node->flags & NODE_LIVE;
        uint64_t gap = space_gap(node) & -(uint64_t)live;
        survey->free += gap;
        survey->padding += min_u64(gap, -node->end & below_least);
        survey->nodes += live;
        survey->pinned |= (node->prev != 0) & ((node->flags & (NODE_LIVE | NODE_CANDIDATE)) == NODE_LIVE);
    }
    for (size_t block = 0; block < draft->blocks.count; block++)
        blocks[block].used = space->blocks.items[block].size - blocks[block].free;
    return true;
}

bool churn_draft_restart(plan_draft *draft) {
    churn_draft_clear(draft);
    if (!draft->space) draft->space = calloc(1, sizeof *draft->space);
    draft->out_of_memory |= !draft->space || !churn_space_copy(draft->space, draft->origin);
    return !draft->out_of_memory;
}

static void take_steps(plan_draft *to, const plan_draft *from) {
    to->steps = from->steps;
    to->cleared = from->cleared;
    to->bytes = from->bytes;
    to->exact = from->exact;
}

void churn_draft_swap_steps(plan_draft *a, plan_draft *b) {
    plan_draft old_a = *a;
    take_steps(a, b);
    take_steps(b, &old_a);
}

void churn_draft_free(plan_draft *draft) {
    churn_space_destroy(draft->space);
    array_free(&draft->blocks);
    array_free(&draft->steps);
    array_free(&draft->cleared);
}

plan_step *churn_draft_add_step(plan_draft *draft, space_range range) {
    if (!draft_reserve(draft, &draft->steps, 1)) return NULL;
    space_node *node = &draft->space->nodes.items[range];
    node->flags &= (uint8_t)~NODE_CANDIDATE;
    plan_step *step = array_next(&draft->steps);
    *step = (plan_step){.from_offset = space_offset(draft->space, range),
                        .from_block = node->block,
                        .to_block = NO_BLOCK,
                        .range = range};
    return step;
}

space_range churn_draft_take(plan_draft *draft, space_range host, uint64_t offset,
                             const space_request *request) {
    if (churn_space_prepare(draft->space)) return churn_space_split(draft->space, host, offset, request);
    draft->out_of_memory = true;
    return 0;
}

space_range churn_draft_fence(plan_draft *draft, space_range host, uint64_t start, uint64_t end, bool image) {
    if (!host || start >= end) return 0;
    return churn_draft_take(draft, host, start,
                            &(space_request){.size = end - start, .alignment = 1, .image = image});
}

space_range churn_draft_land(plan_draft *draft, plan_step *step, space_range host, uint64_t offset,
                             const space_request *request) {
    step->to_block = draft->space->nodes.items[host].block;
    step->to_offset = offset;
    draft->bytes += request->size;
    return churn_draft_take(draft, host, offset, request);
}

void churn_shun_span(churn_space *space, plan_span span, bool shunned) {
    for (space_range id = span.left; id; id = id == span.right ? 0 : space->nodes.items[id].next)
        churn_space_shun(space, id, shunned);
}
