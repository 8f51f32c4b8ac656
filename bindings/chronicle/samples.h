// The stats of a run at a bounded number of moments, and at its peaks.
//
// A moment is a point in the run that a view might show, and moments are numbered from 1. Most moments are
// steps, which come at a steady rate: see moment_kind. One step in `plot_stride` is sampled, and one in
// `map_stride` also keeps its layout for the heap map. Both strides double as the run grows.
#ifndef CHURN_CHRONICLE_SAMPLES_H
#define CHURN_CHRONICLE_SAMPLES_H

#include "base/array.h"
#include "churn.h"

enum { MAX_SAMPLES = 2048 }; // about one for each pixel of a plot

// page/chronicle.js has the same numbers.
typedef enum {
    MOMENT_FRAME,   // the end of a frame
    MOMENT_SETUP,   // before the first frame
    MOMENT_PASS,    // within a pass that begins and ends in one frame
    MOMENT_PRESENT, // when the chronicle is read
    MOMENT_PEAK,    // just before memory is freed after a new peak; this is not a step
} moment_kind;

// Something exists at each moment from `born` up to, but not including, `died`.
typedef struct {
    uint64_t born;
    uint64_t died; // 0 while it still exists
} lifetime;

typedef struct {
    uint64_t used, reserved;
} byte_counts;

typedef struct {
    byte_counts total, heaps[CHURN_MAX_HEAPS];
} device_byte_counts;

#define NOT_MEASURED UINT64_MAX // Lua gets it as -1

typedef struct {
    uint64_t moment, kind, frame;
    double ms;                  // like every time in a chronicle, since it began
    churn_stats stats;          // `reclaimable` is NOT_MEASURED at a peak that is not also a sampled step
    device_byte_counts highest; // since the sampled step before this one, so that no spike is lost
} sample;

typedef enum { PEAK_USED, PEAK_RESERVED, PEAK_KINDS } peak_kind;

typedef struct {
    uint64_t bytes;
    bool pending; // it was reached in the moment that has not ended yet, so `sample` is out of date
    bool on_map;  // its layout is kept
    sample sample;
} peak;

typedef struct {
    ARRAY(sample) steps; // item i is step (i + 1) * plot_stride
    uint64_t steps_ended;
    uint64_t plot_stride, map_stride; // powers of two, and map_stride is never the smaller
    device_byte_counts highest;       // since the last sampled step
    peak peaks[PEAK_KINDS];
} sample_store;

// The sampled steps, the peaks and the present, in order and with no moment twice.
typedef struct {
    const sample *items[MAX_SAMPLES + PEAK_KINDS + 1];
    bool on_map[MAX_SAMPLES + PEAK_KINDS + 1];
    size_t count;
} sample_list;

// Call this whenever a heap's used or reserved bytes may have grown.
void samples_note_growth(sample_store *store, uint32_t heap, const churn_memory_stats *now);

bool samples_peak_is_pending(const sample_store *store);
bool samples_next_step_is_kept(const sample_store *store);
// `taken` may be NULL if no peak is pending and the step is not kept. False if the host is out of memory.
bool samples_end_moment(sample_store *store, moment_kind kind, const sample *taken);

// Whether the heap map can show any moment of this lifetime.
bool samples_map_shows(const sample_store *store, lifetime life);
// Halves the number of steps on the heap map. Once none is left, gives up the layouts of the peaks.
void samples_thin_map(sample_store *store);

void samples_list(const sample_store *store, const sample *present, sample_list *out);

#endif
