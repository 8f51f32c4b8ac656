// The faults of hazards. Each names the resource, both accesses, and what would order them.
#ifndef CHURN_SYNC_EXPLAIN_H
#define CHURN_SYNC_EXPLAIN_H

#include "sync/check.h"
#include "sync/host.h"
#include "sync/phrases.h"

// `later` has the list's part of the refused access.
void churn_explain_hazard(const hazard_reporter *reporter, const hazard *found, access_record later,
                          bool immediate);

// How to wait differs between a script and an application, so these two take that advice as a sentence.
void churn_explain_host_conflict(const hazard_reporter *reporter, const history *buffer,
                                 const host_conflict *found, const char *advice);
// `action` is what the CPU does to the object, such as "release", and `what_happens` starts the message, as
// in `buffer "mesh" is released`.
void churn_explain_in_use(const hazard_reporter *reporter, const object_label *subject, const char *action,
                          const char *what_happens, const access_record *pending, const char *advice);

// For CHURN_ALIAS_HAZARD, and the codes of churn_fail_contents().
void churn_explain_host_contents(const hazard_reporter *reporter, churn_code code, const history *buffer,
                                 byte_range bytes, const access_record *earlier, const char *action);

#endif
