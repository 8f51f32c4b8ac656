// A window is a stretch of a block in which a request would fit once the ranges there had been moved out. Its
// cost is the bytes of those ranges.
#ifndef CHURN_PLANNER_WINDOW_H
#define CHURN_PLANNER_WINDOW_H

#include "planner/draft.h"

typedef struct {
    plan_span span; // `left` is 0 while none is found
    uint64_t offset, cost;
} plan_window;

typedef struct {
    space_request request;
    uint64_t max_size;    // a larger range may not be moved out
    uint64_t largest_gap; // a larger range will have to displace others in turn, so it costs double
    uint64_t visits;      // counts the ranges looked at
    plan_window cheapest;
} window_search;

static inline window_search new_window_search(space_request request, uint64_t max_size) {
    return (window_search){
        .request = request, .max_size = max_size, .largest_gap = UINT64_MAX, .cheapest.cost = UINT64_MAX};
}

void churn_window_search_block(const churn_space *space, space_block block, window_search *search);
// Only the windows that hold this gap.
void churn_window_search_around(const churn_space *space, space_range gap, window_search *search);

#endif
