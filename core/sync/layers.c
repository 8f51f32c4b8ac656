#include "sync/layers.h"

// Whether all that is ordered after `later` is also ordered after `earlier`, if both are to the same bytes.
static bool stands_for(const span_value *later, const span_value *earlier) {
    const write_state *own = &later->write, *other = &earlier->write;
    return later->access.queue == earlier->access.queue && later->access.type == earlier->access.type &&
           later->access.command_number >= earlier->access.command_number &&
           later->was_read == earlier->was_read && !(own->visible_to & ~other->visible_to) &&
           !(own->available_stages & ~other->available_stages) &&
           (!own->available_stages || own->as_of >= other->as_of);
}

// Each row of each tile of a texture counts as an access to all of its memory. If every one were kept, the
// layers would take quadratic time to search, so an access that stands for another replaces it.
bool churn_stack_add(journal *changes, access_stack *stack, byte_range bytes, const span_value *access) {
    if (bytes.begin == bytes.end) return true;
    access_layer **link = &stack->first;
    for (; *link; link = &(*link)->next) {
        const span *there = first_span(&(*link)->accesses, bytes);
        if (!there) break;
        if (there->node.key != bytes.begin || there->end != bytes.end) continue;
        if (stands_for(&there->value, access)) return true;
        if (stands_for(access, &there->value)) break;
    }
    if (!*link && !(*link = calloc(1, sizeof **link))) return false;
    return churn_assign_span(changes, &(*link)->accesses, bytes, access);
}

const span_map *churn_stack_find(const access_stack *stack, uint32_t key) {
    static const span_map empty;
    FOR_EACH_LAYER(layer, *stack) {
        if (layer->key == key) return &layer->accesses;
    }
    return &empty;
}

span_map *churn_stack_map(access_stack *stack, uint32_t key) {
    access_layer **link = &stack->first;
    while (*link && (*link)->key < key)
        link = &(*link)->next;
    if (*link && (*link)->key == key) return &(*link)->accesses;
    access_layer *added = malloc(sizeof *added);
    if (!added) return NULL;
    *added = (access_layer){.key = key, .next = *link};
    *link = added;
    return &added->accesses;
}

bool churn_stack_erase(journal *changes, const access_stack *stack, byte_range bytes) {
    FOR_EACH_LAYER(layer, *stack) {
        if (!erase_spans(changes, &layer->accesses, bytes)) return false;
    }
    return true;
}

void churn_stack_free(access_stack *stack) {
    for (access_layer *layer; (layer = stack->first);) {
        stack->first = layer->next;
        churn_span_map_free(&layer->accesses);
        free(layer);
    }
}
