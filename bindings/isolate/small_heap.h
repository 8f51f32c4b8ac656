// Memory for one Lua state. Small blocks are cut from chunks, and kept for reuse in a list for each size.
//
// A scenario's state makes and frees thousands of them before its first line runs, and with malloc that
// took a fifth of a small scenario's time.
#ifndef CHURN_BINDINGS_ISOLATE_SMALL_HEAP_H
#define CHURN_BINDINGS_ISOLATE_SMALL_HEAP_H

#include <stddef.h>

enum { SMALL_HEAP_STEP = _Alignof(max_align_t), SMALL_HEAP_SIZES = 32 };

typedef struct small_link {
    struct small_link *next;
} small_link;

// A zeroed heap is empty.
typedef struct {
    small_link *freed[SMALL_HEAP_SIZES]; // by size, in steps
    small_link *chunks;
    size_t left_in_chunk; // of the newest
} small_heap;

// As realloc, but it must be told the old size, which is 0 if `old` is NULL. A size of 0 frees.
void *small_heap_resize(small_heap *heap, void *old, size_t old_size, size_t size);
// Call it once all blocks have been freed.
void small_heap_close(small_heap *heap);

#endif
