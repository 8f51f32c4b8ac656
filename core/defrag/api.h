// Jobs that move resources: defragmentation and migration.
#ifndef CHURN_DEFRAG_API_H
#define CHURN_DEFRAG_API_H

#include "submit/api.h"

typedef struct churn_jobs churn_jobs; // a scenario's jobs, of which one runs at a time
typedef struct churn_job churn_job;

typedef enum { CHURN_BALANCED, CHURN_FAST, CHURN_FULL, CHURN_ALL } churn_strategy;
typedef enum { CHURN_PREPARE_MOVE, CHURN_MOVING, CHURN_MOVED } churn_move_event;
extern churn_names churn_strategy_names, churn_move_event_names;

typedef struct {
    churn_queue queue;
    uint64_t max_bytes, max_moves; // for one pass
} churn_pass_desc;

typedef struct {
    churn_pass_desc pass;
    churn_strategy strategy;
    churn_handle pool;
    uint64_t room, room_alignment; // if `room` is above 0, the job makes such a request fit
    bool room_is_image;
    bool mapped; // also move mapped buffers
} churn_defrag_desc;

typedef struct {
    churn_pass_desc pass;
    const churn_handle *resources;
    size_t count;
    bool to_host;
} churn_migrate_desc;

typedef struct {
    uint64_t passes, moves, bytes_moved, blocks_freed;
    bool reached;
    double planning_ms;
} churn_job_stats;

// Hears the moves of watched objects, and may call the device. False from CHURN_PREPARE_MOVE calls off the
// pass.
typedef bool churn_move_handler(void *context, churn_move_event event, churn_handle object,
                                const churn_location *from, const churn_location *to);
void churn_set_move_handler(churn_jobs *jobs, churn_move_handler *handler, void *context);
// These two act on the move whose CHURN_PREPARE_MOVE is being handled.
bool churn_move_skip(churn_jobs *jobs, churn_handle object);
bool churn_move_barrier(churn_jobs *jobs, churn_handle object, const churn_barrier_desc *desc);

// The caller owns the job until churn_job_drop() or churn_close(). A dropped job that is not complete still
// runs.
churn_job *churn_defragment(churn_jobs *jobs, const churn_defrag_desc *desc);
churn_job *churn_migrate(churn_jobs *jobs, const churn_migrate_desc *desc);
void churn_job_drop(churn_job *job);
// With these two, the script orders a pass's copies against its own work, and is checked as for any list.
bool churn_job_begin_pass(churn_job *job, uint64_t *value);
bool churn_job_end_pass(churn_job *job, bool *complete);
// These two run *managed* passes, whose barriers and waits the core takes care of.
bool churn_job_step(churn_job *job, bool *complete);
bool churn_job_run(churn_job *job);
bool churn_job_cancel(churn_job *job);
churn_job_stats churn_job_get_stats(const churn_job *job);

// Why a migration left a resource where it was.
typedef enum {
    CHURN_NOT_LEFT,
    CHURN_LEFT_NO_HOST_HEAP,
    CHURN_LEFT_MAX_BYTES,
    CHURN_LEFT_NO_ROOM,
    CHURN_LEFT_PINNED,
    CHURN_LEFT_SKIPPED, // by a handler, by a queue that cannot copy it, or by cancelling the job
} churn_stay_reason;
extern churn_names churn_stay_reason_names;

// `index` is the resource's in the migration's description.
churn_stay_reason churn_job_stay_reason(const churn_job *job, size_t index);

#endif
