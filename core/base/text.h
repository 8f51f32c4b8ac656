// Pieces of messages. A phrase is returned by value, so `churn_phrase(...).text` is valid for the whole
// expression.
#ifndef CHURN_BASE_TEXT_H
#define CHURN_BASE_TEXT_H

#include "base/api.h"

#include <inttypes.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    char text[512];
} phrase;

// A message shortens a longer name.
enum { LONGEST_NAME = 120 };

phrase churn_phrase(const char *format, ...) PRINTF_LIKE(1);
// The text, or if it has more than `most` bytes, "..." and its end. The end of a path or of a qualified name
// is what tells it from the others.
phrase churn_shortened(const char *text, size_t most);
// "512 B", or rounded to four digits: "1.5 MiB".
phrase churn_size_phrase(uint64_t bytes);
// The same, but in exact bytes where rounding would make it look like another of the message's sizes.
phrase churn_size_phrase_among(uint64_t bytes, const uint64_t *others, size_t count);

// Clears the fault, and gives it a code and a message.
void churn_set_fault(churn_fault *fault, churn_code code, const char *format, ...) PRINTF_LIKE(3);
void churn_add_to_fault(churn_fault *fault, const char *format, ...) PRINTF_LIKE(2);

// It evaluates to false, so that `return SET_FAULT(...)` both reports and fails.
#define SET_FAULT(fault, ...) (churn_set_fault(fault, __VA_ARGS__), false)

#endif
