// Where memory was, and when. Time is counted in moments, from 1.
//
// A range is stored once, when it ends, however long it lived; what is still live comes from a snapshot.
// Only moments that are a multiple of `stride` can be drawn, so a range that lives through none is dropped,
// and the stride doubles whenever the rest outgrows its budget.
#ifndef CHURN_HISTORY_SPANS_H
#define CHURN_HISTORY_SPANS_H

#include "base/array.h"
#include "churn.h"

// page/history.js reads the same bits.
typedef enum {
    SPAN_IMAGE = 1 << 0,
    SPAN_HEAP = 1 << 1,
    SPAN_PINNED = 1 << 2,
    SPAN_LEAVING = 1 << 3,
    SPAN_ARRIVING = 1 << 4,
    SPAN_RETIRED = 1 << 5,
} span_flag;

// Exists at each moment in [born, died).
typedef struct {
    uint64_t born, died; // 0 has not died
} span_life;

typedef struct {
    span_life life;
    uint64_t offset, size;
    churn_site site;
    uint32_t block;
    uint8_t flags, name_length;
} range_span;

typedef struct {
    span_life life;
    churn_block_info info; // without pool_name, which the device owns
    char pool_name[47];
    bool custom_pool;
} block_span;

typedef struct {
    ARRAY(range_span) ranges;
    ARRAY(char) names;        // of the ranges, back to back and in their order
    ARRAY(block_span) blocks; // by id, live ones too
    size_t dead_blocks;
    uint64_t stride; // a power of two
} span_store;

static inline bool span_is_seen(span_life life, uint64_t stride) {
    return !life.died || ((life.born + stride - 1) & ~(stride - 1)) < life.died;
}

// These two return false if the host is out of memory.
bool spans_add_range(span_store *store, const churn_range_info *range, unsigned flags, span_life life);
bool spans_add_block(span_store *store, const churn_block_info *block, uint64_t now);
void spans_end_block(span_store *store, uint32_t id, uint64_t now);

// Drops what no drawn moment shows, and widens the stride if that is not enough.
void spans_keep_in_budget(span_store *store);
void spans_drop_unseen(span_store *store);
void spans_free(span_store *store);

#endif
