#include "resource/holders.h"

#include "sync/alias.h"

bool churn_set_holder(journal *changes, resource *res, byte_range bytes, churn_queue queue,
                      uint8_t released_to) {
    span_value value = {.owner = {.queue = (uint8_t)queue, .released_to = released_to}};
    return churn_assign_span(changes, &res->holders, bytes, &value);
}

bool churn_hold_unused(journal *changes, resource *res, byte_range bytes, churn_queue queue) {
    if (is_inactive(&res->history))
        return churn_set_holder(changes, res, all_bytes(&res->history), queue, NO_QUEUE);
    for (byte_range gap = {0}; next_gap(&res->holders, bytes, &gap);)
        if (!churn_set_holder(changes, res, gap, queue, NO_QUEUE)) return false;
    return true;
}

bool churn_note_holder(journal *changes, resource *res, byte_range bytes, churn_queue queue,
                       uint8_t released_to) {
    // A use of released bytes either acquires them or abandons their release. No acquire may follow either.
    byte_range rest = bytes;
    for (const span *held; (held = first_span(&res->holders, rest));) {
        byte_range whole = {held->node.key, held->end};
        rest.begin = whole.end;
        if (held->value.owner.released_to != NO_QUEUE &&
            !churn_set_holder(changes, res, whole, queue, NO_QUEUE))
            return false;
    }
    bool unchanged = released_to == NO_QUEUE && first_span(&res->holders, bytes)->end >= bytes.end;
    return unchanged || churn_set_holder(changes, res, bytes, queue, released_to);
}

bool churn_leave_for_acquire(resource *res, byte_range bytes, churn_queue from, churn_queue to,
                             uint64_t list) {
    span *held = first_span(&res->holders, bytes);
    if (held->node.key != bytes.begin || held->end != bytes.end || held->value.owner.queue != from ||
        held->value.owner.released_to != to)
        return false;
    held->value.access.command_number = list;
    return true;
}
