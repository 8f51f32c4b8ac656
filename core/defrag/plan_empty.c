// "fast" and "balanced": empties as many of the emptiest blocks as the rest can take in, and keeps only the
// moves that free a block.
#include "defrag/plan_internal.h"

enum {
    // How often other blocks are tried in place of those that could not be emptied.
    SUBSTITUTIONS = 2,
    // From this attempt on each takes half as many blocks, which bounds the time.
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
    uint64_t free;  // in all blocks that are not empty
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
        e->free += survey->free;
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

// Gives up on each block with a range that finds no place, unless the first such ends the attempt. Returns
// how many did not work out.
static size_t attempt(emptying *e, bool stop_at_first) {
    plan_draft *draft = e->draft;
    if (!churn_draft_restart(draft) || !draft_reserve(draft, &draft->cleared, e->chosen.count)) return 0;
    churn_space *space = draft->space;
    plan_rehoming rehoming = {.draft = draft, .may_evict = !e->cheap_only, .given_up = e->given_up};
    for (size_t i = 0; i < e->chosen.count; i++) {
        space_block block = e->chosen.items[i].block;
        plan_span span = *array_next(&draft->cleared) = whole_block(space, block);
        churn_shun_span(space, span, true);
        for (space_range id = span.left; (id = space->nodes.items[id].next);)
            churn_rehome_add(&rehoming, id, block);
    }

    size_t failures = 0;
    for (space_block block; (block = churn_rehome(&rehoming)) != NO_BLOCK;) {
        failures++;
        if (stop_at_first) break;
        e->given_up[block] = true;
        churn_shun_span(space, whole_block(space, block), false);
    }
    array_free(&rehoming.ranges);
    return failures;
}

static void search(emptying *e) {
    size_t at_most = SIZE_MAX;
    for (int attempts = 0;; attempts++) {
        uint64_t slack = choose(e, at_most);
        if (!e->chosen.count) break;
        // With so little to spare a failure is no one block's fault.
        bool tight = slack < e->chosen.items[e->chosen.count - 1].size / 4;
        size_t failures = attempt(e, tight);
        if (!failures) return;

        if (attempts >= PATIENT_ATTEMPTS)
            at_most = e->chosen.count / 2;
        else if (tight || e->cheap_only || attempts >= SUBSTITUTIONS)
            at_most = e->chosen.count - failures;
    }
    churn_draft_clear(e->draft);
}

void churn_draft_emptying(plan_draft *draft, bool cheap_only) {
    emptying e = {.draft = draft, .cheap_only = cheap_only};
    if (rank_blocks(&e)) search(&e);
    array_free(&e.ranked);
    array_free(&e.chosen);
    free(e.given_up);
}
