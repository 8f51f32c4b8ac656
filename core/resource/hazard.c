#include "resource/hazard.h"

#include "base/math.h"
#include "resource/resources.h"

#include <string.h>

enum { LONGEST_VARIABLE = 40 };

static const char *access_name(unsigned access) {
    if (!access) return "barrier";
    return access == ACCESS_LAYOUT_CHANGE ? "layout_change" : churn_access_names[__builtin_ctz(access)];
}

static churn_fault_access describe_access(const access_record *record) {
    return (churn_fault_access){access_name(record->access), churn_queue_names[record->queue], record->value,
                                record->frame, record->site};
}

static churn_fault_access describe_host_access(const churn_resources *resources, const char *action) {
    return (churn_fault_access){action, "host", 0, resources->sink->frame, resources->sink->site};
}

static phrase access_phrase(const churn_resources *resources, churn_fault_access access, bool by_move) {
    bool on_host = strcmp(access.queue, "host") == 0;
    return churn_phrase("%s%s on %s (frame %u, %s)", access.access, by_move ? " by its move" : "",
                        on_host ? "the CPU" : access.queue, access.frame, WHERE(resources, access.site));
}

static phrase record_phrase(const churn_resources *resources, const access_record *record) {
    return access_phrase(resources, describe_access(record), record->origin != BY_SCRIPT);
}

static phrase part_of(const churn_resources *resources, const resource *res, uint64_t begin, uint64_t end) {
    phrase label = churn_label(resources->sink, &res->object->label);
    if (!is_texture(res))
        return end - begin == 1
                   ? churn_phrase("%s, byte %" PRIu64, label.text, begin)
                   : churn_phrase("%s, bytes %" PRIu64 " to %" PRIu64, label.text, begin, end - 1);
    return churn_phrase("%s, mip %" PRIu64 " of layer %" PRIu64, label.text, begin / res->shape.layers,
                        begin % res->shape.layers);
}

// As an argument of cmd:barrier.
static phrase accesses_in_lua(unsigned accesses) {
    accesses &= ACCESS_LAYOUT_CHANGE - 1;
    if (!accesses) return churn_phrase("\"none\"");
    phrase names = churn_phrase("\"%s\"", access_name(accesses));
    if (is_power_of_two(accesses)) return names;
    for (unsigned rest = accesses & (accesses - 1); rest; rest &= rest - 1)
        names = churn_phrase("%s, \"%s\"", names.text, access_name(rest));
    return churn_phrase("{ %s }", names.text);
}

static void set_accesses(churn_resources *resources, const object *subject, const access_record *earlier,
                         churn_fault_access later) {
    churn_blame(resources->sink, &subject->label);
    if (earlier->value) resources->sink->fault.earlier = describe_access(earlier);
    resources->sink->fault.later = later;
    resources->sink->fault.site = later.site;
}

// Scripts tend to keep a resource in a variable of its name.
static const char *variable_of(const resource *res) {
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    const char *name = res->object->label.name;
    size_t length = name ? strspn(name, word) : 0;
    return length && length <= LONGEST_VARIABLE && !name[length] && *name > '9' ? name : "res";
}

// A wider barrier would do no harm unless it changed the layout of subresources that others are using.
static phrase layout_options(const use *target, const char *layout) {
    const resource *res = target->resource;
    uint64_t layers = res->shape.layers, count = target->end - target->begin;
    if (count == unit_count(res)) return churn_phrase(", { layout = \"%s\" }", layout);
    phrase counts = {""};
    if (count > layers) counts = churn_phrase(", mips = %" PRIu64, count / layers);
    if (min_u64(count, layers) > 1)
        counts = churn_phrase("%s, layers = %" PRIu64, counts.text, min_u64(count, layers));
    return churn_phrase(", { layout = \"%s\", region = { mip = %" PRIu64 ", layer = %" PRIu64 "%s } }",
                        layout, target->begin / layers, target->begin % layers, counts.text);
}

static void suggest_barrier(churn_resources *resources, const hazard *found, const char *options) {
    phrase accesses = churn_phrase("%s, %s%s", accesses_in_lua(found->from).text,
                                   accesses_in_lua(found->access).text, options);
    if (found->from & ACCESS_ANY) {
        ADD_TO_FAULT(resources,
                     "The last layout change leads to no access of this queue, so no barrier can follow "
                     "it: add the next access to its `to`");
    } else if (found->access == ACCESS_LAYOUT_CHANGE) {
        ADD_TO_FAULT(resources, "Give the later barrier %s as its `from`", accesses_in_lua(found->from).text);
    } else if (found->command->op == OP_MOVE) {
        ADD_TO_FAULT(resources, "In its prepare_move handler, call e:barrier(%s)", accesses.text);
    } else {
        ADD_TO_FAULT(resources, "Record cmd:barrier(%s, %s) before the %s", variable_of(found->use->resource),
                     accesses.text, access_name(found->access));
    }
}

static void explain_missing_barrier(churn_resources *resources, const hazard *found, const char *part,
                                    const char *later) {
    (void)FAIL(resources, CHURN_MISSING_BARRIER, "%s: %s follows %s with no barrier that covers them. ", part,
               later, record_phrase(resources, &found->earlier).text);
    suggest_barrier(resources, found, "");
}

static void explain_wrong_layout(churn_resources *resources, const hazard *found, const char *part,
                                 const char *later) {
    unsigned others =
        found->layouts & ~(LAYOUT_BIT(CHURN_LAYOUT_GENERAL) | LAYOUT_BIT(CHURN_LAYOUT_UNDEFINED));
    const char *best = churn_layout_names[others ? __builtin_ctz(others) : CHURN_LAYOUT_GENERAL];
    (void)FAIL(resources, CHURN_WRONG_LAYOUT, "%s: %s needs the layout \"%s\"%s, but it is in \"%s\"", part,
               later, best, others ? " or \"general\"" : "", churn_layout_names[found->layout]);
    if (found->earlier.value)
        ADD_TO_FAULT(resources, " after %s", record_phrase(resources, &found->earlier).text);
    ADD_TO_FAULT(resources, ". ");
    suggest_barrier(resources, found, layout_options(found->use, best).text);
}

void churn_fail_hazard(churn_resources *resources, const hazard *found, access_record later, bool immediate) {
    const resource *res = found->use->resource;
    later.access = found->access;
    later.site = found->command->site;
    if (found->command->op != OP_MOVE) later.origin = BY_SCRIPT;
    phrase part = part_of(resources, res, found->begin, found->end),
           refused = record_phrase(resources, &later);

    if (found->code == CHURN_MISSING_BARRIER) {
        explain_missing_barrier(resources, found, part.text, refused.text);
    } else if (found->code == CHURN_WRONG_LAYOUT) {
        explain_wrong_layout(resources, found, part.text, refused.text);
    } else {
        bool relayout =
            is_texture(res) && found->use->access && !(found->use->layouts & LAYOUT_BIT(found->layout));
        (void)FAIL(resources, CHURN_QUEUE_HAZARD,
                   "%s: %s%s races with %s. Call dev.%s:wait_for(dev.%s, %" PRIu64 ") before %s", part.text,
                   refused.text, relayout ? ", which needs a layout change," : "",
                   record_phrase(resources, &found->earlier).text, churn_queue_names[later.queue],
                   churn_queue_names[found->earlier.queue], found->earlier.value,
                   immediate                   ? "this call, which runs on that queue"
                   : later.origin == BY_SCRIPT ? "submitting"
                                               : "begin_pass");
    }
    if (immediate) later.value = 0;
    set_accesses(resources, res->object, &found->earlier, describe_access(&later));
}

void churn_fail_host_hazard(churn_resources *resources, const resource *res, uint64_t begin, uint64_t end,
                            const range_state *state, verdict why, bool write) {
    churn_fault_access later = describe_host_access(resources, write ? "host_write" : "host_read");
    const access_record *earlier = why.earlier;
    phrase part = part_of(resources, res, begin, end), refused = access_phrase(resources, later, false);
    if (why.kind == VERDICT_NEEDS_BARRIER) {
        (void)FAIL(resources, CHURN_MISSING_BARRIER,
                   "%s: %s follows %s, which no barrier shows to the host. Record cmd:barrier(%s, %s, "
                   "\"host_read\") after the write, and wait for that list",
                   part.text, refused.text, record_phrase(resources, earlier).text, variable_of(res),
                   accesses_in_lua(why.from).text);
    } else {
        // A read also waits for the barrier that shows the write to the host, which may be in a later list.
        churn_queue showing = write ? CHURN_QUEUES : churn_showing_queue(state, &resources->clock->known);
        bool for_barrier = showing < CHURN_QUEUES;
        (void)FAIL(resources, CHURN_HOST_HAZARD,
                   "%s: %s races with %s, %s the host does not know to be done. Call dev.%s:wait(%" PRIu64
                   ") first%s",
                   part.text, refused.text, record_phrase(resources, earlier).text,
                   earlier->value > resources->clock->known.on[earlier->queue] ? "which"
                                                                               : "whose host_read barrier",
                   churn_queue_names[for_barrier ? showing : earlier->queue],
                   for_barrier ? state->shown.on[showing] : earlier->value,
                   res->ring ? ", or give the ring a slot for each frame in flight" : "");
    }
    set_accesses(resources, res->object, earlier, later);
}

void churn_fail_in_use(churn_resources *resources, const object *subject, const access_record *pending) {
    (void)FAIL(
        resources, CHURN_IN_USE,
        "%s is released (frame %u, %s) while %s may still use it. Use retire() or cmd:track(), or call "
        "dev.%s:wait(%" PRIu64 ") first",
        NAME_OF(resources, &subject->label), resources->sink->frame, WHERE(resources, resources->sink->site),
        record_phrase(resources, pending).text, churn_queue_names[pending->queue], pending->value);
    set_accesses(resources, subject, pending, describe_host_access(resources, "release"));
}

void churn_fail_stale(churn_resources *resources, const object *set, const resource *moved,
                      access_record later) {
    const access_record *move = &moved->last_move;
    (void)FAIL(
        resources, CHURN_STALE_DESCRIPTOR,
        "%s: %s goes through %s, which still points to where it was before its move on %s (frame %u, %s). "
        "After its \"moving\" event, call cmd:track(set) and make a new dev:descriptor_set",
        NAME_OF(resources, &moved->object->label), record_phrase(resources, &later).text,
        NAME_OF(resources, &set->label), churn_queue_names[move->queue], move->frame,
        WHERE(resources, move->site));
    set_accesses(resources, moved->object, move, describe_access(&later));
}

void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending) {
    const char *queue = churn_queue_names[pending->queue];
    (void)FAIL(
        resources, CHURN_PASS_ENDED_EARLY,
        "%s: end_pass (frame %u, %s) would free its old copy, which %s may still use. End the pass once "
        "dev.%s:completed() >= %" PRIu64 ", or call dev.%s:wait(%" PRIu64 ") first",
        NAME_OF(resources, &moved->label), resources->sink->frame, WHERE(resources, resources->sink->site),
        record_phrase(resources, pending).text, queue, pending->value, queue, pending->value);
    set_accesses(resources, moved, pending, describe_host_access(resources, "end_pass"));
}
