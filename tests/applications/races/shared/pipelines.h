// The pipelines of ../shaders/. All have the same three bindings, and draw points with no attachment.
#ifndef TESTS_APPLICATIONS_RACES_PIPELINES_H
#define TESTS_APPLICATIONS_RACES_PIPELINES_H

#include "device.h"

enum { CONSTANTS_BINDING, STORAGE_BINDING, RESULT_BINDING, BINDINGS };

// The offsets of the members that the constants and the storage both have.
enum { USED_MEMBER = 16, ARRAY_MEMBER = 32, PADDED_MEMBER = 96, THREE_MEMBER = 128, MEMBERS_SIZE = 144 };

// A compute shader writes the first bytes of the result, and a draw may write any.
enum { COMPUTED_SIZE = 32, RESULT_SIZE = 288 };

// Each vertex and each instance has one attribute, with padding around it.
enum { VERTEX_STRIDE = 32, VERTEX_ATTRIBUTE = 8, VERTEX_ATTRIBUTE_SIZE = 8 };
enum { INSTANCE_STRIDE = 16, INSTANCE_ATTRIBUTE_SIZE = 4 };

// The variants of compute.comp.
typedef enum {
    READS_UNIFORM,
    READS_STORAGE,
    READS_IN_FUNCTION,
    READS_ELEMENT,
    READS_PADDED,
    READS_AFTER_BRANCH,
    READS_INDEXED,
    READS_IN_BRANCH,
    READS_AFTER_RETURN,
    READS_IN_LOOP,
    READS_IF_SPECIALIZED,
    READS_ADDRESS,
    WRITES_INDEXED,
    WRITES_ADDRESS,
    READS_STORAGE_INDEXED,
    READS_SLOT, // This is bindless.comp, which has bindings of its own.
} compute_shader;

typedef struct {
    VkDeviceAddress pointer;
    uint32_t index;
} push_constants;

// With DYNAMIC_SET, the constants and the storage take dynamic offsets.
typedef enum { PLAIN_SET, DYNAMIC_SET, PUSHED_SET } set_kind;

typedef struct {
    set_kind kind;
    VkDescriptorSetLayout set;
    VkPipelineLayout pipeline;
    VkDescriptorPool pool;
} layouts;

typedef enum {
    WHOLE_PIPELINE,
    FROM_LIBRARIES,
    DYNAMIC_STRIDE,
    DYNAMIC_VERTEX_INPUT,
    DYNAMIC_DISCARD,
    RESTARTING_STRIPS, // It draws lines.
    ONLY_READS,        // It has no fragment shader, and writes nothing.
} graphics_kind;

enum { LIBRARIES = 4 };

// Libraries must last as long as the pipeline that links them. A pipeline of another kind has none.
typedef struct {
    VkPipeline pipeline, libraries[LIBRARIES];
} graphics_pipeline;

layouts new_layouts(const race_device *device, set_kind kind);
void destroy_layouts(const race_device *device, layouts self);
VkDescriptorType descriptor_type(const layouts *self, uint32_t binding);
// A set lasts as long as its layouts, which have room for a few.
VkDescriptorSet allocate_set(const race_device *device, const layouts *self);
VkDescriptorSet new_set(const race_device *device, const layouts *self,
                        const VkDescriptorBufferInfo buffers[BINDINGS]);
void push_set(const race_device *device, const layouts *self, VkCommandBuffer commands,
              const VkDescriptorBufferInfo buffers[BINDINGS]);

VkPipeline new_compute_pipeline(const race_device *device, const layouts *self, compute_shader shader);
// The vertex shader reads the constants' used member, and the fragment shader the storage's.
graphics_pipeline new_graphics_pipeline(const race_device *device, const layouts *self, graphics_kind kind);
void begin_rendering(VkCommandBuffer commands);

#endif
