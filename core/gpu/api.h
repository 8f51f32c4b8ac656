// The Vulkan device, its texel formats, and the pattern and checksum that its shaders compute.
#ifndef CHURN_GPU_API_H
#define CHURN_GPU_API_H

#include "profile/api.h"

// A Vulkan device is slow to open, so scenarios share one.
typedef struct churn_gpu churn_gpu;

typedef struct {
    char name[256];
    const char *type;    // "discrete", "integrated", "virtual", "cpu" or "other"
    const char *lacking; // what makes it unusable, or NULL
    char driver[512], api_version[32];
    uint32_t index;
    bool sparse; // it has sparse residency for buffers and 2D images
    struct {
        uint32_t family, index;
    } queues[CHURN_QUEUES];
    churn_profile memory;
} churn_gpu_info;

typedef struct {
    const char *select; // an index or part of a name; NULL takes the most capable
    bool validate;      // Khronos's layer with synchronization validation; a missing layer is a fault
} churn_gpu_desc;

bool churn_gpu_list(churn_gpu_info *infos, uint32_t capacity, uint32_t *count, churn_fault *fault);
churn_gpu *churn_gpu_open(const churn_gpu_desc *desc, churn_fault *fault);
// The gpu lives on until its last device is closed.
void churn_gpu_close(churn_gpu *gpu);
const churn_gpu_info *churn_gpu_describe(const churn_gpu *gpu);
bool churn_gpu_lost(const churn_gpu *gpu);
// Whether a message of the validation layer says that its core and synchronization checks are on.
bool churn_validation_says_it_is_on(const char *message);
// Whether the installed layer understands timeline semaphores. It is false before any gpu has been opened.
bool churn_validation_follows_timelines(void);

// ---- Formats ----

typedef uint32_t churn_format; // 0 is none
churn_format churn_find_format(const char *name);
// NULL past the last format.
const char *churn_format_name(churn_format format);

typedef struct {
    uint32_t block_bytes, block_width, block_height;
    bool compressed, depth, stencil;
} churn_format_info;
churn_format_info churn_describe_format(churn_format format);

typedef enum { CHURN_ASPECT_COLOR, CHURN_ASPECT_DEPTH, CHURN_ASPECT_STENCIL } churn_aspect;
extern churn_names churn_aspect_names;

// ---- Contents ----

uint32_t churn_checksum(const void *bytes, uint64_t size);
void churn_pattern(uint64_t seed, void *bytes, uint64_t size);

#endif
