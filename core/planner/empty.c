// Empties blocks, the emptiest first.
//
// It chooses as many blocks as the free bytes of the others could take in, and tries to relocate their
// ranges. If that fails it starts again with other blocks, or with fewer. So every move of the draft that it
// leaves helps to empty a block.
#include "planner/relocate.h"
#include "planner/strategies.h"

enum {
    // Each SHARE is a divisor: 64 stands for a sixty-fourth.
    // If a range of at least this share of a block finds no place, its size is to blame, and so its block is
    // given up. If a smaller one finds none, too many blocks were chosen.
    LARGE_RANGE_SHARE = 64,
    // With under a quarter of a block to spare, even a middling range may fail for want of space.
    LARGE_RANGE_SHARE_IF_TIGHT = 8,
    // How often other blocks are chosen in place of those that were given up.
    SUBSTITUTIONS = 2,
    // After too many blocks, the next attempt takes this share of them fewer, and then twice that.
    FIRST_REDUCTION_SHARE = 32,
    // Once an attempt has succeeded, so many more may look between it and the last that had too many.
    REFINEMENTS = 3,
    // From this attempt on, no block is given up and the number only falls, which bounds the time.
    MAX_ATTEMPTS_THAT_GIVE_UP = 8,
    // For churn_draft_empty_enough().
    MAX_ATTEMPTS = 16,
};

typedef struct {
    uint64_t used, size;
    space_block block;
} source_block;

typedef struct {
    plan_draft *draft;
    bool cheap_only;
    ARRAY(source_block) ranked; // those that could be emptied, emptiest first
    ARRAY(source_block) chosen;
    bool *given_up;       // by block: an attempt to empty it failed, so it is not chosen again
    uint64_t usable_free; // in all blocks that are not empty
    uint64_t free_after;  // what the chosen blocks leave of that
} emptying;

static int emptier_first(const void *left, const void *right) {
    const source_block *a = left, *b = right;
    if (a->used != b->used) return a->used < b->used ? -1 : 1;
    return a->block > b->block ? -1 : 1;
}

static void rank_blocks(emptying *task) {
    plan_draft *draft = task->draft;
    size_t count = draft->blocks.count;
    task->given_up = calloc(count + 1, sizeof *task->given_up);
    draft->out_of_memory |= !task->given_up;
    if (!draft_reserve(draft, &task->ranked, count + 1) || !draft_reserve(draft, &task->chosen, count) ||
        !task->given_up)
        return;

    for (space_block block = 0; block < count; block++) {
        const block_stats *stats = &draft->blocks.items[block];
        if (!stats->used) continue;
        task->usable_free += stats->free - stats->padding;
        bool cheap = stats->used <= 3 * stats->free;
        if (!stats->pinned && (cheap || !task->cheap_only))
            *array_next(&task->ranked) = (source_block){stats->used, stats->used + stats->free, block};
    }
    qsort(task->ranked.items, task->ranked.count, sizeof *task->ranked.items, emptier_first);
}

static void free_emptying(emptying *task) {
    array_free(&task->ranked);
    array_free(&task->chosen);
    free(task->given_up);
}

// Emptying a block uses up its whole size of the free bytes: its own, and as many elsewhere as it holds.
static size_t choose_most(emptying *task, size_t at_most) {
    task->free_after = task->usable_free;
    task->chosen.count = 0;
    for (size_t i = 0; i < task->ranked.count && task->chosen.count < at_most; i++) {
        const source_block *source = &task->ranked.items[i];
        if (task->given_up[source->block] || source->size > task->free_after) continue;
        task->free_after -= source->size;
        *array_next(&task->chosen) = *source;
    }
    return task->chosen.count;
}

typedef struct {
    size_t given_up; // blocks that hold a large range which found no place
    bool too_many;   // a small range found no place, so too many blocks were chosen
} attempt_result;

// Drafts the emptying of the chosen blocks. The draft is good only if no block was given up and they were not
// too many. A range of at least `large_size` counts as large.
static attempt_result attempt(emptying *task, uint64_t large_size) {
    attempt_result result = {0};
    plan_draft *draft = task->draft;
    if (!churn_draft_restart(draft) || !draft_reserve(draft, &draft->cleared, task->chosen.count))
        return result;
    churn_space *space = draft->copy;
    relocation set = {.draft = draft, .may_displace = !task->cheap_only, .given_up = task->given_up};
    for (size_t i = 0; i < task->chosen.count; i++) {
        space_block block = task->chosen.items[i].block;
        *array_next(&draft->cleared) = whole_block(space, block);
        churn_avoid_span(space, whole_block(space, block), true);
        for (space_range id = head_of(space, block); (id = node_at(space, id)->next);)
            churn_relocation_add(&set, id, block);
    }

    for (const waiting_range *unplaced; (unplaced = churn_relocation_run(&set));) {
        result.too_many = unplaced->request.size < large_size;
        if (result.too_many) break;
        result.given_up++;
        task->given_up[unplaced->cause] = true;
        churn_avoid_span(space, whole_block(space, unplaced->cause), false);
    }
    churn_relocation_free(&set);
    return result;
}

static uint64_t large_range_size(const emptying *task, int attempts) {
    if (attempts >= MAX_ATTEMPTS_THAT_GIVE_UP) return UINT64_MAX;
    if (task->cheap_only) return 0;
    uint64_t block_size = task->chosen.items[task->chosen.count - 1].size;
    return block_size / (task->free_after < block_size / 4 ? LARGE_RANGE_SHARE_IF_TIGHT : LARGE_RANGE_SHARE);
}

// Bisects between the number of blocks that the draft empties and one that was too many.
static void try_more_blocks(emptying *task, size_t too_many) {
    size_t feasible = task->chosen.count;
    plan_draft best = {0};
    churn_draft_swap_steps(task->draft, &best);
    for (int i = 0; i < REFINEMENTS && feasible + 1 < too_many; i++) {
        size_t count = (feasible + too_many) / 2;
        choose_most(task, count);
        if (attempt(task, UINT64_MAX).too_many) {
            too_many = count;
        } else {
            feasible = count;
            churn_draft_swap_steps(task->draft, &best);
        }
    }
    churn_draft_swap_steps(task->draft, &best);
    churn_draft_free(&best);
}

void churn_draft_empty_most(plan_draft *draft, bool cheap_only) {
    emptying task = {.draft = draft, .cheap_only = cheap_only};
    rank_blocks(&task);
    size_t at_most = SIZE_MAX, too_many = 0, reduction = 0, count;
    for (int attempts = 0; (count = choose_most(&task, at_most)); attempts++) {
        attempt_result result = attempt(&task, large_range_size(&task, attempts));
        if (result.too_many) {
            too_many = count;
            reduction = reduction ? 2 * reduction : count / FIRST_REDUCTION_SHARE + 1;
            at_most = count - min_u64(reduction, divide_up(count, 2));
        } else if (!result.given_up) {
            break;
        } else if (attempts >= SUBSTITUTIONS || (cheap_only && result.given_up < count)) {
            at_most = count - result.given_up;
        }
    }
    if (count)
        try_more_blocks(&task, too_many);
    else
        churn_draft_clear(draft);
    free_emptying(&task);
}

static bool covers(space_block_total total, space_block_total wanted) {
    return total.count >= wanted.count && total.bytes >= wanted.bytes;
}

// Leaves out every chosen block that `wanted` can do without, the fullest first. False if all are too little.
static bool keep_only_enough(emptying *task, space_block_total wanted) {
    source_block *chosen = task->chosen.items;
    space_block_total total = {task->chosen.count, 0};
    for (size_t i = 0; i < task->chosen.count; i++)
        total.bytes += chosen[i].size;
    if (!covers(total, wanted)) return false;

    for (size_t i = task->chosen.count; i--;) {
        space_block_total without = {total.count - 1, total.bytes - chosen[i].size};
        if (!covers(without, wanted)) continue;
        total = without;
        chosen[i] = chosen[--task->chosen.count];
    }
    return true;
}

void churn_draft_empty_enough(plan_draft *draft, space_block_total wanted) {
    emptying task = {.draft = draft};
    rank_blocks(&task);
    bool found = false;
    for (int attempts = 0; !found && attempts < MAX_ATTEMPTS; attempts++) {
        choose_most(&task, SIZE_MAX);
        if (!keep_only_enough(&task, wanted)) break;
        found = !attempt(&task, 0).given_up;
    }
    if (!found) churn_draft_clear(draft);
    free_emptying(&task);
}
