// The messages of hazards: the resource, both accesses, and the call that would order them.
#ifndef CHURN_RESOURCE_HAZARD_H
#define CHURN_RESOURCE_HAZARD_H

#include "resource/resource.h"
#include "sync/check.h"
#include "sync/host.h"

// ---- hazard.c: what the checker refuses ----

// `later` has the list's part of the refused access.
void churn_fail_hazard(churn_resources *resources, const hazard *found, access_record later, bool immediate);

// ---- host_hazard.c: what the CPU may not do, and objects that are used too late or ended too early ----

void churn_fail_host_hazard(churn_resources *resources, const resource *buffer, const host_conflict *found,
                            bool write);
// For CHURN_ALIAS_HAZARD, CHURN_UNDEFINED_CONTENTS, CHURN_MISSING_FLUSH and CHURN_MISSING_INVALIDATE.
// `action` is what the CPU is doing.
void churn_fail_host_contents(churn_resources *resources, churn_code code, const resource *buffer,
                              byte_range bytes, const access_record *earlier, const char *action);
void churn_fail_stale_mapping(churn_resources *resources, const resource *moved, const char *action);
void churn_fail_in_use(churn_resources *resources, const object *subject, const access_record *pending);
void churn_fail_slot_in_use(churn_resources *resources, const object *table, uint32_t slot,
                            const access_record *pending);
// `slot` is ignored for a set.
void churn_fail_stale_descriptor(churn_resources *resources, const object *set_or_table, uint32_t slot,
                                 const resource *moved, const access_record *later);
void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending);

#endif
