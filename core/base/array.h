// Growable arrays. A zeroed array is empty. Reserving room is a separate step from appending, so that a
// caller can get all its memory before it changes anything.
#ifndef CHURN_BASE_ARRAY_H
#define CHURN_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

// Makes room for `extra` more items; false if the host is out of memory.
#define array_reserve(array, extra)                                                                          \
    ((array)->capacity - (array)->count >= (size_t)(extra) ||                                                \
     churn_array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra),                         \
                      sizeof *(array)->items))

// Appends an item in room that was reserved, and gives its address.
#define array_next(array) (&(array)->items[(array)->count++])

#define array_push(array, ...) (array_reserve(array, 1) && (*array_next(array) = (__VA_ARGS__), true))

#define array_drop_first(array, dropped)                                                                     \
    churn_array_drop_first((array)->items, &(array)->count, dropped, sizeof *(array)->items)

#define array_free(array)                                                                                    \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof *(fixed))

// `items` is the address of a pointer of any type.
bool churn_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
void churn_array_drop_first(void *items, size_t *count, size_t dropped, size_t item_size);

#endif
