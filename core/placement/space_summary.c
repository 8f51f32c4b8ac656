// Exact answers that the bins cannot give: the largest gap, and a gap that fits among many that nearly do.
//
// A summary is a tree over the node array that holds, for each group, the most bytes that one kind of request
// could get there. A change only marks its group as out of date, and a question renews what is marked. So
// placement pays next to nothing, and asking never changes what it chooses.
#include "placement/space_internal.h"

enum {
    FANOUT = 1 << SUMMARY_BITS,
    MAX_LEVELS = 32 / SUMMARY_BITS + 2,
    SLOTS = 64, // one bit each in `summarized`
};

typedef enum { OPEN_GAPS, SHUNNED_TOO, ALL_BYTES } summary_scope;

typedef struct {
    uint64_t alignment;
    bool image;
    summary_scope scope;
    uint64_t *most; // by group; NULL if there was no memory for it, which makes answers slow but right
} summary_slot;

// Level 0 is the nodes, and the top level is one group.
struct space_summary {
    size_t level_start[MAX_LEVELS + 1];
    unsigned top, slots_made;
    summary_slot slots[SLOTS];
};

void churn_space_free_summary(churn_space *space) {
    for (unsigned i = 0; space->summary && i < SLOTS; i++)
        free(space->summary->slots[i].most);
    free(space->summary);
    free(space->summarized);
}

bool churn_space_resize_summary(churn_space *space, size_t nodes) {
    space_summary *summary = calloc(1, sizeof *summary);
    if (!summary) return false;
    do {
        nodes = divide_up(nodes, FANOUT);
        summary->top++;
        summary->level_start[summary->top + 1] = summary->level_start[summary->top] + nodes;
    } while (nodes > 1);

    uint64_t *summarized = calloc(summary->level_start[summary->top + 1], sizeof *summarized);
    if (!summarized) {
        free(summary);
        return false;
    }
    churn_space_free_summary(space);
    space->summary = summary;
    space->summarized = summarized;
    return true;
}

void churn_space_outdate_summary(churn_space *space, space_range node) {
    for (unsigned level = 1; level <= space->summary->top; level++) {
        node >>= SUMMARY_BITS;
        space->summarized[space->summary->level_start[level] + node] = 0;
    }
}

static summary_slot *slot_for(churn_space *space, uint64_t alignment, bool image, summary_scope scope) {
    space_summary *summary = space->summary;
    for (unsigned i = 0; i < summary->slots_made && i < SLOTS; i++) {
        summary_slot *slot = &summary->slots[i];
        if (slot->alignment == alignment && slot->image == image && slot->scope == scope) return slot;
    }

    unsigned index = summary->slots_made++ % SLOTS;
    size_t groups = summary->level_start[summary->top] + 1;
    for (size_t i = 0; summary->slots_made > SLOTS && i < groups; i++)
        space->summarized[i] &= ~((uint64_t)1 << index);
    summary_slot *slot = &summary->slots[index];
    *slot =
        (summary_slot){alignment, image, scope, slot->most ? slot->most : malloc(groups * sizeof(uint64_t))};
    return slot;
}

static inline uint64_t usable(const churn_space *space, const summary_slot *slot, const space_node *node) {
    if (!(node->flags & NODE_LIVE)) return 0;
    if (slot->scope == ALL_BYTES) return space_gap(node);
    if (is_empty_block(node) || (slot->scope == OPEN_GAPS && node->flags & NODE_SHUNNED)) return 0;
    space_request request = {.alignment = slot->alignment, .image = slot->image};
    uint64_t start = space_start_after(space, node, &request);
    if (start >= node->limit) return 0;
    return max_u64(space_end_before(space, node, &request), start) - start;
}

static size_t level_size(const churn_space *space, unsigned level) {
    const size_t *start = space->summary->level_start;
    return level ? start[level + 1] - start[level] : space->nodes.count;
}

static uint64_t most_in(churn_space *space, summary_slot *slot, unsigned level, size_t index) {
    if (!level) return usable(space, slot, &space->nodes.items[index]);
    size_t group = space->summary->level_start[level] + index;
    uint64_t bit = (uint64_t)1 << (slot - space->summary->slots), most = 0;
    if (slot->most && space->summarized[group] & bit) return slot->most[group];

    size_t end = min_u64((index + 1) * FANOUT, level_size(space, level - 1));
    for (size_t child = index * FANOUT; child < end; child++)
        most = max_u64(most, level == 1 ? usable(space, slot, &space->nodes.items[child])
                                        : most_in(space, slot, level - 1, child));
    if (slot->most) {
        slot->most[group] = most;
        space->summarized[group] |= bit;
    }
    return most;
}

uint64_t churn_space_search_largest(churn_space *space) {
    return most_in(space, slot_for(space, 1, false, ALL_BYTES), space->summary->top, 0);
}

space_range churn_space_search(churn_space *space, const space_request *request, bool shunned_too) {
    summary_slot *slot =
        slot_for(space, request->alignment, request->image, shunned_too ? SHUNNED_TOO : OPEN_GAPS);
    unsigned level = space->summary->top;
    if (most_in(space, slot, level, 0) < request->size) return 0;

    size_t index = 0;
    while (level--) {
        index *= FANOUT;
        while (most_in(space, slot, level, index) < request->size)
            index++;
    }
    return (space_range)index;
}
