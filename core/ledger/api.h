// The ledger: which blocks exist, what is placed where in them, and what that adds up to.
#ifndef CHURN_LEDGER_API_H
#define CHURN_LEDGER_API_H

#include "profile/api.h"

typedef struct churn_ledger churn_ledger;

// The profile in force, with nothing left at zero.
const churn_profile *churn_ledger_profile(const churn_ledger *ledger);
// A budget above the heap's size becomes that size.
bool churn_set_budget(churn_ledger *ledger, uint32_t memory_heap, uint64_t bytes);
// Has the n-th next block refused; 0 calls that off.
void churn_fail_next(churn_ledger *ledger, uint64_t n);
// What is left of that count; 0 once the block was refused.
uint64_t churn_pending_refusal(const churn_ledger *ledger);
// Budgets and refusals come from a command line, so a refusal's message must name no call of a script.
void churn_set_no_script(churn_ledger *ledger);

// ---- Stats ----

// Of a pool, a heap or the device.
typedef struct {
    uint64_t used, reserved, free, largest_free;
    uint64_t blocks, allocations;
    uint64_t driver_allocations, refused; // the blocks given and refused so far
    uint64_t peak_used, peak_reserved, peak_blocks;
    uint64_t reclaimable; // the bytes of the blocks that a tight repacking would give back
    double fragmentation, waste;
} churn_usage_stats;

typedef struct {
    churn_usage_stats total, heaps[CHURN_MAX_HEAPS];
    uint64_t budgets[CHURN_MAX_HEAPS];
    uint64_t moves, bytes_moved;
} churn_memory_stats;

// Some stats take a search of each pool that has changed. A caller that asks after every allocation can leave
// them out, and must then not read them.
typedef enum {
    CHURN_ALL_STATS,
    CHURN_QUICK_STATS,  // without `reclaimable`, which takes some microseconds
    CHURN_SUMMED_STATS, // also without `largest_free` and `fragmentation`
} churn_stats_detail;

// The cost grows with what has changed since the last call, and not with what is live.
void churn_get_memory_stats(churn_ledger *ledger, churn_stats_detail detail, churn_memory_stats *out);

// The running sums and peaks, at no cost. `free`, `largest_free`, `reclaimable` and the ratios are not kept
// up.
const churn_memory_stats *churn_running_stats(const churn_ledger *ledger);

// A count that grows whenever the stats of any pool change.
uint64_t churn_ledger_changes(const churn_ledger *ledger);
// How far one of those changes may take `reclaimable`.
uint64_t churn_reclaimable_step(const churn_ledger *ledger);

// ---- Ceilings ----

typedef struct {
    uint64_t used, reserved, blocks; // UINT64_MAX where there is none
} churn_ceiling;

typedef struct {
    churn_ceiling total, heaps[CHURN_MAX_HEAPS];
} churn_ceilings;

void churn_set_ceilings(churn_ledger *ledger, const churn_ceilings *ceilings);
// Whether a stat is above its ceiling now, and was not at the last call.
bool churn_passed_ceiling(churn_ledger *ledger);

// ---- Snapshots ----

typedef struct {
    uint32_t block, memory_type, memory_heap;
    uint64_t offset, size;
    bool device_local, host_visible;
} churn_location;

typedef struct {
    uint32_t id, memory_type, memory_heap;
    uint32_t pool;         // pools are numbered from 1, the allocator's own ones too
    const char *pool_name; // NULL unless the script made the pool
    churn_residency residency;
    uint64_t size, used;
    uint64_t pool_block_size;
    bool dedicated;
    uint64_t largest_free; // only in a snapshot
} churn_block_info;

typedef struct {
    churn_handle handle;
    churn_kind kind;
    const char *name; // or NULL
    churn_site site;
    uint32_t block, usage;
    uint64_t offset, size, alignment;
    bool image, pinned, retired;
    bool leaving;  // it is the old place of a move in the open pass
    bool is_alias; // it lies in the range of an aliasing heap, and counts in no stats
} churn_range_info;

// The visitor must not call the device, but may leave by longjmp. Blocks come in order of id, each followed
// by its ranges in order of offset if `range` is set. A heap's aliases follow the heap.
typedef struct {
    void (*block)(void *context, const churn_block_info *block);
    void (*range)(void *context, const churn_range_info *range);
    void *context;
} churn_visitor;

void churn_snapshot(churn_ledger *ledger, const churn_visitor *visitor);

// ---- Events, for views of a run ----

// What an object asks of the allocator.
typedef struct {
    churn_handle handle, pool; // the pool may be 0
    const char *name;          // or NULL
    uint64_t size, alignment;
    churn_residency residency;
    uint32_t memory_type_bits, memory_type; // unless the bits are 0, the type is the best of them
    bool image, dedicated, pinned, spill, maps_briefly;
} churn_request_info;

// Each comment names the member of the event that is set.
typedef enum {
    CHURN_EVENT_REQUESTED,   // request, before the allocator sees it; CHURN_EVENT_PLACED follows if it is
                             // served
    CHURN_EVENT_BLOCK_ADDED, // block
    CHURN_EVENT_BLOCK_FREED, // block
    CHURN_EVENT_PLACED,      // range
    CHURN_EVENT_FREED,       // range
    CHURN_EVENT_MOVE_BEGUN,  // move: the object now holds both places
    CHURN_EVENT_MOVE_ENDED,  // move: the old place is about to be freed
    CHURN_EVENT_FRAME_BEGUN, // before the new frame frees anything
} churn_event_type;

typedef struct {
    churn_event_type type;
    uint32_t frame;
    churn_site site;
    union {
        churn_request_info request;
        churn_block_info block;
        churn_range_info range;
        struct {
            churn_range_info from, to;
        } move;
    };
} churn_event;

// A listener may ask for stats, and nothing else. It hears of a free before the stats change. It must stay
// where it is until it stops listening, or the ledger ends.
typedef struct churn_listener {
    void (*hear)(void *context, const churn_event *event);
    void *context;
    struct churn_listener *next; // the ledger's
} churn_listener;

void churn_listen(churn_ledger *ledger, churn_listener *listener);
void churn_stop_listening(churn_ledger *ledger, const churn_listener *listener);

#endif
