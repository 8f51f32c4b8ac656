#include "planner/window.h"

#define IMMOVABLE UINT64_MAX

static uint64_t cost_of_moving(const churn_space *space, space_range id, const window_search *search) {
    uint64_t size = range_size(space, id);
    if (!(node_at(space, id)->flags & NODE_CANDIDATE) || size > search->max_size) return IMMOVABLE;
    return size > search->largest_gap ? 2 * size : size;
}

// Tries the windows that start in the gaps from `left` on, up to the offset `last_start`. The window grows on
// the right until the request fits, and then shrinks on the left, so each range is looked at twice at most.
static void search_from(const churn_space *space, space_range left, uint64_t last_start,
                        window_search *search) {
    const space_request *request = &search->request;
    space_range right = left;
    uint64_t cost = 0;
    while (node_at(space, left)->gap_start <= last_start) {
        search->visits++;
        uint64_t offset = lowest_offset(space, left, request);
        bool wide_enough = offset + request->size <= highest_end(space, right, request);
        if (wide_enough && cost < search->cheapest.cost)
            search->cheapest = (plan_window){{left, right}, offset, cost};

        if (left != right && (wide_enough || cost >= search->cheapest.cost)) {
            left = node_at(space, left)->next;
            cost -= cost_of_moving(space, left, search);
            continue;
        }
        right = node_at(space, right)->next;
        if (!right) return;
        uint64_t more = cost_of_moving(space, right, search);
        if (more == IMMOVABLE) left = right;
        cost = more == IMMOVABLE ? 0 : cost + more;
    }
}

void churn_window_search_block(const churn_space *space, space_block block, window_search *search) {
    search_from(space, head_of(space, block), UINT64_MAX, search);
}

void churn_window_search_around(const churn_space *space, space_range gap, window_search *search) {
    const space_node *node = node_at(space, gap);
    space_range left = gap;
    uint64_t cost = 0, reach = search->request.size + search->request.alignment;
    while (node_at(space, left)->prev && node->gap_end - node_at(space, left)->gap_start < reach) {
        uint64_t more = cost_of_moving(space, left, search);
        if (more >= search->cheapest.cost - cost) break;
        cost += more;
        left = node_at(space, left)->prev;
    }
    search_from(space, left, node->gap_start, search);
}
