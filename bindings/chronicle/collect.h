// One device's chronicle, collected from its events in bounded memory.
#ifndef CHURN_CHRONICLE_COLLECT_H
#define CHURN_CHRONICLE_COLLECT_H

#include "spans.h"

enum {
    RECENT_FRAMES = 1 << 14,
    RECENT_WORK = 1 << 14, // on each queue
    RECENT_PASSES = 1 << 11,
    RECENT_MOVES = 1 << 13,
    MOVES_LISTED = 100, // of one pass
    MAX_RANGES_REPACKED = 1 << 22,
};

// A ring buffer. Items are numbered from 0 as they are added, and those from recent_first() on are kept.
#define RECENT(type)                                                                                         \
    struct {                                                                                                 \
        ARRAY(type) kept;                                                                                    \
        uint64_t total;                                                                                      \
    }
#define recent_first(recent) ((recent)->total - (recent)->kept.count)
#define recent_at(recent, n) (&(recent)->kept.items[(n) % (recent)->kept.count])

typedef struct {
    uint32_t frame;
    double ms;
} frame_start;

typedef struct {
    uint64_t value, order, after[CHURN_QUEUES], commands, barriers;
    uint32_t frame;
    churn_site site;
    double ms;
    // How long the GPU took, and when the host knew that it was done. Both are negative until known.
    double gpu_ms, known_done_ms;
} work_record;

typedef struct {
    churn_queue queue;
    uint64_t value, moves, bytes;
    uint64_t first_move, listed; // which items of chronicle.moves are its own
    uint64_t before;             // the moment just before it. The one just after it is `life.died`
    lifetime life;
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

// What the chronicle knows of a live object that a snapshot does not tell.
typedef struct {
    uint64_t since; // the moment from which it has had its present place and state
    bool moving;
} object_state;

typedef struct {
    churn_listener listener;
    churn_device *dev;
    double began_ms;
    uint64_t now;   // the moment that will end next
    uint32_t frame; // the frame that it is in
    bool changed;   // the layout has changed since the last step
    bool stopped;   // by chronicle_stop(), or because the host ran out of memory

    sample_store samples;
    uint64_t setup_changes, next_setup_step; // both count the changes before the first frame
    uint64_t ranges_repacked;                // for the landmarks

    span_store spans;
    ARRAY(object_state) objects; // by index_of() in collect.c

    ARRAY(file_totals) files;
    RECENT(frame_start) frames;
    RECENT(work_record) work[CHURN_QUEUES];
    RECENT(pass_record) passes;
    RECENT(move_record) moves;
    uint64_t submissions, submissions_before_frame;
    uint64_t before_pass;    // the moment before the pass that is being planned
    bool pass_needs_step;    // no step has ended since the open pass began
    bool is_as_pass_left_it; // nothing has happened since the moment after a pass
} chronicle;

// `self` must be zeroed, and must stay where it is for as long as the device is open.
void chronicle_start(chronicle *self, churn_device *dev);
// Frees what was collected and ignores further events. Does not touch the device, which may be closed.
void chronicle_stop(chronicle *self);
// Before the first frame, makes the present a step, so that the heap map can show it.
void chronicle_mark(chronicle *self);
// Makes the present a landmark, as a request has just been refused. Gives its moment.
uint64_t chronicle_mark_refusal(chronicle *self);
sample chronicle_sample(const chronicle *self, moment_kind kind, churn_stats_detail detail);
// Since when a live range has had its place and state.
lifetime chronicle_lifetime_of(const chronicle *self, const churn_range_info *range);
// A live range's span_flag bits. With a NULL chronicle, SPAN_ARRIVING is never set.
unsigned chronicle_flags_of(const chronicle *self, const churn_range_info *range);

#endif
