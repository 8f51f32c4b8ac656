// Sets of a block's bytes.
#ifndef CHURN_LAYER_RACES_RANGE_SET_H
#define CHURN_LAYER_RACES_RANGE_SET_H

#include "../need.h"
#include "base/math.h"

// [begin, end). It is empty unless begin < end.
typedef struct {
    uint64_t begin, end;
} byte_range;

static const byte_range ALL_BYTES = {0, UINT64_MAX};

static inline bool has_bytes(byte_range range) {
    return range.begin < range.end;
}

static inline uint64_t size_of(byte_range range) {
    return has_bytes(range) ? range.end - range.begin : 0;
}

static inline byte_range overlap(byte_range a, byte_range b) {
    return (byte_range){max_u64(a.begin, b.begin), min_u64(a.end, b.end)};
}

// Its ranges are in order, and no two touch. A zeroed set is empty.
typedef ARRAY(byte_range) range_set;

// A set of one range, which may only be read, and lasts to the end of the enclosing block.
#define ONLY(range) (&(const range_set){.items = (byte_range[]){range}, .count = has_bytes(range)})

// The quick way to build a large set: gather ranges in any order, and sort them before any other use.
void gather_range(range_set *set, byte_range range);
void sort_ranges(range_set *set);

void add_ranges(range_set *set, const range_set *added);
void remove_ranges(range_set *set, const range_set *removed);
// The caller frees these two.
range_set copy_of_ranges(const range_set *set);
range_set common_ranges(const range_set *a, const range_set *b);

// The range that holds the byte, or an empty one.
byte_range range_at(const range_set *set, uint64_t offset);
bool meets(const range_set *set, byte_range range);
uint64_t count_bytes(const range_set *set, byte_range within);

#endif
