#include "sync/phrases.h"

#include <string.h>

static churn_fault_access describe_access(const hazard_reporter *reporter, const access_record *access) {
    const access_facts *facts = &churn_access_facts[access->type];
    bool on_host = access->type == ACCESS_HOST_WRITE;
    return (churn_fault_access){
        .access = facts->name,
        .stage = facts->scope.stages ? churn_stage_names[__builtin_ctz(facts->scope.stages)] : NULL,
        .queue = on_host ? "host" : reporter->queue_names[access->queue],
        .value = access->value,
        .frame = access->frame,
        .site = access->site};
}

static churn_fault_access describe_host_action(const hazard_reporter *reporter, const char *action) {
    return (churn_fault_access){
        .access = action, .queue = "host", .frame = reporter->sink->frame, .site = reporter->sink->site};
}

static void set_accesses(const hazard_reporter *reporter, const object_label *subject,
                         const access_record *earlier, churn_fault_access later) {
    churn_fault *fault = &reporter->sink->fault;
    churn_blame(reporter->sink, subject);
    if (earlier->value || earlier->type == ACCESS_HOST_WRITE)
        fault->earlier = describe_access(reporter, earlier);
    fault->later = later;
    fault->site = later.site;
}

void churn_set_accesses(const hazard_reporter *reporter, const object_label *subject,
                        const access_record *earlier, const access_record *later) {
    set_accesses(reporter, subject, earlier, describe_access(reporter, later));
}

void churn_set_host_accesses(const hazard_reporter *reporter, const object_label *subject,
                             const access_record *earlier, const char *action) {
    set_accesses(reporter, subject, earlier, describe_host_action(reporter, action));
}

static phrase described_phrase(const hazard_reporter *reporter, churn_fault_access access,
                               const char *detail) {
    return churn_phrase("%s%s on %s (frame %u, %s)", access.access, detail,
                        strcmp(access.queue, "host") == 0 ? "the CPU" : access.queue, access.frame,
                        WHERE(reporter, access.site));
}

phrase churn_access_phrase(const hazard_reporter *reporter, const access_record *access) {
    const char *detail = access->origin != BY_SCRIPT                   ? " by its move"
                         : access->type == ACCESS_VERTEX_SHADER_READ   ? " in the vertex stage"
                         : access->type == ACCESS_FRAGMENT_SHADER_READ ? " in the fragment stage"
                                                                       : "";
    return described_phrase(reporter, describe_access(reporter, access), detail);
}

phrase churn_host_action_phrase(const hazard_reporter *reporter, const char *action) {
    return described_phrase(reporter, describe_host_action(reporter, action), "");
}

static phrase name_of_handle(const hazard_reporter *reporter, churn_handle handle) {
    const object_label *found = reporter->label_of(reporter->context, handle);
    return found ? churn_label(reporter->sink, found) : churn_phrase("a resource that has since ended");
}

phrase churn_earlier_phrase(const hazard_reporter *reporter, const conflict *found) {
    phrase access = churn_access_phrase(reporter, &found->earlier);
    if (!found->earlier_resource) return access;
    return churn_phrase("%s of the same memory, through %s,", access.text,
                        name_of_handle(reporter, found->earlier_resource).text);
}

phrase churn_part_phrase(const hazard_reporter *reporter, const history *res, byte_range bytes) {
    phrase label = churn_label(reporter->sink, res->label);
    if (res->subresources) {
        uint32_t first = churn_subresources_at(res->subresources, bytes).begin,
                 layers = res->subresources->layers;
        return churn_phrase("%s, mip %u of layer %u", label.text, first / layers, first % layers);
    }
    if (bytes.end - bytes.begin == 1) return churn_phrase("%s, byte %" PRIu64, label.text, bytes.begin);
    return churn_phrase("%s, bytes %" PRIu64 " to %" PRIu64, label.text, bytes.begin, bytes.end - 1);
}

const char *churn_variable_of(const history *res) {
    enum { LONGEST_VARIABLE = 40 };
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    const char *name = res->label->name;
    size_t length = name ? strspn(name, word) : 0;
    return length && length <= LONGEST_VARIABLE && !name[length] && *name > '9' ? name : "res";
}

phrase churn_wait_in_lua(churn_queue queue, uint64_t value) {
    return churn_phrase("dev.%s:wait(%" PRIu64 ")", churn_queue_names[queue], value);
}

// One name, or a list of them.
static phrase names_in_lua(uint32_t mask, const char *const *names) {
    phrase list = {""};
    FOR_EACH_BIT(bit, mask) list = churn_phrase("%s%s\"%s\"", list.text, *list.text ? ", " : "", names[bit]);
    return is_power_of_two(mask) ? list : churn_phrase("{ %s }", list.text);
}

phrase churn_accesses_in_lua(uint32_t accesses) {
    return accesses ? names_in_lua(accesses, churn_access_names) : churn_phrase("\"none\"");
}

phrase churn_from_stages_in_lua(churn_scope from, churn_queue queue) {
    uint32_t implied = churn_scope_on_queue((churn_scope){.accesses = from.accesses}, queue).stages;
    bool all = from.stages & CHURN_STAGE_ALL;
    if (!(from.stages & ~churn_stages_of(from.accesses))) return (phrase){""};
    return churn_phrase("from_stages = %s",
                        names_in_lua(all ? CHURN_STAGE_ALL : from.stages | implied, churn_stage_names).text);
}

phrase churn_barrier_arguments(churn_scope from, churn_queue queue, uint32_t to, const char *options) {
    phrase accesses =
        churn_phrase("%s, %s", churn_accesses_in_lua(from.accesses).text, churn_accesses_in_lua(to).text);
    phrase stages = churn_from_stages_in_lua(from, queue);
    if (!*stages.text && !*options) return accesses;
    return churn_phrase("%s, { %s%s%s }", accesses.text, options, *stages.text && *options ? ", " : "",
                        stages.text);
}

void churn_fail_inactive(const hazard_reporter *reporter, const history *res, const conflict *found,
                         const char *later) {
    phrase other = name_of_handle(reporter, found->earlier_resource);
    phrase why = found->earlier.value ? churn_phrase("%s took its memory, by %s", other.text,
                                                     churn_access_phrase(reporter, &found->earlier).text)
                                      : churn_phrase("it was placed over %s", other.text);
    (void)FAIL(
        reporter, CHURN_ALIAS_HAZARD,
        "%s: %s uses an inactive resource: %s. Record cmd:alias(%s) first, and then write its contents anew",
        churn_part_phrase(reporter, res, found->bytes).text, later, why.text, churn_variable_of(res));
}

void churn_fail_contents(const hazard_reporter *reporter, churn_code code, const history *res,
                         byte_range bytes, const access_record *earlier, const char *later) {
    (void)FAIL(reporter, code, "%s: %s", churn_part_phrase(reporter, res, bytes).text, later);
    phrase before = churn_access_phrase(reporter, earlier);
    uint64_t size = bytes.end - bytes.begin;
    if (code == CHURN_MISSING_FLUSH) {
        ADD_TO_FAULT(reporter,
                     " follows %s, which was not flushed, and this memory is not coherent. Call "
                     "mapping:flush(%" PRIu64 ", %" PRIu64 ") after the write",
                     before.text, bytes.begin, size);
    } else if (code == CHURN_MISSING_INVALIDATE) {
        ADD_TO_FAULT(reporter,
                     " follows %s, and this memory is not coherent. Call mapping:invalidate(%" PRIu64
                     ", %" PRIu64 ") after the wait and before the read",
                     before.text, bytes.begin, size);
    } else if (code == CHURN_WRONG_OWNER && earlier->type == ACCESS_RELEASE) {
        ADD_TO_FAULT(reporter,
                     " needs contents that %s gave up. Record a barrier with acquire_from before any other "
                     "use of them, or write them anew",
                     before.text);
    } else if (code == CHURN_WRONG_OWNER) {
        ADD_TO_FAULT(
            reporter,
            " needs contents that were lost when %s took an exclusive resource without a handover. Write "
            "them "
            "anew, or keep them by a barrier with release_to on the owner's queue and one with acquire_from "
            "before that %s",
            before.text, churn_access_facts[earlier->type].name);
    } else {
        phrase why = earlier->value ? churn_phrase("%s left undefined", before.text)
                                    : churn_phrase("was never written");
        ADD_TO_FAULT(reporter,
                     " reads what %s. Write it first: fill it, upload to it, or render to it with `clear`",
                     why.text);
    }
}
