// "fast" and "balanced": empties as many of the emptiest blocks as the rest can take in, and keeps only the
// moves that free a block.
#include "planner/internal.h"

enum {
    // A range of at least this share of a block may fail for its size alone. A smaller one fails for want of
    // space.
    AWKWARD_SHARE = 64,
    // How often other blocks are tried in place of those with awkward ranges.
    SUBSTITUTIONS = 2,
    // Where space runs out, the next attempt takes this share of the blocks fewer, and then twice that.
    FIRST_RETREAT = 32,
    // Once an attempt has succeeded, so many more may look between it and the last that failed.
    REFINEMENTS = 3,
    // From this attempt on, awkward ranges count as a want of space too, which bounds the time.
    PATIENT_ATTEMPTS = 8,
};

typedef struct {
    uint64_t used, size;
    space_block block;
} victim;

typedef struct {
    plan_draft *draft;
    bool cheap_only;
    ARRAY(victim) ranked; // emptiest first
    ARRAY(victim) chosen;
    bool *given_up; // by block
    uint64_t free;  // and of use, in all blocks that are not empty
} emptying;

static int emptier(const void *left, const void *right) {
    const victim *a = left, *b = right;
    if (a->used != b->used) return a->used < b->used ? -1 : 1;
    return a->block > b->block ? -1 : 1;
}

static bool rank_blocks(emptying *e) {
    plan_draft *draft = e->draft;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        const block_survey *survey = &draft->blocks.items[block];
        if (!survey->used) continue;
        e->free += survey->free - survey->padding;
        bool cheap = survey->used <= 3 * survey->free;
        if (survey->pinned || (e->cheap_only && !cheap)) continue;
        if (!draft_reserve(draft, &e->ranked, 1)) return false;
        *array_next(&e->ranked) = (victim){survey->used, survey->used + survey->free, block};
    }
    if (!e->ranked.count) return false;
    qsort(e->ranked.items, e->ranked.count, sizeof *e->ranked.items, emptier);
    e->given_up = calloc(draft->blocks.count, sizeof *e->given_up);
    draft->out_of_memory |= !e->given_up;
    return e->given_up && draft_reserve(draft, &e->chosen, e->ranked.count);
}

// Returns the bytes that would be left free.
static uint64_t choose(emptying *e, size_t at_most) {
    uint64_t slack = e->free;
    e->chosen.count = 0;
    for (size_t i = 0; i < e->ranked.count && e->chosen.count < at_most; i++) {
        const victim *v = &e->ranked.items[i];
        if (e->given_up[v->block] || v->size > slack) continue;
        slack -= v->size;
        *array_next(&e->chosen) = *v;
    }
    return slack;
}

typedef struct {
    size_t given_up; // blocks, for their awkward ranges
    bool out_of_space;
} outcome;

// Gives up on each block with a range of at least `awkward_size` that finds no place. A smaller one ends it.
static outcome attempt(emptying *e, uint64_t awkward_size) {
    outcome result = {0};
    plan_draft *draft = e->draft;
    if (!churn_draft_restart(draft) || !draft_reserve(draft, &draft->cleared, e->chosen.count)) return result;
    churn_space *space = draft->space;
    plan_rehoming rehoming = {.draft = draft, .may_evict = !e->cheap_only, .given_up = e->given_up};
    for (size_t i = 0; i < e->chosen.count; i++) {
        space_block block = e->chosen.items[i].block;
        plan_span span = *array_next(&draft->cleared) = whole_block(space, block);
        churn_shun_span(space, span, true);
        for (space_range id = span.left; (id = space->nodes.items[id].next);)
            churn_rehome_add(&rehoming, id, block);
    }

    for (const homeless_range *range; (range = churn_rehome(&rehoming));) {
        result.out_of_space = range->request.size < awkward_size;
        if (result.out_of_space) break;
        result.given_up++;
        e->given_up[range->cause] = true;
        churn_shun_span(space, whole_block(space, range->cause), false);
    }
    churn_rehome_free(&rehoming);
    return result;
}

static uint64_t awkward_size(const emptying *e, uint64_t slack, int attempts) {
    uint64_t block_size = e->chosen.items[e->chosen.count - 1].size;
    if (attempts >= PATIENT_ATTEMPTS) return UINT64_MAX;
    if (e->cheap_only) return 0;
    // With little to spare, even a middling range may fail for want of space.
    return block_size / (slack < block_size / 4 ? 8 : AWKWARD_SHARE);
}

// Takes fewer blocks until an attempt succeeds. Returns the fewest for which space ran out, or 0.
static size_t retreat(emptying *e) {
    size_t at_most = SIZE_MAX, too_many = 0, step = 0;
    for (int attempts = 0;; attempts++) {
        uint64_t slack = choose(e, at_most);
        size_t count = e->chosen.count;
        if (!count) break;
        outcome result = attempt(e, awkward_size(e, slack, attempts));
        if (result.out_of_space) {
            too_many = count;
            step = step ? 2 * step : count / FIRST_RETREAT + 1;
            at_most = count - min_u64(step, count / 2 + count % 2);
        } else if (!result.given_up) {
            return too_many;
        } else if (attempts >= SUBSTITUTIONS || (e->cheap_only && result.given_up < count)) {
            at_most = count - result.given_up;
        }
    }
    churn_draft_clear(e->draft);
    return 0;
}

static void refine(emptying *e, size_t too_many) {
    size_t enough = e->chosen.count;
    plan_draft best = {0};
    churn_draft_swap_steps(e->draft, &best);
    for (int i = 0; i < REFINEMENTS && enough + 1 < too_many; i++) {
        size_t count = (enough + too_many) / 2;
        choose(e, count);
        if (attempt(e, UINT64_MAX).out_of_space) {
            too_many = count;
        } else {
            enough = count;
            churn_draft_swap_steps(e->draft, &best);
        }
    }
    churn_draft_swap_steps(e->draft, &best);
    churn_draft_free(&best);
}

void churn_draft_emptying(plan_draft *draft, bool cheap_only) {
    emptying e = {.draft = draft, .cheap_only = cheap_only};
    if (rank_blocks(&e)) refine(&e, retreat(&e));
    array_free(&e.ranked);
    array_free(&e.chosen);
    free(e.given_up);
}

// Chooses the emptiest blocks that make up `wanted`. False if the others could not take in their ranges.
static bool choose_enough(emptying *e, space_block_total wanted) {
    choose(e, SIZE_MAX);
    uint64_t bytes = 0;
    size_t count = 0;
    while (count < e->chosen.count && (count < wanted.count || bytes < wanted.bytes))
        bytes += e->chosen.items[count++].size;
    e->chosen.count = count;
    return count >= wanted.count && bytes >= wanted.bytes;
}

void churn_draft_emptying_enough(plan_draft *draft, space_block_total wanted) {
    emptying e = {.draft = draft};
    bool found = false;
    if (rank_blocks(&e))
        for (int i = 0; !found && i < PATIENT_ATTEMPTS && choose_enough(&e, wanted); i++)
            found = !attempt(&e, 0).given_up;
    if (!found) churn_draft_clear(draft);
    array_free(&e.ranked);
    array_free(&e.chosen);
    free(e.given_up);
}
