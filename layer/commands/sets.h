// What descriptor sets hold.
#ifndef CHURN_LAYER_COMMANDS_SETS_H
#define CHURN_LAYER_COMMANDS_SETS_H

#include "layouts.h"
#include "steps.h"

typedef struct {
    uint64_t handle; // of a buffer or an image, and never of a view; 0 if there is none
    uint64_t offset, range;
    bool is_image;
    uint64_t last_work[2]; // in an array's first: the latest submission that read it whole, and that wrote it
} descriptor;

typedef struct {
    set_layout *layout;
    uint32_t count;
    descriptor descriptors[];
} descriptor_set;

descriptor_set *create_set(set_layout *layout, uint32_t descriptor_count);
void destroy_set(void *set);
void write_descriptors(device_record *device, descriptor_set *set, const VkWriteDescriptorSet *write);
void write_by_template(device_record *device, descriptor_set *set, const update_template *how,
                       const void *data);

// [begin, end) of a set's descriptors. `element` may be ANY_ELEMENT.
typedef struct {
    uint32_t begin, end;
} descriptor_span;

descriptor_span find_descriptors(const descriptor_set *set, const layout_binding *binding, uint32_t element);
// Turns an access whose bytes count from the descriptor's start into one of its resource.
step through_descriptor(step access, const descriptor *used, uint32_t dynamic_offset);

extern const hook set_hooks[];

#endif
