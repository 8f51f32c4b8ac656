// What every layer shares: sizes, handles, faults and random numbers.
#ifndef CHURN_BASE_API_H
#define CHURN_BASE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHURN_KIB ((uint64_t)1 << 10)
#define CHURN_MIB ((uint64_t)1 << 20)
#define CHURN_GIB ((uint64_t)1 << 30)

// This limit keeps every sum of sizes far from overflow.
#define CHURN_MAX_SIZE ((uint64_t)1 << 48)

// Each table of names is indexed by its enum, or by bit number for a mask, and ends with NULL.
typedef const char *const churn_names[];

typedef enum { CHURN_GRAPHICS, CHURN_COMPUTE, CHURN_TRANSFER, CHURN_QUEUES } churn_queue;
extern churn_names churn_queue_names;

// ---- Objects ----

// A handle is a slot and its generation, so a stale one is a CHURN_RELEASED fault. 0 is no object.
typedef uint64_t churn_handle;

// A handle's slot is a small index. No two objects share one while they are live or still hold memory.
static inline uint32_t churn_slot(churn_handle handle) {
    return (uint32_t)handle;
}

// Marks the handle of an application's resource, which is not an object of the script's. The rest of such a
// handle is a slot in the mirror's own table.
#define CHURN_MIRRORED_HANDLE ((churn_handle)1 << 63)

typedef enum {
    CHURN_ALLOCATION,
    CHURN_BUFFER,
    CHURN_TEXTURE,
    CHURN_HEAP,
    CHURN_POOL,
    CHURN_VIEW,
    CHURN_SET,
    CHURN_TABLE,
    CHURN_RING,
    CHURN_SHADER,
} churn_kind;
extern churn_names churn_kind_names;

// ---- Faults ----

typedef enum {
    CHURN_INVALID_ARGUMENT,
    CHURN_INVALID_STATE,
    CHURN_UNSUPPORTED,
    CHURN_OUT_OF_MEMORY,
    CHURN_BAD_PLACEMENT,
    CHURN_ALLOCATOR_FAILED,
    CHURN_OUT_OF_BOUNDS,
    CHURN_MISALIGNED,
    CHURN_OVERLAP,
    CHURN_MISSING_USAGE,
    CHURN_RESIDENCY_MISMATCH,
    CHURN_NOT_RESIDENT,
    CHURN_RELEASED,
    CHURN_IN_USE,
    CHURN_MISSING_BARRIER,
    CHURN_WRONG_LAYOUT,
    CHURN_QUEUE_HAZARD,
    CHURN_HOST_HAZARD,
    CHURN_ALIAS_HAZARD,
    CHURN_WRONG_OWNER,
    CHURN_UNDEFINED_CONTENTS,
    CHURN_MISSING_FLUSH,
    CHURN_MISSING_INVALIDATE,
    CHURN_STRAY_WRITE,
    CHURN_STALE_MAPPING,
    CHURN_STALE_DESCRIPTOR,
    CHURN_PASS_ENDED_EARLY,
    CHURN_NOT_READY,
    CHURN_CORRUPTED,
    CHURN_DEVICE_LOST,
    CHURN_VALIDATION,
    CHURN_NO_DEVICE,
} churn_code;
extern churn_names churn_code_names;

typedef enum {
    CHURN_NO_CAUSE,

    // Why CHURN_OUT_OF_MEMORY.
    CHURN_FRAGMENTED,       // a repacking of what is live would make room
    CHURN_EXHAUSTED,        // no repacking would
    CHURN_ALLOCATION_COUNT, // maxMemoryAllocationCount is reached
    CHURN_TOO_LARGE,        // no block may be that large
    CHURN_BACKING,          // the profile allows it, but the real device cannot give it
    CHURN_HOST,             // malloc failed

    // Why CHURN_BAD_PLACEMENT.
    CHURN_CAUSE_OVERLAP,
    CHURN_CAUSE_MISALIGNED,
    CHURN_CAUSE_OUT_OF_BOUNDS,
    CHURN_CAUSE_MEMORY_TYPE,
    CHURN_CAUSE_GRANULARITY,
    CHURN_CAUSE_ATOM,
    CHURN_CAUSE_FREED_BLOCK,
    CHURN_CAUSE_PASS_LIMIT,
    CHURN_CAUSE_ENDLESS,
    CHURN_CAUSE_LEAK,
    CHURN_CAUSE_INVALID_CALL,
    CHURN_CAUSE_ACCOUNTING,

    // Why CHURN_INVALID_ARGUMENT.
    CHURN_CAUSE_PLUGIN, // a library cannot serve as a plug-in

    // Why CHURN_UNSUPPORTED.
    CHURN_CAUSE_SPARSE, // the device has no sparse residency
} churn_cause;
extern churn_names churn_cause_names;

// A line of a script. `file` comes from churn_source(); 0 is unknown.
typedef struct {
    uint32_t file, line;
} churn_site;

// One of the two accesses of a hazard.
typedef struct {
    const char *access; // NULL if the fault has no such access
    const char *stage;  // NULL for the host's access, or a barrier's
    const char *queue;  // a queue's name, or "host"
    uint64_t value;     // the fence value of its list, or 0
    uint32_t frame;
    churn_site site;
} churn_fault_access;

// The options of a defragmentation after which a refused request would fit.
typedef struct {
    bool found;
    bool full;                // the strategy is "full"
    uint64_t room, alignment; // both 0 if it follows a strategy
    bool image;
    churn_handle pool; // or 0
} churn_cure;

typedef struct {
    churn_code code;
    churn_cause cause;
    char message[1536];
    const char *format; // that the message began with
    char resource[256];
    churn_site site;
    churn_fault_access earlier, later;
    uint64_t offset; // of the first wrong byte, for CHURN_CORRUPTED

    // For CHURN_OUT_OF_MEMORY.
    uint64_t requested, free, largest_free;
    uint32_t memory_heap;
    uint32_t pool; // the number of the pool that had no room, or 0
    churn_cure cure;
} churn_fault;

// Where faults are written. It also knows the line and the frame that they are blamed on.
typedef struct churn_fault_sink churn_fault_sink;

const churn_fault *churn_last_fault(const churn_fault_sink *sink);
// Returns the number that stands for a script's path in a churn_site, or 0 if the host is out of memory.
uint32_t churn_source(churn_fault_sink *sink, const char *path);
const char *churn_source_path(const churn_fault_sink *sink, uint32_t file);
// The calls that follow are blamed on this site.
void churn_at(churn_fault_sink *sink, churn_site site);
// Frames count from 1. It is 0 before the first.
uint32_t churn_frame(const churn_fault_sink *sink);

// ---- Random numbers, which are the same on every machine ----

typedef struct {
    uint64_t state;
} churn_rng;

uint64_t churn_rng_next(churn_rng *rng);
// Uniform in [0, last].
uint64_t churn_rng_upto(churn_rng *rng, uint64_t last);

#endif
