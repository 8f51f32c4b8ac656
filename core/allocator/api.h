// Which allocator a device uses.
#ifndef CHURN_ALLOCATOR_API_H
#define CHURN_ALLOCATOR_API_H

#include "base/api.h"
#include "interface/vkchurn_allocator.h"

typedef struct churn_allocator churn_allocator;

// What the memory holds that an allocator gets from malloc().
typedef enum { CHURN_HEAP_AS_IT_IS, CHURN_HEAP_OF_ZEROS, CHURN_HEAP_OF_ONES } churn_heap_fill;

// Its functions and its name must outlive the device.
typedef struct {
    const vkchurn_allocator *functions;
    const char *name;        // for messages
    vkchurn_options options; // open() is given the address of this very member
    churn_heap_fill heap_fill;
    bool never_rehearse; // nobody will read the advice of its refusals
} churn_allocator_desc;

// Sets what the allocator sees as `call_options`. The items must last until this is called again.
void churn_set_call_options(churn_allocator *allocator, const vkchurn_option *items, size_t count);
// Makes the nth vkMapMemory of the stand-in driver from now fail. 0 calls that off.
void churn_fail_next_map(churn_allocator *allocator, uint64_t n);

// The call into an allocator that is in progress, for explaining a crash. A signal handler may read it.
typedef struct {
    const char *volatile function; // NULL between calls
    const char *volatile allocator;
    const churn_fault_sink *volatile sink; // or NULL
} churn_allocator_call;

extern churn_allocator_call churn_current_call;

#endif
