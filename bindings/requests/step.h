// A run's requests and frees in the form that log.c writes and player.c repeats. The form lasts for one
// command only, so it may change freely.
#ifndef CHURN_BINDINGS_REQUESTS_STEP_H
#define CHURN_BINDINGS_REQUESTS_STEP_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STEP_REQUEST,
    STEP_FREE,
    STEP_FRAME,
    STEP_CALL, // any other call that matters, which the Lua side keeps and repeats
} step_type;

typedef struct {
    uint64_t size;
    uint32_t slot;  // of the object's handle, which pairs a free with its request
    uint32_t name;  // one more than its offset among the names, or 0
    uint32_t class; // requests of one class always go to the same pool
    uint8_t type, residency, alignment_log2;
    bool image : 1, dedicated : 1, pinned : 1, spill : 1;
} step;

#endif
