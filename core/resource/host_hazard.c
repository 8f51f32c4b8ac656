#include "resource/hazard.h"
#include "resource/hazard_text.h"
#include "sync/alias.h"

void churn_fail_host_hazard(churn_resources *resources, const resource *buffer, const host_conflict *found,
                            bool write) {
    const char *action = write ? "host_write" : "host_read";
    const access_record *earlier = &found->conflict.earlier;
    phrase part = churn_part_phrase(resources, buffer, found->conflict.bytes),
           refused = churn_host_action_phrase(resources, action),
           before = churn_earlier_phrase(resources, &found->conflict);
    if (found->conflict.kind == NEEDS_BARRIER) {
        (void)FAIL(
            resources, CHURN_MISSING_BARRIER,
            "%s: %s follows %s, which no barrier makes visible to the host. Record cmd:barrier(%s, %s) after "
            "the write, and wait for that list",
            part.text, refused.text, before.text, churn_variable_of(buffer),
            churn_barrier_arguments(found->conflict.from, earlier->queue, CHURN_HOST_READ, "").text);
    } else {
        (void)FAIL(resources, CHURN_HOST_HAZARD,
                   "%s: %s races with %s%s %s the host does not know to be done. Call dev.%s:wait(%" PRIu64
                   ") first%s",
                   part.text, refused.text, before.text, found->conflict.earlier_resource ? "" : ",",
                   has_finished(earlier, &resources->clock->known) ? "whose host_read barrier" : "which",
                   churn_queue_names[found->queue], found->value,
                   buffer->ring ? ", or give the ring a slot for each frame in flight" : "");
    }
    churn_set_accesses(resources, buffer->object, earlier, churn_describe_host_action(resources, action));
}

void churn_fail_host_contents(churn_resources *resources, churn_code code, const resource *buffer,
                              byte_range bytes, const access_record *earlier, const char *action) {
    phrase refused = churn_host_action_phrase(resources, action);
    if (code == CHURN_ALIAS_HAZARD) {
        conflict found = {.earlier = *earlier,
                          .earlier_resource = buffer->history.alias->status.replaced_by,
                          .bytes = bytes};
        churn_fail_inactive(resources, buffer, &found, refused.text);
    } else {
        churn_fail_contents(resources, code, buffer, bytes, earlier, refused.text);
    }
    churn_set_accesses(resources, buffer->object, earlier, churn_describe_host_action(resources, action));
}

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
        NAME_OF(resources, &moved->object->label), churn_host_action_phrase(resources, action).text,
        move_phrase(resources, moved).text, churn_variable_of(moved));
    churn_set_accesses(resources, moved->object, &moved->last_move,
                       churn_describe_host_action(resources, action));
}

void churn_fail_stale_descriptor(churn_resources *resources, const object *set_or_table, uint32_t slot,
                                 const resource *moved, const access_record *later) {
    bool is_table = set_or_table->label.kind == CHURN_TABLE;
    phrase of_slot = is_table ? churn_phrase("slot %u of ", slot) : (phrase){""};
    (void)FAIL(resources, CHURN_STALE_DESCRIPTOR,
               "%s: %s goes through %s%s, which still points to where it was before %s. After its \"moving\" "
               "event, %s",
               NAME_OF(resources, &moved->object->label), churn_access_phrase(resources, later).text,
               of_slot.text, NAME_OF(resources, &set_or_table->label), move_phrase(resources, moved).text,
               is_table ? "call table:set for it again, with a slot that no pending work uses"
                        : "call cmd:track(set) and make a new dev:descriptor_set");
    churn_set_accesses(resources, moved->object, &moved->last_move, churn_describe_access(later));
}

void churn_fail_in_use(churn_resources *resources, const object *subject, const access_record *pending) {
    (void)FAIL(
        resources, CHURN_IN_USE,
        "%s is released (frame %u, %s) while %s may still use it. Use retire() or cmd:track(), or call "
        "dev.%s:wait(%" PRIu64 ") first",
        NAME_OF(resources, &subject->label), resources->sink->frame, WHERE(resources, resources->sink->site),
        churn_access_phrase(resources, pending).text, churn_queue_names[pending->queue], pending->value);
    churn_set_accesses(resources, subject, pending, churn_describe_host_action(resources, "release"));
}

void churn_fail_slot_in_use(churn_resources *resources, const object *table, uint32_t slot,
                            const access_record *pending) {
    (void)FAIL(
        resources, CHURN_IN_USE,
        "slot %u of %s is set (frame %u, %s) while %s may still use it. Set another slot, and reuse this one "
        "once that list is done, or call dev.%s:wait(%" PRIu64 ") first",
        slot, NAME_OF(resources, &table->label), resources->sink->frame,
        WHERE(resources, resources->sink->site), churn_access_phrase(resources, pending).text,
        churn_queue_names[pending->queue], pending->value);
    churn_set_accesses(resources, table, pending, churn_describe_host_action(resources, "set"));
}

void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending) {
    const char *queue = churn_queue_names[pending->queue];
    (void)FAIL(
        resources, CHURN_PASS_ENDED_EARLY,
        "%s: end_pass (frame %u, %s) would free its old copy, which %s may still use. End the pass once "
        "dev.%s:completed() >= %" PRIu64 ", or call dev.%s:wait(%" PRIu64 ") first",
        NAME_OF(resources, &moved->label), resources->sink->frame, WHERE(resources, resources->sink->site),
        churn_access_phrase(resources, pending).text, queue, pending->value, queue, pending->value);
    churn_set_accesses(resources, moved, pending, churn_describe_host_action(resources, "end_pass"));
}
