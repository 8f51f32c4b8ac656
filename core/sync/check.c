#include "sync/check.h"

#include "base/math.h"

#define NO_BATCH UINT32_MAX

typedef struct {
    checker *check;
    const churn_list *list;
    const command *command;
    uint32_t index;
    uint32_t last_batch; // the command before which the latest automatic barriers stand
    uint64_t latest;     // the last earlier command that touched what this one's barriers cover
    bool out_of_memory;
} walk;

static bool no_memory(walk *at) {
    at->out_of_memory = true;
    return false;
}

// False, unless hazards are let through.
static bool refuse(walk *at, churn_code code, const use *target, const segment *where, const verdict *why) {
    at->check->hazard = (hazard){
        .code = code,
        .command = at->command,
        .use = target,
        .begin = where->node.key,
        .end = where->end,
        .earlier = why->earlier ? *why->earlier : where->state.write,
        .access = target->access ? target->access : ACCESS_LAYOUT_CHANGE,
        .from = why->from,
        .layout = where->state.layout,
    };
    return at->check->permissive;
}

// Joins the barrier to the one before it where they differ only in extent.
static bool add_barrier(walk *at, barrier next) {
    checker *check = at->check;
    barrier *last = check->barriers.count ? &check->barriers.items[check->barriers.count - 1] : NULL;
    if (last && last->target == next.target && last->before == next.before && last->end == next.begin &&
        last->from == next.from && last->to == next.to && last->old_layout == next.old_layout &&
        last->new_layout == next.new_layout) {
        last->end = next.end;
        return true;
    }
    return array_push(&check->barriers, next) || no_memory(at);
}

static bool place_barrier(walk *at, const use *target, segment *where, uint8_t from, uint8_t to,
                          uint8_t layout) {
    barrier next = {target, where->node.key, where->end, at->index, from, to, where->state.layout, layout};
    if (layout != where->state.layout) {
        churn_apply_layout_change(&where->state, &at->check->view, to, layout);
    } else {
        churn_apply_barrier(&where->state, &at->check->view, from, to);
    }
    return add_barrier(at, next);
}

static bool check_script_barrier(walk *at, const use *target) {
    const command *cmd = at->command;
    viewpoint *view = &at->check->view;
    uint8_t from = cmd->from & churn_queue_accesses(view->now.queue);
    uint8_t to = cmd->to & churn_queue_accesses(view->now.queue);
    segment *first =
        churn_history_open(target->past, &at->check->log, target->begin, target->end, &at->latest);
    if (!first) return no_memory(at);

    FOR_EACH_SEGMENT(each, first, target->end) {
        uint8_t layout = cmd->layout_given ? cmd->layout : each->state.layout;
        if (layout != each->state.layout) {
            verdict why = churn_judge_layout_change(&each->state, view, from);
            churn_code code = why.kind == VERDICT_NEEDS_WAIT ? CHURN_QUEUE_HAZARD : CHURN_MISSING_BARRIER;
            if (why.kind != VERDICT_SAFE && !refuse(at, code, target, each, &why)) return false;
        }
        if (!place_barrier(at, target, each, from, to, layout)) return false;
    }
    return true;
}

// A barrier for one kind of read serves the other for free, and a copy within a texture both reads and writes
// it.
static uint8_t automatic_destination(const walk *at, const use *target) {
    const command *cmd = at->command;
    uint8_t to = target->access & ACCESS_READS ? ACCESS_READS : target->access;
    if (cmd->op == OP_COPY && cmd->copy.source == cmd->object)
        to |= CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE;
    return to & churn_queue_accesses(at->check->view.now.queue);
}

static bool judge_segment(walk *at, const use *target, segment *where) {
    checker *check = at->check;
    bool wrong_layout = target->past->has_layouts && !(target->layouts & LAYOUT_BIT(where->state.layout));
    verdict why = wrong_layout && check->automatic
                      ? churn_judge_layout_change(&where->state, &check->view, 0)
                      : churn_judge_access(&where->state, &check->view, target->access);
    if (why.kind == VERDICT_SAFE && !wrong_layout) return true;

    if (why.kind == VERDICT_NEEDS_WAIT && !refuse(at, CHURN_QUEUE_HAZARD, target, where, &why)) return false;
    if (!check->automatic) {
        return why.kind == VERDICT_NEEDS_WAIT ||
               refuse(at, wrong_layout ? CHURN_WRONG_LAYOUT : CHURN_MISSING_BARRIER, target, where, &why);
    }
    // Every access works in `general`, so no subresource changes layout twice and reads never conflict.
    uint8_t layout = wrong_layout ? CHURN_LAYOUT_GENERAL : where->state.layout;
    uint8_t from = why.from & (churn_queue_accesses(check->view.now.queue) | ACCESS_ANY);
    return place_barrier(at, target, where, from, automatic_destination(at, target), layout);
}

static bool judge_use(walk *at, const use *target) {
    size_t barriers = at->check->barriers.count;
    uint64_t latest = 0;
    segment *first = churn_history_open(target->past, &at->check->log, target->begin, target->end, &latest);
    if (!first) return no_memory(at);
    FOR_EACH_SEGMENT(each, first, target->end) {
        if (!judge_segment(at, target, each)) return false;
    }
    if (at->check->barriers.count > barriers) at->latest = max_u64(at->latest, latest);
    return true;
}

static bool record_use(walk *at, const use *target) {
    checker *check = at->check;
    bool textured = target->past->has_layouts;
    if (textured && !array_reserve(&check->layouts, target->end - target->begin)) return no_memory(at);
    FOR_EACH_SEGMENT(each, churn_history_at(target->past, target->begin), target->end) {
        churn_apply_access(&each->state, &check->view, target->access);
        for (uint64_t unit = each->node.key; textured && unit < each->end; unit++)
            *array_next(&check->layouts) = each->state.layout;
    }
    return true;
}

// Moves the command's new barriers up into the latest batch, if all that they order comes before it.
static void batch_barriers(walk *at, size_t first_new) {
    checker *check = at->check;
    if (check->barriers.count == first_new) return;
    if (at->last_batch == NO_BATCH || at->latest >= check->log.first_serial + at->last_batch) {
        at->last_batch = at->index;
        return;
    }
    for (size_t i = first_new; i < check->barriers.count; i++)
        check->barriers.items[i].before = at->last_batch;
}

static bool check_command(walk *at) {
    const use *uses = at->list->uses.items + at->command->first_use, *end = uses + at->command->use_count;
    at->latest = 0;
    if (at->command->op == OP_BARRIER) {
        // Barriers stay in order, so none may move up past the script's own.
        at->last_batch = NO_BATCH;
        for (const use *each = uses; each < end; each++)
            if (!check_script_barrier(at, each)) return false;
        return true;
    }
    // All are judged before any is recorded: a command does not conflict with itself.
    size_t first_new = at->check->barriers.count;
    for (const use *each = uses; each < end; each++)
        if (!judge_use(at, each)) return false;
    batch_barriers(at, first_new);
    for (const use *each = uses; each < end; each++)
        if (!record_use(at, each)) return false;
    return true;
}

static bool restore_layouts(walk *at) {
    for (size_t i = 0, count = at->check->barriers.count; i < count; i++) {
        barrier change = at->check->barriers.items[i];
        if (change.old_layout == change.new_layout || change.old_layout == CHURN_LAYOUT_UNDEFINED ||
            at->list->commands.items[change.before].op == OP_BARRIER)
            continue;
        FOR_EACH_SEGMENT(each, churn_history_at(change.target->past, change.begin), change.end) {
            if (!place_barrier(at, change.target, each, change.target->access, 0, change.old_layout))
                return false;
        }
    }
    return true;
}

static bool show_writes_to_host(walk *at) {
    for (const use *target = at->list->uses.items; target < at->list->uses.items + at->list->uses.count;
         target++) {
        if (!(target->access & ACCESS_WRITES) || !target->past->mapped) continue;
        FOR_EACH_SEGMENT(each, churn_history_at(target->past, target->begin), target->end) {
            if (!each->state.host_value && !place_barrier(at, target, each, each->state.write.access,
                                                          CHURN_HOST_READ, each->state.layout))
                return false;
        }
    }
    return true;
}

static bool check_commands(walk *at) {
    checker *check = at->check;
    for (; at->index < at->list->commands.count; at->index++, check->log.serial++) {
        at->command = &at->list->commands.items[at->index];
        check->view.now.site = at->command->site;
        if (at->command->use_count && !check_command(at)) return false;
    }
    if (!check->automatic || !at->list->uses.count) return true;
    return (!check->restore_layouts || restore_layouts(at)) && show_writes_to_host(at);
}

check_outcome churn_check(checker *check, const churn_list *list) {
    check->barriers.count = check->layouts.count = 0;
    churn_journal_begin(&check->log);
    walk at = {.check = check, .list = list, .last_batch = NO_BATCH};
    if (check_commands(&at)) return CHECK_PASSED;
    churn_journal_undo(&check->log);
    return at.out_of_memory ? CHECK_NO_MEMORY : CHECK_HAZARD;
}

void churn_checker_free(checker *check) {
    array_free(&check->log.entries);
    array_free(&check->barriers);
    array_free(&check->layouts);
}
