// Finding gaps in the bins, with more care than the first tries of churn_space_take().
#include "placement/space_internal.h"

// A gap near the request's size may be too small, or fail on alignment. After so many, a larger one is taken.
enum { MAX_MISSES = 8 };

static uint64_t bins_of_grade(const churn_space *space, uint32_t grade) {
    return space->used_bins[grade / 64] & first_grade_bins[grade >= FIRST_LARGE_BIN] << grade % 64;
}

static uint32_t first_bin(uint32_t grade, uint64_t bins) {
    return grade / 64 * 64 + (uint32_t)__builtin_ctzll(bins);
}

// The lowest grade with a marked bin, from this one up; BIN_EMPTY if there is none.
static uint32_t grade_from(churn_space *space, uint32_t grade) {
    uint32_t bin = space_bin_from(space, grade);
    if (bin < FIRST_LARGE_BIN || bin == BIN_EMPTY) return bin;
    if (bin / 64 > grade / 64) grade = bin / 64 * 64;
    while (!bins_of_grade(space, grade))
        grade++;
    return grade;
}

// The preferred gap of this grade or above, or 0.
static space_range gap_from(churn_space *space, uint32_t grade) {
    uint32_t bin = space_filled_bin_from(space, grade);
    return bin == BIN_EMPTY ? 0 : space->bins[bin];
}

static space_range find_in_grade(churn_space *space, uint32_t grade, const space_request *request,
                                 int *misses) {
    for (uint64_t bins = bins_of_grade(space, grade); bins; bins &= bins - 1) {
        uint32_t bin = first_bin(grade, bins);
        if (!space->bins[bin]) space_unmark_bin(space, bin);
        for (space_range id = space->bins[bin]; id; id = space->nodes.items[id].bin_next) {
            if (space_fits_after(space, id, request)) return id;
            if (++*misses == MAX_MISSES) return 0;
        }
    }
    return 0;
}

space_range churn_space_find(churn_space *space, const space_request *request, bool for_certain) {
    uint32_t grade = grade_of(request->size);
    // Small grades are so fine that the first gap tried is a close fit already.
    for (int try = 0; grade < FIRST_LARGE_BIN && try < 2; try++) {
        space_range id = gap_from(space, try ? ample_grade(request) : likely_grade(request));
        if (id && space_fits_after(space, id, request)) return id;
    }

    for (int misses = 0; misses < MAX_MISSES; grade++) {
        grade = grade_from(space, grade);
        if (grade == BIN_EMPTY) return 0;
        space_range id = find_in_grade(space, grade, request, &misses);
        if (id) return id;
    }
    space_range id = gap_from(space, grade);
    if (id && space_fits_after(space, id, request)) return id;

    uint64_t ample = request->size + max_u64(request->alignment, space->granularity) + space->granularity;
    id = gap_from(space, grade_of(ample) + 1);
    return id || !for_certain ? id : churn_space_search(space, request, false);
}

space_range churn_space_find_empty(const churn_space *space, uint64_t size) {
    const space_node *nodes = space->nodes.items;
    space_range best = 0;
    for (space_range id = space->bins[BIN_EMPTY]; id; id = nodes[id].bin_next)
        if (nodes[id].limit >= size && (!best || nodes[id].limit < nodes[best].limit)) best = id;
    return best;
}

static size_t add_gaps(const churn_space *space, uint32_t bin, space_range *gaps, size_t count,
                       size_t capacity) {
    for (space_range id = space->bins[bin]; id && count < capacity; id = space->nodes.items[id].bin_next)
        gaps[count++] = id;
    return count;
}

size_t churn_space_large_gaps(churn_space *space, space_range *gaps, size_t capacity) {
    size_t count = 0;
    for (uint32_t index = 64 - (uint32_t)__builtin_clzll(space->used_words << 1 >> 1 | 1); index--;) {
        bool large = index * 64 >= FIRST_LARGE_BIN;
        // Bin 0 holds what is not listed.
        for (uint64_t marks = space->used_bins[index] & UINT64_MAX << !index; marks;) {
            uint64_t highest = large ? first_grade_bins[large] << 7 : marks;
            while (!(highest & marks))
                highest >>= 1;
            uint32_t bit = 63 - (uint32_t)__builtin_clzll(highest & marks), bin = index * 64 + bit;
            marks ^= (uint64_t)1 << bit;
            if (!space->bins[bin]) space_unmark_bin(space, bin);
            count = add_gaps(space, bin, gaps, count, capacity);
            if (count == capacity) return count;
        }
    }
    return count;
}

uint64_t churn_space_largest_free(churn_space *space) {
    enum { FEW = 6 };
    const space_node *nodes = space->nodes.items;
    space_range gaps[2 * FEW];
    size_t listed = churn_space_large_gaps(space, gaps, FEW);
    size_t count = add_gaps(space, BIN_EMPTY, gaps, listed, listed + FEW);
    // Mostly the highest grade and the empty blocks are among these few.
    bool whole_grade =
        listed < FEW || grade_of(space_gap(&nodes[gaps[0]])) != grade_of(space_gap(&nodes[gaps[FEW - 1]]));
    if (space->shunning || !whole_grade || count == listed + FEW) return churn_space_search_largest(space);

    uint64_t largest = 0;
    while (count--)
        largest = max_u64(largest, space_gap(&nodes[gaps[count]]));
    return largest;
}
