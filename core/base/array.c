#include "base/array.h"

#include <stdint.h>
#include <string.h>

bool churn_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = *capacity < 4 ? 4 : *capacity + *capacity / 2;
    if (grown < needed) grown = needed;
    if (grown > SIZE_MAX / item_size) return false;

    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = realloc(memory, grown * item_size);
    if (!memory) return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

void churn_array_drop_first(void *items, size_t *count, size_t dropped, size_t item_size) {
    *count -= dropped;
    if (dropped) memmove(items, (char *)items + dropped * item_size, *count * item_size);
}
