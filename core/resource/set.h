// Views and descriptor sets. Both are plain data: Vulkan's views and descriptors are made as a list is
// encoded.
#ifndef CHURN_RESOURCE_SET_H
#define CHURN_RESOURCE_SET_H

#include "resource/region.h"

typedef struct {
    object_detail detail;
    churn_handle resource;
    churn_region range;
    const format_facts *format;
} view;

typedef struct {
    churn_handle resource, view; // `view` may be 0
    uint64_t offset, size;
    uint32_t mip, mips, layer, layers;
    const format_facts *format;
    churn_usage role; // how it is bound
    uint32_t moves;   // the resource's, when the set was made
} set_entry;

typedef struct {
    object_detail detail;
    size_t count;
    set_entry entries[];
} descriptor_set;

bool churn_resolve_entry(churn_resources *resources, const churn_binding *binding, set_entry *entry);
// The same for what is reached by its address: it gets no role, and so needs no usage.
bool churn_resolve_range_of(churn_resources *resources, const churn_binding *binding, set_entry *entry);

// The resource must be live.
static inline resource *entry_resource(const object_table *objects, const set_entry *entry) {
    return (resource *)object_at(objects, churn_slot(entry->resource))->detail;
}

static inline churn_region entry_range(const set_entry *entry) {
    return (churn_region){.offset = entry->offset,
                          .size = entry->size,
                          .mip = entry->mip,
                          .mips = entry->mips,
                          .layer = entry->layer,
                          .layers = entry->layers};
}

#endif
