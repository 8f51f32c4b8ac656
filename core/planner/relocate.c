#include "planner/relocate.h"

enum {
    // A cheap window is mostly gap, so it is sought only around this many of the largest gaps at a time.
    GAPS_TO_SEARCH = 8,
    // These keep the search for windows linear, in a layout that offers none.
    VISITS_FOR_EACH_RANGE = 64,
    VISITS_AT_LEAST = 1 << 18,
};

// The low bits in which the sizes of one bucket differ.
static uint32_t ignored_bits(uint64_t size) {
    return 63 - BUCKET_BITS - (uint32_t)__builtin_clzll(size | 1 << BUCKET_BITS);
}

static uint32_t bucket_of(uint64_t size) {
    return (ignored_bits(size) << BUCKET_BITS) + (uint32_t)(size >> ignored_bits(size));
}

static uint64_t smallest_in_bucket(uint64_t size) {
    return align_down(size, (uint64_t)1 << ignored_bits(size));
}

void churn_relocation_add(relocation *set, space_range range, space_block cause) {
    plan_draft *draft = set->draft;
    if (!draft_reserve(draft, &set->ranges, 1) || !churn_draft_add_step(draft, range)) return;
    space_request request = range_request(draft->copy, range);
    uint32_t bucket = bucket_of(request.size);
    *array_next(&set->ranges) = (waiting_range){request, cause, .next = set->buckets[bucket]};
    set->buckets[bucket] = (uint32_t)set->ranges.count;
    if (bucket > set->top_bucket) set->top_bucket = bucket;
}

void churn_relocation_displace(relocation *set, const plan_window *window, const space_request *request,
                               space_block cause) {
    plan_draft *draft = set->draft;
    churn_space *space = draft->copy;
    space_range left = window->span.left, right = window->span.right;
    uint64_t displaced_start = node_at(space, left)->gap_end,
             displaced_end = node_at(space, right)->gap_start;
    uint64_t window_end = window->offset + request->size;
    bool only_last_sticks_out = range_offset(space, right) <= window_end;
    for (space_range id = left; id != right;) {
        id = node_at(space, id)->next;
        churn_relocation_add(set, id, cause);
    }
    if (draft->out_of_memory) return;
    while (node_at(space, left)->gap_end < displaced_end)
        churn_space_give_back(space, node_at(space, left)->next);

    churn_space_avoid(space, left, false);
    space_range taken = churn_draft_take(draft, left, window->offset, request);
    // The displaced ranges may stick out of the window. Nothing may go to those bytes, or two moves could
    // each wait for the other.
    churn_draft_add_placeholder(draft, left, displaced_start, window->offset, request->image);
    space_range after = churn_draft_add_placeholder(draft, taken, window_end, displaced_end, request->image);
    if (only_last_sticks_out) set->ranges.items[set->ranges.count - 1].placeholder = after;
}

// A gap with no window around it would stay among the largest, and be tried in vain for every range of this
// size.
static void set_aside(relocation *set, space_range gap) {
    if (!draft_reserve(set->draft, &set->set_aside, 1)) return;
    *array_next(&set->set_aside) = gap;
    churn_space_avoid(set->draft->copy, gap, true);
}

static void bring_back_gaps(relocation *set) {
    while (set->set_aside.count)
        churn_space_avoid(set->draft->copy, set->set_aside.items[--set->set_aside.count], false);
}

static plan_window find_window(relocation *set, const space_request *request) {
    churn_space *space = set->draft->copy;
    window_search search = new_window_search(*request, smallest_in_bucket(request->size) - 1);
    uint64_t max_visits = VISITS_AT_LEAST + VISITS_FOR_EACH_RANGE * (uint64_t)space->nodes.count;
    while (!search.cheapest.span.left && set->visits + search.visits < max_visits &&
           !set->draft->out_of_memory) {
        space_range gaps[GAPS_TO_SEARCH];
        size_t count = churn_space_large_gaps(space, gaps, GAPS_TO_SEARCH);
        if (!count) break;
        search.largest_gap = gap_size(node_at(space, gaps[0]));
        for (size_t i = 0; i < count; i++) {
            churn_window_search_around(space, gaps[i], &search);
            if (!search.cheapest.span.left) set_aside(set, gaps[i]);
        }
    }
    set->visits += search.visits;
    return search.cheapest;
}

static bool place(relocation *set, uint32_t index) {
    plan_draft *draft = set->draft;
    space_request request = set->ranges.items[index].request;
    // If a gap is overlooked here, the search for a window comes across it.
    space_range gap = churn_space_find(draft->copy, &request, !set->may_displace);
    if (!gap && set->may_use_empty_blocks) gap = churn_space_find_empty(draft->copy, request.size);

    plan_window window = {0};
    if (gap)
        window = (plan_window){{gap, gap}, lowest_offset(draft->copy, gap, &request), 0};
    else if (set->may_displace)
        window = find_window(set, &request);
    if (!window.span.left) return false;

    plan_step *step = &draft->steps.items[index];
    churn_draft_set_destination(draft, step, window.span.left, window.offset, request.size);
    // A range that has just been placed will have another number in the real space, so its guess is reused.
    const space_node *before = node_at(draft->copy, window.span.left);
    if (before->flags & NODE_ARRIVING) step->near_gap = draft->steps.items[before->owner].near_gap;

    if (window.cost) {
        churn_relocation_displace(set, &window, &request, set->ranges.items[index].cause);
        return true;
    }
    request.owner = index;
    space_range placed = churn_draft_take(draft, window.span.left, window.offset, &request);
    if (placed) node_at(draft->copy, placed)->flags |= NODE_ARRIVING;
    // This range goes to free bytes, so its move waits for none of the ranges that are yet to be placed. They
    // may therefore use the rest of its old place, which the placeholder had kept from them.
    space_range placeholder = set->ranges.items[index].placeholder;
    if (placeholder) churn_space_give_back(draft->copy, placeholder);
    return true;
}

const waiting_range *churn_relocation_run(relocation *set) {
    while (set->top_bucket && !set->draft->out_of_memory) {
        uint32_t *first = &set->buckets[set->top_bucket];
        if (!*first) {
            set->top_bucket--;
            bring_back_gaps(set);
            continue;
        }
        uint32_t index = *first - 1;
        *first = set->ranges.items[index].next;
        if (set->given_up && set->given_up[set->ranges.items[index].cause]) continue;
        if (!place(set, index)) return &set->ranges.items[index];
    }
    return NULL;
}

void churn_relocation_free(relocation *set) {
    array_free(&set->ranges);
    array_free(&set->set_aside);
}
