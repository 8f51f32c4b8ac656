// One device's history, collected from its events in bounded memory.
//
// A moment is the end of a frame. A run also gets moments where frames would hide everything: as it sets up,
// and in a pass that begins and ends within one frame.
#ifndef CHURN_HISTORY_COLLECT_H
#define CHURN_HISTORY_COLLECT_H

#include "spans.h"

enum {
    MAX_SAMPLES = 2048, // about one for each pixel of a plot
    RECENT_FRAMES = 1 << 14,
    RECENT_WORK = 1 << 14, // on each queue
    RECENT_PASSES = 1 << 11,
    RECENT_MOVES = 1 << 13,
    MOVES_LISTED = 100, // of one pass
};

// The last `capacity` items of all that were added. Item number n, from 0, is at n % capacity.
#define RECENT(type)                                                                                         \
    struct {                                                                                                 \
        ARRAY(type) kept;                                                                                    \
        uint64_t total;                                                                                      \
    }
#define recent_first(recent) ((recent)->total - (recent)->kept.count)
#define recent_at(recent, n) (&(recent)->kept.items[(n) % (recent)->kept.count])

typedef enum { MOMENT_FRAME, MOMENT_SETUP, MOMENT_PASS, MOMENT_LAST } moment_kind;

typedef struct {
    uint64_t moment, kind, frame;
    double ms; // this and every other time: since the history began
    churn_stats stats;
} sample;

typedef struct {
    uint32_t frame;
    double ms;
} frame_start;

typedef struct {
    uint64_t value, order, after[CHURN_QUEUES], commands, barriers;
    uint32_t frame;
    churn_site site;
    double ms, gpu_ms, learned_ms; // the last two are negative until known
} work_record;

typedef struct {
    churn_queue queue;
    uint64_t value, moves, bytes, first_move, listed;
    span_life life;
    uint32_t frame, end_frame, blocks_before, blocks_after;
    churn_site site;
    double ms, end_ms;
} pass_record;

typedef struct {
    uint64_t from_offset, to_offset, size;
    uint32_t from_block, to_block;
    churn_site site;
    char name[48];
} move_record;

// What one line of a script allocated.
typedef struct {
    uint64_t count, bytes, largest, live, peak;
} line_total;
typedef ARRAY(line_total) file_totals;

typedef struct {
    churn_device *dev;
    double began_ms;
    uint64_t now;   // the moment that will end next
    uint32_t frame; // the frame that it is in
    bool changed;   // since the last moment
    bool stopped;   // by history_stop(), or for want of host memory

    span_store spans;
    span_store present;   // live ranges while they are exported, here so that an error leaks nothing
    ARRAY(uint64_t) born; // by churn_slot(), doubled, plus 1 while the object moves

    ARRAY(sample) samples;
    uint64_t sample_stride, setup_changes, next_setup_moment;
    uint64_t used, reserved, peak_used, peak_reserved;

    ARRAY(file_totals) files;
    RECENT(frame_start) frames;
    RECENT(work_record) work[CHURN_QUEUES];
    RECENT(pass_record) passes;
    RECENT(move_record) moves;
    uint64_t submissions, timed_submissions, moves_made, bytes_moved;
    bool pass_unseen; // the open pass is in no moment yet
} history;

// `self` must be zeroed, and must stay where it is for as long as the device is open.
void history_start(history *self, churn_device *dev);
// Frees what was collected and ignores further events. Does not touch the device, which may be closed.
void history_stop(history *self);
// Before the first frame, makes the present a moment.
void history_mark(history *self);
sample history_sample(const history *self, moment_kind kind);
// For a live range: since when it has been as it is, and its span_flag bits, for which `self` may be NULL.
span_life history_life_of(const history *self, const churn_range_info *range);
unsigned history_flags_of(const history *self, const churn_range_info *range);

#endif
