#include "gpu/pattern.h"

#include "base/math.h"

#include <math.h>
#include <string.h>

// The baseline x86-64 has no vector multiply of 32-bit words, which makes these loops three times slower.
#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORIZED
#endif

#define GOLDEN 0x9e3779b1U

// A bijection, so a change to any one word changes the sum. The constants are Chris Wellons's lowbias32.
static inline uint32_t scramble(uint32_t word) {
    word = (word ^ word >> 16) * 0x7feb352dU;
    word = (word ^ word >> 15) * 0x846ca68bU;
    return word ^ word >> 16;
}

static inline uint32_t at_position(uint32_t word, uint64_t index) {
    return scramble(word + (uint32_t)index * GOLDEN);
}

uint32_t churn_pattern_key(uint64_t seed) {
    return (uint32_t)churn_rng_next(&(churn_rng){seed});
}

VECTORIZED static void write_words(uint32_t key, uint32_t first, uint8_t *bytes, uint64_t count) {
    for (uint64_t i = 0; i < count; i++, first++) {
        uint32_t word = at_position(key, first);
        memcpy(bytes + 4 * i, &word, 4);
    }
}

void churn_pattern_at(uint64_t seed, uint64_t offset, uint8_t *bytes, uint64_t size) {
    uint32_t key = churn_pattern_key(seed);
    uint64_t head = min_u64(-offset % 4, size), words = (size - head) / 4;
    for (uint64_t i = 0; i < head; i++)
        bytes[i] = (uint8_t)(at_position(key, offset / 4) >> 8 * ((offset + i) % 4));
    write_words(key, (uint32_t)((offset + head) / 4), bytes + head, words);
    uint32_t last = at_position(key, (offset + head) / 4 + words);
    memcpy(bytes + head + 4 * words, &last, (size - head) % 4);
}

void churn_pattern(uint64_t seed, void *bytes, uint64_t size) {
    churn_pattern_at(seed, 0, bytes, size);
}

uint32_t churn_checksum_start(uint64_t size) {
    return scramble((uint32_t)size ^ (uint32_t)(size >> 32));
}

VECTORIZED static uint32_t sum_words(uint32_t index, const uint8_t *bytes, uint64_t count) {
    uint32_t sum = 0;
    for (uint64_t i = 0; i < count; i++, index++) {
        uint32_t word;
        memcpy(&word, bytes + 4 * i, 4);
        sum += at_position(word, index);
    }
    return sum;
}

uint64_t churn_checksum_continue(uint64_t state, uint64_t offset, const uint8_t *bytes, uint64_t size) {
    uint32_t sum = (uint32_t)state, last = (uint32_t)(state >> 32);
    uint64_t head = min_u64(-offset % 4, size), words = (size - head) / 4, tail = (size - head) % 4;
    if (head) {
        // The unfinished word was counted as if zeros followed, so its term is replaced.
        sum -= at_position(last, offset / 4);
        memcpy((uint8_t *)&last + offset % 4, bytes, head);
        sum += at_position(last, offset / 4);
    }
    uint64_t first = (offset + head) / 4;
    sum += sum_words((uint32_t)first, bytes + head, words);
    if (tail) {
        last = 0;
        memcpy(&last, bytes + size - tail, tail);
        sum += at_position(last, first + words);
    }
    return (uint64_t)last << 32 | sum;
}

uint32_t churn_checksum(const void *bytes, uint64_t size) {
    return (uint32_t)churn_checksum_continue(churn_checksum_start(size), 0, bytes, size);
}

uint64_t churn_find_difference(uint64_t seed, uint64_t offset, const format_facts *format,
                               churn_aspect aspect, const uint8_t *bytes, uint64_t size) {
    word_masks masks = churn_word_masks(format, aspect);
    uint8_t expected[4 * CHURN_KIB];
    for (uint64_t at = 0; at < size; at += sizeof expected) {
        uint64_t count = min_u64(sizeof expected, size - at);
        churn_pattern_at(seed, offset + at, expected, count);
        if (format) churn_make_storable(format, aspect, expected, count);
        if (memcmp(expected, bytes + at, count) == 0) continue;
        for (uint64_t i = 0; i < count; i++)
            if (expected[i] != (bytes[at + i] & masks.stored >> 8 * (i % 4))) return at + i;
    }
    return size;
}

sample_pattern churn_sample_pattern(const format_facts *format, churn_aspect aspect, uint64_t seed) {
    // Sixty-fourths are exact in every float format, and survive 8 bits of sRGB to within the tolerance.
    enum { LEVELS = 61, STEPS = 64 };
    sample_pattern pattern;
    for (unsigned channel = 0; channel < 4; channel++) {
        unsigned bits = aspect == CHURN_ASPECT_COLOR ? format->color_bits[channel] : channel ? 0 : 8;
        unsigned level =
            (unsigned)(seed % LEVELS * (2 * channel + 1) + 17 * seed / LEVELS % LEVELS * channel) % LEVELS +
            1;
        unsigned largest = ((1U << min_u64(bits, 8)) - 1) / 2; // were it signed
        bool integer = aspect == CHURN_ASPECT_STENCIL || format->numeric != NUMERIC_FLOAT;
        pattern.values[channel] = integer ? (float)(level & largest) : (float)level / STEPS;
        pattern.tolerance[channel] = !largest ? INFINITY : integer ? 0 : 1.0F / (float)largest;
    }
    return pattern;
}
