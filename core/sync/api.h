// The words that a script writes barriers in: accesses, stages and image layouts.
#ifndef CHURN_SYNC_API_H
#define CHURN_SYNC_API_H

#include "base/api.h"

typedef enum {
    CHURN_TRANSFER_READ = 1 << 0,
    CHURN_TRANSFER_WRITE = 1 << 1,
    CHURN_SHADER_READ = 1 << 2,
    CHURN_SHADER_WRITE = 1 << 3,
    CHURN_ATTACHMENT = 1 << 4, // reads and writes of colour, depth and stencil; it includes CHURN_DEPTH_READ
    CHURN_HOST_READ = 1 << 5,
    CHURN_VERTEX_READ = 1 << 6,
    CHURN_INDEX_READ = 1 << 7,
    CHURN_INDIRECT_READ = 1 << 8,
    CHURN_DEPTH_READ = 1 << 9,

    CHURN_GPU_READS = CHURN_TRANSFER_READ | CHURN_SHADER_READ | CHURN_VERTEX_READ | CHURN_INDEX_READ |
                      CHURN_INDIRECT_READ | CHURN_DEPTH_READ,
    CHURN_GPU_WRITES = CHURN_TRANSFER_WRITE | CHURN_SHADER_WRITE | CHURN_ATTACHMENT,
} churn_access;
extern churn_names churn_access_names;

typedef enum {
    CHURN_STAGE_INDIRECT = 1 << 0,
    CHURN_STAGE_VERTEX_INPUT = 1 << 1,
    CHURN_STAGE_VERTEX = 1 << 2,
    CHURN_STAGE_FRAGMENT = 1 << 3,
    CHURN_STAGE_ATTACHMENT = 1 << 4, // the early and late fragment tests, and colour output
    CHURN_STAGE_COMPUTE = 1 << 5,
    CHURN_STAGE_TRANSFER = 1 << 6,
    CHURN_STAGE_HOST = 1 << 7,
    CHURN_STAGE_ALL = 1 << 8,

    CHURN_SHADER_STAGES = CHURN_STAGE_VERTEX | CHURN_STAGE_FRAGMENT | CHURN_STAGE_COMPUTE,
} churn_pipeline_stage;
extern churn_names churn_stage_names;

// The accesses that any of these stages can do.
uint32_t churn_accesses_of(uint32_t stages);

// One side of a barrier.
typedef struct {
    uint32_t accesses; // a mask of churn_access
    uint32_t stages;   // a mask of churn_pipeline_stage. In a description, 0 is all that can do the accesses
} churn_scope;

typedef enum {
    CHURN_LAYOUT_UNDEFINED,
    CHURN_LAYOUT_GENERAL,
    CHURN_LAYOUT_TRANSFER_SRC,
    CHURN_LAYOUT_TRANSFER_DST,
    CHURN_LAYOUT_SHADER_READ,
    CHURN_LAYOUT_ATTACHMENT,
    CHURN_LAYOUT_DEPTH_READ,
} churn_layout;
extern churn_names churn_layout_names;

// Which half of a queue family ownership transfer a barrier is.
typedef enum { CHURN_NO_HANDOVER, CHURN_RELEASE, CHURN_ACQUIRE } churn_handover;

#endif
