#include "range_set.h"

#include <string.h>

void gather_range(range_set *set, byte_range range) {
    if (!has_bytes(range)) return;
    byte_range *last = set->count ? &set->items[set->count - 1] : NULL;
    if (last && range.begin >= last->begin && range.begin <= last->end) {
        last->end = max_u64(last->end, range.end);
    } else {
        append(set, range);
    }
}

static int by_begin(const void *left, const void *right) {
    uint64_t a = ((const byte_range *)left)->begin, b = ((const byte_range *)right)->begin;
    return (a > b) - (a < b);
}

void sort_ranges(range_set *set) {
    size_t count = set->count, in_order = 1;
    while (in_order < count && set->items[in_order - 1].begin < set->items[in_order].begin)
        in_order++;
    if (in_order >= count) return;
    qsort(set->items, count, sizeof(byte_range), by_begin);
    set->count = 0;
    for (size_t i = 0; i < count; i++)
        gather_range(set, set->items[i]);
}

// The index of the first range that ends after the offset.
static size_t first_after(const range_set *set, uint64_t offset) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

byte_range range_at(const range_set *set, uint64_t offset) {
    size_t index = first_after(set, offset);
    return index < set->count && set->items[index].begin <= offset ? set->items[index] : (byte_range){0};
}

bool meets(const range_set *set, byte_range range) {
    size_t index = first_after(set, range.begin);
    return index < set->count && has_bytes(overlap(set->items[index], range));
}

uint64_t count_bytes(const range_set *set, byte_range within) {
    uint64_t count = 0;
    for (size_t i = first_after(set, within.begin); i < set->count && set->items[i].begin < within.end; i++)
        count += size_of(overlap(set->items[i], within));
    return count;
}

// ---- Two sets ----

// The part of a set that a change by `other` can reach, so that a small change to a large set is quick.
static range_set part_near(const range_set *set, const range_set *other) {
    if (!set->count || !other->count) return (range_set){.items = set->items};
    uint64_t begin = other->items[0].begin;
    size_t first = first_after(set, begin ? begin - 1 : 0);
    size_t last = min_u64(first_after(set, other->items[other->count - 1].end) + 1, set->count);
    return (range_set){.items = set->items + first, .count = last - first};
}

// A set's edges alternate between a begin and an end, so a byte is inside after an odd number of them.
static uint64_t edge(const range_set *set, size_t index) {
    return index % 2 ? set->items[index / 2].end : set->items[index / 2].begin;
}

typedef enum { IN_EITHER, IN_BOTH, ONLY_IN_FIRST } rule;

static range_set combine(const range_set *a, const range_set *b, rule kept) {
    range_set result = {0};
    uint64_t previous = 0;
    for (size_t i = 0, j = 0; i < 2 * a->count || j < 2 * b->count;) {
        bool in_a = i % 2, in_b = j % 2;
        bool is_inside = kept == IN_EITHER ? in_a || in_b : kept == IN_BOTH ? in_a && in_b : in_a && !in_b;
        bool a_is_next = j == 2 * b->count || (i < 2 * a->count && edge(a, i) < edge(b, j));
        uint64_t next = a_is_next ? edge(a, i++) : edge(b, j++);
        if (is_inside) gather_range(&result, (byte_range){previous, next});
        previous = next;
    }
    return result;
}

static void change(range_set *set, const range_set *other, rule kept) {
    range_set old = part_near(set, other), fresh = combine(&old, other, kept);
    size_t first = set->count ? (size_t)(old.items - set->items) : 0, rest = set->count - first - old.count;
    need(array_reserve(set, fresh.count + 1));
    memmove(set->items + first + fresh.count, set->items + first + old.count, rest * sizeof(byte_range));
    if (fresh.count) memcpy(set->items + first, fresh.items, fresh.count * sizeof(byte_range));
    set->count = first + fresh.count + rest;
    array_free(&fresh);
}

void add_ranges(range_set *set, const range_set *added) {
    if (added->count) change(set, added, IN_EITHER);
}

void remove_ranges(range_set *set, const range_set *removed) {
    if (set->count && removed->count) change(set, removed, ONLY_IN_FIRST);
}

range_set copy_of_ranges(const range_set *set) {
    return combine(set, &(range_set){0}, IN_EITHER);
}

range_set common_ranges(const range_set *a, const range_set *b) {
    range_set near_a = part_near(a, b), near_b = part_near(b, &near_a);
    return combine(&near_a, &near_b, IN_BOTH);
}
