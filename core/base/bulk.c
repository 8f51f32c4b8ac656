#include "base/bulk.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    void *to;
    const void *from;
    size_t size;
} share;

static void *copy_share(void *argument) {
    const share *part = argument;
    memcpy(part->to, part->from, part->size);
    return NULL;
}

void churn_bulk_copy(void *to, const void *from, size_t size) {
    size_t half = size / 2;
    share rest = {(char *)to + half, (const char *)from + half, size - half};
    pthread_t helper;
    if (size < BULK_SHARED_FROM || pthread_create(&helper, NULL, copy_share, &rest) != 0) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, half);
    pthread_join(helper, NULL);
}
