// A job chooses moves (choose.c), carries them out a pass at a time (pass.c), and is driven by job.c.
#ifndef CHURN_DEFRAG_JOB_H
#define CHURN_DEFRAG_JOB_H

#include "defrag/api.h"
#include "submit/queue.h"

typedef struct {
    object *object;
    ledger_move places;
    vk_resource other;     // the new Vulkan object until the resource switches to it, and then the old one
    page_binding new_page; // if the object is a page
    size_t listed_at;      // its index in the job's list, if the job has one
    bool skipped;
} move;

// A barrier that a prepare_move handler asked for.
typedef struct {
    size_t move;
    churn_barrier_desc desc;
    churn_site site;
} handler_barrier;

typedef struct {
    churn_handle handle;
    churn_stay_reason reason;
    size_t owner_at; // for a page in a migration, the index of its resource
} listed_object;

typedef enum { JOB_IDLE, JOB_IN_PASS, JOB_COMPLETE } job_state;

// The allocator plans the moves of the first kind. The others have a list of objects to place anew.
typedef enum { JOB_PLANNED, JOB_MOVE_ALL, JOB_TO_HOST, JOB_TO_DEVICE } job_kind;

// The context of this layer. The caller sets the members above `all`, and zeroes the rest.
struct churn_jobs {
    churn_fault_sink *sink;
    churn_ledger *ledger;
    churn_allocator *allocator;
    churn_resources *resources;
    churn_queues *queues;

    churn_job *all, *running;
    churn_move_handler *handler;
    void *handler_context;
};

struct churn_job {
    churn_jobs *jobs;
    // These are those of `jobs`.
    churn_fault_sink *sink;
    churn_ledger *ledger;
    churn_allocator *allocator;
    churn_resources *resources;
    churn_queues *queues;

    churn_job *previous, *next;
    churn_site site;
    churn_queue queue;
    job_kind kind;
    job_state state;
    bool in_handler;
    bool left_behind; // something could not move
    churn_job_stats stats;

    vkchurn_job goal;
    vkchurn_request room; // what `goal.room` points at
    uint32_t room_types[CHURN_MAX_TYPES];
    ARRAY(listed_object) listed;
    size_t next_listed;

    // The pass that is being prepared, or open.
    ledger_moves planned;
    ARRAY(move) moves;
    ARRAY(handler_barrier) barriers;
    bool managed;           // by step() or run()
    bool had_no_moves;      // the allocator or the list offered none, not even one that was then skipped
    uint64_t bytes;         // of the moves that are not skipped
    uint32_t last_block_id; // the ledger's, before the pass took its new places
    move *asked;            // whose prepare_move is being handled
    access_record copy;     // the write that makes each new copy; its `value` is 0 if nothing was copied
    // For each queue, the latest use of any old copy.
    struct {
        access_record use;
        const object *of;
    } old_uses[CHURN_QUEUES];
};

static inline bool job_may_move(const churn_job *job, const ledger_range *range) {
    return !range->holder.pinned || (job->goal.mapped && range->holder.pinned_by_mapping);
}

// ---- choose.c ----

// Fills `moves`, within the limits, and takes their new places. On failure, what was chosen must be called
// off.
bool churn_choose_moves(churn_job *job);
// Each chosen move ends here, which frees the place and the Vulkan object that are not kept.
void churn_end_move(churn_job *job, move *chosen, vkchurn_outcome outcome);
// Call once the pass's moves have ended. It tells the allocator, if that planned them, and returns true if
// nothing is left to move.
bool churn_report_pass_end(churn_job *job);
// What the memory that the object moves to is for.
vkchurn_purpose churn_destination_purpose(const churn_job *job, const object *subject);

// ---- pass.c ----

bool churn_pass_begin(churn_job *job, bool managed);
// With `wait` it waits for the last uses of the old copies. Without, those that may still be running are a
// fault.
bool churn_pass_end(churn_job *job, bool wait);
// The values that must be complete before the open pass can end.
fence_values churn_pass_needs(const churn_job *job);

// ---- job.c ----

void churn_job_finish(churn_job *job, bool cancelled);
// For a closing device, whose GPU is idle.
void churn_jobs_free(churn_jobs *jobs);

#endif
