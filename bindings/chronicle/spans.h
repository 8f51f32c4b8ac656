// The layouts of the past. A span is a range or a block together with its lifetime.
//
// A range is stored once, when it ends, however long it lived; live ones come from a snapshot of the device.
// A span is dropped if the heap map shows no moment of its lifetime.
#ifndef CHURN_CHRONICLE_SPANS_H
#define CHURN_CHRONICLE_SPANS_H

#include "samples.h"

// page/chronicle.js reads the same bits.
typedef enum {
    SPAN_IMAGE = 1 << 0,
    SPAN_HEAP = 1 << 1,
    SPAN_PINNED = 1 << 2,
    SPAN_LEAVING = 1 << 3,
    SPAN_ARRIVING = 1 << 4,
    SPAN_RETIRED = 1 << 5,
} span_flag;

typedef struct {
    lifetime life;
    uint64_t offset, size;
    churn_site site;
    uint32_t block;
    uint8_t flags, name_length;
    char name[96]; // not terminated
} range_span;

typedef struct {
    lifetime life;
    churn_block_info info; // without pool_name, which the device owns
    char pool_name[47];
    bool custom_pool;
} block_span;

typedef struct {
    ARRAY(range_span) ranges;
    ARRAY(block_span) blocks; // by id, live ones too
    size_t freed_blocks, name_bytes;
} span_store;

// Copies `name`, which may be NULL, without a terminator, and gives the length. One that is too long loses
// its start, since paths and call sites differ at their ends. No UTF-8 character is cut.
size_t spans_copy_name(char *out, size_t capacity, const char *name);

range_span spans_describe_range(const churn_range_info *range, unsigned flags, lifetime life);

// These two return false if the host is out of memory.
bool spans_add_range(span_store *store, const churn_range_info *range, unsigned flags, lifetime life);
bool spans_add_block(span_store *store, const churn_block_info *block, uint64_t now);
// The block must be stored, as every live one is.
block_span *spans_find_block(const span_store *store, uint32_t id);

// Drops the spans that the heap map cannot show.
void spans_drop_hidden(span_store *store, const sample_store *samples);
// Takes moments off the heap map if the spans have outgrown their share of a report.
void spans_keep_in_budget(span_store *store, sample_store *samples);
void spans_free(span_store *store);

#endif
