// The messages of what the checker refuses in a list.
#include "sync/explain.h"

#include "sync/alias.h"
#include "sync/pages.h"

#include <string.h>

// What each explanation starts from.
typedef struct {
    const hazard_reporter *reporter;
    const hazard *found;
    const history *res;
    access_record later;
    phrase part, refused, earlier;
} hazard_report;

static phrase subresources_option(const history *res, uint32_t first, uint32_t mips, uint32_t layers) {
    if (mips * layers == res->subresources->count) return (phrase){""};
    phrase counts = {""};
    if (mips > 1) counts = churn_phrase(", mips = %u", mips);
    if (layers > 1) counts = churn_phrase("%s, layers = %u", counts.text, layers);
    return churn_phrase(", region = { mip = %u, layer = %u%s }", first / res->subresources->layers,
                        first % res->subresources->layers, counts.text);
}

// `, region = { ... }`, or nothing for all of the resource. Of a texture it has as many of the first
// subresources as one region can name.
static phrase region_option(const history *res, byte_range bytes) {
    if (bytes.end - bytes.begin == res->size) return (phrase){""};
    if (!res->subresources)
        return churn_phrase(", region = { offset = %" PRIu64 ", size = %" PRIu64 " }", bytes.begin,
                            bytes.end - bytes.begin);
    subresource_range range = churn_subresources_at(res->subresources, bytes);
    uint32_t count = range.end - range.begin,
             layers = (uint32_t)min_u64(count,
                                        res->subresources->layers - range.begin % res->subresources->layers);
    return subresources_option(res, range.begin, layers == res->subresources->layers ? count / layers : 1,
                               layers);
}

static phrase region_of_release(const history *res, const ownership *owner) {
    if (owner->released_parts == 1) return region_option(res, owner->released);
    const subresource_table *table = res->subresources;
    subresource_range part = churn_subresources_at(table, owner->released);
    byte_range first_byte = {owner->first_released_byte, owner->first_released_byte + 1};
    return subresources_option(res, churn_subresources_at(table, first_byte).begin, owner->released_parts,
                               part.end - part.begin);
}

// The options after `acquire_from` that match the release.
static phrase options_of_release(const history *res, const ownership *owner) {
    phrase region = region_of_release(res, owner);
    if (!owner->new_layout) return region;
    return churn_phrase(", layout = \"%s\"%s", churn_layout_names[owner->new_layout], region.text);
}

static void advise_barrier(const hazard_report *report, const char *options) {
    const hazard *found = report->found;
    const access_facts *refused = &churn_access_facts[found->type];
    churn_scope from = found->conflict.from;
    uint32_t to = refused->scope.accesses;
    // A copy within one texture needs the layout change to be visible to both of its sides.
    if (*options && found->use->layouts == LAYOUT_BIT(CHURN_LAYOUT_GENERAL) && found->command->op == OP_COPY)
        to = CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE;
    if (found->use->read_and_written) to = CHURN_SHADER_READ | CHURN_SHADER_WRITE;
    phrase arguments = churn_barrier_arguments(from, report->later.queue, to, options);
    if (found->use->type == ACCESS_BARRIER) {
        phrase stages = churn_from_stages_in_lua(from, report->later.queue);
        ADD_TO_FAULT(report->reporter, "Give the later barrier %s as its `from`",
                     churn_accesses_in_lua(from.accesses).text);
        ADD_TO_FAULT(report->reporter, ", %s %s", *stages.text ? "with" : "and",
                     *stages.text ? stages.text : "no from_stages");
    } else if (found->command->op == OP_MOVE) {
        ADD_TO_FAULT(report->reporter, "In its prepare_move handler, call e:barrier(%s)", arguments.text);
    } else if (found->conflict.earlier_resource && !*options) {
        ADD_TO_FAULT(report->reporter, "Record cmd:memory_barrier(%s) before the %s", arguments.text,
                     refused->name);
    } else {
        ADD_TO_FAULT(report->reporter, "Record cmd:barrier(%s, %s) before the %s",
                     churn_variable_of(report->res), arguments.text, refused->name);
    }
}

static void explain_missing_barrier(const hazard_report *report) {
    (void)FAIL(report->reporter, CHURN_MISSING_BARRIER,
               "%s: %s follows %s with no barrier that covers them. ", report->part.text,
               report->refused.text, report->earlier.text);
    advise_barrier(report, "");
}

static churn_layout best_layout(const use *refused) {
    if (refused->type == ACCESS_DEPTH_READ) return CHURN_LAYOUT_DEPTH_READ;
    unsigned special =
        refused->layouts & ~(LAYOUT_BIT(CHURN_LAYOUT_GENERAL) | LAYOUT_BIT(CHURN_LAYOUT_UNDEFINED));
    return special ? (churn_layout)__builtin_ctz(special) : CHURN_LAYOUT_GENERAL;
}

static void explain_wrong_layout(const hazard_report *report) {
    const hazard *found = report->found;
    if (found->type == ACCESS_RELEASE) {
        (void)FAIL(
            report->reporter, CHURN_WRONG_LAYOUT,
            "%s: %s would leave it in the layout \"undefined\", which no handover can. Give both halves "
            "layout = \"general\", or leave them out, as it has no contents to keep",
            report->part.text, report->refused.text);
        return;
    }
    churn_layout best = best_layout(found->use);
    (void)FAIL(report->reporter, CHURN_WRONG_LAYOUT, "%s: %s needs the layout \"%s\"%s, but it is in \"%s\"",
               report->part.text, report->refused.text, churn_layout_names[best],
               best == CHURN_LAYOUT_GENERAL ? "" : " or \"general\"", churn_layout_names[found->layout]);
    if (found->conflict.earlier.value && !found->conflict.earlier_resource)
        ADD_TO_FAULT(report->reporter, " after %s", report->earlier.text);
    ADD_TO_FAULT(report->reporter, ". ");
    if (found->use->sampled_entry && best == CHURN_LAYOUT_GENERAL)
        ADD_TO_FAULT(report->reporter,
                     "All that one entry samples must be in one layout, and it is in several. ");
    if (found->conflict.earlier.type == ACCESS_RELEASE && found->layout == CHURN_LAYOUT_UNDEFINED)
        ADD_TO_FAULT(report->reporter,
                     "A released texture has no layout until a barrier with acquire_from takes it. "
                     "If its contents are not needed, a layout change will do. ");
    // A wider barrier could change the layout of subresources that others are using.
    phrase options = churn_phrase("layout = \"%s\"%s", churn_layout_names[best],
                                  region_option(report->res, found->use->bytes).text);
    advise_barrier(report, options.text);
}

static void explain_queue_hazard(const hazard_report *report, bool immediate) {
    const hazard *found = report->found;
    const access_record *earlier = &found->conflict.earlier;
    bool changes_layout = report->res->subresources && found->use->type != ACCESS_BARRIER &&
                          !(found->use->layouts & LAYOUT_BIT(found->layout));
    const char *when = immediate                           ? "this call, which runs on that queue"
                       : found->command->op == OP_BIND     ? "this call"
                       : report->later.origin == BY_SCRIPT ? "submitting"
                                                           : "begin_pass";
    (void)FAIL(
        report->reporter, CHURN_QUEUE_HAZARD,
        "%s: %s%s races with %s%s Call dev.%s:wait_for(dev.%s, %" PRIu64 ") before %s", report->part.text,
        report->refused.text, changes_layout ? ", which needs a layout change," : "", report->earlier.text,
        found->conflict.earlier_resource ? " on another queue." : ".", churn_queue_names[report->later.queue],
        churn_queue_names[earlier->queue], earlier->value, when);
    if (found->command->op == OP_MOVE && report->res->pages)
        ADD_TO_FAULT(report->reporter, ". A page moves by a new bind, which even a read must not overlap");
    if (earlier->queue == report->later.queue)
        ADD_TO_FAULT(report->reporter, ". Vulkan does not order a bind even with the work of its own queue");
}

static phrase region_of_page(const history *res, uint64_t page) {
    const page_map *map = res->pages;
    if (!res->subresources) return churn_phrase("the page at offset %" PRIu64, page * map->page_size);
    page_corner corner = churn_page_corner(res, page);
    return corner.mip == map->mip_tail ? churn_phrase("the mip tail")
                                       : churn_phrase("the tile at x = %u, y = %u", corner.x, corner.y);
}

static void explain_not_resident(const hazard_report *report) {
    const char *queue = churn_queue_names[report->later.queue], *variable = churn_variable_of(report->res);
    phrase why = report->found->conflict.earlier.value
                     ? churn_phrase("has had no memory since %s", report->earlier.text)
                     : churn_phrase("was never bound");
    (void)FAIL(report->reporter, CHURN_NOT_RESIDENT,
               "%s: %s touches %s, which %s. Keep to the regions for which %s:resident is true, or call "
               "dev.%s:wait_for(dev.%s, dev.%s:bind(%s, region)) first",
               report->part.text, report->refused.text, region_of_page(report->res, report->found->page).text,
               why.text, variable, queue, queue, queue, variable);
}

static churn_scope scope_after(const history *subject, const span_map *accesses, churn_queue queue) {
    churn_scope all = {0};
    FOR_EACH_SPAN(each, accesses, all_bytes(subject)) {
        if (each->value.access.queue == queue) all = scope_union(all, churn_scope_to_follow(&each->value));
    }
    return all;
}

// What a release on that queue must follow.
static churn_scope accesses_on(const history *subject, churn_queue queue) {
    // A release is a write, so it also follows what aliases did to the bytes that the resource has not
    // written.
    conflict through_aliases = {0};
    const fence_values nothing = {0};
    churn_check_write_in_heap(subject, all_bytes(subject),
                              &(command_context){.access.queue = (uint16_t)queue, .finished = nothing.on},
                              churn_order_of_barrier(&(dependency){0}), &through_aliases);
    churn_scope all = scope_union(through_aliases.from, scope_after(subject, &subject->writes, queue));
    FOR_EACH_LAYER(reads, subject->reads) {
        all = scope_union(all, scope_after(subject, &reads->accesses, queue));
    }
    FOR_EACH_LAYER(layer, subject->earlier_changes) {
        all = scope_union(all, scope_after(subject, &layer->accesses, queue));
    }
    return all;
}

static void advise_acquire(const hazard_report *report, churn_queue from, const char *region) {
    const use *refused = report->found->use;
    uint32_t to = refused->type == ACCESS_BARRIER ? report->found->command->barrier.to.accesses
                                                  : churn_access_facts[refused->type].scope.accesses;
    phrase options = churn_phrase("acquire_from = dev.%s%s", churn_queue_names[from], region);
    phrase arguments = churn_barrier_arguments((churn_scope){0}, from, to, options.text);
    if (report->found->command->op == OP_MOVE) {
        ADD_TO_FAULT(report->reporter, "call e:barrier(%s) in its prepare_move handler", arguments.text);
    } else {
        ADD_TO_FAULT(report->reporter, "record cmd:barrier(%s, %s) on dev.%s", churn_variable_of(report->res),
                     arguments.text, churn_queue_names[report->later.queue]);
    }
}

static void advise_handover(const hazard_report *report, churn_queue owner) {
    const char *receiver = churn_queue_names[report->later.queue];
    // A release of all of a texture would need a layout for the subresources that have none.
    const subresource_table *table = report->res->subresources;
    bool owns_all = !table || !memchr(table->layouts, CHURN_LAYOUT_UNDEFINED, table->count);
    FOR_EACH_SPAN(each, &report->res->owners, all_bytes(report->res)) {
        owns_all &= each->value.owner.queue == owner && each->value.owner.released_to == NO_QUEUE;
    }
    phrase region = owns_all ? (phrase){""} : region_option(report->res, report->found->conflict.bytes);
    phrase options = churn_phrase("release_to = dev.%s%s", receiver, region.text);
    ADD_TO_FAULT(report->reporter,
                 "Record cmd:barrier(%s, %s) on dev.%s, make dev.%s wait for that list, and ",
                 churn_variable_of(report->res),
                 churn_barrier_arguments(accesses_on(report->res, owner), owner, 0, options.text).text,
                 churn_queue_names[owner], receiver);
    advise_acquire(report, owner, region.text);
}

static void explain_wrong_owner(const hazard_report *report) {
    const hazard_reporter *reporter = report->reporter;
    const hazard *found = report->found;
    const ownership *owner = &found->owner;
    churn_queue queue = report->later.queue;
    if (owner->queue == NO_QUEUE && found->type != ACCESS_ACQUIRE) {
        churn_fail_contents(reporter, CHURN_WRONG_OWNER, report->res, found->conflict.bytes,
                            &found->conflict.earlier, report->refused.text);
        return;
    }
    (void)FAIL(reporter, CHURN_WRONG_OWNER, "%s: %s ", report->part.text, report->refused.text);
    if (owner->queue == NO_QUEUE) {
        ADD_TO_FAULT(reporter,
                     "has no release to match: there was none, or a write, a layout change or cmd:alias "
                     "has abandoned it. Leave out acquire_from");
    } else if (owner->released_to == queue) {
        ADD_TO_FAULT(reporter, "follows %s, %s. To complete the handover, ", report->earlier.text,
                     found->type == ACCESS_ACQUIRE
                         ? "but both halves must name the same queues, region and layout"
                         : "but no barrier has acquired it");
        advise_acquire(report, owner->queue, options_of_release(report->res, owner).text);
    } else if (owner->released_to != NO_QUEUE) {
        ADD_TO_FAULT(
            reporter,
            "follows %s, which gave it to dev.%s. That queue must acquire it and release it to dev.%s",
            report->earlier.text, churn_queue_names[owner->released_to], churn_queue_names[queue]);
    } else if (owner->queue == queue) {
        ADD_TO_FAULT(reporter,
                     "has no release to match: dev.%s has owned it since %s. Leave out acquire_from",
                     churn_queue_names[queue], report->earlier.text);
    } else {
        ADD_TO_FAULT(reporter, "needs an exclusive resource that dev.%s has owned since %s. ",
                     churn_queue_names[owner->queue], report->earlier.text);
        if (found->activated_by_list) {
            ADD_TO_FAULT(
                reporter,
                "Write it first: fill it, or upload to it. To keep its contents instead, move this list's "
                "cmd:alias to dev.%s and hand it over after that, since cmd:alias abandons a release",
                churn_queue_names[owner->queue]);
        } else {
            advise_handover(report, owner->queue);
        }
    }
}

void churn_explain_hazard(const hazard_reporter *reporter, const hazard *found, access_record later,
                          bool immediate) {
    const history *res = found->use->history;
    later.type = (uint8_t)found->type;
    later.site = found->command->site;
    if (found->command->op != OP_MOVE) later.origin = BY_SCRIPT;
    hazard_report report = {reporter,
                            found,
                            res,
                            later,
                            churn_part_phrase(reporter, res, found->conflict.bytes),
                            churn_access_phrase(reporter, &later),
                            churn_earlier_phrase(reporter, &found->conflict)};
    switch (found->code) {
    case CHURN_MISSING_BARRIER: explain_missing_barrier(&report); break;
    case CHURN_WRONG_LAYOUT: explain_wrong_layout(&report); break;
    case CHURN_QUEUE_HAZARD: explain_queue_hazard(&report, immediate); break;
    case CHURN_NOT_RESIDENT: explain_not_resident(&report); break;
    case CHURN_WRONG_OWNER: explain_wrong_owner(&report); break;
    case CHURN_INVALID_ARGUMENT:
        (void)FAIL(reporter, CHURN_INVALID_ARGUMENT,
                   "%s: %s starts from \"%s\", a layout in which the host cannot have touched it. Leave "
                   "\"host_read\" out of its `from`, and \"host\" out of its from_stages",
                   report.part.text, report.refused.text, churn_layout_names[found->layout]);
        break;
    case CHURN_ALIAS_HAZARD: churn_fail_inactive(reporter, res, &found->conflict, report.refused.text); break;
    default:
        churn_fail_contents(reporter, found->code, res, found->conflict.bytes, &found->conflict.earlier,
                            report.refused.text);
    }
    if (immediate) later.value = 0;
    churn_set_accesses(reporter, res->label, &found->conflict.earlier, &later);
}
