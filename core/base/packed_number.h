// Numbers as printable ASCII, for recordings and reports. A number is five bits to a character, the lowest
// first, and its last character comes from another range than the others. Neither range has a square bracket
// or a slash, so such text can end neither a long string of Lua nor a script element of HTML.
#ifndef CHURN_BASE_PACKED_NUMBER_H
#define CHURN_BASE_PACKED_NUMBER_H

#include <stdint.h>

// Stored recordings depend on these.
enum {
    INNER_DIGITS = ';',
    LAST_DIGITS = '_',
    DIGIT_BITS = 5,
    RADIX = 1 << DIGIT_BITS,
    MAX_PACKED_NUMBER = 13
};

// Gives the end of what it wrote.
static inline char *pack_number(char *out, uint64_t number) {
    for (; number >= RADIX; number >>= DIGIT_BITS)
        *out++ = (char)(INNER_DIGITS + number % RADIX);
    *out++ = (char)(LAST_DIGITS + number);
    return out;
}

#endif
