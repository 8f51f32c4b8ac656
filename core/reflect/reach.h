// What one entry point of a SPIR-V module reaches through its descriptors.
#ifndef CHURN_REFLECT_REACH_H
#define CHURN_REFLECT_REACH_H

#include "base/array.h"

#include <stdint.h>
#include <vulkan/vulkan_core.h>

// How much of an access is fixed before the work runs.
typedef enum {
    POSSIBLE,         // it may not happen, as it is behind a branch or its descriptor is chosen by an index
    CERTAIN_RESOURCE, // it happens, but a shader computes which bytes or texels it touches
    CERTAIN_BYTES,    // it happens, and touches every byte of its range
} certainty;

// Stands for each element of an array of descriptors.
#define ANY_ELEMENT UINT32_MAX

typedef struct {
    uint32_t set, binding, element;
    // Within the descriptor's range. The size is VK_WHOLE_SIZE if no end is known, as for a runtime array or
    // an image.
    uint64_t offset, size;
    bool writes;
    certainty certainty;
    uint32_t order; // an access that comes earlier in the shader's code has a lower one
} shader_access;

typedef struct {
    ARRAY(shader_access) accesses; // by set, binding and element; an atomic gives a read and a write
    // A bit for each Location of a vertex shader's inputs: those that it may read, and those that it must.
    uint64_t possible_inputs, certain_inputs;
    bool reads_by_address, writes_by_address;
} shader_reach;

// False if the module cannot be read, has no such entry point, or the host is out of memory. Nothing is known
// of the shader then. Only the stage's `stage`, `pName` and `pSpecializationInfo` are read. The
// caller frees `out->accesses` with `array_free`.
bool churn_reflect(const uint32_t *code, size_t word_count, const VkPipelineShaderStageCreateInfo *stage,
                   shader_reach *out);

#endif
