#include "sync/check.h"

#include "base/math.h"
#include "sync/sweep.h"

#define NO_BATCH UINT32_MAX

enum { GPU_ACCESSES = 5 };

typedef struct {
    checker *check;
    viewpoint *view;
    const command_sequence *list;
    const command *command;
    const use *use;
    uint32_t index;
    uint8_t from, to;      // of the script's barrier, less what the queue lacks
    uint32_t last_batch;   // the command before which the latest automatic barriers stand
    uint64_t batch_serial; // and its serial
    uint64_t latest;       // the last command that accessed what the new barriers cover
    bool refused;
} walk;

static inline bool sweep_use(walk *at, sweep_kind kind, uint32_t quiet, visitor *visit) {
    const use *target = at->use;
    return churn_sweep(&(sweep){target->past, &at->check->log, target->begin, target->end, kind,
                                at->view->now.queue, quiet, at},
                       visit);
}

static int gravity(churn_code code) {
    return code == CHURN_QUEUE_HAZARD ? 2 : code == CHURN_WRONG_LAYOUT;
}

// Keeps the command's gravest hazard, and gathers what one wait or barrier needs to cure all of its like.
static void refuse(walk *at, churn_code code, const range_state *state, uint64_t begin, uint64_t end,
                   const verdict *why) {
    hazard *kept = &at->check->hazard;
    const access_record *earlier = why->earlier ? why->earlier : &state->write;
    if (at->check->permissive) return;
    if (at->refused && gravity(code) <= gravity(kept->code)) {
        if (code == kept->code && at->use == kept->use) kept->from |= why->from;
        bool later_wait = code == CHURN_QUEUE_HAZARD && earlier->queue == kept->earlier.queue &&
                          earlier->value > kept->earlier.value;
        if (!later_wait) return;
    }
    at->refused = true;
    *kept = (hazard){.code = code,
                     .command = at->command,
                     .use = at->use,
                     .begin = begin,
                     .end = end,
                     .earlier = *earlier,
                     .access = at->use->access ? at->use->access : ACCESS_LAYOUT_CHANGE,
                     .from = why->from,
                     .layout = state->layout};
}

// Joins the barrier to the one before it where they differ only in extent.
static bool add_barrier(checker *check, barrier next) {
    barrier *last = check->barriers.count ? &check->barriers.items[check->barriers.count - 1] : NULL;
    if (last && last->target == next.target && last->before == next.before && last->end == next.begin &&
        last->from == next.from && last->to == next.to && last->old_layout == next.old_layout &&
        last->new_layout == next.new_layout) {
        last->end = next.end;
        return true;
    }
    return array_push(&check->barriers, next);
}

static unsigned place_barrier(walk *at, range_state *state, uint64_t begin, uint64_t end, uint8_t from,
                              uint8_t to, uint8_t layout) {
    barrier next = {at->use, begin, end, at->index, from, to, state->layout, layout};
    at->latest = max_u64(at->latest, state->serial);
    if (layout != state->layout) {
        churn_apply_layout_change(state, at->view, to, layout);
    } else {
        churn_apply_barrier(state, at->view, from, to);
    }
    return add_barrier(at->check, next) ? VISIT_CHANGED : VISIT_NO_MEMORY;
}

static uint8_t on_this_queue(const walk *at, unsigned accesses) {
    return accesses & (churn_queue_accesses(at->view->now.queue) | ACCESS_ANY);
}

static unsigned visit_texture_barrier(void *context, range_state *state, uint64_t begin, uint64_t end) {
    walk *at = context;
    uint8_t from = at->from, layout = at->command->layout_given ? at->command->layout : state->layout;
    verdict why = layout != state->layout ? churn_judge_layout_change(state, at->view, from) : (verdict){0};
    if (why.kind == VERDICT_NEEDS_WAIT) {
        refuse(at, CHURN_QUEUE_HAZARD, state, begin, end, &why);
    } else if (why.kind == VERDICT_NEEDS_BARRIER && at->check->automatic) {
        from |= why.from;
    } else if (why.kind == VERDICT_NEEDS_BARRIER) {
        why.from |= from;
        refuse(at, CHURN_MISSING_BARRIER, state, begin, end, &why);
    }
    return place_barrier(at, state, begin, end, from, at->to, layout);
}

// Another queue's write may yet be waited for, and the same barrier would then show it to the host.
static unsigned visit_buffer_barrier(void *context, range_state *state, uint64_t begin, uint64_t end) {
    (void)begin, (void)end;
    walk *at = context;
    unsigned report = churn_apply_barrier(state, at->view, at->from, at->to) ? VISIT_CHANGED : 0;
    bool unshown = at->to & CHURN_HOST_READ && state->write.value && !state->shown.on[at->view->now.queue];
    return unshown ? report | VISIT_AGAIN : report;
}

static uint32_t quiet_for_barrier(unsigned from, unsigned to) {
    uint32_t bits = to & CHURN_HOST_READ ? QUIET_TO_HOST : 0;
    for (int access = 0; access < GPU_ACCESSES; access++)
        if (from & 1U << access) bits |= (to & ~CHURN_HOST_READ) << GPU_ACCESSES * access;
    return bits;
}

static bool check_script_barrier(walk *at) {
    const use *target = at->use;
    at->from = on_this_queue(at, at->command->from);
    at->to = on_this_queue(at, at->command->to);
    if (target->past->has_layouts) return sweep_use(at, SWEEP_BARRIER, 0, visit_texture_barrier);
    barrier whole = {target, target->begin, target->end, at->index, at->from, at->to, 0, 0};
    uint32_t quiet = quiet_for_barrier(at->from, at->to);
    return (!quiet || sweep_use(at, SWEEP_BARRIER, quiet, visit_buffer_barrier)) &&
           add_barrier(at->check, whole);
}

// A copy within a subresource both reads and writes it.
static bool copies_in_place(const walk *at) {
    const use *sides = &at->list->uses.items[at->command->first_use];
    return at->command->op == OP_COPY && sides[0].past == sides[1].past && sides[0].begin == sides[1].begin;
}

// A barrier for one kind of read serves the other for free.
static uint8_t automatic_destination(const walk *at) {
    uint8_t to = at->use->access & ACCESS_READS ? ACCESS_READS : at->use->access;
    if (copies_in_place(at)) to |= CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE;
    return on_this_queue(at, to);
}

static inline unsigned visit_judge(void *context, range_state *state, uint64_t begin, uint64_t end) {
    walk *at = context;
    bool automatic = at->check->automatic;
    bool wrong_layout = at->use->past->has_layouts && !(at->use->layouts & LAYOUT_BIT(state->layout));
    verdict why = wrong_layout && automatic ? churn_judge_layout_change(state, at->view, 0)
                                            : churn_judge_access(state, at->view, at->use->access);
    if (why.kind == VERDICT_SAFE && !wrong_layout) return 0;

    if (why.kind == VERDICT_NEEDS_WAIT || !automatic) {
        churn_code code = why.kind == VERDICT_NEEDS_WAIT ? CHURN_QUEUE_HAZARD
                          : wrong_layout                 ? CHURN_WRONG_LAYOUT
                                                         : CHURN_MISSING_BARRIER;
        refuse(at, code, state, begin, end, &why);
        if (!automatic) return VISIT_AGAIN;
    }
    // Every access works in `general`, so no subresource changes layout twice and reads never conflict.
    return place_barrier(at, state, begin, end, on_this_queue(at, why.from), automatic_destination(at),
                         wrong_layout ? CHURN_LAYOUT_GENERAL : state->layout);
}

static inline unsigned visit_record(void *context, range_state *state, uint64_t begin, uint64_t end) {
    walk *at = context;
    churn_apply_access(state, at->view, at->use->access);
    if (!at->use->past->has_layouts) return VISIT_CHANGED;
    if (!array_reserve(&at->check->layouts, end - begin)) return VISIT_NO_MEMORY;
    for (; begin < end; begin++)
        *array_next(&at->check->layouts) = state->layout;
    return VISIT_CHANGED;
}

// Moves the new barriers up into the latest batch, if all that they order comes before it.
static void batch_barriers(walk *at, size_t first_new) {
    checker *check = at->check;
    if (check->barriers.count == first_new) return;
    if (at->last_batch == NO_BATCH || at->latest >= at->batch_serial) {
        at->last_batch = at->index;
        at->batch_serial = at->view->serial;
        return;
    }
    for (size_t i = first_new; i < check->barriers.count; i++)
        check->barriers.items[i].before = at->last_batch;
}

// The barrier that mends a layout must follow everything that is pending on all that the use covers.
static void complete_wrong_layout(walk *at) {
    hazard *found = &at->check->hazard;
    found->layouts = copies_in_place(at) ? LAYOUT_BIT(CHURN_LAYOUT_GENERAL) : found->use->layouts;
    FOR_EACH_SEGMENT(each, churn_history_at(found->use->past, found->use->begin), found->use->end) {
        verdict why = churn_judge_layout_change(&each->state, at->view, 0);
        if (why.kind == VERDICT_NEEDS_BARRIER) found->from |= why.from;
    }
}

static bool check_command(walk *at) {
    const use *uses = at->list->uses.items + at->command->first_use, *end = uses + at->command->use_count;
    if (at->command->op == OP_BARRIER) {
        // Barriers stay in order, so none may move up past the script's own.
        at->last_batch = NO_BATCH;
        for (at->use = uses; at->use < end; at->use++)
            if (!check_script_barrier(at)) return false;
        return !at->refused;
    }
    // All are judged before any is recorded: a command does not conflict with itself.
    size_t first_new = at->check->barriers.count;
    at->latest = 0;
    for (at->use = uses; at->use < end; at->use++) {
        uint32_t quiet = at->use->access == CHURN_TRANSFER_READ ? QUIET_TRANSFER_READ
                         : at->use->access == CHURN_SHADER_READ ? QUIET_SHADER_READ
                                                                : 0;
        if (!sweep_use(at, SWEEP_JUDGE, quiet, visit_judge)) return false;
    }
    if (at->refused && at->check->hazard.code == CHURN_WRONG_LAYOUT) complete_wrong_layout(at);
    if (at->refused) return false;
    batch_barriers(at, first_new);
    for (at->use = uses; at->use < end; at->use++)
        if (!sweep_use(at, at->use->access & ACCESS_WRITES ? SWEEP_WRITE : SWEEP_READ, 0, visit_record))
            return false;
    return true;
}

static bool restore_layouts(walk *at) {
    at->last_batch = NO_BATCH;
    for (size_t i = 0, count = at->check->barriers.count; i < count; i++) {
        barrier change = at->check->barriers.items[i];
        if (change.old_layout == change.new_layout || change.old_layout == CHURN_LAYOUT_UNDEFINED ||
            at->list->commands.items[change.before].op == OP_BARRIER)
            continue;
        at->use = change.target;
        FOR_EACH_SEGMENT(each, churn_history_at(at->use->past, change.begin), change.end) {
            if (place_barrier(at, &each->state, each->node.key, each->end, at->use->access, 0,
                              change.old_layout) &
                VISIT_NO_MEMORY)
                return false;
        }
    }
    return true;
}

static unsigned visit_unshown(void *context, range_state *state, uint64_t begin, uint64_t end) {
    walk *at = context;
    if (state->shown.on[at->view->now.queue]) return 0;
    return place_barrier(at, state, begin, end, state->write.access, CHURN_HOST_READ, state->layout);
}

static bool show_writes_to_host(walk *at) {
    size_t first_new = at->check->barriers.count;
    at->latest = 0;
    for (at->use = at->list->uses.items; at->use < at->list->uses.items + at->list->uses.count; at->use++)
        if (at->use->access & ACCESS_WRITES && at->use->past->mapped &&
            !sweep_use(at, SWEEP_JUDGE, QUIET_TO_HOST, visit_unshown))
            return false;
    batch_barriers(at, first_new);
    return true;
}

static bool check_commands(walk *at) {
    checker *check = at->check;
    for (; at->index < at->list->commands.count; at->index++) {
        at->command = &at->list->commands.items[at->index];
        at->view->now.site = at->command->site;
        at->view->serial = ++check->commands;
        if (at->command->use_count && !check_command(at)) return false;
    }
    if (!check->automatic || !at->list->uses.count) return true;
    return (!check->restore_layouts || restore_layouts(at)) && show_writes_to_host(at);
}

check_outcome churn_check(checker *check, const command_sequence *list) {
    check->barriers.count = check->layouts.count = 0;
    churn_journal_begin(&check->log);
    walk at = {.check = check, .view = &check->view, .list = list, .last_batch = NO_BATCH};
    if (check_commands(&at)) return CHECK_PASSED;
    churn_journal_undo(&check->log);
    return at.refused ? CHECK_HAZARD : CHECK_NO_MEMORY;
}

void churn_checker_free(checker *check) {
    churn_journal_free(&check->log);
    array_free(&check->barriers);
    array_free(&check->layouts);
}
