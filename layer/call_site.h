// Which line of the application is calling.
#ifndef CHURN_LAYER_CALL_SITE_H
#define CHURN_LAYER_CALL_SITE_H

#include <stdint.h>

// Where a function will go on once its callee returns, and its stack pointer at the call.
typedef struct {
    uintptr_t return_address;
    const char *stack;
} stack_frame;

// The frame of the caller of the function that uses this macro.
#define CALLER ((stack_frame){(uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()})

// Tells call stacks apart, and is the same for one stack in every run of a program. It is 0 if the stack is
// not known.
uint64_t hash_of_stack(void);

// All others give the number by which vkchurn knows the site.

// The nearest caller that is no wrapper; 0 if that has no symbol. It takes the lock
// itself, and only the first time that a thread calls from there.
uint32_t site_without_lock(stack_frame caller);

// The rest need the lock. This one gives the same.
uint32_t site_of_caller(stack_frame caller);
// A site that is named after a resource's usage, for programs without symbols, such as "sampled image".
// `usage` is Vulkan's.
uint32_t site_of_buffer_usage(uint32_t usage);
uint32_t site_of_image_usage(uint32_t usage);

#endif
