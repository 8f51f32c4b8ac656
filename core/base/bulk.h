// A memcpy for uploads and downloads, which may be hundreds of MiB.
#ifndef CHURN_BASE_BULK_H
#define CHURN_BASE_BULK_H

#include <stddef.h>

// Below this, starting a thread costs more than it saves.
enum { BULK_SHARED_FROM = 4 << 20 };

// One core cannot use all of the memory's bandwidth, so a second thread does half of a large copy.
void churn_bulk_copy(void *to, const void *from, size_t size);

#endif
