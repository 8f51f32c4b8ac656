#include "allocator/heap_fill.h"

#include <malloc.h>

// glibc does not fill a chunk that comes from its per-thread cache. So the cache is held empty during a call.
enum { CACHED_SIZES = 64, CHUNKS_OF_A_SIZE = 7, SMALLEST_CHUNK = 24, SIZE_STEP = 16 };

static void *cached_chunks[CACHED_SIZES * CHUNKS_OF_A_SIZE];
static size_t held;
static churn_heap_fill current_fill;

churn_heap_fill churn_set_heap_fill(churn_heap_fill fill) {
    // malloc() writes the complement of the low byte, unless the whole value is 0.
    static const int perturb[] = {[CHURN_HEAP_OF_ZEROS] = 0xff, [CHURN_HEAP_OF_ONES] = 0x100};
    churn_heap_fill replaced = current_fill;
    if (fill != replaced) mallopt(M_PERTURB, perturb[fill]);
    current_fill = fill;
    return replaced;
}

void churn_begin_heap_fill(churn_heap_fill fill) {
    // Another malloc(), such as ASan's, refuses the setting, and would only be slowed down.
    bool is_glibc = mallopt(M_PERTURB, 0) == 1;
    for (; is_glibc && held < sizeof cached_chunks / sizeof *cached_chunks; held++)
        cached_chunks[held] = malloc(SMALLEST_CHUNK + held / CHUNKS_OF_A_SIZE * SIZE_STEP);
    churn_set_heap_fill(fill);
}

void churn_end_heap_fill(void) {
    churn_set_heap_fill(CHURN_HEAP_AS_IT_IS);
    while (held)
        free(cached_chunks[--held]);
}
