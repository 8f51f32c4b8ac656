#include "churn.h"

const char *const churn_queue_names[] = {"graphics", "compute", "transfer", NULL};
const char *const churn_residency_names[] = {"gpu", "upload", "gpu_upload", "readback", NULL};
const char *const churn_kind_names[] = {"allocation", "buffer", "texture", "heap", "pool",
                                        "view",       "set",    "ring",    NULL};
const char *const churn_usage_names[] = {
    "vertex",       "index",   "indirect",         "uniform",          "texel", "storage", "transfer_src",
    "transfer_dst", "sampled", "color_attachment", "depth_attachment", NULL};
const char *const churn_access_names[] = {"transfer_read", "transfer_write", "shader_read", "shader_write",
                                          "attachment",    "host_read",      NULL};
const char *const churn_layout_names[] = {
    "undefined", "general", "transfer_src", "transfer_dst", "shader_read", "attachment", NULL};
const char *const churn_memory_flag_names[] = {"device_local", "host_visible", "host_coherent",
                                               "host_cached",  "reserved",     NULL};
const char *const churn_cause_names[] = {
    "fragmented", "exhausted", "allocation_count", "too_large", "backing", "host", NULL};
const char *const churn_aspect_names[] = {"color", "depth", "stencil", NULL};
const char *const churn_view_type_names[] = {"1d", "1d_array", "2d",         "2d_array",
                                             "3d", "cube",     "cube_array", NULL};
const char *const churn_strategy_names[] = {"balanced", "fast", "full", "all", NULL};
const char *const churn_move_event_names[] = {"prepare_move", "moving", "moved", NULL};

const char *const churn_code_names[] = {
    [CHURN_INVALID_ARGUMENT] = "invalid_argument",
    [CHURN_INVALID_STATE] = "invalid_state",
    [CHURN_UNSUPPORTED] = "unsupported",
    [CHURN_OUT_OF_MEMORY] = "out_of_memory",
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
    [CHURN_STALE_DESCRIPTOR] = "stale_descriptor",
    [CHURN_PASS_ENDED_EARLY] = "pass_ended_early",
    [CHURN_NOT_READY] = "not_ready",
    [CHURN_CORRUPTED] = "corrupted",
    [CHURN_DEVICE_LOST] = "device_lost",
    [CHURN_VALIDATION] = "validation",
    [CHURN_NO_DEVICE] = "no_device",
    NULL,
};
