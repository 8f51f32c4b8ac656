// The hazard rules, for one run of bytes or subresources that share a past. It knows nothing of Vulkan, but
// follows its scopes: a barrier orders by stage, makes writes visible by access, and chains with the next.
#ifndef CHURN_SYNC_RULES_H
#define CHURN_SYNC_RULES_H

#include "sync/clock.h"

enum {
    ACCESS_LAYOUT_CHANGE = CHURN_HOST_READ << 1, // a write, done by a barrier
    ACCESS_ANY = CHURN_HOST_READ << 2,           // a barrier's `from` that covers everything
    ACCESS_READS = CHURN_TRANSFER_READ | CHURN_SHADER_READ,
    ACCESS_WRITES = CHURN_TRANSFER_WRITE | CHURN_SHADER_WRITE | CHURN_ATTACHMENT | ACCESS_LAYOUT_CHANGE,
    READ_SLOTS = 2 * CHURN_QUEUES, // the latest read of each kind on each queue
};

typedef enum {
    BY_SCRIPT,
    BY_MOVE,
    BY_MANAGED_MOVE, // by step() or run(), which leave no trace in a history
} access_origin;

typedef struct {
    uint64_t value; // of its submission; 0 is no access
    churn_site site;
    uint32_t frame;
    uint8_t queue, access;
    uint8_t reach; // the accesses that barriers on its queue have ordered after it
    uint8_t origin;
} access_record;

typedef struct {
    uint8_t layout;
    uint8_t read_slots; // which of `reads` hold a read since `write`
    uint64_t serial;    // of the last command that accessed it
    moment shown;       // on each queue, the first list that shows `write` to the host; or 0
    access_record write, reads[READ_SLOTS];
} range_state;

// The list being checked, at one of its commands.
typedef struct {

    access_record now; // but for `access`
    uint64_t serial;   // commands are numbered across the whole run
    moment done;       // known to the host, or waited for
} viewpoint;

typedef enum { VERDICT_SAFE, VERDICT_NEEDS_BARRIER, VERDICT_NEEDS_WAIT } verdict_kind;

typedef struct {
    verdict_kind kind;
    const access_record *earlier;
    uint8_t from; // what the missing barrier must cover
} verdict;

// The accesses that a queue can perform, and so name in a barrier.
uint8_t churn_queue_accesses(churn_queue queue);
// Adds the accesses that share a pipeline stage with these.
uint8_t churn_whole_stages(uint8_t accesses);

verdict churn_judge_access(const range_state *state, const viewpoint *view, uint8_t access);
verdict churn_judge_layout_change(const range_state *state, const viewpoint *view, uint8_t from);
// For the CPU, a missing wait means that the GPU may still be at work, and a missing barrier is host_read's.
verdict churn_judge_host(const range_state *state, const moment *known, bool write);
// A queue with a barrier that shows the write to the host, if possible one that is known done; or
// CHURN_QUEUES.
churn_queue churn_showing_queue(const range_state *state, const moment *known);

void churn_apply_access(range_state *state, const viewpoint *view, uint8_t access);
void churn_apply_layout_change(range_state *state, const viewpoint *view, uint8_t to, churn_layout layout);
// Adds the reads that another state holds.
void churn_apply_reads(range_state *state, const range_state *later);
// False if it orders nothing new on the GPU.
bool churn_apply_barrier(range_state *state, const viewpoint *view, uint8_t from, uint8_t to);

// Forgets what is done. With `mapped`, a write stays until it has been shown to the host.
void churn_forget_done(range_state *state, const moment *done, bool mapped);
bool churn_same_state(const range_state *a, const range_state *b);

#endif
