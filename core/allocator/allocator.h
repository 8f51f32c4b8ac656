// vkchurn's side of the allocator interface. It passes requests to an allocator, serves its calls for blocks
// from the ledger, and checks each of its answers before the ledger records it. It knows nothing of Vulkan.
#ifndef CHURN_ALLOCATOR_ALLOCATOR_H
#define CHURN_ALLOCATOR_ALLOCATOR_H

#include "allocator/api.h"
#include "allocator/heap_fill.h"
#include "ledger/ledger.h"
#include "profile/types.h"

typedef struct {
    uint64_t size, alignment;
    bool image;
    churn_handle pool; // or 0
} refused_terms;

struct churn_allocator {
    vkchurn_memory services; // what the allocator calls
    churn_fault_sink *sink;
    churn_ledger *ledger;
    const vkchurn_allocator *functions;
    const char *name;
    void *self;
    type_ranking types_for[VKCHURN_PURPOSES];
    type_ranking allowed_types; // of the last request that had `type_bits`
    churn_heap_fill heap_fill;

    // The stand-in Vulkan functions of plugin/vulkan.c are not told which request they serve, so they look
    // here.
    const vkchurn_request *request_in_progress; // or NULL
    uint32_t pool_in_progress;                  // or 0
    uint64_t map_countdown;                     // see churn_fail_next_map()

    block_refusal refusal; // the last in the first pool that was refused a block during this request
    bool misbehaved;       // it has given a wrong answer or reported a bug, and the script was told
    bool closing;
    bool abandoned;             // it has misbehaved and its device is closing, so it gets no more calls
    bool failed;                // a service has raised a fault, which nobody has reported yet
    churn_fault fault;          // that fault
    refused_terms last_refused; // the last request for "gpu" memory that found no room
    uint32_t jobs_begun;
    bool job_running;
    bool never_rehearse;
    uint32_t rehearsals;         // in a copy of the process
    uint64_t calls_since_totals; // of allocate()
};

// What something asks of memory, before an allocator is involved.
typedef struct {
    uint64_t size, alignment;
    bool image, dedicated, maps_briefly;
    bool spill; // the host's memory will do if the device's is full
    vkchurn_purpose purpose;
    uint32_t type_bits;               // the resource's memoryTypeBits, or 0 for all types
    ledger_pool *pool;                // the script's, or NULL
    const ledger_block *same_type_as; // if set, only the memory type of this block will do
    range_holder holder;
    bool is_destination; // of a move
    // If it is one of a sparse bind's several pages: the bytes of this and the later ones.
    uint64_t rest_of_bind;
} memory_request;

// ---- allocator.c ----

// Every call of the allocator's own code goes through one of these two, so that a crash in it can be blamed
// on it. They take the function's name and its arguments. ASK gives its result, or 0 if it is abandoned.
#define ASK(allocator, function, ...)                                                                        \
    (enter_allocator(allocator, #function)                                                                   \
         ? leave_allocator(allocator, (allocator)->functions->function(__VA_ARGS__))                         \
         : 0)
#define TELL(allocator, function, ...)                                                                       \
    (void)(enter_allocator(allocator, #function) &&                                                          \
           ((allocator)->functions->function(__VA_ARGS__), leave_allocator(allocator, 0)))

static inline bool enter_allocator(const churn_allocator *allocator, const char *function) {
    if (allocator->abandoned) return false;
    churn_current_call = (churn_allocator_call){function, allocator->name, allocator->sink};
    if (allocator->heap_fill) churn_begin_heap_fill(allocator->heap_fill);
    return true;
}

static inline uint64_t leave_allocator(const churn_allocator *allocator, uint64_t result) {
    if (allocator->heap_fill) churn_end_heap_fill();
    churn_current_call.function = NULL;
    return result;
}

// `allocator` must stay where it is until it is closed. `vulkan` may be NULL if it will not use that.
bool churn_allocator_open(churn_allocator *allocator, churn_ledger *ledger, const churn_allocator_desc *desc,
                          const vkchurn_vulkan *vulkan);
// Call before the last frees. An allocator that has misbehaved does not get them, as they might crash it.
void churn_allocator_prepare_to_close(churn_allocator *allocator);
// Call after the last free. False if the allocator failed, or kept a block.
bool churn_allocator_close(churn_allocator *allocator);
// Raises the fault that the allocator caused, if there is one that is not yet reported. Calls that cannot
// fail, such as a free, leave theirs to this.
bool churn_allocator_healthy(churn_allocator *allocator);
// For a service, which cannot unwind through the allocator: the fault that was just raised waits until the
// allocator has returned. The first is kept, as it may have caused the others.
void churn_allocator_keep_fault(churn_allocator *allocator);
#define KEEP_FAULT(allocator, ...)                                                                           \
    ((void)FAIL_BECAUSE(allocator, CHURN_BAD_PLACEMENT, __VA_ARGS__), churn_allocator_keep_fault(allocator))
// Whether the fault shows that the allocator has a bug.
bool churn_is_misbehaviour(const churn_fault *fault);
// Notes that the fault which was just raised is for a wrong answer, and returns false.
bool churn_allocator_answered_wrongly(churn_allocator *allocator);
// Raises `unsupported` and returns false. `what` completes "the allocator does not support".
bool churn_allocator_lacks(churn_allocator *allocator, const char *what);
// `buffer "camera" (file.lua:12)`, or `the buffer made at file.lua:12`.
phrase churn_name_and_line(const churn_allocator *allocator, const object_label *label);

// ---- totals.c ----

// Compares the allocator's own totals, if it offers any, with the ledger's. A difference is kept for
// churn_allocator_healthy().
void churn_allocator_check_totals(churn_allocator *allocator);
// Call before a request. It compares the totals so rarely that the cost of a call stays constant.
void churn_allocator_count_call(churn_allocator *allocator);

// ---- rehearse.c ----

// Whether the request would fit after the job. Nothing changes.
bool churn_allocator_rehearse(churn_allocator *allocator, const vkchurn_job *job, memory_request request);
// The same for any requests. `test` makes them in a copy of the process, so it need not clean up.
typedef bool (*room_test)(churn_allocator *allocator, void *context);
bool churn_allocator_rehearse_call(churn_allocator *allocator, const vkchurn_job *job, room_test test,
                                   void *context);

// ---- place.c ----

// Takes a place and records it. "gpu_upload" falls back to "upload", and `spill` to the host's memory, which
// changes the request's purpose. The range must then be committed in the ledger, or cancelled here. Faults
// and gives NULL on failure.
ledger_range *churn_allocator_place(churn_allocator *allocator, memory_request *request);
// The same with no fallback, and no fault if there is no room.
memory_answer churn_allocator_try(churn_allocator *allocator, const memory_request *request,
                                  ledger_range **out);
// Takes back a range that was never committed. If its block is newer than `last_block_id`, that goes too.
void churn_allocator_cancel(churn_allocator *allocator, ledger_range *range, uint32_t last_block_id);
void churn_allocator_free(churn_allocator *allocator, ledger_range *range);
void churn_allocator_retire(churn_allocator *allocator, ledger_range *range);
// The request as the allocator is to see it. It points into `allocator` and `request`.
vkchurn_request churn_allocator_request(churn_allocator *allocator, const memory_request *request);

// Checks a place that the allocator gave for `wanted`, and records it. `wanted` has no offset yet, so its
// `node.end` is the size asked for. Faults and gives NULL if it is wrong. `types` is a mask of the memory
// types allowed, and `pool` is the script's pool that it belongs in, or NULL.
ledger_range *churn_allocator_record(churn_allocator *allocator, ledger_range wanted,
                                     const vkchurn_place *place, uint32_t types, const ledger_pool *pool);

static inline uint32_t type_bits(const uint32_t *types, uint32_t count) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < count; i++)
        bits |= 1U << types[i];
    return bits;
}

static inline vkchurn_place place_of(const ledger_range *range) {
    return (vkchurn_place){block_id(range->block), range->node.offset, range_size(range), range->tag};
}

// ---- layout.c: pools, and the blocks and offsets that a script dictates ----

// These fault and give NULL on failure.
ledger_pool *churn_allocator_create_pool(churn_allocator *allocator, vkchurn_pool desc);
ledger_block *churn_allocator_add_block(churn_allocator *allocator, const vkchurn_block *desc,
                                        vkchurn_purpose purpose, bool keep);
ledger_block *churn_allocator_dictated_block(churn_allocator *allocator, uint32_t id);
// The offset and the size are kept exactly, whatever the atom and the granularity.
ledger_range *churn_allocator_place_at(churn_allocator *allocator, const memory_request *request,
                                       ledger_block *block, uint64_t offset);
bool churn_allocator_remove_block(churn_allocator *allocator, uint32_t id, bool once_empty);
// It must hold no range.
void churn_allocator_destroy_pool(churn_allocator *allocator, ledger_pool *pool);

// ---- moves.c ----

typedef struct {
    ledger_range *from, *to;
} ledger_move;

typedef ARRAY(ledger_move) ledger_moves;

bool churn_allocator_begin_job(churn_allocator *allocator, const vkchurn_job *job);
// Replaces `moves` with the allocator's next pass, checked and recorded. On failure there are none.
bool churn_allocator_plan(churn_allocator *allocator, const vkchurn_job *job, ledger_moves *moves);
// Frees the end of a planned move that is not kept.
void churn_allocator_end_move(churn_allocator *allocator, ledger_move move, vkchurn_outcome outcome);
// The same for a move whose destination came from churn_allocator_try().
void churn_allocator_end_listed_move(churn_allocator *allocator, ledger_move move, vkchurn_outcome outcome,
                                     uint32_t last_block_id);
// True if nothing is left to move.
bool churn_allocator_end_pass(churn_allocator *allocator, bool had_no_moves);
// True if the job's `room` now fits.
bool churn_allocator_end_job(churn_allocator *allocator, const vkchurn_job *job);

#endif
