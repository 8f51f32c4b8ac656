// Which memory types serve a purpose. The same rules choose in a profile and in the real device.
#ifndef CHURN_PROFILE_TYPES_H
#define CHURN_PROFILE_TYPES_H

#include "profile/api.h"

typedef struct {
    uint32_t count;
    uint32_t types[CHURN_MAX_TYPES]; // best first
} type_ranking;

// `mask` has a bit for each type that may be chosen, like Vulkan's memoryTypeBits. These give -1 if none
// suits.
int churn_choose_type(const churn_profile *profile, vkchurn_purpose purpose, uint32_t mask);
int churn_choose_staging_type(const churn_profile *profile, uint32_t mask);
type_ranking churn_rank_types(const churn_profile *profile, vkchurn_purpose purpose);

// What memory of this type is most likely used for.
vkchurn_purpose churn_purpose_of_type(const churn_profile *profile, uint32_t memory_type);

static inline vkchurn_purpose purpose_of(churn_residency residency) {
    return (vkchurn_purpose)residency;
}

static inline churn_residency residency_of(vkchurn_purpose purpose) {
    return purpose == VKCHURN_FOR_EVICTION ? CHURN_GPU : (churn_residency)purpose;
}

static inline bool is_non_coherent(const churn_profile *profile, uint32_t memory_type) {
    uint32_t flags = profile->types[memory_type].flags;
    return flags & CHURN_HOST_VISIBLE && !(flags & CHURN_HOST_COHERENT);
}

// The unit in which memory of this type is flushed and invalidated; 1 if it needs neither.
static inline uint64_t atom_of(const churn_profile *profile, uint32_t memory_type) {
    return is_non_coherent(profile, memory_type) ? profile->atom : 1;
}

#endif
