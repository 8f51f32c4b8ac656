#include "memory/types.h"

#include "base/math.h"
#include "base/text.h"

#include <string.h>

enum {
    LOCAL = CHURN_DEVICE_LOCAL,
    VISIBLE = CHURN_HOST_VISIBLE,
    COHERENT = CHURN_HOST_COHERENT,
    CACHED = CHURN_HOST_CACHED
};

// Wishes come in order of weight; a negative one is a flag that is better absent.
static const struct {
    uint32_t needs, shuns;
    int wishes[3];
} tastes[] = {
    [CHURN_GPU] = {0, 0, {LOCAL, -VISIBLE, -CACHED}},
    [CHURN_UPLOAD] = {VISIBLE, 0, {-LOCAL, COHERENT, -CACHED}},
    [CHURN_GPU_UPLOAD] = {LOCAL | VISIBLE, 0, {COHERENT, -CACHED}},
    [CHURN_READBACK] = {VISIBLE, 0, {CACHED, -LOCAL, COHERENT}},
    [PURPOSE_SPILLED] = {0, LOCAL, {VISIBLE, COHERENT, -CACHED}},
    // Staging is coherent, so that it needs no flushes, and cached, so that the CPU can read it too.
    [PURPOSE_STAGING] = {VISIBLE | COHERENT, 0, {CACHED, -LOCAL}},
};

int churn_choose_type(const churn_profile *memory, purpose wanted, uint32_t mask) {
    int best = -1, best_score = -1;
    uint64_t best_heap = 0;
    for (uint32_t i = 0; i < memory->type_count; i++) {
        uint32_t flags = memory->types[i].flags;
        if (!(mask >> i & 1) || flags & (CHURN_RESERVED | tastes[wanted].shuns) ||
            ~flags & tastes[wanted].needs)
            continue;
        int score = 0;
        for (int w = 0; w < 3; w++) {
            int wish = tastes[wanted].wishes[w];
            score = 2 * score + (wish < 0 ? !(flags & (uint32_t)-wish) : (flags & (uint32_t)wish) != 0);
        }
        uint64_t heap = memory->heaps[memory->types[i].heap].size;
        if (score > best_score || (score == best_score && heap > best_heap)) {
            best = (int)i;
            best_score = score;
            best_heap = heap;
        }
    }
    return best;
}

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
    return churn_choose_type(profile, (purpose)CHURN_GPU, UINT32_MAX) >= 0 ||
           SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "the profile has no usable memory type");
}

static uint64_t either(uint64_t given, uint64_t fallback) {
    return given ? given : fallback;
}

bool churn_complete_profile(const churn_profile *given, const churn_profile *real, churn_profile *out,
                            churn_fault *fault) {
    *out = *real;
    if (given->heap_count) {
        out->heap_count = given->heap_count;
        memcpy(out->heaps, given->heaps, sizeof out->heaps);
        // The device's own limit would make a profile's outcome depend on the machine.
        out->max_allocation_size = CHURN_MAX_SIZE;
    }
    if (given->type_count) {
        out->type_count = given->type_count;
        memcpy(out->types, given->types, sizeof out->types);
    }
    out->granularity = either(given->granularity, real->granularity);
    out->atom = either(given->atom, real->atom);
    out->max_allocations = either(given->max_allocations, real->max_allocations);
    out->max_allocation_size =
        min_u64(either(given->max_allocation_size, out->max_allocation_size), CHURN_MAX_SIZE);
    out->image_alignment = either(given->image_alignment, 1);
    return check_profile(out, fault);
}
