// A command buffer, as it is recorded. The application lets only one thread at a time record into it, so none
// of this takes the layer's lock.
#ifndef CHURN_LAYER_COMMANDS_RECORDING_H
#define CHURN_LAYER_COMMANDS_RECORDING_H

#include "../call_site.h"
#include "pipelines.h"
#include "sets.h"

enum { MAX_BOUND_SETS = 32, RECENT_STEPS = 256 };

typedef struct {
    VkDescriptorSet handle; // VK_NULL_HANDLE if it was pushed
    const descriptor_set *contents;
    ARRAY(uint32_t) dynamic_offsets;
} bound_set;

typedef struct {
    const pipeline_record *pipeline;
    bound_set sets[MAX_BOUND_SETS];
    descriptor_set *pushed;
} bind_point;

typedef struct {
    VkBuffer buffer;
    uint64_t offset, limit;
    uint32_t stride; // of an index, or a vertex where that is dynamic state
} bound_buffer;

// Part of an image whose contents are undefined, and the layout that it is in.
typedef struct {
    VkImage image;
    VkImageSubresourceRange range;
    VkImageLayout layout;
} discarded_image;

typedef struct {
    device_record *device;
    VkCommandBuffer handle;
    VkQueueFlags queue_flags;
    step_list steps;
    uint32_t recent[RECENT_STEPS]; // by a hash: the place of such a step, counted from 1

    // The command that is being recorded. Its site is 0 until a step needs it.
    const char *command;
    stack_frame caller;
    uint32_t site;

    bind_point points[2]; // graphics and compute, as VkPipelineBindPoint numbers them
    bound_buffer indices, vertices[MAX_VERTEX_BINDINGS];
    vertex_input dynamic_input;
    bool discards;                           // the dynamic state
    bool is_conditional;                     // within conditional rendering
    ARRAY(discarded_image) discarded_at_end; // of the pass, under a dirty driver
} recording;

// NULL for a command buffer that the layer has not seen.
recording *begin_command(VkCommandBuffer handle, const char *command, stack_frame caller);

// Adds a step of the current command. An access that repeats a recent one is left out.
void add_access(recording *r, step access);
// Adds any step, as it is.
void add_step(recording *r, step added);
// Adds a step that touches no resource: `kind` says what it is.
void add_mark(recording *r, step_kind kind, const void *handle, uint32_t query);
void execute_commands(recording *r, uint32_t count, const VkCommandBuffer *secondaries);

// What a command buffer holds when it is submitted.
const step_list *steps_of(device_record *device, VkCommandBuffer handle);

extern const hook command_buffer_hooks[];
void forget_command_buffers(device_record *device);

#endif
