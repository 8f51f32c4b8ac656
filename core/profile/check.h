// What makes a profile valid. Each check skips the fields that a profile leaves out, and on failure fills in
// `error`.
#ifndef CHURN_PROFILE_CHECK_H
#define CHURN_PROFILE_CHECK_H

#include "base/text.h"
#include "profile/api.h"

// Call this first. The other checks index the lists of heaps and types, and trust their counts.
bool churn_check_profile_counts(const churn_profile *profile, churn_profile_error *error);
bool churn_check_profile(const churn_profile *profile, churn_profile_error *error);
// A device-local type needs a device-local heap.
bool churn_check_device_local(const churn_profile *profile, churn_profile_error *error);

void churn_set_profile_error(churn_profile_error *error, const char *key, uint32_t position,
                             const char *format, ...) PRINTF_LIKE(4);

#endif
