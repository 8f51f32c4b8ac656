// What the GPU sends back: where in staging it will appear, and how it is gathered into a result.
#ifndef CHURN_COMMANDS_RESULT_H
#define CHURN_COMMANDS_RESULT_H

#include "commands/api.h"
#include "resource/region.h"

#define NO_DIFFERENCE UINT64_MAX

struct churn_result {
    uint32_t references;
    bool dropped; // by its owner, so there is no need to fill it
    bool holds_sums;
    bool immediate;
    churn_queue queue;
    uint64_t value; // 0 until its list is submitted
    churn_site site;
    uint64_t count;    // of bytes, or of values
    uint64_t values[]; // or the bytes
};

typedef enum {
    READBACK_TEXELS,     // copy rows to `at`
    READBACK_SUM,        // add `count` partial sums to the value `at`
    READBACK_DIFFERENCE, // lower the value `at` to the first of `count` reported offsets
    // These two do the same work on the host, on a copy of the contents.
    READBACK_BYTES_TO_SUM,
    READBACK_BYTES_TO_VERIFY,
} readback_kind;

typedef struct {
    readback_kind kind;
    churn_result *result;
    uint64_t at;
    uint8_t *data;
    union {
        struct {
            host_layout layout;
            const format_facts *format; // NULL for a buffer
            churn_aspect aspect;
        } texels;
        struct {
            uint64_t size, position, seed;
            const format_facts *format; // NULL for a buffer
            churn_aspect aspect;
        } bytes;
        // Report i, unless it is all ones, stands for the offset base + i * step + report * scale.
        struct {
            uint64_t count, base, step, scale;
        } reports;
    };
} readback;

// Fresh pages cost more than the copy into them, so the last large result is kept to be filled again.
typedef struct {
    churn_fault_sink *sink;
    churn_result *reusable;
    uint64_t reusable_size;
} result_cache;

// These fault and give NULL if the host is out of memory.
churn_result *churn_result_of_bytes(result_cache *cache, uint64_t size, bool zeroed);
churn_result *churn_result_of_values(result_cache *cache, uint64_t count, uint64_t initial);
void churn_result_submitted(churn_result *result, churn_queue queue, uint64_t value);
// Gives the result, with one more reference for churn_result_release() to end.
churn_result *churn_result_retain(churn_result *result);
// The result is an immediate call's, so it may be read at once.
void churn_result_set_immediate(churn_result *result);
void churn_result_release(churn_result *result);
void churn_finish_readback(const readback *pending);

#endif
