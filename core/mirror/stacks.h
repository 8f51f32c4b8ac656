// Takes text and stacks out of the shared page. The page is the application's to overwrite, so no text in it
// is trusted to end, and no count to be in range.
#ifndef CHURN_MIRROR_STACKS_H
#define CHURN_MIRROR_STACKS_H

#include "mirror/crash_report.h"

#include <stdio.h>

#define COPY_TEXT(to, from) snprintf(to, sizeof(to), "%.*s", (int)sizeof(from) - 1, from)
#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

// Ends each text of a stack that was copied from the page. Gives the depth to show.
uint32_t churn_clean_stack(crash_frame stack[MAX_CRASH_FRAMES], uint32_t depth);

#endif
