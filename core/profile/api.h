// A profile: the heaps, memory types and limits that a scenario runs on.
#ifndef CHURN_PROFILE_API_H
#define CHURN_PROFILE_API_H

#include "base/api.h"
#include "interface/vkchurn_allocator.h"

enum { CHURN_MAX_HEAPS = VKCHURN_MAX_HEAPS, CHURN_MAX_TYPES = VKCHURN_MAX_TYPES };

// In a device's description, a field that is zero comes from the gpu.
typedef vkchurn_profile churn_profile;

typedef enum {
    CHURN_DEVICE_LOCAL = 1 << 0,
    CHURN_HOST_VISIBLE = 1 << 1,
    CHURN_HOST_COHERENT = 1 << 2,
    CHURN_HOST_CACHED = 1 << 3,
    CHURN_RESERVED = 1 << 4, // lazily allocated, protected or the like: it is listed, but never chosen
} churn_memory_flag;
extern churn_names churn_memory_flag_names;

typedef enum { CHURN_GPU, CHURN_UPLOAD, CHURN_GPU_UPLOAD, CHURN_READBACK, CHURN_RESIDENCIES } churn_residency;
extern churn_names churn_residency_names;

// The memory type that a residency tries first, or -1 if there is none.
int churn_residency_type(const churn_profile *profile, churn_residency residency);

#endif
