#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(buffer, size, format)                                                                    \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        (void)vsnprintf(buffer, size, format, arguments);                                                    \
        va_end(arguments);                                                                                   \
    } while (0)

phrase churn_phrase(const char *format, ...) {
    phrase result;
    FORMAT_INTO(result.text, sizeof result.text, format);
    return result;
}

phrase churn_shortened(const char *text, size_t most) {
    size_t length = strlen(text);
    if (length <= most) return churn_phrase("%s", text);
    const char *end = text + length - (most - strlen("..."));
    // It must not start within a character of UTF-8.
    while ((*end & 0xC0) == 0x80)
        end++;
    return churn_phrase("...%s", end);
}

phrase churn_size_phrase(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < CHURN_KIB) return churn_phrase("%" PRIu64 " B", bytes);
    int unit = (63 - __builtin_clzll(bytes)) / 10;
    return churn_phrase("%.4g %s", (double)bytes / (double)((uint64_t)1 << 10 * unit), units[unit - 1]);
}

phrase churn_size_phrase_among(uint64_t bytes, const uint64_t *others, size_t count) {
    phrase rounded = churn_size_phrase(bytes);
    for (size_t i = 0; i < count; i++) {
        // Where two sizes round to the same text, the one with more trailing zero bits keeps that text, and
        // the other is written in exact bytes.
        bool less_round = (bytes & -bytes) <= (others[i] & -others[i]);
        if (others[i] != bytes && less_round && strcmp(churn_size_phrase(others[i]).text, rounded.text) == 0)
            return churn_phrase("%" PRIu64 " B", bytes);
    }
    return rounded;
}

void churn_set_fault(churn_fault *fault, churn_code code, const char *format, ...) {
    *fault = (churn_fault){.code = code, .format = format};
    FORMAT_INTO(fault->message, sizeof fault->message, format);
}

void churn_add_to_fault(churn_fault *fault, const char *format, ...) {
    size_t length = strlen(fault->message);
    FORMAT_INTO(fault->message + length, sizeof fault->message - length, format);
}
