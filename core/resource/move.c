#include "resource/move.h"

#include "resource/mapping.h"
#include "resource/sparse.h"

void churn_keep_for_move(object *subject) {
    subject->moving = true;
    churn_ledger_set_moving(subject->range, true);
    if (!subject->is_page) return;
    object *owner = owner_of_page(subject);
    owner->moving = true;
    as_resource(owner)->sparse->moving_pages++;
}

// After a pass that the script orders, the checker has left only the move's write in the history. After a
// managed pass the old copy's history stays, so that the script's accesses on either side of the move are
// still checked against each other.
void churn_switch_place(churn_resources *resources, object *subject, ledger_range *to,
                        vkchurn_purpose purpose, vk_resource *other, const access_record *copy) {
    subject->evicted = purpose == VKCHURN_FOR_EVICTION;
    subject->range = to;
    if (subject->is_page) {
        sparse_state *sparse = as_resource(owner_of_page(subject))->sparse;
        sparse->rebound.on[copy->queue] = copy->value;
        sparse->page_moves++;
    }
    resource *res = as_resource(subject);
    if (!res) return;
    vk_resource old = res->vk;
    res->vk = *other;
    *other = old;
    res->moves++;
    res->in_open_pass = true;
    res->last_move = *copy;
    if (res->history.mapped) churn_note_mapped_place(resources, res, to);
}

void churn_end_keeping(churn_resources *resources, object *subject) {
    object *owner = subject->is_page ? owner_of_page(subject) : NULL;
    subject->moving = false;
    if (as_resource(subject)) as_resource(subject)->in_open_pass = false;
    if (subject->state == OBJECT_ENDED_IN_MOVE) churn_object_destroy(resources, subject);
    if (owner && --as_resource(owner)->sparse->moving_pages == 0) churn_end_keeping(resources, owner);
}
