#include "submit/handover.h"

#include "encode/encoder.h"
#include "resource/holders.h"

static bool run_half(churn_queues *queues, resource *res, byte_range bytes, churn_handover half,
                     churn_queue from, churn_queue to) {
    journal *changes = &queues->resources->changes;
    bool releases = half == CHURN_RELEASE;
    if (releases) churn_keep_layouts_for_acquire(&res->history, bytes);
    churn_journal_commit(changes);
    if ((churn_set_holder(changes, res, bytes, releases ? from : to, releases ? to : NO_QUEUE) ||
         NO_MEMORY(queues)) &&
        churn_run_handover(&queues->batches, res, bytes, half, from, to))
        return true;
    churn_journal_undo(changes);
    return false;
}

static bool fetch(churn_queues *queues, resource *res, byte_range rest, churn_queue queue) {
    for (const span *held; (held = first_span(&res->holders, rest));) {
        ownership holder = held->value.owner;
        bool left_for_this_list = is_left_for(held, queues->lists_with_exclusive_resources);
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
    return each->history->exclusive && cmd->op != OP_BIND &&
           (cmd->op != OP_BARRIER || cmd->barrier.handover || cmd->barrier.layout_given);
}

static bool fetch_for_use(churn_queues *queues, const churn_list *list, const command *cmd, use *each) {
    journal *changes = &queues->resources->changes;
    churn_journal_commit(changes);
    if (!churn_hold_unused(changes, each->resource, bytes_to_hold(each), list->queue)) {
        churn_journal_undo(changes);
        return NO_MEMORY(queues);
    }
    if (cmd->op == OP_BARRIER && cmd->barrier.handover == CHURN_ACQUIRE) {
        each->already_acquired =
            !churn_leave_for_acquire(each->resource, each->bytes, cmd->barrier.other_queue, list->queue,
                                     queues->lists_with_exclusive_resources);
    }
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

bool churn_note_script_handovers(churn_queues *queues, const churn_list *list) {
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        bool releases = cmd->op == OP_BARRIER && cmd->barrier.handover == CHURN_RELEASE;
        FOR_EACH_USE(each, &list->recorded, cmd) {
            if (needs_holding(cmd, each) &&
                !churn_note_holder(&queues->checker.changes, each->resource, bytes_to_hold(each), list->queue,
                                   releases ? cmd->barrier.other_queue : NO_QUEUE))
                return NO_MEMORY(queues);
        }
    }
    return true;
}
