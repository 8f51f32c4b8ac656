// Exact answers that the bins cannot give: the largest gap, and a gap that fits among many that nearly do.
//
// The node array is cut into sections of 32, those into sections of 32 sections, and so on. For each question
// that has been asked, the summary holds the most usable bytes of any gap in each section. A change only
// marks its sections as out of date, and a question works them out again. So placement pays next to nothing,
// and asking never changes what it chooses.
#include "placement/space_internal.h"

enum {
    FANOUT = 32,
    MAX_LEVELS = 8,     // enough for 2^32 nodes
    MAX_QUESTIONS = 64, // one bit each in `up_to_date`
};

typedef enum { OPEN_GAPS, AVOIDED_GAPS_TOO, ALL_FREE_BYTES } question_scope;

typedef struct {
    uint64_t alignment;
    bool image;
    question_scope scope;
    uint64_t *most_usable; // by section
} question;

// Level 0 is the nodes, and the top level is one section.
struct space_summary {
    size_t max_nodes;
    size_t first_section[MAX_LEVELS + 1]; // of each level
    unsigned top_level, question_count;
    question questions[MAX_QUESTIONS];
    uint64_t up_to_date[]; // by section
};

void churn_space_drop_summary(churn_space *space) {
    for (unsigned i = 0; space->summary && i < space->summary->question_count; i++)
        free(space->summary->questions[i].most_usable);
    free(space->summary);
    space->summary = NULL;
}

static space_summary *create_summary(size_t max_nodes) {
    space_summary shape = {.max_nodes = max_nodes};
    for (size_t sections = max_nodes; sections > 1;) {
        sections = divide_up(sections, FANOUT);
        shape.top_level++;
        shape.first_section[shape.top_level + 1] = shape.first_section[shape.top_level] + sections;
    }
    space_summary *summary =
        calloc(1, sizeof shape + shape.first_section[shape.top_level + 1] * sizeof(uint64_t));
    if (summary) *summary = shape;
    return summary;
}

void churn_space_outdate_summary(churn_space *space, space_range node) {
    space_summary *summary = space->summary;
    if (node >= summary->max_nodes) {
        churn_space_drop_summary(space);
        return;
    }
    for (unsigned level = 1; level <= summary->top_level; level++) {
        node /= FANOUT;
        uint64_t *up_to_date = &summary->up_to_date[summary->first_section[level] + node];
        if (!*up_to_date) return; // and so are the sections above it
        *up_to_date = 0;
    }
}

// The summary's own record of the question. NULL if the space is too small to need one, or the host is out of
// memory.
static question *find_or_add_question(churn_space *space, const question *asked) {
    if (space->nodes.count <= FANOUT) return NULL;
    for (unsigned i = 0; space->summary && i < space->summary->question_count; i++) {
        question *known = &space->summary->questions[i];
        if (known->alignment == asked->alignment && known->image == asked->image &&
            known->scope == asked->scope)
            return known;
    }
    if (space->summary && space->summary->question_count == MAX_QUESTIONS) churn_space_drop_summary(space);
    if (!space->summary) space->summary = create_summary(space->nodes.capacity);
    space_summary *summary = space->summary;
    if (!summary) return NULL;

    question *added = &summary->questions[summary->question_count];
    *added = *asked;
    added->most_usable = calloc(summary->first_section[summary->top_level] + 1, sizeof(uint64_t));
    if (!added->most_usable) return NULL;
    summary->question_count++;
    return added;
}

static inline uint64_t usable_bytes(const churn_space *space, const question *asked, space_range gap) {
    const space_node *node = node_at(space, gap);
    if (!(node->flags & NODE_LIVE)) return 0;
    if (asked->scope == ALL_FREE_BYTES) return gap_size(node);
    if (is_empty_block(node) || (asked->scope == OPEN_GAPS && node->flags & NODE_AVOIDED)) return 0;
    space_request request = {.alignment = asked->alignment, .image = asked->image};
    uint64_t start = lowest_offset(space, gap, &request);
    return max_u64(highest_end(space, gap, &request), start) - start;
}

static uint64_t most_in_nodes(const churn_space *space, const question *asked, size_t first, size_t count) {
    uint64_t most = 0;
    for (size_t id = first; id < min_u64(first + count, space->nodes.count); id++)
        most = max_u64(most, usable_bytes(space, asked, (space_range)id));
    return most;
}

static uint64_t most_in_section(churn_space *space, question *asked, unsigned level, size_t index) {
    space_summary *summary = space->summary;
    size_t section = summary->first_section[level] + index;
    if (section >= summary->first_section[level + 1]) return 0;
    uint64_t bit = (uint64_t)1 << (asked - summary->questions);
    if (summary->up_to_date[section] & bit) return asked->most_usable[section];

    uint64_t most = level == 1 ? most_in_nodes(space, asked, index * FANOUT, FANOUT) : 0;
    for (size_t child = 0; level > 1 && child < FANOUT; child++)
        most = max_u64(most, most_in_section(space, asked, level - 1, index * FANOUT + child));
    summary->up_to_date[section] |= bit;
    return asked->most_usable[section] = most;
}

uint64_t churn_space_largest_gap(churn_space *space) {
    question asked = {.alignment = 1, .scope = ALL_FREE_BYTES}, *known = find_or_add_question(space, &asked);
    return known ? most_in_section(space, known, space->summary->top_level, 0)
                 : most_in_nodes(space, &asked, 0, space->nodes.count);
}

// The answer is the fitting gap with the lowest number, with or without a summary.
space_range churn_space_search(churn_space *space, const space_request *request, bool avoided_too) {
    question asked = {request->alignment, request->image, avoided_too ? AVOIDED_GAPS_TOO : OPEN_GAPS, NULL};
    question *known = find_or_add_question(space, &asked);
    size_t index = 0;
    if (known && most_in_section(space, known, space->summary->top_level, 0) < request->size) return 0;
    for (unsigned level = known ? space->summary->top_level : 0; level; level--) {
        while (most_in_section(space, known, level, index) < request->size)
            index++;
        index *= FANOUT;
    }
    for (; index < space->nodes.count; index++)
        if (usable_bytes(space, &asked, (space_range)index) >= request->size) return (space_range)index;
    return 0;
}
