// The stats of a run at a bounded number of moments.
//
// A moment is a point in the run that a view might show, and moments are numbered from 1. Most moments are
// steps, which come at a steady rate: see moment_kind. One step in `plot_stride` is sampled, and one in
// `map_stride` also keeps its layout for the heap map. Both strides double as the run grows.
//
// What a reader looks for is rare, and would fall between the sampled steps. So the peaks are sampled too,
// and so are the latest *landmarks*: the moments before, in and after a pass, and each refusal.
#ifndef CHURN_CHRONICLE_SAMPLES_H
#define CHURN_CHRONICLE_SAMPLES_H

#include "base/array.h"
#include "churn.h"

enum { MAX_SAMPLES = 2048 }; // about one for each pixel of a plot
// When a list of landmarks is full, its older half is dropped.
enum { MAX_PASS_LANDMARKS = 2048, MAX_REFUSALS = 64 };

// page/chronicle.js has the same numbers.
typedef enum {
    MOMENT_FRAME,   // the end of a frame
    MOMENT_SETUP,   // before the first frame
    MOMENT_PASS,    // within a pass that begins and ends in one frame
    MOMENT_PRESENT, // when the chronicle is read
    // The rest are not steps.
    MOMENT_PEAK,        // just before memory is freed after a new peak
    MOMENT_BESIDE_PASS, // just before or just after one
    MOMENT_REFUSAL,     // a request has just found no room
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
    churn_stats stats;          // `reclaimable` may be NOT_MEASURED, unless this is a sampled step
    device_byte_counts highest; // since the sampled step before this one, so that no spike is lost
} sample;

// The device's two peaks come first, and the same two of each heap follow them.
enum { PEAK_USED, PEAK_RESERVED, PEAK_KINDS, MAX_PEAKS = PEAK_KINDS * (1 + CHURN_MAX_HEAPS) };

typedef struct {
    uint64_t bytes, moment;
    bool pending; // it was reached in the moment that has not ended yet, so `moment` is out of date
    bool on_map;  // its layout is kept
} peak;

typedef ARRAY(sample) sample_array;

typedef struct {
    sample_array steps; // item i is step (i + 1) * plot_stride
    uint64_t steps_ended;
    uint64_t plot_stride, map_stride; // powers of two, and map_stride is never the smaller
    device_byte_counts highest;       // since the last sampled step
    sample_array at_passes, at_refusals;

    // Each free reads the peaks, so their samples, which are large, are kept apart from them.
    peak peaks[MAX_PEAKS];
    sample at_peaks[MAX_PEAKS];
    size_t peak_count; // those of later heaps are still 0
    bool has_pending_peak;
} sample_store;

enum { MAX_LISTED = MAX_SAMPLES + MAX_PASS_LANDMARKS + MAX_REFUSALS + MAX_PEAKS + 1 };

// The sampled steps, the landmarks, the peaks and the present, in order and with no moment twice.
typedef struct {
    const sample *items[MAX_LISTED];
    bool on_map[MAX_LISTED];
    size_t count;
} sample_list;

static inline bool is_step(moment_kind kind) {
    return kind < MOMENT_PEAK;
}

// Call this whenever a heap's used or reserved bytes may have grown.
void samples_note_growth(sample_store *store, uint32_t heap, const churn_memory_stats *now);

bool samples_next_step_is_kept(const sample_store *store);
// `taken` may be NULL if no peak is pending and the step is not kept. False if the host is out of memory.
bool samples_end_moment(sample_store *store, moment_kind kind, const sample *taken);
// Keeps a moment as a landmark. False if the host is out of memory.
bool samples_add_landmark(sample_store *store, const sample *taken);

// Whether the heap map can show any moment of this lifetime.
bool samples_map_shows(const sample_store *store, lifetime life);
// Takes some moments off the heap map: first steps and passes, and at last the peaks and the latest refusal.
void samples_thin_map(sample_store *store);

void samples_list(const sample_store *store, const sample *present, sample_list *out);

#endif
