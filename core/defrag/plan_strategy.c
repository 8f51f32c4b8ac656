// What each strategy drafts next.
#include "defrag/plan_internal.h"

enum {
    // Free space is shattered if it is this share of the pool, yet its largest piece is that share of it.
    FREE_SHARE = 5,
    LARGEST_SHARE = 8,
    GATHERING_TRIES = 3,
};

// Opens the largest of a few sizes of room, if the free space is of little use as it lies.
static void gather(plan_draft *draft) {
    uint64_t used = 0, free = 0, freest = 0;
    for (size_t i = 0; i < draft->blocks.count; i++) {
        const block_survey *survey = &draft->blocks.items[i];
        used += survey->free ? survey->used : 0;
        free += survey->free;
        freest = max_u64(freest, survey->free);
    }
    if (!free || free < (used + free) / FREE_SHARE) return;
    uint64_t largest = churn_space_largest_free(draft->origin);
    if (largest > freest / LARGEST_SHARE) return;
    for (uint64_t size = freest; size >= 2 * largest; size -= size / 4 + 1)
        if (churn_draft_window(draft, size, GATHERING_TRIES) || draft->out_of_memory) return;
}

// A block with a range above the size limit can never be emptied, so its other ranges close up instead.
static void settle_around_large(plan_draft *draft, uint64_t max_size) {
    const churn_space *space = draft->origin;
    bool *chosen = calloc(draft->blocks.count + 1, sizeof *chosen), any = false;
    draft->out_of_memory |= !chosen;
    for (space_range id = 1; chosen && id < space->nodes.count; id++) {
        const space_node *node = &space->nodes.items[id];
        if (node->flags & NODE_MOVABLE && space_size(space, id) > max_size) any = chosen[node->block] = true;
    }
    if (any) churn_draft_settling(draft, chosen);
    free(chosen);
}

void churn_draft_strategy(plan_draft *draft, const plan_goal *goal, bool *has_emptied) {
    churn_draft_emptying(draft, goal->strategy == CHURN_FAST);
    if (draft->out_of_memory) return;
    *has_emptied |= draft->steps.count > 0;
    if (draft->steps.count) return;

    if (goal->strategy == CHURN_FULL) churn_draft_joining(draft, NO_BLOCK, UINT64_MAX);
    if (goal->strategy != CHURN_BALANCED || *has_emptied) return;
    gather(draft);
    if (!draft->steps.count && goal->max_size) settle_around_large(draft, goal->max_size);
}
