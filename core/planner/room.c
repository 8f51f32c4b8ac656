// Opens one gap, by clearing the cheapest window whose ranges can go elsewhere.
#include "planner/relocate.h"
#include "planner/strategies.h"

enum {
    MAX_TRIES = 16,
    // For churn_draft_large_gap(): a fifth of the pool is free, yet no gap is an eighth of what one block has
    // free.
    FREE_SHARE = 5,
    LARGEST_GAP_SHARE = 8,
    TRIES_FOR_EACH_SIZE = 3,
};

// A script often gives the room's size alone, and then puts a texture or a buffer there. So the room starts
// on a multiple of one of these, if that costs little more.
static const uint64_t usual_alignments[] = {64 << 10, 256};

typedef struct {
    space_request request;
    uint64_t keep_largest; // afterwards, some gap must still be this large
    unsigned tries;
    bool any_kind;       // only the gap's size matters, so bufferImageGranularity is ignored
    bool for_a_resource; // it prefers the usual alignments, and is worth putting an empty block to use
} window_goal;

// What a try does differently, to find another window than the tries before it.
typedef struct {
    bool prefer_aligned;
    space_range staying[MAX_TRIES];
    unsigned staying_count;
    uint64_t max_size; // a larger range stays too
} window_rules;

static bool nearly_as_cheap(uint64_t cost, uint64_t cheapest) {
    return cost <= cheapest + cheapest / 10;
}

static window_search search_all_blocks(const plan_draft *draft, space_request request, uint64_t max_size) {
    window_search search = new_window_search(request, max_size);
    for (space_block block = 0; block < draft->blocks.count; block++)
        if (draft->blocks.items[block].used) churn_window_search_block(draft->copy, block, &search);
    return search;
}

static window_search choose_window(plan_draft *draft, const window_goal *goal, const window_rules *rules) {
    for (unsigned i = 0; i < rules->staying_count; i++)
        churn_space_pin(draft->copy, rules->staying[i]);
    uint64_t page = draft->copy->granularity;
    if (goal->any_kind) draft->copy->granularity = 1;
    window_search plain = search_all_blocks(draft, goal->request, rules->max_size);
    draft->copy->granularity = page;

    for (size_t i = 0; rules->prefer_aligned && plain.cheapest.span.left && i < COUNT_OF(usual_alignments);
         i++) {
        space_request whole_pages = {
            .size = align_up(goal->request.size, page),
            .alignment = max_u64(usual_alignments[i], max_u64(goal->request.alignment, page))};
        window_search aligned = search_all_blocks(draft, whole_pages, rules->max_size);
        if (nearly_as_cheap(aligned.cheapest.cost, plain.cheapest.cost)) return aligned;
    }
    return plain;
}

// Makes the copy show the space after the draft's one phase, with no placeholders and the old places free.
static bool apply_steps_to_copy(plan_draft *draft) {
    draft->out_of_memory |= !churn_space_copy(draft->copy, draft->original);
    for (size_t i = 0; i < draft->steps.count && !draft->out_of_memory; i++)
        churn_space_give_back(draft->copy, draft->steps.items[i].range);
    for (size_t i = 0; i < draft->steps.count && !draft->out_of_memory; i++) {
        const plan_step *step = &draft->steps.items[i];
        space_request request = range_request(draft->original, step->range);
        space_range gap =
            churn_space_node_at_offset(draft->copy, step->to_block, step->to_offset, step->near_gap);
        space_range moved = churn_draft_take(draft, gap, step->to_offset, &request);
        if (moved) node_at(draft->copy, moved)->flags |= NODE_CANDIDATE;
    }
    return !draft->out_of_memory;
}

static bool clear_window(plan_draft *draft, const window_search *search, const window_goal *goal) {
    if (!draft_reserve(draft, &draft->cleared, 1)) return false;
    *array_next(&draft->cleared) = search->cheapest.span;
    relocation set = {.draft = draft, .may_displace = true, .may_use_empty_blocks = goal->for_a_resource};
    churn_relocation_displace(&set, &search->cheapest, &search->request, 0);
    bool cleared = !churn_relocation_run(&set) && !draft->out_of_memory;
    churn_relocation_free(&set);
    // The window may be smaller than a gap that was badly aligned, and its ranges may have gone to that gap.
    return cleared &&
           (goal->keep_largest <= search->request.size ||
            (apply_steps_to_copy(draft) && churn_space_largest_gap(draft->copy) >= goal->keep_largest));
}

static space_range largest_range_in(const churn_space *space, plan_span span) {
    space_range largest = span.right;
    for (space_range id = span.right; id != span.left; id = node_at(space, id)->prev)
        if (range_size(space, id) > range_size(space, largest)) largest = id;
    return largest;
}

// A window's ranges may find no place, or only by displacing many more. Its largest range is the likeliest
// cause, so the next try leaves that one where it is. The last third of the tries leave any that is nearly as
// large.
static bool open_window(plan_draft *draft, const window_goal *goal) {
    window_rules rules = {.prefer_aligned = goal->for_a_resource, .max_size = UINT64_MAX};
    plan_draft best = {.bytes = UINT64_MAX};
    uint64_t least_cost = UINT64_MAX;
    for (unsigned try = 0; try < goal->tries && churn_draft_restart(draft); try++) {
        window_search search = choose_window(draft, goal, &rules);
        if (search.cheapest.cost >= best.bytes) break;
        least_cost = min_u64(least_cost, search.cheapest.cost);
        if (clear_window(draft, &search, goal) && draft->bytes < best.bytes)
            churn_draft_swap_steps(draft, &best);
        if (nearly_as_cheap(best.bytes, least_cost)) break;

        space_range largest = largest_range_in(draft->original, search.cheapest.span);
        if (rules.prefer_aligned)
            rules.prefer_aligned = false;
        else if (try < goal->tries * 2 / 3)
            rules.staying[rules.staying_count++] = largest;
        else
            rules.max_size = range_size(draft->original, largest) * 3 / 4;
    }
    churn_draft_swap_steps(draft, &best);
    churn_draft_free(&best);
    if (!draft->steps.count) churn_draft_clear(draft);
    return draft->steps.count;
}

// For a draft whose copy shows all its steps made: adds a phase that opens a window, and updates the copy.
static bool append_window(plan_draft *draft, const window_goal *goal) {
    churn_space_avoid_all(draft->copy, false);
    plan_draft next = {.original = draft->copy};
    bool found = churn_draft_measure_blocks(&next) && open_window(&next, goal) &&
                 apply_steps_to_copy(&next) && draft_reserve(draft, &draft->steps, next.steps.count);
    if (found) {
        for (size_t i = 0; i < next.steps.count; i++)
            *array_next(&draft->steps) = next.steps.items[i];
        draft->steps.items[draft->steps.count - 1].ends_phase = true;
        draft->bytes += next.bytes;
        draft->copy = next.copy;
        next.copy = next.original;
    }
    draft->out_of_memory |= next.out_of_memory;
    churn_draft_free(&next);
    return found;
}

bool churn_draft_reopen_gap(plan_draft *draft, uint64_t size) {
    return append_window(
        draft,
        &(window_goal){.request = {.size = size, .alignment = 1}, .tries = MAX_TRIES, .any_kind = true});
}

// When no window's ranges fit the gaps that there are, joining holes first makes larger ones.
static bool join_then_open(plan_draft *draft, space_block block, const window_goal *goal) {
    churn_draft_join_for_room(draft, block, &goal->request);
    if (!draft->steps.count || draft->out_of_memory) return false;
    if (!churn_space_fits(draft->copy, &goal->request)) return append_window(draft, goal);
    return churn_space_largest_gap(draft->copy) >= goal->keep_largest;
}

static bool open_room(plan_draft *draft, space_block freest, const window_goal *goal) {
    return open_window(draft, goal) || join_then_open(draft, freest, goal) ||
           join_then_open(draft, EVERY_BLOCK, goal);
}

void churn_draft_room(plan_draft *draft, const space_request *room) {
    const block_stats *blocks = draft->blocks.items;
    uint64_t free_bytes = 0, largest_block = 0;
    space_block freest = EVERY_BLOCK;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        free_bytes += blocks[block].free;
        largest_block = max_u64(largest_block, blocks[block].used + blocks[block].free);
        if (blocks[block].used && (freest == EVERY_BLOCK || blocks[block].free > blocks[freest].free))
            freest = block;
    }
    if (room->size > free_bytes || room->size > largest_block) return;

    window_goal goal = {*room, churn_space_largest_gap(draft->original), MAX_TRIES, .for_a_resource = true};
    if (open_room(draft, freest, &goal)) return;
    // The request may be smaller than the largest gap, and kept out of it only by alignment or granularity.
    // Opening a small window may then have failed because it would shrink that gap, but a window as large as
    // the gap cannot.
    goal.request.size = goal.keep_largest;
    if (room->size >= goal.keep_largest || !open_room(draft, freest, &goal)) churn_draft_clear(draft);
}

void churn_draft_large_gap(plan_draft *draft) {
    uint64_t used = 0, free_bytes = 0, most_free = 0;
    for (size_t i = 0; i < draft->blocks.count; i++) {
        const block_stats *stats = &draft->blocks.items[i];
        used += stats->free ? stats->used : 0;
        free_bytes += stats->free;
        most_free = max_u64(most_free, stats->free);
    }
    if (!free_bytes || free_bytes < (used + free_bytes) / FREE_SHARE) return;
    uint64_t largest = churn_space_largest_gap(draft->original);
    if (largest > most_free / LARGEST_GAP_SHARE) return;

    // The sizes to try, in 32nds of what one block has free. A gap must at least double to be worth its
    // moves.
    static const uint64_t shares[] = {32, 28, 24, 16, 8, 4, 2, 1};
    for (size_t i = 0; i < COUNT_OF(shares) && !draft->out_of_memory; i++) {
        window_goal goal = {{.size = most_free * shares[i] / 32, .alignment = 1},
                            .tries = TRIES_FOR_EACH_SIZE,
                            .any_kind = true,
                            .for_a_resource = true};
        if (goal.request.size < 2 * largest || open_window(draft, &goal)) return;
    }
}
