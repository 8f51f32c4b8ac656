// Non-coherent memory, played on coherent memory. The application is given a copy in place of the real
// mapping, as if it were the CPU's cache, and bytes cross over only in a flush or an invalidate.
#ifndef CHURN_LAYER_SHADOW_H
#define CHURN_LAYER_SHADOW_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t size;
    char *real;
    char *cache;    // what the application reads and writes
    char *synced;   // the cache as of its last flush or invalidate, so a difference is a write
    bool *from_cpu; // for each word: the CPU wrote what `synced` holds
} shadow;

// [begin, end) of a block.
typedef struct {
    uint64_t begin, end;
} byte_range;

// False if the host is out of memory. Only this call needs the layer's lock.
bool shadow_create(shadow *self, void *real, uint64_t size);
// It may be zeroed.
void shadow_destroy(shadow *self);

void shadow_flush(const shadow *self, byte_range range);
void shadow_invalidate(const shadow *self, byte_range range);
// The first run of bytes that were written and not flushed. It is empty if there is none.
byte_range shadow_find_unflushed(const shadow *self, byte_range range);

#endif
