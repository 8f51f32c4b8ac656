#include "profile/types.h"

churn_names churn_residency_names = {"gpu", "upload", "gpu_upload", "readback", NULL};
churn_names churn_role_names = {"vram", "bar", "host", NULL};
churn_names churn_memory_flag_names = {"device_local",
                                       "host_visible",
                                       "host_coherent",
                                       "host_cached",
                                       "lazily_allocated",
                                       "protected",
                                       "device_coherent",
                                       "device_uncached",
                                       "rdma_capable",
                                       "reserved",
                                       NULL};

enum {
    LOCAL = CHURN_DEVICE_LOCAL,
    VISIBLE = CHURN_HOST_VISIBLE,
    COHERENT = CHURN_HOST_COHERENT,
    CACHED = CHURN_HOST_CACHED,
    PREFERENCES = 3,
};

typedef struct {
    uint32_t required_flags, excluded_flags;
    // Each preference outweighs all that follow it.
    struct {
        uint32_t flag;
        bool wanted;
    } preferences[PREFERENCES];
} type_rules;

static const type_rules rules_by_purpose[VKCHURN_PURPOSES] = {
    [VKCHURN_FOR_GPU] = {0, 0, {{LOCAL, true}, {VISIBLE, false}, {CACHED, false}}},
    [VKCHURN_FOR_UPLOAD] = {VISIBLE, 0, {{LOCAL, false}, {COHERENT, true}, {CACHED, false}}},
    [VKCHURN_FOR_GPU_UPLOAD] = {LOCAL | VISIBLE, 0, {{COHERENT, true}, {CACHED, false}}},
    [VKCHURN_FOR_READBACK] = {VISIBLE, 0, {{CACHED, true}, {LOCAL, false}, {COHERENT, true}}},
    [VKCHURN_FOR_EVICTION] = {0, LOCAL, {{VISIBLE, true}, {COHERENT, true}, {CACHED, false}}},
};

// Staging is coherent, so that it needs no flushes, and cached, so that the CPU can read it too.
static const type_rules staging_rules = {VISIBLE | COHERENT, 0, {{CACHED, true}, {LOCAL, false}}};

uint32_t churn_memory_flags(uint32_t vulkan_flags) {
    uint32_t ordinary = LOCAL | VISIBLE | COHERENT | CACHED, known = CHURN_RESERVED - 1;
    return (vulkan_flags & known) | (vulkan_flags & ~ordinary ? CHURN_RESERVED : 0);
}

// Higher is better. It is -1 for a type that cannot serve at all.
static int score_of(uint32_t flags, const type_rules *rules) {
    if (flags & (CHURN_RESERVED | rules->excluded_flags) || ~flags & rules->required_flags) return -1;
    int score = 0;
    for (int i = 0; i < PREFERENCES; i++) {
        bool present = flags & rules->preferences[i].flag;
        score = 2 * score + (present == rules->preferences[i].wanted);
    }
    return score;
}

// Of two types that score alike, the one on the larger heap wins, and then the first.
static int best_type(const churn_profile *profile, const type_rules *rules, uint32_t mask) {
    int best = -1, best_score = -1;
    uint64_t best_heap_size = 0;
    for (uint32_t i = 0; i < profile->type_count; i++) {
        int score = mask >> i & 1 ? score_of(profile->types[i].flags, rules) : -1;
        uint64_t heap_size = profile->heaps[profile->types[i].heap].size;
        if (score > best_score || (score >= 0 && score == best_score && heap_size > best_heap_size)) {
            best = (int)i;
            best_score = score;
            best_heap_size = heap_size;
        }
    }
    return best;
}

int churn_choose_type(const churn_profile *profile, vkchurn_purpose purpose, uint32_t mask) {
    return best_type(profile, &rules_by_purpose[purpose], mask);
}

int churn_choose_staging_type(const churn_profile *profile, uint32_t mask) {
    return best_type(profile, &staging_rules, mask);
}

type_ranking churn_rank_types(const churn_profile *profile, vkchurn_purpose purpose) {
    type_ranking ranking = {0};
    uint32_t left = UINT32_MAX;
    for (int type; (type = churn_choose_type(profile, purpose, left)) >= 0; left &= ~(1U << type)) {
        // The ranking for "gpu" stops before host memory. A resource gets there only by spilling or
        // migrating, and those ask for VKCHURN_FOR_EVICTION.
        bool leaves_device = purpose == VKCHURN_FOR_GPU && ranking.count &&
                             profile->types[ranking.types[0]].flags & ~profile->types[type].flags & LOCAL;
        if (leaves_device) break;
        ranking.types[ranking.count++] = (uint32_t)type;
    }
    return ranking;
}

int churn_residency_type(const churn_profile *profile, churn_residency residency) {
    int type = churn_choose_type(profile, purpose_of(residency), UINT32_MAX);
    if (type >= 0 || residency != CHURN_GPU_UPLOAD) return type;
    return churn_choose_type(profile, VKCHURN_FOR_UPLOAD, UINT32_MAX);
}

int churn_role_heap(const churn_profile *profile, churn_role role) {
    static const churn_residency residencies[CHURN_ROLES] = {
        [CHURN_ROLE_VRAM] = CHURN_GPU, [CHURN_ROLE_BAR] = CHURN_GPU_UPLOAD, [CHURN_ROLE_HOST] = CHURN_UPLOAD};
    int type = churn_residency_type(profile, residencies[role]);
    return type < 0 ? -1 : (int)profile->types[type].heap;
}

uint32_t churn_heap_roles(const churn_profile *profile, uint32_t memory_heap) {
    uint32_t roles = 0;
    for (churn_role role = 0; role < CHURN_ROLES; role++)
        if (churn_role_heap(profile, role) == (int)memory_heap) roles |= 1U << role;
    return roles;
}

vkchurn_purpose churn_purpose_of_type(const churn_profile *profile, uint32_t memory_type) {
    uint32_t flags = profile->types[memory_type].flags;
    if (!(flags & VISIBLE) || churn_choose_type(profile, VKCHURN_FOR_GPU, UINT32_MAX) == (int)memory_type)
        return VKCHURN_FOR_GPU;
    if (flags & CACHED) return VKCHURN_FOR_READBACK;
    return flags & LOCAL ? VKCHURN_FOR_GPU_UPLOAD : VKCHURN_FOR_UPLOAD;
}
