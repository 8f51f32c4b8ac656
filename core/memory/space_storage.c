// A space's host memory.
#include "memory/space_internal.h"

#include <string.h>

enum { FIRST_NODES = 64 };

static bool reserve_nodes(churn_space *space, size_t needed) {
    if (needed <= space->nodes.capacity) return true;
    // Doubling would leave a large space with as much slack as nodes.
    size_t capacity = space->nodes.capacity;
    capacity =
        max_u64(max_u64(needed, FIRST_NODES), capacity + (capacity < 1 << 16 ? capacity : capacity / 4));
    if (capacity > UINT32_MAX) return false;

    space_node *nodes = realloc(space->nodes.items, capacity * sizeof *nodes);
    if (!nodes) return false;
    space->nodes.items = nodes;
    if (!churn_space_resize_summary(space, capacity)) return false;
    space->nodes.capacity = capacity;
    return true;
}

churn_space *churn_space_create(uint64_t granularity) {
    churn_space *space = calloc(1, sizeof *space);
    if (!space || !reserve_nodes(space, 1)) {
        churn_space_destroy(space);
        return NULL;
    }
    space->granularity = max_u64(granularity, 1);
    *array_next(&space->nodes) = (space_node){0};
    return space;
}

void churn_space_destroy(churn_space *space) {
    if (!space) return;
    churn_space_free_summary(space);
    free(space->nodes.items);
    free(space->blocks.items);
    free(space);
}

bool churn_space_prepare(churn_space *space) {
    return reserve_nodes(space, space->nodes.count + 2) && array_reserve(&space->blocks, 1);
}

bool churn_space_copy(churn_space *copy, const churn_space *space) {
    copy->blocks.count = 0;
    if (!reserve_nodes(copy, space->nodes.capacity) ||
        !array_reserve(&copy->blocks, space->blocks.count + 1) ||
        !churn_space_resize_summary(copy, copy->nodes.capacity))
        return false;

    churn_space storage = *copy;
    *copy = *space;
    copy->summary = storage.summary;
    copy->summarized = storage.summarized;
    copy->nodes.items = storage.nodes.items;
    copy->nodes.capacity = storage.nodes.capacity;
    copy->blocks.items = storage.blocks.items;
    copy->blocks.capacity = storage.blocks.capacity;
    memcpy(copy->nodes.items, space->nodes.items, space->nodes.count * sizeof *space->nodes.items);
    if (space->blocks.count)
        memcpy(copy->blocks.items, space->blocks.items, space->blocks.count * sizeof *space->blocks.items);
    return true;
}
