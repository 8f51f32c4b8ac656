// What the layer keeps of a command buffer: a list of *steps*, in the order of its commands.
#ifndef CHURN_LAYER_COMMANDS_STEPS_H
#define CHURN_LAYER_COMMANDS_STEPS_H

#include "reflect/reach.h"

// Each comment says what `handle` is, where that is not plain.
typedef enum {
    STEP_BUFFER = 1,
    STEP_IMAGE,
    STEP_INDICES,     // a buffer. `stride` is the size of one index
    STEP_BY_INDEX,    // a vertex buffer, with a row for each index of the latest STEP_INDICES
    STEP_DESCRIPTORS, // a set, which is looked at when the work is submitted. `stride` is the binding, and
                      // `count` the element or ANY_ELEMENT
    STEP_BY_ADDRESS,  // none: any buffer whose device address the application knows
    STEP_UNKNOWN,     // none: the command may touch anything
    STEP_SET_EVENT,
    STEP_RESET_EVENT,
    STEP_WAIT_EVENT,
    STEP_QUERY, // a query pool. The query `offset` becomes available
} step_kind;

typedef struct {
    uint64_t handle;
    // The bytes are `count` rows of `size`, which start `stride` apart. They stop at `limit`, and at the
    // resource's end. A size of 0 stands for a use of the resource that touches no bytes.
    uint64_t offset, size, limit;
    uint32_t stride, count;
    const char *command;
    uint32_t site;
    uint8_t kind, certainty;
    bool writes;
} step;

typedef ARRAY(step) step_list;

// One row of a buffer.
static inline step bytes_step(VkBuffer buffer, uint64_t offset, uint64_t size, bool writes, certainty level) {
    return (step){.kind = STEP_BUFFER,
                  .handle = (uint64_t)buffer,
                  .offset = offset,
                  .size = size,
                  .limit = UINT64_MAX,
                  .count = 1,
                  .writes = writes,
                  .certainty = (uint8_t)level};
}

static inline certainty at_most(certainty level, certainty ceiling) {
    return level < ceiling ? level : ceiling;
}

#endif
