// What a compute shader expects of whoever dispatches it: its descriptors, push constants and workgroup.
#ifndef CHURN_REFLECT_INTERFACE_H
#define CHURN_REFLECT_INTERFACE_H

#include "reflect/module.h"

// One variable that a descriptor stands behind.
typedef struct {
    uint32_t set, binding;
    VkDescriptorType type; // VK_DESCRIPTOR_TYPE_MAX_ENUM for what is neither a block, an image nor a sampler
    bool is_array;
    uint64_t block_size; // VK_WHOLE_SIZE if the block ends in a runtime array
    struct {
        SpvDim dimensions;
        SpvImageFormat format;
        bool has_layers, is_multisample, is_float, is_signed;
    } image;
} shader_descriptor;

enum { MAX_PUSH_BYTES = 256 };

typedef struct {
    uint64_t size; // 0 if there is no block
    bool is_used;
    // A bit for each 32-bit word at which a member starts, and for those of them that are pointers.
    uint64_t member_words, pointer_words;
} push_block;

typedef struct {
    const char *entry_point;              // points into the module's code; NULL if it has no compute shader
    ARRAY(shader_descriptor) descriptors; // those that the entry point uses statically
    push_block push;
    uint32_t group_size[3];
    uint64_t shared_bytes;
    uint32_t address_alignment; // the least that any load or store through an address promises, or 0
} shader_interface;

// The module must be valid. Its entry point is the compute shader named "main", or else the first. False if
// the host is out of memory. The caller frees `out->descriptors` either way.
bool churn_describe_interface(const spirv_module *module, shader_interface *out);

#endif
