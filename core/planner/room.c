// `room`: opens one free range, by clearing the cheapest window whose ranges can go elsewhere.
#include "planner/internal.h"

enum { MAX_TRIES = 16 };

// The room is wanted for a resource, so it starts on a multiple of one of these if that costs little more.
static const uint64_t usual_alignments[] = {ROOM_ALIGNMENT, 256};

// What a try leaves alone, to find another window than the tries before it.
typedef struct {
    space_range ranges[MAX_TRIES];
    unsigned count;
    uint64_t max_size;
    bool aligned;
} window_rules;

static bool nearly_as_cheap(uint64_t cost, uint64_t cheapest) {
    return cost <= cheapest + cheapest / 10;
}

static window_search search_all(plan_draft *draft, space_request request, uint64_t max_size) {
    window_search search = {
        .request = request, .max_size = max_size, .easy_size = UINT64_MAX, .best.cost = UINT64_MAX};
    for (space_block block = 0; block < draft->blocks.count; block++)
        if (draft->blocks.items[block].used) churn_window_search_block(draft->space, block, &search);
    return search;
}

static window_search choose_window(plan_draft *draft, const space_request *room, const window_rules *rules) {
    churn_space *space = draft->space;
    for (unsigned i = 0; i < rules->count; i++)
        churn_space_pin(space, rules->ranges[i]);

    window_search cheapest = search_all(draft, *room, rules->max_size);
    uint64_t page = space->granularity;

    for (size_t i = 0; rules->aligned && cheapest.best.span.left && i < COUNT_OF(usual_alignments); i++) {
        space_request request = {.size = align_up(room->size, page),
                                 .alignment = max_u64(usual_alignments[i], max_u64(page, room->alignment))};
        window_search aligned = search_all(draft, request, rules->max_size);
        if (nearly_as_cheap(aligned.best.cost, cheapest.best.cost)) return aligned;
    }
    return cheapest;
}

static space_range largest_in(const churn_space *space, plan_span span) {
    space_range largest = span.right;
    for (space_range id = span.right; id != span.left; id = space->nodes.items[id].prev)
        if (space_size(space, id) > space_size(space, largest)) largest = id;
    return largest;
}

static bool clear(plan_draft *draft, const window_search *search) {
    if (!draft_reserve(draft, &draft->cleared, 1)) return false;
    *array_next(&draft->cleared) = search->best.span;
    plan_rehoming rehoming = {.draft = draft, .may_evict = true, .may_use_empty = true};
    churn_rehome_evict(&rehoming, &search->best, &search->request, 0);
    bool cleared = !churn_rehome(&rehoming);
    churn_rehome_free(&rehoming);
    return cleared;
}

bool churn_draft_window(plan_draft *draft, const space_request *room, unsigned tries) {
    window_rules rules = {.max_size = UINT64_MAX, .aligned = true};
    plan_draft best = {.bytes = UINT64_MAX};
    uint64_t floor = UINT64_MAX;
    for (unsigned i = 0; i < tries && churn_draft_restart(draft); i++) {
        window_search search = choose_window(draft, room, &rules);
        if (search.best.cost >= best.bytes) break;
        floor = min_u64(floor, search.best.cost);
        if (clear(draft, &search) && draft->bytes < best.bytes) churn_draft_swap_steps(draft, &best);
        if (nearly_as_cheap(best.bytes, floor)) break;

        // The largest range is the likeliest to have been in the way: first that one, later any as large.
        space_range largest = largest_in(draft->origin, search.best.span);
        if (rules.aligned)
            rules.aligned = false;
        else if (i < tries * 2 / 3)
            rules.ranges[rules.count++] = largest;
        else
            rules.max_size = space_size(draft->origin, largest) * 3 / 4;
    }
    churn_draft_swap_steps(draft, &best);
    churn_draft_free(&best);
    if (draft->steps.count) return true;
    churn_draft_clear(draft);
    return false;
}

// What a window costs once the draft's steps are made.
static uint64_t cost_afterwards(plan_draft *draft, const space_request *room) {
    if (churn_space_fits(draft->space, room)) return 0;
    plan_draft sequel = {.origin = draft->space};
    bool found = churn_draft_survey(&sequel) && churn_draft_window(&sequel, room, MAX_TRIES);
    draft->out_of_memory |= sequel.out_of_memory;
    churn_draft_free(&sequel);
    return found ? sequel.bytes : UINT64_MAX;
}

uint64_t churn_draft_room(plan_draft *draft, const space_request *room) {
    uint64_t free = 0, largest_block = 0;
    space_block freest = NO_BLOCK;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        const block_survey *survey = &draft->blocks.items[block];
        free += survey->free;
        largest_block = max_u64(largest_block, survey->used + survey->free);
        if (survey->used && (freest == NO_BLOCK || survey->free > draft->blocks.items[freest].free))
            freest = block;
    }
    if (room->size > free || room->size > largest_block) return UINT64_MAX;
    if (churn_draft_window(draft, room, MAX_TRIES)) return draft->bytes;

    // The gaps are too small for what a window holds, so they are joined first.
    const space_block scopes[] = {freest, NO_BLOCK};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        churn_draft_joining(draft, scopes[i], room->size);
        uint64_t rest =
            draft->steps.count && !draft->out_of_memory ? cost_afterwards(draft, room) : UINT64_MAX;
        if (rest != UINT64_MAX) return draft->bytes + rest;
    }
    churn_draft_clear(draft);
    return UINT64_MAX;
}
