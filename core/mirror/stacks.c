#include "mirror/stacks.h"

#include "base/math.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The application's process could not do this in a signal handler, as the demangler allocates.
static void demangle_symbol(crash_frame *frame) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    if (!library) return;
    char *(*demangle)(const char *, char *, size_t *, int *);
    *(void **)&demangle = dlsym(library, "__cxa_demangle");
    char *name = demangle(frame->symbol, NULL, NULL, &(int){0});
    if (name) snprintf(frame->symbol, sizeof frame->symbol, "%s", name);
    free(name);
    dlclose(library);
}

uint32_t churn_clean_stack(crash_frame stack[MAX_CRASH_FRAMES], uint32_t depth) {
    depth = (uint32_t)min_u64(depth, MAX_CRASH_FRAMES);
    for (crash_frame *frame = stack; frame < stack + depth; frame++) {
        END_TEXT(frame->symbol);
        END_TEXT(frame->place);
        if (strncmp(frame->symbol, "_Z", 2) == 0) demangle_symbol(frame);
        // What lies beyond is the C library's start, which is the same in every stack.
        if (strcmp(frame->symbol, "main") == 0) return (uint32_t)(frame - stack) + 1;
    }
    return depth;
}
