// A set of accesses that may overlap. The spans of one map cannot, so this is a stack of maps, and each
// access goes into the first in which its bytes are unused. These layers have nothing to do with a texture's.
#ifndef CHURN_SYNC_LAYERS_H
#define CHURN_SYNC_LAYERS_H

#include "sync/spans.h"

typedef struct access_layer {
    span_map accesses;
    uint32_t key; // in a stack that is sorted by keys
    struct access_layer *next;
} access_layer;

// A zeroed stack is empty.
typedef struct {
    access_layer *first;
} access_stack;

#define FOR_EACH_LAYER(layer, stack)                                                                         \
    for (access_layer *layer = (stack).first; (layer); (layer) = (layer)->next)

// The map with this key, in a stack that is sorted by keys. If there is none, the first function gives an
// empty one, and the second adds one, or gives NULL if the host is out of memory.
const span_map *churn_stack_find(const access_stack *stack, uint32_t key);
span_map *churn_stack_map(access_stack *stack, uint32_t key);

// These two are false if the host is out of memory.
bool churn_stack_add(journal *changes, access_stack *stack, byte_range bytes, const span_value *access);
bool churn_stack_erase(journal *changes, const access_stack *stack, byte_range bytes);

void churn_stack_free(access_stack *stack);

#endif
