// A job chooses moves (choose.c), carries them out a pass at a time (pass.c), and is driven by job.c.
#ifndef CHURN_DEFRAG_JOB_H
#define CHURN_DEFRAG_JOB_H

#include "resource/resource.h"

typedef struct {
    object *object;
    spot from, to;
    storage other; // the new storage until the switch, and then the old
    uint64_t size;
    uint32_t cursor; // where a listed move came from
    bool skipped;
} move;

typedef struct {
    size_t move;
    churn_barrier_desc desc;
    churn_site site;
} handler_barrier;

typedef enum { JOB_IDLE, JOB_IN_PASS, JOB_COMPLETE } job_state;

typedef enum { SOURCE_PLANS, SOURCE_ALL, SOURCE_TO_HOST, SOURCE_TO_DEVICE } move_source;

struct churn_job {
    churn_device *dev;
    churn_job *previous, *next; // the device's jobs
    churn_site site;
    churn_pass_desc limits;
    job_state state;
    bool busy; // in a handler
    churn_job_stats stats;

    move_source source;
    churn_handle pool; // the one that it covers, or 0 for all
    uint64_t room;
    ARRAY(churn_handle) listed; // unless it follows plans
    size_t cursor;
    bool left_behind; // something listed could not move

    // The pass being prepared, or open.
    ARRAY(move) moves;
    ARRAY(handler_barrier) barriers;
    uint64_t bytes;         // of the moves that stand
    uint32_t last_block_id; // before its new places were taken
    move *asked;            // whose prepare_move is being handled
    uint64_t fence;         // 0 if nothing was copied
    // For each queue, the latest use of any old copy.
    struct {
        access_record use;
        const object *of;
    } old_uses[CHURN_QUEUES];
};

// choose.c
bool churn_choose_start(churn_job *job, const churn_defrag_desc *desc);
// Fills `moves`, within the limits, and takes their new places. On failure, what was chosen must be
// retracted.
bool churn_choose_moves(churn_job *job);
// Each chosen move ends in one of these. They give back the place that is not kept.
void churn_retract_move(churn_job *job, move *chosen);
void churn_decline_move(churn_job *job, move *chosen);
void churn_complete_move(churn_job *job, move *chosen);
// Call once the pass's moves have ended.
bool churn_nothing_left(churn_job *job);
bool churn_job_covers(const churn_job *job, const pool *candidate);

// pass.c
bool churn_pass_begin(churn_job *job, bool managed);
// With `patient` it waits for the old copies' last uses; without, they are a fault.
bool churn_pass_end(churn_job *job, bool patient);
// The values that must be complete before the open pass can end.
moment churn_pass_needs(const churn_job *job);

// job.c
void churn_job_finish(churn_job *job, bool cancelled);
// For a closing device.
void churn_jobs_free(churn_device *dev);

#endif
