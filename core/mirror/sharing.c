// Memory that is exported and imported. An import takes nothing more from a heap, so all handles of one
// *payload*, which is Vulkan's word for the memory behind them, share one block of the ledger.
#include "mirror/mirror.h"

bool churn_mirror_export(churn_mirror *mirror, mirrored_block *mirrored, uint64_t payload) {
    if (!payload || mirrored->payload || churn_map_find(&mirror->payloads, payload)) return true;
    if (!churn_map_insert(&mirror->payloads, payload, mirrored)) return NO_MEMORY(mirror);
    mirrored->payload = payload;
    return true;
}

bool churn_mirror_import(churn_mirror *mirror, mirrored_block *imported, uint64_t payload) {
    mirrored_block *known = churn_map_find(&mirror->payloads, payload);
    if (!known) return false;
    imported->block = known->block;
    imported->call = known->call;
    imported->payload = payload;
    imported->next_sharer = known->next_sharer ? known->next_sharer : known;
    known->next_sharer = imported;
    return true;
}

static mirrored_resource *find_resource_bound_to(const mirrored_block *mirrored, uint64_t from_offset) {
    FOR_EACH_RANGE_NODE(node, &mirrored->block->ranges, from_offset, UINT64_MAX) {
        if (resource_of(node)->bound_to == mirrored) return resource_of(node);
    }
    return NULL;
}

static void destroy_resources_bound_to(churn_mirror *mirror, const mirrored_block *mirrored) {
    uint64_t offset = 0;
    for (mirrored_resource *resource; (resource = find_resource_bound_to(mirrored, offset));) {
        offset = resource->range->node.offset;
        churn_mirror_destroy(mirror, resource);
    }
}

bool churn_mirror_unshare(churn_mirror *mirror, mirrored_block *mirrored) {
    mirrored_block *next = mirrored->next_sharer, *previous = next;
    churn_map_remove(&mirror->payloads, mirrored->payload);
    if (!next) {
        mirrored->payload = 0;
        return false;
    }
    // This cannot fail, as the map has just made room for it.
    (void)churn_map_insert(&mirror->payloads, next->payload, next);
    while (previous->next_sharer != mirrored)
        previous = previous->next_sharer;
    previous->next_sharer = previous == next ? NULL : next;
    destroy_resources_bound_to(mirror, mirrored);
    return true;
}
