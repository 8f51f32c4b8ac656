#include "sync/sweep.h"

#include <string.h>

static unsigned defer_access(const sweep *pass, visitor *visit, branch *top, uint64_t begin, uint64_t end) {
    if (!top->defers) {
        memset(&top->deferred, 0, offsetof(range_state, reads));
        top->defers = DEFERS_READS;
    }
    if (pass->kind == SWEEP_WRITE) top->defers = DEFERS_EVERYTHING;
    return visit(pass->context, &top->deferred, begin, end);
}

// The subtree tiles [begin, end).
static unsigned sweep_subtree(const sweep *pass, visitor *visit, tree_node *node, uint64_t begin,
                              uint64_t end) {
    if (!node || end <= pass->begin || begin >= pass->end) return 0;
    branch *top = branch_of(node);
    __builtin_prefetch(node->left);
    __builtin_prefetch(node->right);
    if (!churn_journal_keep_branch(pass->log, top)) return VISIT_NO_MEMORY;
    bool whole = pass->begin <= begin && end <= pass->end && !pass->past->has_layouts;
    if (whole && pass->kind >= SWEEP_READ) return defer_access(pass, visit, top, begin, end);
    if (whole && top->defers == DEFERS_EVERYTHING) return visit(pass->context, &top->deferred, begin, end);

    // Handing reads down would wake the whole subtree for the next barrier.
    bool in_place = whole && pass->kind == SWEEP_BARRIER;
    unsigned above = in_place && top->defers ? visit(pass->context, &top->deferred, begin, end) : 0;
    if (whole && pass->quiet && (top->quiet[pass->queue] & pass->quiet) == pass->quiet) return above;
    if (!in_place && !churn_branch_hand_down(top, pass->log)) return VISIT_NO_MEMORY;

    unsigned beneath = sweep_subtree(pass, visit, node->left, begin, node->key);
    if (pass->begin <= node->key && node->key < pass->end)
        beneath |= visit(pass->context, &top->own.state, node->key, top->own.end);
    beneath |= sweep_subtree(pass, visit, node->right, top->own.end, end);

    if (beneath & VISIT_CHANGED) spoil_quiet(top, pass->kind == SWEEP_WRITE ? QUIET_ALL : QUIET_BARRIERS);
    if (whole && !(beneath & VISIT_AGAIN)) top->quiet[pass->queue] |= pass->quiet;
    return above | beneath;
}

bool churn_sweep_tree(const sweep *pass, visitor *visit) {
    history *past = pass->past;
    bool judged = pass->kind >= SWEEP_READ;
    if (!judged &&
        !(churn_journal_keep_first(pass->log, past) && churn_history_split(past, pass->log, pass->begin) &&
          churn_history_split(past, pass->log, pass->end)))
        return false;
    unsigned report = pass->begin ? 0 : visit(pass->context, &past->first.state, 0, past->first.end);
    return !((report | sweep_subtree(pass, visit, past->root, past->first.end, past->units)) &
             VISIT_NO_MEMORY);
}
