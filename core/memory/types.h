// Which memory type serves a purpose. The same choice is made in a profile and in the real device.
#ifndef CHURN_MEMORY_TYPES_H
#define CHURN_MEMORY_TYPES_H

#include "churn.h"

// The residencies, and two more.
typedef enum {
    PURPOSE_SPILLED = CHURN_RESIDENCIES, // "gpu" resources on the host
    PURPOSE_STAGING,
} purpose;

// The best of the types in the mask, or -1.
int churn_choose_type(const churn_profile *memory, purpose wanted, uint32_t mask);
// Fills in what `given` leaves out from `real`, and checks that the result is consistent.
bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault);

#endif
