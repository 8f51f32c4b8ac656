#include "profile/check.h"

#include "base/math.h"

#include <stdarg.h>
#include <stdio.h>

// It evaluates to false, so that `return REFUSE(...)` both reports and fails.
#define REFUSE(...) (churn_set_profile_error(__VA_ARGS__), false)

void churn_set_profile_error(churn_profile_error *error, const char *key, uint32_t position,
                             const char *format, ...) {
    error->key = key;
    error->position = position;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

bool churn_check_profile_counts(const churn_profile *profile, churn_profile_error *error) {
    if (profile->heap_count > CHURN_MAX_HEAPS)
        return REFUSE(error, "heaps", 0, "heaps: at most %d are allowed", CHURN_MAX_HEAPS);
    if (profile->type_count > CHURN_MAX_TYPES)
        return REFUSE(error, "types", 0, "types: at most %d are allowed", CHURN_MAX_TYPES);
    return true;
}

static bool check_heaps(const churn_profile *profile, churn_profile_error *error) {
    for (uint32_t position = 1; position <= profile->heap_count; position++) {
        uint64_t size = profile->heaps[position - 1].size;
        if (!size) return REFUSE(error, "heaps", position, "heaps[%u] needs a size", position);
        if (size > CHURN_MAX_SIZE)
            return REFUSE(error, "heaps", position,
                          "heaps[%u].size: expected at most 2^48 bytes, got %" PRIu64, position, size);
    }
    return true;
}

static bool check_types(const churn_profile *profile, churn_profile_error *error) {
    bool usable = !profile->type_count;
    for (uint32_t position = 1; position <= profile->type_count; position++) {
        uint32_t heap = profile->types[position - 1].heap, flags = profile->types[position - 1].flags;
        if (profile->heap_count && heap >= profile->heap_count)
            return REFUSE(error, "types", position,
                          "types[%u] is on heap %u, but heaps count from 0 and the last is heap %u", position,
                          heap, profile->heap_count - 1);
        if (flags & (CHURN_HOST_COHERENT | CHURN_HOST_CACHED) && !(flags & CHURN_HOST_VISIBLE))
            return REFUSE(error, "types", position, "types[%u] has the flag %s, which needs host_visible",
                          position, flags & CHURN_HOST_COHERENT ? "host_coherent" : "host_cached");
        usable |= !(flags & CHURN_RESERVED);
    }
    return usable || REFUSE(error, "types", 0, "types: every one is reserved, so nothing could be allocated");
}

static bool check_alignment(const char *key, uint64_t alignment, churn_profile_error *error) {
    if (!alignment || (is_power_of_two(alignment) && alignment <= CHURN_GIB)) return true;
    return REFUSE(error, key, 0, "%s: expected a power of two up to 1 GiB, got %" PRIu64, key, alignment);
}

bool churn_check_profile(const churn_profile *profile, churn_profile_error *error) {
    return check_heaps(profile, error) && check_types(profile, error) &&
           check_alignment("granularity", profile->granularity, error) &&
           check_alignment("atom", profile->atom, error) &&
           check_alignment("image_alignment", profile->image_alignment, error);
}

bool churn_check_device_local(const churn_profile *profile, churn_profile_error *error) {
    for (uint32_t position = 1; profile->heap_count && position <= profile->type_count; position++) {
        uint32_t heap = profile->types[position - 1].heap;
        if (profile->types[position - 1].flags & CHURN_DEVICE_LOCAL && !profile->heaps[heap].device_local)
            return REFUSE(error, "types", position,
                          "types[%u] has the flag device_local, but its heap %u is not device_local",
                          position, heap);
    }
    return true;
}
