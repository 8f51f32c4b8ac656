// Vulkan's pipeline stages and access types, and which of them a barrier's two scopes include.
#ifndef CHURN_SYNC_SCOPE_H
#define CHURN_SYNC_SCOPE_H

#include "sync/api.h"

// The graphics stages come first, in their logical order.
typedef enum {
    STAGE_INDIRECT,
    STAGE_VERTEX_INPUT,
    STAGE_VERTEX_SHADER,
    STAGE_EARLY_TESTS,
    STAGE_FRAGMENT_SHADER,
    STAGE_LATE_TESTS,
    STAGE_COLOR_OUTPUT,
    STAGE_COMPUTE_SHADER,
    STAGE_TRANSFER,
    STAGE_BOTTOM_OF_PIPE, // only "all" includes it, and every layout change or handover comes before it
    STAGE_BARRIER_WRITES, // only "all" includes it, and every layout change or handover waits in it
    GPU_STAGES,
} gpu_stage;

// A pair of a stage and an access, as in synchronization2.
typedef enum {
    ACCESS_INDIRECT_READ,
    ACCESS_INDEX_READ,
    ACCESS_VERTEX_ATTRIBUTE_READ,
    ACCESS_VERTEX_SHADER_READ,
    ACCESS_FRAGMENT_SHADER_READ,
    ACCESS_COMPUTE_SHADER_READ,
    ACCESS_DEPTH_READ,
    ACCESS_TRANSFER_READ,

    ACCESS_COMPUTE_SHADER_WRITE,
    ACCESS_COLOR_WRITE,
    ACCESS_DEPTH_WRITE,
    ACCESS_TRANSFER_WRITE,

    // Barriers do these three. They count as writes, and belong to no stage.
    ACCESS_LAYOUT_CHANGE,
    ACCESS_RELEASE,
    ACCESS_ACQUIRE,

    // These are kept by page, and not in a history's bytes; see pages.h.
    ACCESS_BIND,
    ACCESS_UNBIND,

    // These only appear in messages.
    ACCESS_BARRIER,
    ACCESS_ALIAS,
    ACCESS_HOST_WRITE,
} access_type;

enum {
    READ_TYPES = ACCESS_COMPUTE_SHADER_WRITE,
    COMMAND_ACCESS_TYPES = ACCESS_LAYOUT_CHANGE,
    WRITE_TYPES = COMMAND_ACCESS_TYPES - READ_TYPES,
};

typedef struct {
    const char *name;
    churn_scope scope;                 // the narrowest that includes it
    gpu_stage first_stage, last_stage; // they differ for depth, which both fragment tests access
} access_facts;

extern const access_facts churn_access_facts[];

static inline bool is_read(access_type type) {
    return (int)type < READ_TYPES;
}

// A write by a command, and not by a barrier.
static inline bool is_command_write(access_type type) {
    return !is_read(type) && (int)type < COMMAND_ACCESS_TYPES;
}

// The type of one access in one of the stages that can do it. It is not for CHURN_ATTACHMENT, which has
// several.
access_type churn_access_type(churn_access access, churn_pipeline_stage stage);

// The stages that can do any of these accesses.
uint32_t churn_stages_of(uint32_t accesses);
// The stages that a queue has, with "host" and "all".
uint32_t churn_queue_stages(churn_queue queue);
// Fills in stages that were left out, and drops the stages and accesses that the queue lacks.
churn_scope churn_scope_on_queue(churn_scope scope, churn_queue queue);

static inline churn_scope scope_union(churn_scope a, churn_scope b) {
    return (churn_scope){a.accesses | b.accesses, a.stages | b.stages};
}

#define FULL_SCOPE ((churn_scope){CHURN_GPU_READS | CHURN_GPU_WRITES, CHURN_STAGE_ALL})

// Masks of gpu_stage. A first scope includes the logically earlier stages, and a second scope the later ones.
uint32_t churn_first_scope_stages(churn_scope from);
uint32_t churn_second_scope_stages(churn_scope to);
// A mask of access_type. An access scope has only the stages that it names.
uint32_t churn_scope_access_types(churn_scope scope);

// Loops over the numbers of a mask's set bits.
#define FOR_EACH_BIT(bit, mask)                                                                              \
    for (uint32_t bit##_rest = (mask), bit;                                                                  \
         bit##_rest && ((bit) = (uint32_t)__builtin_ctz(bit##_rest), true); bit##_rest &= bit##_rest - 1)

#endif
