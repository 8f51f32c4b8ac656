#include "resource/stale.h"

// `its move on compute (frame 3, game.lua:12)`.
static phrase move_phrase(const churn_resources *resources, const resource *moved) {
    const access_record *move = &moved->last_move;
    return churn_phrase("its move on %s (frame %u, %s)", churn_queue_names[move->queue], move->frame,
                        WHERE(resources, move->site));
}

void churn_fail_stale_mapping(churn_resources *resources, const resource *moved, const char *action) {
    (void)FAIL(
        resources, CHURN_STALE_MAPPING,
        "%s: %s goes through a mapping that still points to where it was before %s. After its \"moving\" "
        "event, call %s:map() for a new one",
        NAME_OF(resources, &moved->object->label),
        churn_host_action_phrase(&resources->reporter, action).text, move_phrase(resources, moved).text,
        churn_variable_of(&moved->history));
    churn_set_host_accesses(&resources->reporter, &moved->object->label, &moved->last_move, action);
}

void churn_fail_stale_descriptor(churn_resources *resources, const object *set_or_table, uint32_t slot,
                                 const resource *moved, const access_record *later) {
    bool is_table = set_or_table->label.kind == CHURN_TABLE;
    phrase of_slot = is_table ? churn_phrase("slot %u of ", slot) : (phrase){""};
    (void)FAIL(resources, CHURN_STALE_DESCRIPTOR,
               "%s: %s goes through %s%s, which still points to where it was before %s. After its \"moving\" "
               "event, %s",
               NAME_OF(resources, &moved->object->label),
               churn_access_phrase(&resources->reporter, later).text, of_slot.text,
               NAME_OF(resources, &set_or_table->label), move_phrase(resources, moved).text,
               is_table ? "call table:set for it again, with a slot that no pending work uses"
                        : "call cmd:track(set) and make a new dev:descriptor_set");
    churn_set_accesses(&resources->reporter, &moved->object->label, &moved->last_move, later);
}

void churn_fail_stale_address(churn_resources *resources, const resource *moved, const access_record *later) {
    (void)FAIL(resources, CHURN_STALE_DESCRIPTOR,
               "%s: %s goes through the address in `push`, which still points to where it was before %s. "
               "cmd:dispatch takes an address when it is called: submit the list before the pass begins, or "
               "record it after",
               NAME_OF(resources, &moved->object->label),
               churn_access_phrase(&resources->reporter, later).text, move_phrase(resources, moved).text);
    churn_set_accesses(&resources->reporter, &moved->object->label, &moved->last_move, later);
}

void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending) {
    const char *queue = churn_queue_names[pending->queue];
    (void)FAIL(
        resources, CHURN_PASS_ENDED_EARLY,
        "%s: end_pass (frame %u, %s) would free its old copy, which %s may still use. End the pass once "
        "dev.%s:completed() >= %" PRIu64 ", or call dev.%s:wait(%" PRIu64 ") first",
        NAME_OF(resources, &moved->label), resources->sink->frame, WHERE(resources, resources->sink->site),
        churn_access_phrase(&resources->reporter, pending).text, queue, pending->value, queue,
        pending->value);
    churn_set_host_accesses(&resources->reporter, &moved->label, pending, "end_pass");
}
