// What each strategy drafts next.
#include "planner/internal.h"

enum {
    // Free space is shattered if it is this share of the pool, yet its largest piece is that share of it.
    FREE_SHARE = 5,
    LARGEST_SHARE = 8,
    GATHERING_TRIES = 3,
    // Each may move everything, and under churn there is always another gap to close.
    MAX_JOININGS = 6,
};

// The sizes of room that it tries, in 32nds of the free space in one block.
static const uint64_t gathering_shares[] = {32, 28, 24, 16, 8, 4, 2, 1};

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
    for (size_t i = 0; i < COUNT_OF(gathering_shares); i++) {
        uint64_t size = freest * gathering_shares[i] / 32;
        if (size < 2 * largest ||
            churn_draft_window(draft, &(space_request){.size = size, .alignment = 1}, GATHERING_TRIES) ||
            draft->out_of_memory)
            return;
    }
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

void churn_draft_strategy(plan_draft *draft, const plan_goal *goal, plan_history *history) {
    churn_draft_emptying(draft, goal->strategy == PLAN_FAST);
    if (draft->steps.count || draft->out_of_memory) {
        history->emptied = true;
        history->tidy = false;
    } else if (goal->strategy == PLAN_FULL && !history->tidy && history->joinings < MAX_JOININGS) {
        history->tidy = churn_draft_joining(draft, NO_BLOCK, UINT64_MAX);
        history->joinings++;
    } else if (goal->strategy == PLAN_BALANCED && !history->emptied) {
        gather(draft);
        if (!draft->steps.count && goal->max_size) settle_around_large(draft, goal->max_size);
    }
}
