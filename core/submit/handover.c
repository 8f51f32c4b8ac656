#include "submit/handover.h"

#include "encode/encoder.h"
#include "sync/alias.h"

#include <string.h>

static bool set_holder(churn_queues *queues, journal *changes, resource *res, byte_range bytes, uint8_t queue,
                       uint8_t released_to) {
    span_value value = {.owner = {.queue = queue, .released_to = released_to}};
    return churn_assign_span(changes, &res->holders, bytes, &value) || NO_MEMORY(queues);
}

static bool run_half(churn_queues *queues, resource *res, byte_range bytes, churn_handover half,
                     churn_queue from, churn_queue to) {
    journal *changes = &queues->resources->changes;
    bool releases = half == CHURN_RELEASE;
    subresource_table *table = res->history.subresources;
    if (table && releases) {
        subresource_range range = churn_subresources_at(table, bytes);
        memcpy(table->layouts_before_release + range.begin, table->layouts + range.begin,
               range.end - range.begin);
    }
    churn_journal_commit(changes);
    if (set_holder(queues, changes, res, bytes, releases ? from : to, releases ? to : NO_QUEUE) &&
        churn_run_handover(&queues->batches, res, bytes, half, from, to))
        return true;
    churn_journal_undo(changes);
    return false;
}

static bool fetch(churn_queues *queues, resource *res, byte_range rest, churn_queue queue) {
    for (const span *held; (held = first_span(&res->holders, rest));) {
        ownership holder = held->value.owner;
        bool left_for_this_list = held->value.access.command_number == queues->lists_with_exclusive_resources;
        if (left_for_this_list || (holder.queue == queue && holder.released_to == NO_QUEUE)) {
            rest.begin = held->end;
            continue;
        }
        // A release is completed first, by an acquire of exactly its range. The next round then sees what is
        // left to do.
        bool done = holder.released_to == NO_QUEUE
                        ? run_half(queues, res, clip_span(held, rest), CHURN_RELEASE, holder.queue, queue)
                        : run_half(queues, res, (byte_range){held->node.key, held->end}, CHURN_ACQUIRE,
                                   holder.queue, holder.released_to);
        if (!done) return false;
    }
    return true;
}

// A handover takes whole subresources.
static byte_range bytes_to_hold(const use *each) {
    const subresource_table *table = each->history->subresources;
    return table ? churn_subresource_bytes(table, each->subresources) : each->bytes;
}

static bool needs_holding(const command *cmd, const use *each) {
    return each->history->exclusive &&
           (cmd->op != OP_BARRIER || cmd->barrier.handover || cmd->barrier.layout_given);
}

static bool leave_for_acquire(churn_queues *queues, const churn_list *list, const command *cmd,
                              const use *each) {
    span *held = first_span(&each->resource->holders, each->bytes);
    if (held->node.key != each->bytes.begin || held->end != each->bytes.end ||
        held->value.owner.queue != cmd->barrier.other_queue || held->value.owner.released_to != list->queue)
        return false;
    held->value.access.command_number = queues->lists_with_exclusive_resources;
    return true;
}

// Bytes that no queue has used have no contents to keep, so the list's first use makes them its queue's.
static bool hold_unused(churn_queues *queues, resource *res, byte_range bytes, churn_queue queue) {
    journal *changes = &queues->resources->changes;
    churn_journal_commit(changes);
    bool held = !is_inactive(&res->history) ||
                set_holder(queues, changes, res, all_bytes(&res->history), queue, NO_QUEUE);
    for (byte_range gap = {0}; held && next_gap(&res->holders, bytes, &gap);)
        held = set_holder(queues, changes, res, gap, queue, NO_QUEUE);
    if (!held) churn_journal_undo(changes);
    return held;
}

static bool fetch_for_use(churn_queues *queues, const churn_list *list, const command *cmd, use *each) {
    if (!hold_unused(queues, each->resource, bytes_to_hold(each), list->queue)) return false;
    if (cmd->op == OP_BARRIER && cmd->barrier.handover == CHURN_ACQUIRE)
        each->already_acquired = !leave_for_acquire(queues, list, cmd, each);
    return fetch(queues, each->resource, bytes_to_hold(each), list->queue);
}

bool churn_fetch_exclusive_resources(churn_queues *queues, churn_list *list) {
    queues->lists_with_exclusive_resources++;
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        FOR_EACH_USE(each, &list->recorded, cmd) {
            if (needs_holding(cmd, each) && !fetch_for_use(queues, list, cmd, each)) return false;
        }
    }
    return true;
}

static bool note_holder(churn_queues *queues, const churn_list *list, const command *cmd, const use *each) {
    journal *changes = &queues->checker.changes;
    resource *res = each->resource;
    byte_range bytes = bytes_to_hold(each), rest = bytes;
    // A use of released bytes either acquires them or abandons their release. No acquire may follow either.
    for (const span *held; (held = first_span(&res->holders, rest));) {
        byte_range whole = {held->node.key, held->end};
        rest.begin = whole.end;
        if (held->value.owner.released_to != NO_QUEUE &&
            !set_holder(queues, changes, res, whole, list->queue, NO_QUEUE))
            return false;
    }
    bool releases = cmd->op == OP_BARRIER && cmd->barrier.handover == CHURN_RELEASE;
    if (!releases && first_span(&res->holders, bytes)->end >= bytes.end) return true;
    return set_holder(queues, changes, res, bytes, list->queue,
                      releases ? cmd->barrier.other_queue : NO_QUEUE);
}

bool churn_note_script_handovers(churn_queues *queues, const churn_list *list) {
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        FOR_EACH_USE(each, &list->recorded, cmd) {
            if (needs_holding(cmd, each) && !note_holder(queues, list, cmd, each)) return false;
        }
    }
    return true;
}
