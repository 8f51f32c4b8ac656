// The faults of using what a move has left behind.
#ifndef CHURN_RESOURCE_STALE_H
#define CHURN_RESOURCE_STALE_H

#include "resource/resource.h"

void churn_fail_stale_mapping(churn_resources *resources, const resource *moved, const char *action);
// `slot` is ignored for a set.
void churn_fail_stale_descriptor(churn_resources *resources, const object *set_or_table, uint32_t slot,
                                 const resource *moved, const access_record *later);
void churn_fail_stale_address(churn_resources *resources, const resource *moved, const access_record *later);
void churn_fail_pass_ended_early(churn_resources *resources, const object *moved,
                                 const access_record *pending);

#endif
