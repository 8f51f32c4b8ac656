// Finds new places for a set of ranges, largest first. One that fits no gap evicts smaller ones, which join
// the set; as each link of such a chain is smaller than the last, no move ever waits for itself.
#include "planner/internal.h"

enum {
    // A cheap window is mostly gap, so it is sought around this many of the largest gaps.
    ANCHORS = 8,
    // Keeps the search for windows linear, in a layout that offers none.
    VISITS_FOR_EACH_RANGE = 64,
    VISITS_AT_LEAST = 1 << 18,
};

static uint32_t bits_ignored(uint64_t size) {
    return 63 - ORDER_BITS - (uint32_t)__builtin_clzll(size | 1 << ORDER_BITS);
}

// Rises with the size.
static uint32_t order_of(uint64_t size) {
    uint32_t shift = bits_ignored(size);
    return (shift << ORDER_BITS) + (uint32_t)(size >> shift);
}

static uint64_t smallest_of_order(uint64_t size) {
    uint32_t shift = bits_ignored(size);
    return size >> shift << shift;
}

void churn_rehome_add(plan_rehoming *rehoming, space_range range, space_block cause) {
    plan_draft *draft = rehoming->draft;
    if (!draft_reserve(draft, &rehoming->ranges, 1) || !churn_draft_add_step(draft, range)) return;
    space_request request = space_request_of(draft->space, range);
    uint32_t bin = order_of(request.size);
    *array_next(&rehoming->ranges) =
        (homeless_range){.request = request, .next = rehoming->bins[bin], .cause = cause};
    rehoming->bins[bin] = (uint32_t)rehoming->ranges.count;
    if (bin > rehoming->top_bin) rehoming->top_bin = bin;
}

void churn_rehome_evict(plan_rehoming *rehoming, const plan_window *window, const space_request *request,
                        space_block cause) {
    plan_draft *draft = rehoming->draft;
    churn_space *space = draft->space;
    space_range left = window->span.left, right = window->span.right;
    uint64_t first_offset = space->nodes.items[left].limit, last_offset = space_offset(space, right);
    uint64_t last_end = space->nodes.items[right].end, end = window->offset + request->size;

    for (space_range id = left; id != right;) {
        id = space->nodes.items[id].next;
        churn_rehome_add(rehoming, id, cause);
    }
    if (draft->out_of_memory) return;
    while (space->nodes.items[left].limit < last_end)
        churn_space_give_back(space, space->nodes.items[left].next);

    churn_space_shun(space, left, false);
    space_range taken = churn_draft_take(draft, left, window->offset, request);
    // Keeps bytes that an evicted range has yet to leave from those that it may be waiting for.
    churn_draft_fence(draft, left, first_offset, window->offset, request->image);
    space_range overhang = churn_draft_fence(draft, taken, end, last_end, request->image);
    if (overhang && last_offset <= end)
        rehoming->ranges.items[rehoming->ranges.count - 1].overhang = overhang;
}

// A gap that is hemmed in would stay among the largest, and be tried for every range of this size.
static void set_aside(plan_rehoming *rehoming, space_range gap) {
    if (!draft_reserve(rehoming->draft, &rehoming->set_aside, 1)) return;
    *array_next(&rehoming->set_aside) = gap;
    churn_space_shun(rehoming->draft->space, gap, true);
}

static void bring_back_gaps(plan_rehoming *rehoming) {
    while (rehoming->set_aside.count)
        churn_space_shun(rehoming->draft->space, rehoming->set_aside.items[--rehoming->set_aside.count],
                         false);
}

static plan_window find_window(plan_rehoming *rehoming, const space_request *request) {
    churn_space *space = rehoming->draft->space;
    window_search search = {.request = *request,
                            .max_size = smallest_of_order(request->size) - 1,
                            .visits = rehoming->visits,
                            .best.cost = UINT64_MAX};
    uint64_t max_visits = VISITS_AT_LEAST + VISITS_FOR_EACH_RANGE * (uint64_t)space->nodes.count;
    while (!search.best.span.left && search.visits < max_visits && !rehoming->draft->out_of_memory) {
        space_range anchors[ANCHORS];
        size_t count = churn_space_large_gaps(space, anchors, ANCHORS);
        if (!count) break;
        search.easy_size = space_gap(&space->nodes.items[anchors[0]]);
        for (size_t i = 0; i < count; i++) {
            churn_window_search_around(space, anchors[i], &search);
            if (!search.best.span.left) set_aside(rehoming, anchors[i]);
        }
    }
    rehoming->visits = search.visits;
    return search.best;
}

static bool land(plan_draft *draft, plan_step *step, space_range host, const homeless_range *range) {
    uint64_t start = space_start_after(draft->space, &draft->space->nodes.items[host], &range->request);
    churn_draft_land(draft, step, host, start, &range->request);
    // It waits for no range that is still homeless, so any of those may wait for it.
    if (range->overhang) churn_space_give_back(draft->space, range->overhang);
    return true;
}

static bool place(plan_rehoming *rehoming, uint32_t index) {
    plan_draft *draft = rehoming->draft;
    homeless_range range = rehoming->ranges.items[index];
    plan_step *step = &draft->steps.items[index];
    // The search for a window would come across a gap that was overlooked.
    space_range host = churn_space_find(draft->space, &range.request, !rehoming->may_evict);
    if (!host && rehoming->may_use_empty) host = churn_space_find_empty(draft->space, range.request.size);
    if (host) return land(draft, step, host, &range);
    if (!rehoming->may_evict) return false;

    plan_window window = find_window(rehoming, &range.request);
    if (!window.span.left) return false;
    if (!window.cost) return land(draft, step, window.span.left, &range);
    step->to_block = draft->space->nodes.items[window.span.left].block;
    step->to_offset = window.offset;
    draft->bytes += range.request.size;
    churn_rehome_evict(rehoming, &window, &range.request, range.cause);
    return true;
}

const homeless_range *churn_rehome(plan_rehoming *rehoming) {
    while (rehoming->top_bin && !rehoming->draft->out_of_memory) {
        uint32_t *first = &rehoming->bins[rehoming->top_bin];
        if (!*first) {
            rehoming->top_bin--;
            bring_back_gaps(rehoming);
            continue;
        }
        uint32_t index = *first - 1;
        *first = rehoming->ranges.items[index].next;
        if (*first) {
            __builtin_prefetch(&rehoming->ranges.items[*first - 1]);
            __builtin_prefetch(&rehoming->draft->steps.items[*first - 1]);
        }
        space_block cause = rehoming->ranges.items[index].cause;
        if (rehoming->given_up && rehoming->given_up[cause]) continue;
        if (!place(rehoming, index)) return &rehoming->ranges.items[index];
    }
    return NULL;
}

void churn_rehome_free(plan_rehoming *rehoming) {
    array_free(&rehoming->ranges);
    array_free(&rehoming->set_aside);
}
