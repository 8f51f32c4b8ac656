// Which allocator a device uses.
#ifndef CHURN_ALLOCATOR_API_H
#define CHURN_ALLOCATOR_API_H

#include "base/api.h"
#include "interface/vkchurn_allocator.h"

// Its functions and its name must outlive the device.
typedef struct {
    const vkchurn_allocator *functions;
    const char *name;        // for messages
    vkchurn_options options; // open() is given the address of this very member
} churn_allocator_desc;

// The call into an allocator that is in progress, for explaining a crash. A signal handler may read it.
typedef struct {
    const char *volatile function; // NULL between calls
    const char *volatile allocator;
    const churn_fault_sink *volatile sink; // or NULL
} churn_allocator_call;

extern churn_allocator_call churn_current_call;

#endif
