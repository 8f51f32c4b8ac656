// Host memory for the layer's own records.
//
// Most calls that the layer follows cannot return an error, and a record that went missing could turn into a
// false fault. So the process ends, and says why.
#ifndef CHURN_LAYER_NEED_H
#define CHURN_LAYER_NEED_H

#include "base/array.h"

#include <stdio.h>
#include <unistd.h>

static inline void need(bool has_memory) {
    if (has_memory) return;
    fputs("vkchurn: the layer is out of host memory, and cannot follow the program any further\n", stderr);
    _exit(EXIT_FAILURE);
}

static inline void *need_zeroed(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    need(memory);
    return memory;
}

#define append(array, ...) need(array_push(array, __VA_ARGS__))

#define FOR_EACH(type, each, array)                                                                          \
    for (type *each = (array).items; each && each < (array).items + (array).count; each++)

// For an array of pointers, none of which is NULL.
#define FOR_EACH_POINTER(type, each, array)                                                                  \
    for (type **each##_at = (array).items, *each;                                                            \
         each##_at && each##_at < (array).items + (array).count && (each = *each##_at); each##_at++)

#endif
