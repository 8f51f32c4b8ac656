#include "sync/hazard.h"

#include "base/math.h"
#include "device/device.h"

#include <string.h>

enum { LONGEST_VARIABLE = 40 };

static const char *access_name(unsigned access) {
    if (!access) return "barrier";
    return access == ACCESS_LAYOUT_CHANGE ? "layout_change" : churn_access_names[__builtin_ctz(access)];
}

static churn_witness witness_of(const access_record *record) {
    return (churn_witness){access_name(record->access), churn_queue_names[record->queue], record->value,
                           record->frame, record->site};
}

static churn_witness host_witness(const churn_device *dev, const char *action) {
    return (churn_witness){action, "host", 0, dev->frames.current, dev->site};
}

static phrase testimony(const churn_device *dev, churn_witness witness, bool by_move) {
    bool on_host = strcmp(witness.queue, "host") == 0;
    return churn_phrase("%s%s on %s (frame %u, %s)", witness.access, by_move ? " by its move" : "",
                        on_host ? "the CPU" : witness.queue, witness.frame,
                        churn_where(dev, witness.site).text);
}

static phrase account(const churn_device *dev, const access_record *record) {
    return testimony(dev, witness_of(record), record->origin != BY_SCRIPT);
}

static phrase part_of(const churn_device *dev, const resource *res, uint64_t begin, uint64_t end) {
    phrase label = churn_label(dev, res->object);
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

static void name_witnesses(churn_device *dev, const object *subject, const access_record *earlier,
                           churn_witness later) {
    churn_blame(dev, subject);
    if (earlier->value) dev->fault.earlier = witness_of(earlier);
    dev->fault.later = later;
    dev->fault.site = later.site;
}

// Scripts tend to keep a resource in a variable of its name.
static const char *variable_of(const resource *res) {
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    const char *name = res->object->name;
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

static void suggest_barrier(churn_device *dev, const hazard *found, const char *options) {
    phrase accesses = churn_phrase("%s, %s%s", accesses_in_lua(found->from).text,
                                   accesses_in_lua(found->access).text, options);
    if (found->from & ACCESS_ANY) {
        churn_add_to_fault(
            &dev->fault, "The last layout change leads to no access of this queue, so no barrier can follow "
                         "it: add the next access to its `to`");
    } else if (found->access == ACCESS_LAYOUT_CHANGE) {
        churn_add_to_fault(&dev->fault, "Give the later barrier %s as its `from`",
                           accesses_in_lua(found->from).text);
    } else if (found->command->op == OP_MOVE) {
        churn_add_to_fault(&dev->fault, "In its prepare_move handler, call e:barrier(%s)", accesses.text);
    } else {
        churn_add_to_fault(&dev->fault, "Record cmd:barrier(%s, %s) before the %s",
                           variable_of(found->use->resource), accesses.text, access_name(found->access));
    }
}

static void explain_missing_barrier(churn_device *dev, const hazard *found, const char *part,
                                    const char *later) {
    (void)FAIL(dev, CHURN_MISSING_BARRIER, "%s: %s follows %s with no barrier that covers them. ", part,
               later, account(dev, &found->earlier).text);
    suggest_barrier(dev, found, "");
}

static void explain_wrong_layout(churn_device *dev, const hazard *found, const char *part,
                                 const char *later) {
    unsigned others =
        found->layouts & ~(LAYOUT_BIT(CHURN_LAYOUT_GENERAL) | LAYOUT_BIT(CHURN_LAYOUT_UNDEFINED));
    const char *best = churn_layout_names[others ? __builtin_ctz(others) : CHURN_LAYOUT_GENERAL];
    (void)FAIL(dev, CHURN_WRONG_LAYOUT, "%s: %s needs the layout \"%s\"%s, but it is in \"%s\"", part, later,
               best, others ? " or \"general\"" : "", churn_layout_names[found->layout]);
    if (found->earlier.value)
        churn_add_to_fault(&dev->fault, " after %s", account(dev, &found->earlier).text);
    churn_add_to_fault(&dev->fault, ". ");
    suggest_barrier(dev, found, layout_options(found->use, best).text);
}

void churn_fail_hazard(churn_device *dev, const hazard *found, access_record later, bool immediate) {
    const resource *res = found->use->resource;
    later.access = found->access;
    later.site = found->command->site;
    if (found->command->op != OP_MOVE) later.origin = BY_SCRIPT;
    phrase part = part_of(dev, res, found->begin, found->end), refused = account(dev, &later);

    if (found->code == CHURN_MISSING_BARRIER) {
        explain_missing_barrier(dev, found, part.text, refused.text);
    } else if (found->code == CHURN_WRONG_LAYOUT) {
        explain_wrong_layout(dev, found, part.text, refused.text);
    } else {
        bool relayout =
            is_texture(res) && found->use->access && !(found->use->layouts & LAYOUT_BIT(found->layout));
        (void)FAIL(dev, CHURN_QUEUE_HAZARD,
                   "%s: %s%s races with %s. Call dev.%s:wait_for(dev.%s, %" PRIu64 ") before %s", part.text,
                   refused.text, relayout ? ", which needs a layout change," : "",
                   account(dev, &found->earlier).text, churn_queue_names[later.queue],
                   churn_queue_names[found->earlier.queue], found->earlier.value,
                   immediate                   ? "this call, which runs on that queue"
                   : later.origin == BY_SCRIPT ? "submitting"
                                               : "begin_pass");
    }
    if (immediate) later.value = 0;
    name_witnesses(dev, res->object, &found->earlier, witness_of(&later));
}

void churn_fail_host_hazard(churn_device *dev, const resource *res, uint64_t begin, uint64_t end,
                            const range_state *state, verdict why, bool write) {
    churn_witness later = host_witness(dev, write ? "host_write" : "host_read");
    const access_record *earlier = why.earlier;
    phrase part = part_of(dev, res, begin, end), refused = testimony(dev, later, false);
    if (why.kind == VERDICT_NEEDS_BARRIER) {
        (void)FAIL(dev, CHURN_MISSING_BARRIER,
                   "%s: %s follows %s, which no barrier shows to the host. Record cmd:barrier(%s, %s, "
                   "\"host_read\") after the write, and wait for that list",
                   part.text, refused.text, account(dev, earlier).text, variable_of(res),
                   accesses_in_lua(why.from).text);
    } else {
        // A read also waits for the barrier that shows the write to the host, which may be in a later list.
        churn_queue showing = write ? CHURN_QUEUES : churn_showing_queue(state, &dev->clock.known);
        bool for_barrier = showing < CHURN_QUEUES;
        (void)FAIL(dev, CHURN_HOST_HAZARD,
                   "%s: %s races with %s, %s the host does not know to be done. Call dev.%s:wait(%" PRIu64
                   ") first%s",
                   part.text, refused.text, account(dev, earlier).text,
                   earlier->value > dev->clock.known.on[earlier->queue] ? "which" : "whose host_read barrier",
                   churn_queue_names[for_barrier ? showing : earlier->queue],
                   for_barrier ? state->shown.on[showing] : earlier->value,
                   res->object->owned ? ", or give the ring a slot for each frame in flight" : "");
    }
    name_witnesses(dev, res->object, earlier, later);
}

void churn_fail_in_use(churn_device *dev, const object *subject, const access_record *pending) {
    (void)FAIL(
        dev, CHURN_IN_USE,
        "%s is released (frame %u, %s) while %s may still use it. Use retire() or cmd:track(), or call "
        "dev.%s:wait(%" PRIu64 ") first",
        churn_label(dev, subject).text, dev->frames.current, churn_where(dev, dev->site).text,
        account(dev, pending).text, churn_queue_names[pending->queue], pending->value);
    name_witnesses(dev, subject, pending, host_witness(dev, "release"));
}

void churn_fail_stale(churn_device *dev, const object *set, const resource *moved, access_record later) {
    const access_record *move = &moved->last_move;
    (void)FAIL(
        dev, CHURN_STALE_DESCRIPTOR,
        "%s: %s goes through %s, which still points to where it was before its move on %s (frame %u, %s). "
        "After its \"moving\" event, call cmd:track(set) and make a new dev:descriptor_set",
        churn_label(dev, moved->object).text, account(dev, &later).text, churn_label(dev, set).text,
        churn_queue_names[move->queue], move->frame, churn_where(dev, move->site).text);
    name_witnesses(dev, moved->object, move, witness_of(&later));
}

void churn_fail_pass_ended_early(churn_device *dev, const object *moved, const access_record *pending) {
    const char *queue = churn_queue_names[pending->queue];
    (void)FAIL(
        dev, CHURN_PASS_ENDED_EARLY,
        "%s: end_pass (frame %u, %s) would free its old copy, which %s may still use. End the pass once "
        "dev.%s:completed() >= %" PRIu64 ", or call dev.%s:wait(%" PRIu64 ") first",
        churn_label(dev, moved).text, dev->frames.current, churn_where(dev, dev->site).text,
        account(dev, pending).text, queue, pending->value, queue, pending->value);
    name_witnesses(dev, moved, pending, host_witness(dev, "end_pass"));
}
