#include "mirror/stacks.h"

#include "base/math.h"

#include <string.h>

uint32_t churn_clean_stack(crash_frame stack[MAX_CRASH_FRAMES], uint32_t depth) {
    depth = (uint32_t)min_u64(depth, MAX_CRASH_FRAMES);
    for (crash_frame *frame = stack; frame < stack + depth; frame++) {
        END_TEXT(frame->symbol);
        END_TEXT(frame->place);
        // What lies beyond is the C library's start, which is the same in every stack.
        if (strcmp(frame->symbol, "main") == 0) return (uint32_t)(frame - stack) + 1;
    }
    return depth;
}
