#include "sync/history.h"

#include <limits.h>
#include <string.h>

typedef struct {
    void *address;
    size_t size;
} origin;

// Unused read slots need no copying.
static size_t size_in_use(const range_state *state) {
    size_t slots =
        state->read_slots ? CHAR_BIT * sizeof(unsigned) - (size_t)__builtin_clz(state->read_slots) : 0;
    return offsetof(range_state, reads) + slots * sizeof *state->reads;
}

static inline bool keep(journal *log, void *address, size_t size) {
    if (!array_reserve(&log->copies, size + sizeof(origin))) return false;
    unsigned char *copy = log->copies.items + log->copies.count;
    memcpy(copy, address, size);
    memcpy(copy + size, &(origin){address, size}, sizeof(origin));
    log->copies.count += size + sizeof(origin);
    return true;
}

bool churn_journal_keep_first(journal *log, history *past) {
    if (!log || past->first.journal == log->number) return true;
    if (!keep(log, past, offsetof(history, first.state) + size_in_use(&past->first.state))) return false;
    past->first.journal = log->number;
    return true;
}

bool churn_journal_keep_branch(journal *log, branch *changing) {
    if (!log || changing->own.journal == log->number) return true;
    if (!keep(log, changing, offsetof(branch, own.state) + size_in_use(&changing->own.state))) return false;
    if (changing->defers && !keep(log, &changing->deferred, size_in_use(&changing->deferred))) return false;
    changing->own.journal = log->number;
    return true;
}

void churn_journal_begin(journal *log) {
    log->copies.count = log->added.count = 0;
    log->number++;
}

void churn_journal_undo(journal *log) {
    while (log->copies.count) {
        origin from;
        memcpy(&from, log->copies.items + log->copies.count - sizeof from, sizeof from);
        log->copies.count -= from.size + sizeof from;
        memcpy(from.address, log->copies.items + log->copies.count, from.size);
    }
    while (log->added.count)
        free(log->added.items[--log->added.count]);
}

void churn_journal_free(journal *log) {
    array_free(&log->copies);
    array_free(&log->added);
}

void churn_history_init(history *past, uint64_t units, bool mapped, bool has_layouts) {
    // The read slots are marked unused, so they need no clearing.
    memset(past, 0, offsetof(history, first.state.reads));
    past->mapped = mapped;
    past->has_layouts = has_layouts;
    past->units = past->first.end = units;
}

void churn_history_free(history *past) {
    for (segment *each = past->first.next, *next; each; each = next) {
        next = each->next;
        free(branch_of(&each->node));
    }
}

segment *churn_history_at(history *past, uint64_t unit) {
    return unit < past->first.end ? &past->first : &branch_of(churn_tree_floor(past->root, unit))->own;
}

static void receive(range_state *state, bool replace, const branch *parent) {
    if (replace) {
        memcpy(state, &parent->deferred, size_in_use(&parent->deferred));
    } else {
        churn_apply_reads(state, &parent->deferred);
    }
}

bool churn_branch_hand_down(branch *parent, journal *log) {
    if (!parent->defers) return true;
    bool everything = parent->defers == DEFERS_EVERYTHING;
    branch *children[] = {branch_of(parent->own.node.left), branch_of(parent->own.node.right)};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        branch *child = children[i];
        if (!child) continue;
        if (!churn_journal_keep_branch(log, child)) return false;
        receive(&child->deferred, everything || !child->defers, parent);
        if (parent->defers > child->defers) child->defers = parent->defers;
    }
    receive(&parent->own.state, everything, parent);
    spoil_quiet(parent, everything ? QUIET_ALL : QUIET_BARRIERS);
    parent->defers = DEFERS_NOTHING;
    return true;
}

// Both halves keep the state, so a split changes no verdict.
bool churn_history_split(history *past, journal *log, uint64_t at) {
    if (!at || at == past->units) return true;
    segment *left = churn_history_at(past, at);
    if (left->node.key == at) return true;

    // An insertion rearranges only the branches on the way to its key.
    if (!churn_journal_keep_first(log, past) || (log && !array_reserve(&log->added, 1))) return false;
    for (tree_node *node = past->root; node; node = at < node->key ? node->left : node->right) {
        if (!churn_journal_keep_branch(log, branch_of(node)) || !churn_branch_hand_down(branch_of(node), log))
            return false;
        spoil_quiet(branch_of(node), QUIET_ALL);
    }
    branch *right = malloc(sizeof *right);
    if (!right) return false;
    if (log) *array_next(&log->added) = right;
    right->own = *left;
    memset(right->quiet, 0, sizeof right->quiet);
    right->defers = DEFERS_NOTHING;
    right->own.node.key = left->end = at;
    left->next = &right->own;
    churn_tree_insert(&past->root, &right->own.node);
    past->count++;
    return true;
}

static void flatten(history *past, branch *top, uint64_t begin, uint64_t end) {
    if (!top) return;
    churn_branch_hand_down(top, NULL);
    spoil_quiet(top, QUIET_ALL);
    if (begin < top->own.node.key) flatten(past, branch_of(top->own.node.left), begin, end);
    if (end > top->own.end) flatten(past, branch_of(top->own.node.right), begin, end);
    past->visits += begin < top->own.end && end > top->own.node.key;
}

segment *churn_history_flatten(history *past, uint64_t begin, uint64_t end) {
    flatten(past, branch_of(past->root), begin, end);
    return churn_history_at(past, begin);
}

void churn_history_tidy(history *past, const moment *known) {
    enum { SLACK = 16 }; // spares small histories a tidying at every use
    if (!past->count || ++past->visits < (uint64_t)past->kept + SLACK) return;

    segment *each = churn_history_flatten(past, 0, past->units);
    churn_forget_done(&each->state, known, past->mapped);
    for (segment *next; (next = each->next);) {
        churn_forget_done(&next->state, known, past->mapped);
        if (!churn_same_state(&each->state, &next->state)) {
            each = next;
            continue;
        }
        each->end = next->end;
        each->next = next->next;
        churn_tree_remove(&past->root, &next->node);
        past->count--;
        free(branch_of(&next->node));
    }
    past->kept = past->count;
    past->visits = 0;
}
