// What the search for races keeps of each block and each resource. The layer's lock guards all of it.
#ifndef CHURN_LAYER_RACES_STATE_H
#define CHURN_LAYER_RACES_STATE_H

#include "mirror/race_report.h"
#include "view.h"

struct footprint;
struct resource_record;

// A command's access, as it is remembered once its work is gone.
typedef struct {
    const char *command;
    uint32_t site;
    submission_id work;
} past_access;

// A copy of some of a block's bytes, end to end.
typedef struct {
    range_set ranges;
    char *bytes;
} snapshot;

// Unflushed bytes that work could have read. It is a fault unless they are flushed some time.
typedef struct {
    struct resource_record *resource;
    byte_range range;
    past_access reader;
} owed_flush;

// Only for a block of a non-coherent type; see coherence.h.
typedef struct {
    char *flushed;      // what the GPU would see. It is NULL until the program maps the block
    range_set outdated; // where `flushed` says nothing
    range_set stale;    // what the GPU has written since the last invalidate
    ARRAY(owed_flush) owed;
} cache_state;

// Bytes that a destroyed resource has left.
typedef struct {
    struct resource_record *resource;
    snapshot contents;
} vacated_place;

typedef struct {
    block_view view;
    bool is_mappable, is_non_coherent;
    bool is_mapped;                       // by the program, now or at some earlier time
    bool is_shared;                       // with something out of sight, which may write to it at any time
    bool uses_free_bytes;                 // the program has touched bytes that no resource holds
    ARRAY(struct footprint *) footprints; // of pending work, oldest first
    uint64_t sample_cursor, sample_spent; // see watch.c
    cache_state cache;
    ARRAY(vacated_place) vacated;
} block_watch;

enum { TAIL_BYTES = 64 };

typedef struct {
    size_t references;   // the record outlives its resource while work or a block refers to it
    size_t certain_uses; // by work that the program does not know to be finished
    uint64_t last_work;  // that has an access to it, and the most certain of those
    uint8_t last_certainty;
    past_access last_write;
    uint8_t tail_size; // how many free bytes after its end are watched
    char tail[TAIL_BYTES];
} resource_watch;

#endif
