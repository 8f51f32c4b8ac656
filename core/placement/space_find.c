// Choosing the gap for a request: a good fit from the bins, in constant time.
#include "placement/space_internal.h"

// A gap near the request's size may be too small, or fail on alignment. After so many, a larger one is taken.
enum { MAX_MISSES = 8 };

// In a row of large gaps, the bits of the first size class: one for each group of blocks.
#define FIRST_CLASS_OF_EACH_GROUP UINT64_C(0x0101010101010101)

static inline uint32_t class_of(uint64_t size) {
    return bin_of(size, 0);
}

// A gap of this class may well fit: most gaps end on a multiple of the alignment.
static inline uint32_t likely_class(const space_request *request) {
    return class_of(align_up(request->size, request->alignment));
}

// Only granularity can keep the request out of a gap of this class.
static inline uint32_t ample_class(const space_request *request) {
    return class_of(request->size + request->alignment - 1) + 1;
}

static uint64_t filled_bins_of_class(const churn_space *space, uint32_t size_class) {
    uint64_t first_class = size_class < FIRST_LARGE_BIN ? 1 : FIRST_CLASS_OF_EACH_GROUP;
    return space->filled_bins[size_class / ROW_BINS] & first_class << size_class % ROW_BINS;
}

// The preferred bin of this class or above that lists a gap, or BIN_NONE.
static inline uint32_t first_bin_from(churn_space *space, uint32_t size_class) {
    uint32_t row = size_class / ROW_BINS;
    uint64_t wanted = UINT64_MAX << size_class % ROW_BINS;
    if (size_class >= FIRST_LARGE_BIN) wanted = (uint8_t)wanted * FIRST_CLASS_OF_EACH_GROUP;
    uint64_t bins = space->filled_bins[row] & wanted;
    while (!bins) {
        uint64_t higher_rows = space->filled_rows & UINT64_MAX << (row + 1);
        if (!higher_rows) return BIN_NONE;
        row = (uint32_t)__builtin_ctzll(higher_rows);
        bins = space->filled_bins[row];
        if (!bins) space->filled_rows &= ~((uint64_t)1 << row);
    }
    return row * ROW_BINS + (uint32_t)__builtin_ctzll(bins);
}

// The lowest class that lists a gap, from this one up, or 0.
static uint32_t first_class_from(churn_space *space, uint32_t size_class) {
    uint32_t bin = first_bin_from(space, size_class);
    if (bin < FIRST_LARGE_BIN) return bin;
    if (bin / ROW_BINS > size_class / ROW_BINS) size_class = bin / ROW_BINS * ROW_BINS;
    while (!filled_bins_of_class(space, size_class))
        size_class++;
    return size_class;
}

// The preferred gap of this class or above, if the request fits it; or 0.
static inline space_range try_first_gap(churn_space *space, uint32_t size_class,
                                        const space_request *request) {
    uint32_t bin = first_bin_from(space, size_class);
    return bin != BIN_NONE && fits_gap(space, space->bins.items[bin], request) ? space->bins.items[bin] : 0;
}

static inline space_range find_quickly(churn_space *space, const space_request *request) {
    space_range gap = try_first_gap(space, likely_class(request), request);
    return gap ? gap : try_first_gap(space, ample_class(request), request);
}

static space_range find_in_class(const churn_space *space, uint32_t size_class, const space_request *request,
                                 int *misses) {
    for (uint64_t bins = filled_bins_of_class(space, size_class); bins; bins &= bins - 1) {
        uint32_t bin = size_class / ROW_BINS * ROW_BINS + (uint32_t)__builtin_ctzll(bins);
        for (space_range gap = space->bins.items[bin]; gap; gap = node_at(space, gap)->bin_next) {
            if (fits_gap(space, gap, request)) return gap;
            if (++*misses == MAX_MISSES) return 0;
        }
    }
    return 0;
}

space_range churn_space_find(churn_space *space, const space_request *request, bool for_certain) {
    uint32_t size_class = class_of(request->size);
    // Small classes are so fine that the first gap tried is a close fit already.
    space_range gap = size_class < FIRST_LARGE_BIN ? find_quickly(space, request) : 0;
    for (int misses = 0; !gap && misses < MAX_MISSES; size_class++) {
        size_class = first_class_from(space, size_class);
        if (!size_class) return 0;
        gap = find_in_class(space, size_class, request, &misses);
    }
    if (!gap) gap = try_first_gap(space, size_class, request);

    uint64_t most_padding = max_u64(request->alignment, space->granularity) + space->granularity;
    if (!gap) gap = try_first_gap(space, class_of(request->size + most_padding) + 1, request);
    return gap || !for_certain ? gap : churn_space_search(space, request, false);
}

space_range churn_space_find_empty(const churn_space *space, uint64_t size) {
    if (!space->bins.count) return 0;
    space_range best = 0;
    for (space_range id = space->bins.items[BIN_EMPTY_BLOCKS]; id; id = node_at(space, id)->bin_next) {
        uint64_t block_size = node_at(space, id)->gap_end;
        if (block_size >= size && (!best || block_size < node_at(space, best)->gap_end)) best = id;
    }
    return best;
}

static space_range find_anywhere(churn_space *space, const space_request *request) {
    space_range gap = churn_space_find(space, request, true);
    if (!gap && space->has_avoided_gaps) gap = churn_space_search(space, request, true);
    return gap ? gap : churn_space_find_empty(space, request->size);
}

bool churn_space_fits(churn_space *space, const space_request *request) {
    return find_anywhere(space, request);
}

space_range churn_space_take(churn_space *space, const space_request *request) {
    space_range gap = find_quickly(space, request);
    if (!gap) {
        gap = find_anywhere(space, request);
        if (!gap) return 0;
        space->took_avoided_gap |= node_at(space, gap)->bin == BIN_AVOIDED;
    }
    return churn_space_take_in_gap(space, gap, lowest_offset(space, gap, request), request);
}

size_t churn_space_large_gaps(const churn_space *space, space_range *gaps, size_t capacity) {
    size_t count = 0;
    for (uint32_t row = (uint32_t)space->bins.count / ROW_BINS; row-- > 1 && count < capacity;) {
        for (uint32_t rank = space->filled_bins[row] ? ROW_BINS : 0; rank-- && count < capacity;) {
            // A large row is ordered by group, and is wanted here by size class.
            uint32_t bin = row * ROW_BINS;
            bin += bin < FIRST_LARGE_BIN ? rank : rank % BLOCK_GROUPS * LARGE_CLASSES + rank / BLOCK_GROUPS;
            if (bin == class_of(0)) break;
            for (space_range gap = space->bins.items[bin]; gap && count < capacity;
                 gap = node_at(space, gap)->bin_next)
                gaps[count++] = gap;
        }
    }
    return count;
}
