// How many allocations of about each size a pool holds, so that it can be repacked on paper without a look at
// each of them.
#ifndef CHURN_LEDGER_SIZE_CLASSES_H
#define CHURN_LEDGER_SIZE_CLASSES_H

#include "base/api.h"

// Each doubling of size has this many classes, so the sizes in one differ by at most 3%.
enum { CLASS_BITS = 5, CLASSES_IN_A_DOUBLING = 1 << CLASS_BITS, DOUBLINGS = 49 };

typedef struct {
    uint64_t count, bytes;
} size_class;

typedef struct {
    size_class all, classes[CLASSES_IN_A_DOUBLING];
} size_doubling;

// A zeroed one is empty. Sizes are from 1 to CHURN_MAX_SIZE.
typedef struct {
    size_doubling *doublings[DOUBLINGS]; // by the sizes' highest bit; NULL until one is added
} size_classes;

// False, with nothing changed, if the host is out of memory.
bool churn_size_classes_add(size_classes *sizes, uint64_t size);
void churn_size_classes_remove(size_classes *sizes, uint64_t size);
void churn_size_classes_free(size_classes *sizes);

#endif
