// Slides a window of the wanted size over a block: gaps cost nothing, movable ranges their size, and any
// other range ends the window.
#include "planner/internal.h"

#define IMMOVABLE UINT64_MAX

static inline uint64_t eviction_cost(const space_node *nodes, space_range id, const window_search *search) {
    uint64_t size = nodes[id].end - nodes[nodes[id].prev].limit;
    if (!(nodes[id].flags & NODE_CANDIDATE) || size > search->max_size) return IMMOVABLE;
    return size > search->easy_size ? 2 * size : size;
}

// Tries the windows whose left ends run from `left` to `last`, or to the block's end if that is 0.
static void slide(const churn_space *space, space_range left, space_range last, window_search *search) {
    const space_node *nodes = space->nodes.items;
    uint64_t last_end = last ? nodes[last].end : UINT64_MAX, cost = 0;
    space_range right = left;
    while (nodes[left].end <= last_end) {
        search->visits++;
        uint64_t offset = space_start_after(space, &nodes[left], &search->request);
        bool found = space_ends_in_gap(space, &nodes[right], offset, &search->request);
        if (found && cost < search->best.cost) search->best = (plan_window){{left, right}, offset, cost};

        if (left != right && (found || cost >= search->best.cost)) {
            left = nodes[left].next;
            cost -= eviction_cost(nodes, left, search);
            continue;
        }
        right = nodes[right].next;
        if (!right) return;
        uint64_t more = eviction_cost(nodes, right, search);
        if (more == IMMOVABLE) left = right;
        cost = more == IMMOVABLE ? 0 : cost + more;
    }
}

void churn_window_search_block(const churn_space *space, space_block block, window_search *search) {
    slide(space, space->blocks.items[block].head, 0, search);
}

void churn_window_search_around(const churn_space *space, space_range anchor, window_search *search) {
    const space_node *nodes = space->nodes.items;
    space_range left = anchor;
    uint64_t cost = 0, reach = search->request.size + search->request.alignment;
    while (nodes[left].prev && nodes[anchor].limit - nodes[left].end < reach) {
        uint64_t more = eviction_cost(nodes, left, search);
        if (more >= search->best.cost - cost) break;
        cost += more;
        left = nodes[left].prev;
    }
    slide(space, left, anchor, search);
}
