#include "base/api.h"

churn_names churn_queue_names = {"graphics", "compute", "transfer", NULL};

churn_names churn_kind_names = {"allocation", "buffer", "texture",          "heap", "pool",
                                "view",       "set",    "descriptor_table", "ring", NULL};

churn_names churn_code_names = {
    [CHURN_INVALID_ARGUMENT] = "invalid_argument",
    [CHURN_INVALID_STATE] = "invalid_state",
    [CHURN_UNSUPPORTED] = "unsupported",
    [CHURN_OUT_OF_MEMORY] = "out_of_memory",
    [CHURN_BAD_PLACEMENT] = "bad_placement",
    [CHURN_ALLOCATOR_FAILED] = "allocator_failed",

    [CHURN_OUT_OF_BOUNDS] = "out_of_bounds",
    [CHURN_MISALIGNED] = "misaligned",
    [CHURN_OVERLAP] = "overlap",
    [CHURN_MISSING_USAGE] = "missing_usage",
    [CHURN_RESIDENCY_MISMATCH] = "residency_mismatch",
    [CHURN_RELEASED] = "released",
    [CHURN_IN_USE] = "in_use",
    [CHURN_MISSING_BARRIER] = "missing_barrier",
    [CHURN_WRONG_LAYOUT] = "wrong_layout",
    [CHURN_QUEUE_HAZARD] = "queue_hazard",
    [CHURN_HOST_HAZARD] = "host_hazard",
    [CHURN_ALIAS_HAZARD] = "alias_hazard",
    [CHURN_WRONG_OWNER] = "wrong_owner",
    [CHURN_UNDEFINED_CONTENTS] = "undefined_contents",
    [CHURN_MISSING_FLUSH] = "missing_flush",
    [CHURN_MISSING_INVALIDATE] = "missing_invalidate",
    [CHURN_STRAY_WRITE] = "stray_write",
    [CHURN_STALE_MAPPING] = "stale_mapping",
    [CHURN_STALE_DESCRIPTOR] = "stale_descriptor",
    [CHURN_PASS_ENDED_EARLY] = "pass_ended_early",
    [CHURN_NOT_READY] = "not_ready",
    [CHURN_CORRUPTED] = "corrupted",
    [CHURN_DEVICE_LOST] = "device_lost",
    [CHURN_VALIDATION] = "validation",
    [CHURN_NO_DEVICE] = "no_device",
    NULL,
};

churn_names churn_cause_names = {
    [CHURN_NO_CAUSE] = "none",
    [CHURN_FRAGMENTED] = "fragmented",
    [CHURN_EXHAUSTED] = "exhausted",
    [CHURN_ALLOCATION_COUNT] = "allocation_count",
    [CHURN_TOO_LARGE] = "too_large",
    [CHURN_BACKING] = "backing",
    [CHURN_HOST] = "host",
    [CHURN_CAUSE_OVERLAP] = "overlap",
    [CHURN_CAUSE_MISALIGNED] = "misaligned",
    [CHURN_CAUSE_OUT_OF_BOUNDS] = "out_of_bounds",
    [CHURN_CAUSE_MEMORY_TYPE] = "memory_type",
    [CHURN_CAUSE_GRANULARITY] = "granularity",
    [CHURN_CAUSE_ATOM] = "atom",
    [CHURN_CAUSE_FREED_BLOCK] = "freed_block",
    [CHURN_CAUSE_PASS_LIMIT] = "pass_limit",
    [CHURN_CAUSE_ENDLESS] = "endless",
    [CHURN_CAUSE_LEAK] = "leak",
    NULL,
};
