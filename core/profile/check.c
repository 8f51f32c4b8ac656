#include "profile/check.h"

#include "base/math.h"
#include "base/text.h"
#include "profile/types.h"

#include <string.h>

static bool check_profile(const churn_profile *profile, churn_fault *fault) {
    if (profile->heap_count > CHURN_MAX_HEAPS || profile->type_count > CHURN_MAX_TYPES) {
        return SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "a profile has at most %d heaps and %d types",
                         CHURN_MAX_HEAPS, CHURN_MAX_TYPES);
    }
    for (uint32_t i = 0; i < profile->heap_count; i++)
        if (profile->heaps[i].size > CHURN_MAX_SIZE)
            return SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "the profile's heap %u is above 2^48 bytes", i);
    for (uint32_t i = 0; i < profile->type_count; i++) {
        if (profile->types[i].heap >= profile->heap_count) {
            return SET_FAULT(fault, CHURN_INVALID_ARGUMENT,
                             "the profile's type %u is on heap %u, but it has %u heaps", i,
                             profile->types[i].heap, profile->heap_count);
        }
    }
    const uint64_t alignments[] = {profile->granularity, profile->atom, profile->image_alignment};
    for (int i = 0; i < 3; i++) {
        if (!is_power_of_two(alignments[i]) || alignments[i] > CHURN_GIB) {
            return SET_FAULT(
                fault, CHURN_INVALID_ARGUMENT,
                "a profile's granularity, atom and image_alignment are powers of two up to 1 GiB");
        }
    }
    return churn_choose_type(profile, VKCHURN_FOR_GPU, UINT32_MAX) >= 0 ||
           SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "the profile has no usable memory type");
}

static uint64_t given_or(uint64_t given, uint64_t fallback) {
    return given ? given : fallback;
}

bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault) {
    *out = *real;
    if (given->heap_count) {
        out->heap_count = given->heap_count;
        memcpy(out->heaps, given->heaps, sizeof out->heaps);
        // The real device's limit would make the profile's outcome depend on the machine.
        out->max_allocation_size = CHURN_MAX_SIZE;
    }
    if (given->type_count) {
        out->type_count = given->type_count;
        memcpy(out->types, given->types, sizeof out->types);
    }
    out->granularity = given_or(given->granularity, real->granularity);
    out->atom = given_or(given->atom, real->atom);
    out->max_allocations = given_or(given->max_allocations, real->max_allocations);
    out->max_allocation_size =
        min_u64(given_or(given->max_allocation_size, out->max_allocation_size), CHURN_MAX_SIZE);
    out->image_alignment = given_or(given->image_alignment, 1);
    return check_profile(out, fault);
}
