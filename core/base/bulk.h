// Copies that may be large.
#ifndef CHURN_BASE_BULK_H
#define CHURN_BASE_BULK_H

#include <stddef.h>

// Below this, starting a thread costs more than it saves.
enum { BULK_SHARED_FROM = 4 << 20 };

// As memcpy. One core cannot use all of the memory's bandwidth, so a large copy is shared with a second.
void churn_bulk_copy(void *to, const void *from, size_t size);

#endif
