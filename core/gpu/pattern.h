// The fill pattern and the checksum, on the CPU. shaders/pattern.glsl is the same arithmetic on the GPU.
#ifndef CHURN_GPU_PATTERN_H
#define CHURN_GPU_PATTERN_H

#include "gpu/format.h"

uint32_t churn_pattern_key(uint64_t seed);
// Any part of the pattern.
void churn_pattern_at(uint64_t seed, uint64_t offset, uint8_t *bytes, uint64_t size);
// A checksum is this plus a term for each word, so parts can be summed in any order.
uint32_t churn_checksum_start(uint64_t size);
// Adds the next bytes, which start at `offset`, to a checksum. Its value so far is the low half of `state`.
// The high half is the last word, as a part may end in the middle of one.
uint64_t churn_checksum_continue(uint64_t state, uint64_t offset, const uint8_t *bytes, uint64_t size);
// Gives the index of the first byte that is not the pattern's from `offset` on, or `size` if all are. With a
// format, the bytes are one plane of a texture, and the pattern is made storable in it.
uint64_t churn_find_difference(uint64_t seed, uint64_t offset, const format_facts *format,
                               churn_aspect aspect, const uint8_t *bytes, uint64_t size);

// A multisample texture cannot be copied into, so its pattern is one value that a clear can write.
typedef struct {
    float values[4], tolerance[4];
} sample_pattern;

sample_pattern churn_sample_pattern(const format_facts *format, churn_aspect aspect, uint64_t seed);

#endif
