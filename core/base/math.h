// Integer helpers.
#ifndef CHURN_BASE_MATH_H
#define CHURN_BASE_MATH_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline bool is_power_of_two(uint64_t n) {
    return n && !(n & (n - 1));
}

static inline uint64_t align_up(uint64_t n, uint64_t power_of_two) {
    return (n + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t align_down(uint64_t n, uint64_t power_of_two) {
    return n & ~(power_of_two - 1);
}

static inline uint64_t divide_up(uint64_t n, uint64_t divisor) {
    return (n + divisor - 1) / divisor;
}

// Whether [offset, offset + size) lies within [0, limit), without overflow.
static inline bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

#endif
