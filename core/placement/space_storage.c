// A space's host memory.
#include "placement/space_internal.h"

#include <string.h>

churn_space *churn_space_create(uint64_t granularity) {
    churn_space *space = calloc(1, sizeof *space);
    if (!space || !array_push(&space->nodes, (space_node){0})) {
        free(space);
        return NULL;
    }
    space->granularity = max_u64(granularity, 1);
    return space;
}

void churn_space_destroy(churn_space *space) {
    if (!space) return;
    churn_space_drop_summary(space);
    churn_space_drop_offset_trees(space);
    array_free(&space->nodes);
    array_free(&space->blocks);
    array_free(&space->bins);
    free(space);
}

// One node for a range, and one for a block's head.
bool churn_space_prepare(churn_space *space) {
    return space->nodes.count < UINT32_MAX - 2 && array_reserve(&space->nodes, 2);
}

bool churn_space_prepare_block(churn_space *space, uint64_t size) {
    size_t bins = align_up(bin_of(size, 0) + 1, ROW_BINS);
    if (bins > space->bins.count && !array_reserve(&space->bins, bins - space->bins.count)) return false;
    while (space->bins.count < bins)
        *array_next(&space->bins) = 0;
    return array_reserve(&space->blocks, 1) && churn_space_prepare(space);
}

// Both arrays have room already.
#define copy_items(to, from)                                                                                 \
    ((to)->count = (from)->count,                                                                            \
     (from)->count ? memcpy((to)->items, (from)->items, (from)->count * sizeof *(from)->items) : NULL)

bool churn_space_copy(churn_space *copy, const churn_space *space) {
    churn_space_drop_summary(copy);
    churn_space_drop_offset_trees(copy);
    copy->nodes.count = copy->blocks.count = copy->bins.count = 0;
    if (!array_reserve(&copy->nodes, space->nodes.capacity) ||
        !array_reserve(&copy->blocks, space->blocks.count) || !array_reserve(&copy->bins, space->bins.count))
        return false;

    churn_space result = *space;
    result.nodes = copy->nodes;
    result.blocks = copy->blocks;
    result.bins = copy->bins;
    result.summary = NULL;
    copy_items(&result.nodes, &space->nodes);
    copy_items(&result.blocks, &space->blocks);
    copy_items(&result.bins, &space->bins);
    for (size_t block = 0; block < result.blocks.count; block++)
        result.blocks.items[block].by_offset = NULL;
    *copy = result;
    return true;
}
