// A space's host memory.
#include "placement/space_internal.h"

#include <string.h>

enum { FIRST_NODES = 64 };

// A node's link must fit 32 bits.
#define MAX_NODES ((UINT32_MAX - BINS) / (sizeof(space_node) / sizeof(space_range)))

static size_t index_bytes(size_t nodes) {
    return BINS * sizeof(space_range) + nodes * sizeof(space_node);
}

static bool grow_nodes(churn_space *space, size_t needed) {
    // Doubling would leave a large space with as much slack as nodes.
    size_t capacity = space->nodes.capacity;
    capacity =
        max_u64(max_u64(needed, FIRST_NODES), capacity + (capacity < 1 << 16 ? capacity : capacity / 4));
    if (capacity > MAX_NODES) return false;

    space_range *bins = realloc(space->bins, index_bytes(capacity));
    if (!bins) return false;
    space->bins = bins;
    space->nodes.items = (space_node *)(bins + BINS);
    if (!churn_space_resize_summary(space, capacity)) return false;
    space->nodes.capacity = capacity;
    return true;
}

static inline bool reserve_nodes(churn_space *space, size_t needed) {
    return needed <= space->nodes.capacity || grow_nodes(space, needed);
}

churn_space *churn_space_create(uint64_t granularity) {
    churn_space *space = calloc(1, sizeof *space);
    if (!space || !reserve_nodes(space, 1)) {
        churn_space_destroy(space);
        return NULL;
    }
    space->granularity = max_u64(granularity, 1);
    space->nodes.count = 1;
    memset(space->bins, 0, index_bytes(1));
    space->used_words = space->used_bins[BIN_WORDS - 1] = (uint64_t)1 << 63;
    return space;
}

void churn_space_destroy(churn_space *space) {
    if (!space) return;
    churn_space_free_summary(space);
    free(space->bins);
    free(space->blocks.items);
    free(space);
}

bool churn_space_prepare(churn_space *space) {
    return reserve_nodes(space, space->nodes.count + 2) && array_reserve(&space->blocks, 1);
}

bool churn_space_prepare_block(churn_space *space, uint64_t size) {
    (void)size;
    return churn_space_prepare(space);
}

bool churn_space_copy(churn_space *copy, const churn_space *space) {
    copy->blocks.count = 0;
    // Either way it gets new summaries.
    bool renewed = space->nodes.capacity > copy->nodes.capacity
                       ? grow_nodes(copy, space->nodes.capacity)
                       : churn_space_resize_summary(copy, copy->nodes.capacity);
    if (!renewed || !array_reserve(&copy->blocks, space->blocks.count + 1)) return false;

    churn_space storage = *copy;
    *copy = *space;
    copy->summary = storage.summary;
    copy->summarized = storage.summarized;
    copy->bins = storage.bins;
    copy->nodes.items = storage.nodes.items;
    copy->nodes.capacity = storage.nodes.capacity;
    copy->blocks.items = storage.blocks.items;
    copy->blocks.capacity = storage.blocks.capacity;
    memcpy(copy->bins, space->bins, index_bytes(space->nodes.count));
    if (space->blocks.count)
        memcpy(copy->blocks.items, space->blocks.items, space->blocks.count * sizeof *space->blocks.items);
    return true;
}
