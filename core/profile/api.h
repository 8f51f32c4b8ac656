// A profile: the heaps, memory types and limits that a scenario runs on.
#ifndef CHURN_PROFILE_API_H
#define CHURN_PROFILE_API_H

#include "base/api.h"
#include "interface/vkchurn_allocator.h"

enum { CHURN_MAX_HEAPS = VKCHURN_MAX_HEAPS, CHURN_MAX_TYPES = VKCHURN_MAX_TYPES };

// When a device is opened, each field that is zero takes the real GPU's value.
typedef vkchurn_profile churn_profile;

// These are the bits of VkMemoryPropertyFlagBits, except for CHURN_RESERVED.
typedef enum {
    CHURN_DEVICE_LOCAL = 1 << 0,
    CHURN_HOST_VISIBLE = 1 << 1,
    CHURN_HOST_COHERENT = 1 << 2,
    CHURN_HOST_CACHED = 1 << 3,
    CHURN_LAZILY_ALLOCATED = 1 << 4,
    CHURN_PROTECTED = 1 << 5,
    CHURN_DEVICE_COHERENT = 1 << 6,
    CHURN_DEVICE_UNCACHED = 1 << 7,
    CHURN_RDMA_CAPABLE = 1 << 8,
    // The type is listed, but no residency chooses it. Clear this bit before the flags go to a Vulkan
    // program.
    CHURN_RESERVED = VKCHURN_RESERVED_TYPE,
} churn_memory_flag;
extern churn_names churn_memory_flag_names;

// Converts a driver's flags to a profile's. A type with any flag but the first four, even an unknown one, is
// marked as reserved.
uint32_t churn_memory_flags(uint32_t vulkan_flags);

typedef enum { CHURN_GPU, CHURN_UPLOAD, CHURN_GPU_UPLOAD, CHURN_READBACK, CHURN_RESIDENCIES } churn_residency;
extern churn_names churn_residency_names;

// The memory type that a residency tries first, or -1 if there is none.
int churn_residency_type(const churn_profile *profile, churn_residency residency);

// A role names a heap by what it is for, and so means the same on every profile. Two roles may be one heap.
typedef enum { CHURN_ROLE_VRAM, CHURN_ROLE_BAR, CHURN_ROLE_HOST, CHURN_ROLES } churn_role;
extern churn_names churn_role_names;

// The heap where the role's residency lands, or -1 if there is none.
int churn_role_heap(const churn_profile *profile, churn_role role);
// A bit for each role that the heap has.
uint32_t churn_heap_roles(const churn_profile *profile, uint32_t memory_heap);

// The fields that one profile table or file gives. A field that is zero comes from its base.
typedef struct {
    churn_profile given;
    uint32_t device_local_given; // a bit for each heap that says whether it is device-local
} churn_profile_desc;

typedef struct {
    const char *key;   // the field that is wrong
    uint32_t position; // in that field's list, from 1; 0 for the field as a whole
    char message[192];
} churn_profile_error;

// Lays `desc` over `profile`, which starts as the base or as zeros, and checks the result. If the result has
// heaps but no types, types are made for them. A field that is still zero later takes the real GPU's value.
bool churn_overlay_profile(const churn_profile_desc *desc, churn_profile *profile,
                           churn_profile_error *error);
// Fills in what `given` leaves out from `real`, and checks the result.
bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault);

#endif
