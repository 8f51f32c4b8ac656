// The fill pattern and the checksum, on the CPU. shaders/pattern.glsl is the same arithmetic on the GPU.
#ifndef CHURN_GPU_PATTERN_H
#define CHURN_GPU_PATTERN_H

#include "gpu/format.h"

uint32_t churn_pattern_key(uint64_t seed);
// Any part of the pattern.
void churn_pattern_at(uint64_t seed, uint64_t offset, uint8_t *bytes, uint64_t size);
// A checksum is this plus a term for each word, so parts can be summed in any order.
uint32_t churn_checksum_start(uint64_t size);

// A multisample texture cannot be copied into, so its pattern is one value that a clear can write.
typedef struct {
    float values[4], tolerance[4];
} sample_pattern;

sample_pattern churn_sample_pattern(const format_facts *format, churn_aspect aspect, uint64_t seed);

#endif
