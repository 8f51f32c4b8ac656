#include "small_heap.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 << 10 };

static size_t steps_in(size_t size) {
    return (size + SMALL_HEAP_STEP - 1) / SMALL_HEAP_STEP;
}

// AddressSanitizer watches only what malloc gives, so under it no block counts as small.
static bool is_small(size_t size) {
#ifdef __SANITIZE_ADDRESS__
    size = SIZE_MAX / 2;
#endif
    return steps_in(size) < SMALL_HEAP_SIZES;
}

static void push(small_link **list, small_link *link) {
    link->next = *list;
    *list = link;
}

static void *take(small_heap *heap, size_t size) {
    if (!is_small(size)) return malloc(size);
    size_t steps = steps_in(size);
    small_link *reused = heap->freed[steps];
    if (reused) {
        heap->freed[steps] = reused->next;
        return reused;
    }
    // A chunk is used from its end, and its first step holds its link.
    if (heap->left_in_chunk < (steps + 1) * SMALL_HEAP_STEP) {
        small_link *chunk = malloc(CHUNK_BYTES);
        if (!chunk) return NULL;
        push(&heap->chunks, chunk);
        heap->left_in_chunk = CHUNK_BYTES;
    }
    heap->left_in_chunk -= steps * SMALL_HEAP_STEP;
    return (char *)heap->chunks + heap->left_in_chunk;
}

void *small_heap_resize(small_heap *heap, void *old, size_t old_size, size_t size) {
    if (!is_small(old_size) && !is_small(size) && size) return realloc(old, size);
    void *block = size ? take(heap, size) : NULL;
    if (!old || (size && !block)) return block;
    if (block) memcpy(block, old, old_size < size ? old_size : size);
    if (is_small(old_size)) {
        push(&heap->freed[steps_in(old_size)], old);
    } else {
        free(old);
    }
    return block;
}

void small_heap_close(small_heap *heap) {
    while (heap->chunks) {
        small_link *chunk = heap->chunks;
        heap->chunks = chunk->next;
        free(chunk);
    }
    *heap = (small_heap){0};
}
