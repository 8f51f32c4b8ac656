// Visits the states of a run of a history's units, in order. Subtrees that share a state are visited as one,
// and those that a like sweep has left quiet not at all, so the cost is logarithmic but for what has changed.
#ifndef CHURN_SYNC_SWEEP_H
#define CHURN_SYNC_SWEEP_H

#include "sync/history.h"

typedef enum {
    SWEEP_JUDGE,   // sees true states
    SWEEP_BARRIER, // may see deferred reads, and then the states beneath them
    SWEEP_READ,    // these two record an access that was just judged, and may be given a blank state to defer
    SWEEP_WRITE,
} sweep_kind;

// What a visit reports.
enum { VISIT_CHANGED = 1, VISIT_AGAIN = 2, VISIT_NO_MEMORY = 4 };

typedef unsigned visitor(void *context, range_state *state, uint64_t begin, uint64_t end);

typedef struct {
    history *past;
    journal *log;
    uint64_t begin, end;
    sweep_kind kind;
    churn_queue queue;
    uint32_t quiet; // the bits that say that this sweep has been made; 0 if it must always be
    void *context;
} sweep;

bool churn_sweep_tree(const sweep *pass, visitor *visit);

// False if the host is out of memory. Most uses are of a whole resource that was never split.
static inline bool churn_sweep(const sweep *pass, visitor *visit) {
    history *past = pass->past;
    if (pass->begin || pass->end != past->first.end) return churn_sweep_tree(pass, visit);
    return (past->first.journal == pass->log->number || churn_journal_keep_first(pass->log, past)) &&
           !(visit(pass->context, &past->first.state, 0, pass->end) & VISIT_NO_MEMORY);
}

#endif
