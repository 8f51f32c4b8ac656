// What makes a profile valid.
#ifndef CHURN_PROFILE_CHECK_H
#define CHURN_PROFILE_CHECK_H

#include "profile/api.h"

// Fills in what `given` leaves out from `real`, and checks that the result is consistent.
bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault);

#endif
