// The messages of hazards: the resource, both accesses, and the call that would order them.
#ifndef CHURN_RESOURCE_HAZARD_H
#define CHURN_RESOURCE_HAZARD_H

#include "resource/resource.h"
#include "sync/check.h"

// `later` is the refused access, as the list would have recorded it.
void churn_fail_hazard(churn_resources *resources, const hazard *found, access_record later, bool immediate);
void churn_fail_host_hazard(churn_resources *resources, const resource *res, uint64_t begin, uint64_t end,
                            const range_state *state, verdict why, bool write);
void churn_fail_in_use(churn_resources *resources, const object *subject, const access_record *pending);
void churn_fail_stale(churn_resources *resources, const object *set, const resource *moved,
                      access_record later);
void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending);

#endif
