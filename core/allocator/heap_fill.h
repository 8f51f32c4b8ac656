// Decides what an allocator finds in the memory that it gets from malloc() and new. If its answers change
// with that, it reads memory that it has not initialized. This takes glibc, and does nothing under ASan.
#ifndef CHURN_ALLOCATOR_HEAP_FILL_H
#define CHURN_ALLOCATOR_HEAP_FILL_H

#include "allocator/api.h"

// These two enclose a call into the allocator.
void churn_begin_heap_fill(churn_heap_fill fill);
void churn_end_heap_fill(void);
// Changes the fill within such a call, and gives the one that it replaces.
churn_heap_fill churn_set_heap_fill(churn_heap_fill fill);

#endif
