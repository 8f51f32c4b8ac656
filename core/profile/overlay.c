// Lays a profile over its base, and fills in what it leaves out.
#include "base/math.h"
#include "profile/check.h"

#include <string.h>

enum { MAPPABLE = CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT };

static uint64_t given_or(uint64_t given, uint64_t fallback) {
    return given ? given : fallback;
}

// Drivers say "no limit" with huge numbers, which are cut down so that sums cannot overflow.
static void overlay_limits(const churn_profile *given, churn_profile *profile) {
    profile->granularity = given_or(given->granularity, profile->granularity);
    profile->atom = given_or(given->atom, profile->atom);
    profile->image_alignment = given_or(given->image_alignment, profile->image_alignment);
    profile->max_allocations =
        min_u64(given_or(given->max_allocations, profile->max_allocations), CHURN_MAX_SIZE);
    profile->max_allocation_size =
        min_u64(given_or(given->max_allocation_size, profile->max_allocation_size), CHURN_MAX_SIZE);
}

static void overlay_types(const churn_profile *given, churn_profile *profile) {
    if (!given->type_count) return;
    profile->type_count = given->type_count;
    for (uint32_t i = 0; i < given->type_count; i++) {
        profile->types[i].heap = given->types[i].heap;
        profile->types[i].flags = churn_memory_flags(given->types[i].flags);
    }
}

// The base's types need all of the base's heaps, so heaps that are not mentioned stay unless the types are
// replaced too. The result has a bit for each heap whose `device_local` is given by neither profile.
static uint32_t overlay_heaps(const churn_profile_desc *desc, churn_profile *profile) {
    const churn_profile *given = &desc->given;
    if (!given->heap_count) return 0;
    uint32_t inherited = given->type_count ? 0 : profile->heap_count, undecided = 0;
    for (uint32_t i = 0; i < given->heap_count; i++) {
        uint64_t base_size = i < profile->heap_count ? profile->heaps[i].size : 0;
        profile->heaps[i].size = given_or(given->heaps[i].size, base_size);
        if (desc->device_local_given >> i & 1) {
            profile->heaps[i].device_local = given->heaps[i].device_local;
        } else if (i >= inherited) {
            profile->heaps[i].device_local = false;
            undecided |= 1U << i;
        }
    }
    profile->heap_count = given->heap_count > inherited ? given->heap_count : inherited;
    return undecided;
}

static uint32_t count_device_heaps(const churn_profile *profile) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->heap_count; i++)
        count += profile->heaps[i].device_local;
    return count;
}

// An undecided heap is device-local if one of its types is. In a profile without types, the first heap is
// device-local unless another heap is marked so.
static void decide_device_local(churn_profile *profile, uint32_t undecided) {
    if (!profile->type_count && undecided & 1 && !count_device_heaps(profile))
        profile->heaps[0].device_local = true;
    for (uint32_t i = 0; i < profile->type_count; i++) {
        uint32_t heap = profile->types[i].heap;
        if (heap < profile->heap_count && undecided >> heap & 1 &&
            profile->types[i].flags & CHURN_DEVICE_LOCAL)
            profile->heaps[heap].device_local = true;
    }
}

static void add_type(churn_profile *profile, uint32_t heap, uint32_t flags) {
    profile->types[profile->type_count].heap = heap;
    profile->types[profile->type_count++].flags = flags;
}

// Makes the types that a real card with these heaps has. The largest device-local heap is the video memory,
// and any other is a BAR. The video memory is mappable if there is no BAR, and also serves the host if no
// other heap does.
static void make_types(churn_profile *profile) {
    // Each heap gets at most two types, except that a lone heap gets three.
    _Static_assert(CHURN_MAX_TYPES >= 2 * CHURN_MAX_HEAPS, "the types of the most heaps must fit");
    uint32_t device_heaps = count_device_heaps(profile), video = CHURN_MAX_HEAPS;
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        bool larger = video == CHURN_MAX_HEAPS || profile->heaps[i].size > profile->heaps[video].size;
        if (profile->heaps[i].device_local && larger) video = i;
    }
    for (uint32_t i = 0; i < profile->heap_count; i++) {
        if (i == video) {
            add_type(profile, i, CHURN_DEVICE_LOCAL);
            if (device_heaps == 1) add_type(profile, i, CHURN_DEVICE_LOCAL | MAPPABLE);
            if (device_heaps == profile->heap_count)
                add_type(profile, i, CHURN_DEVICE_LOCAL | MAPPABLE | CHURN_HOST_CACHED);
        } else if (profile->heaps[i].device_local) {
            add_type(profile, i, CHURN_DEVICE_LOCAL | MAPPABLE);
        } else {
            add_type(profile, i, MAPPABLE);
            add_type(profile, i, MAPPABLE | CHURN_HOST_CACHED);
        }
    }
}

bool churn_overlay_profile(const churn_profile_desc *desc, churn_profile *profile,
                           churn_profile_error *error) {
    if (!churn_check_profile_counts(&desc->given, error)) return false;
    uint32_t undecided = overlay_heaps(desc, profile);
    overlay_types(&desc->given, profile);
    overlay_limits(&desc->given, profile);
    decide_device_local(profile, undecided);
    if (!profile->type_count) make_types(profile);

    if (churn_check_profile(profile, error) && churn_check_device_local(profile, error)) return true;
    // The base was valid, so a type of the base's can only be at odds with the heaps that were given.
    if (!desc->given.type_count && strcmp(error->key, "types") == 0) {
        phrase message = churn_phrase("the base's %s", error->message);
        churn_set_profile_error(error, "heaps", 0, "%s", message.text);
    }
    return false;
}

bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault) {
    churn_profile_error error;
    *out = *real;
    if (churn_check_profile_counts(given, &error)) {
        if (given->heap_count) {
            out->heap_count = given->heap_count;
            memcpy(out->heaps, given->heaps, sizeof out->heaps);
            // The real device's limit would make the profile's outcome depend on the machine.
            out->max_allocation_size = CHURN_MAX_SIZE;
        }
        out->image_alignment = 1;
        overlay_types(given, out);
        overlay_limits(given, out);
        // This leaves out churn_check_device_local(), so that a profile of types alone is valid on every
        // machine.
        if (churn_check_profile(out, &error)) return true;
    }
    return SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "profile: %s", error.message);
}
