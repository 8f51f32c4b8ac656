// What a pipeline's shaders reach, and which bytes of its vertex buffers it fetches.
#ifndef CHURN_LAYER_COMMANDS_PIPELINES_H
#define CHURN_LAYER_COMMANDS_PIPELINES_H

#include "../hooks.h"
#include "reflect/reach.h"

// No device has more. What lies beyond is not followed.
enum { MAX_VERTEX_BINDINGS = 32, MAX_VERTEX_LOCATIONS = 64 };

typedef struct {
    uint32_t location, binding, offset, size;
} vertex_attribute;

typedef struct {
    struct vertex_binding {
        uint32_t stride, divisor;
        bool per_instance;
    } bindings[MAX_VERTEX_BINDINGS];
    ARRAY(vertex_attribute) attributes; // by binding and offset
} vertex_input;

void add_attribute(vertex_input *input, VkVertexInputAttributeDescription attribute);

// A library is a pipeline that has only some of these.
typedef struct {
    shader_reach fragment;
    shader_reach others; // all other stages together
    vertex_input input;
    bool has_dynamic_input, has_dynamic_strides;
    bool discards, has_dynamic_discard; // rasterizerDiscardEnable
    bool has_unread_shader;
} pipeline_record;

extern const hook pipeline_hooks[];
void forget_pipelines(device_record *device);

#endif
