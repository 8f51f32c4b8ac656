#include "ledger/size_classes.h"

#include <stdlib.h>

static int highest_bit(uint64_t size) {
    return 63 - __builtin_clzll(size);
}

// The bits that follow the highest one choose the class.
static size_class *class_in(size_doubling *doubling, uint64_t size) {
    return &doubling->classes[(size << CLASS_BITS >> highest_bit(size)) - CLASSES_IN_A_DOUBLING];
}

bool churn_size_classes_add(size_classes *sizes, uint64_t size) {
    size_doubling **doubling = &sizes->doublings[highest_bit(size)];
    if (!*doubling) *doubling = calloc(1, sizeof **doubling);
    if (!*doubling) return false;
    size_class *class = class_in(*doubling, size), *all = &(*doubling)->all;
    *class = (size_class){class->count + 1, class->bytes + size};
    *all = (size_class){all->count + 1, all->bytes + size};
    return true;
}

void churn_size_classes_remove(size_classes *sizes, uint64_t size) {
    size_doubling *doubling = sizes->doublings[highest_bit(size)];
    size_class *class = class_in(doubling, size), *all = &doubling->all;
    *class = (size_class){class->count - 1, class->bytes - size};
    *all = (size_class){all->count - 1, all->bytes - size};
}

void churn_size_classes_free(size_classes *sizes) {
    for (int i = 0; i < DOUBLINGS; i++)
        free(sizes->doublings[i]);
}
