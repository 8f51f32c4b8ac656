// The messages of what the CPU may not do.
#include "sync/alias.h"
#include "sync/explain.h"

void churn_explain_host_conflict(const hazard_reporter *reporter, const history *buffer,
                                 const host_conflict *found, const char *advice) {
    const char *action = host_action_name(found->writes);
    const access_record *earlier = &found->conflict.earlier;
    phrase part = churn_part_phrase(reporter, buffer, found->conflict.bytes),
           refused = churn_host_action_phrase(reporter, action),
           before = churn_earlier_phrase(reporter, &found->conflict);
    if (found->conflict.kind == NEEDS_BARRIER) {
        (void)FAIL(
            reporter, CHURN_MISSING_BARRIER,
            "%s: %s follows %s, which no barrier makes visible to the host. Record cmd:barrier(%s, %s) after "
            "the write, and wait for that list",
            part.text, refused.text, before.text, churn_variable_of(buffer),
            churn_barrier_arguments(found->conflict.from, earlier->queue, CHURN_HOST_READ, "").text);
    } else {
        (void)FAIL(reporter, CHURN_HOST_HAZARD,
                   "%s: %s races with %s%s %s the host does not know to be done. %s", part.text, refused.text,
                   before.text, found->conflict.earlier_resource ? "" : ",",
                   found->only_barrier_pending ? "whose host_read barrier" : "which", advice);
    }
    if (found->only_in_atom) {
        ADD_TO_FAULT(
            reporter,
            ". The CPU's access names other bytes, but this memory is not coherent, so it is flushed and "
            "invalidated in whole atoms of %" PRIu64 " bytes (nonCoherentAtomSize): keep what the CPU and "
            "the GPU use at one time in different atoms",
            buffer->atom);
    }
    churn_set_host_accesses(reporter, buffer->label, earlier, action);
}

void churn_explain_in_use(const hazard_reporter *reporter, const object_label *subject, const char *action,
                          const char *what_happens, const access_record *pending, const char *advice) {
    (void)FAIL(reporter, CHURN_IN_USE, "%s (frame %u, %s) while %s may still use it. %s", what_happens,
               reporter->sink->frame, WHERE(reporter, reporter->sink->site),
               churn_access_phrase(reporter, pending).text, advice);
    churn_set_host_accesses(reporter, subject, pending, action);
}

void churn_explain_host_contents(const hazard_reporter *reporter, churn_code code, const history *buffer,
                                 byte_range bytes, const access_record *earlier, const char *action) {
    phrase refused = churn_host_action_phrase(reporter, action);
    if (code == CHURN_ALIAS_HAZARD) {
        conflict found = {
            .earlier = *earlier, .earlier_resource = buffer->alias->status.replaced_by, .bytes = bytes};
        churn_fail_inactive(reporter, buffer, &found, refused.text);
    } else {
        churn_fail_contents(reporter, code, buffer, bytes, earlier, refused.text);
    }
    churn_set_host_accesses(reporter, buffer->label, earlier, action);
}
