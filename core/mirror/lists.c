// The lists that a summary needs: who used the memory at its peak, and what was never freed.
#include "mirror/channel.h"

static churn_mirrored item_of(const mirrored_name *name, uint64_t size) {
    return (churn_mirrored){name->shown.name, name->shown.site, name->shown.kind, size};
}

void churn_mirrored_list_add(mirrored_list *list, const mirrored_name *name, uint64_t size) {
    if (!array_reserve(list, 1)) return;
    churn_mirrored *added = array_next(list);
    *added = item_of(name, size);
    added->name = added->name ? strdup(added->name) : NULL;
}

void churn_mirrored_list_clear(mirrored_list *list) {
    while (list->count)
        free((char *)list->items[--list->count].name);
}

static void visit_list(const mirrored_list *list, churn_mirrored_visitor *visit, void *context) {
    for (size_t i = 0; i < list->count; i++)
        visit(context, &list->items[i]);
}

static void visit_resources(const churn_mirror *mirror, uint64_t last_grant, churn_mirrored_visitor *visit,
                            void *context) {
    for (size_t slot = 0; slot < mirror->slots.count; slot++) {
        const mirrored_resource *resource = mirror->slots.items[slot];
        if (!resource || resource->grant > last_grant) continue;
        churn_mirrored item =
            item_of(&resource->name, committed_bytes(resource->range->block, range_size(resource->range)));
        visit(context, &item);
    }
}

static void visit_blocks(tree_node *blocks, churn_mirrored_visitor *visit, void *context) {
    for (tree_node *next = churn_tree_above(blocks, 0); next; next = churn_tree_above(blocks, next->key)) {
        const mirrored_block *block = CONTAINER_OF(next, mirrored_block, by_key);
        churn_mirrored item = item_of(&block->name, block->block->size);
        visit(context, &item);
    }
}

void churn_visit_peak(const churn_mirror *mirror, churn_mirrored_visitor *visit, void *context) {
    visit_list(&mirror->gone_since_peak, visit, context);
    visit_resources(mirror, mirror->peak_grant, visit, context);
}

void churn_visit_unfreed(const churn_mirror *mirror, churn_mirrored_visitor *visit, void *context) {
    visit_list(&mirror->leaks, visit, context);
    visit_resources(mirror, UINT64_MAX, visit, context);
    visit_blocks(mirror->abandoned_blocks, visit, context);
    visit_blocks(mirror->told.blocks, visit, context);
    for (size_t i = 0; i < mirror->channels.count; i++) {
        const churn_channel *channel = mirror->channels.items[i];
        for (size_t index = 0; index < channel->connections.count; index++)
            visit_blocks(channel->connections.items[index]->process.blocks, visit, context);
    }
}
