// The stack of the program's thread, as text.
#ifndef CHURN_LAYER_STACK_H
#define CHURN_LAYER_STACK_H

#include "mirror/crash_report.h"

typedef struct {
    uintptr_t addresses[MAX_CRASH_FRAMES];
    uint32_t depth;
} stack_trace;

// Call this once before the others. None of them then uses malloc, whose lock a crash may have left held.
void prepare_stacks(void);
// False under Wine, which calls Vulkan from the stack of a Windows program. Unwinding into that would crash.
bool can_unwind(void);
// It starts where the program called the layer, or where the signal that is being handled interrupted it.
// The layer's own frames are left out, so that a crash in the driver is blamed on the program's call.
stack_trace capture_stack(bool in_signal_handler);
// Gives the number of frames.
uint32_t describe_stack(const stack_trace *trace, crash_frame out[MAX_CRASH_FRAMES]);

#endif
