#include "sync/scope.h"

#define BIT(number) (1U << (number))
// The stages from one to another, with both.
#define STAGES(first, last) (2 * BIT(last) - BIT(first))

#define FACTS(name, access, stage, first_stage, last_stage)                                                  \
    { name, {CHURN_##access, CHURN_STAGE_##stage}, STAGE_##first_stage, STAGE_##last_stage }

const access_facts churn_access_facts[] = {
    [ACCESS_INDIRECT_READ] = FACTS("indirect_read", INDIRECT_READ, INDIRECT, INDIRECT, INDIRECT),
    [ACCESS_INDEX_READ] = FACTS("index_read", INDEX_READ, VERTEX_INPUT, VERTEX_INPUT, VERTEX_INPUT),
    [ACCESS_VERTEX_ATTRIBUTE_READ] =
        FACTS("vertex_read", VERTEX_READ, VERTEX_INPUT, VERTEX_INPUT, VERTEX_INPUT),
    [ACCESS_VERTEX_SHADER_READ] = FACTS("shader_read", SHADER_READ, VERTEX, VERTEX_SHADER, VERTEX_SHADER),
    [ACCESS_FRAGMENT_SHADER_READ] =
        FACTS("shader_read", SHADER_READ, FRAGMENT, FRAGMENT_SHADER, FRAGMENT_SHADER),
    [ACCESS_COMPUTE_SHADER_READ] = FACTS("shader_read", SHADER_READ, COMPUTE, COMPUTE_SHADER, COMPUTE_SHADER),
    [ACCESS_DEPTH_READ] = FACTS("depth_read", DEPTH_READ, ATTACHMENT, EARLY_TESTS, LATE_TESTS),
    [ACCESS_TRANSFER_READ] = FACTS("transfer_read", TRANSFER_READ, TRANSFER, TRANSFER, TRANSFER),
    [ACCESS_COMPUTE_SHADER_WRITE] =
        FACTS("shader_write", SHADER_WRITE, COMPUTE, COMPUTE_SHADER, COMPUTE_SHADER),
    [ACCESS_COLOR_WRITE] = FACTS("attachment", ATTACHMENT, ATTACHMENT, COLOR_OUTPUT, COLOR_OUTPUT),
    [ACCESS_DEPTH_WRITE] = FACTS("attachment", ATTACHMENT, ATTACHMENT, EARLY_TESTS, LATE_TESTS),
    [ACCESS_TRANSFER_WRITE] = FACTS("transfer_write", TRANSFER_WRITE, TRANSFER, TRANSFER, TRANSFER),
    [ACCESS_LAYOUT_CHANGE] = {.name = "layout_change"},
    [ACCESS_RELEASE] = {.name = "queue_release"},
    [ACCESS_ACQUIRE] = {.name = "queue_acquire"},
    [ACCESS_BIND] = {.name = "bind"},
    [ACCESS_UNBIND] = {.name = "unbind"},
    [ACCESS_BARRIER] = {.name = "barrier"},
    [ACCESS_ALIAS] = {.name = "alias"},
    [ACCESS_HOST_WRITE] = {.name = "host_write"},
};

access_type churn_access_type(churn_access access, churn_pipeline_stage stage) {
    access_type type = 0;
    while (churn_access_facts[type].scope.accesses != access ||
           churn_access_facts[type].scope.stages != stage)
        type++;
    return type;
}

// Which accesses each stage can do, by the bit numbers of churn_pipeline_stage.
static const uint32_t accesses_of_stage[] = {
    CHURN_INDIRECT_READ,
    CHURN_VERTEX_READ | CHURN_INDEX_READ,
    CHURN_SHADER_READ | CHURN_SHADER_WRITE,
    CHURN_SHADER_READ | CHURN_SHADER_WRITE,
    CHURN_ATTACHMENT | CHURN_DEPTH_READ,
    CHURN_SHADER_READ | CHURN_SHADER_WRITE,
    CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE,
    CHURN_HOST_READ,
};

uint32_t churn_accesses_of(uint32_t stages) {
    uint32_t accesses = 0;
    FOR_EACH_BIT(stage, stages & CHURN_STAGE_ALL ? CHURN_STAGE_ALL - 1 : stages)
    accesses |= accesses_of_stage[stage];
    return accesses;
}

uint32_t churn_stages_of(uint32_t accesses) {
    uint32_t stages = 0;
    for (uint32_t stage = 0; BIT(stage) < CHURN_STAGE_ALL; stage++)
        if (accesses_of_stage[stage] & accesses) stages |= BIT(stage);
    return stages;
}

uint32_t churn_queue_stages(churn_queue queue) {
    const uint32_t of_every_queue = CHURN_STAGE_TRANSFER | CHURN_STAGE_HOST | CHURN_STAGE_ALL;
    if (queue == CHURN_TRANSFER) return of_every_queue;
    if (queue == CHURN_COMPUTE) return of_every_queue | CHURN_STAGE_INDIRECT | CHURN_STAGE_COMPUTE;
    return 2 * CHURN_STAGE_ALL - 1;
}

churn_scope churn_scope_on_queue(churn_scope scope, churn_queue queue) {
    if (!scope.stages) scope.stages = churn_stages_of(scope.accesses);
    // Vulkan's ALL_COMMANDS leaves out the host, which a script that writes "all" does not mean to.
    if (scope.accesses & CHURN_HOST_READ) scope.stages |= CHURN_STAGE_HOST;
    scope.stages &= churn_queue_stages(queue);

    uint32_t of_queue = churn_queue_stages(queue) & ~CHURN_STAGE_ALL;
    scope.accesses &= churn_accesses_of(scope.stages & CHURN_STAGE_ALL ? of_queue : scope.stages);
    return scope;
}

// What naming a stage adds to each scope, by the bit numbers of churn_pipeline_stage.
static const struct {
    uint32_t first_scope, second_scope;
} stages_included[] = {
    {BIT(STAGE_INDIRECT), STAGES(STAGE_INDIRECT, STAGE_COMPUTE_SHADER)},
    {STAGES(STAGE_INDIRECT, STAGE_VERTEX_INPUT), STAGES(STAGE_VERTEX_INPUT, STAGE_COLOR_OUTPUT)},
    {STAGES(STAGE_INDIRECT, STAGE_VERTEX_SHADER), STAGES(STAGE_VERTEX_SHADER, STAGE_COLOR_OUTPUT)},
    {STAGES(STAGE_INDIRECT, STAGE_FRAGMENT_SHADER), STAGES(STAGE_FRAGMENT_SHADER, STAGE_COLOR_OUTPUT)},
    {STAGES(STAGE_INDIRECT, STAGE_COLOR_OUTPUT), STAGES(STAGE_EARLY_TESTS, STAGE_COLOR_OUTPUT)},
    {BIT(STAGE_INDIRECT) | BIT(STAGE_COMPUTE_SHADER), BIT(STAGE_COMPUTE_SHADER)},
    {BIT(STAGE_TRANSFER), BIT(STAGE_TRANSFER)},
    {0, 0},
    {BIT(GPU_STAGES) - 1, BIT(GPU_STAGES) - 1},
};

uint32_t churn_first_scope_stages(churn_scope from) {
    uint32_t stages = 0;
    FOR_EACH_BIT(stage, from.stages) stages |= stages_included[stage].first_scope;
    return stages;
}

uint32_t churn_second_scope_stages(churn_scope to) {
    uint32_t stages = 0;
    FOR_EACH_BIT(stage, to.stages) stages |= stages_included[stage].second_scope;
    return stages;
}

uint32_t churn_scope_access_types(churn_scope scope) {
    if (!scope.accesses) return 0;
    if (scope.accesses & CHURN_ATTACHMENT) scope.accesses |= CHURN_DEPTH_READ;
    if (scope.stages & CHURN_STAGE_ALL) scope.stages = UINT32_MAX;
    uint32_t types = 0;
    for (uint32_t type = 0; type < COMMAND_ACCESS_TYPES; type++) {
        churn_scope needed = churn_access_facts[type].scope;
        if (needed.accesses & scope.accesses && needed.stages & scope.stages) types |= BIT(type);
    }
    return types;
}
