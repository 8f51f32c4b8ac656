// Where the parts of a type lie in a buffer. Offsets and sizes saturate at UNBOUNDED.
#ifndef CHURN_REFLECT_LAYOUT_H
#define CHURN_REFLECT_LAYOUT_H

#include "reflect/module.h"

#define UNBOUNDED VK_WHOLE_SIZE
#define MAX_LOCATIONS 64

// An object of some type in a block. A matrix takes its strides from the struct that holds it.
typedef struct {
    const spirv_instruction *type;
    uint64_t offset;
    uint32_t matrix_stride;
    bool row_major;
    bool is_column; // of a matrix
} spirv_object;

// The number of members, elements, columns or components: 0 for a scalar, and UNBOUNDED if it is not known.
uint64_t churn_spirv_part_count(const spirv_module *module, const spirv_instruction *type);
spirv_object churn_spirv_part(const spirv_module *module, spirv_object whole, uint64_t index);
// Where the object's last byte ends.
uint64_t churn_spirv_end(const spirv_module *module, spirv_object object);
// Sets `locations`, `struct_size` and `has_writable_member` of a composite type whose parts have been
// measured.
void churn_spirv_measure(const spirv_module *module, spirv_instruction *type);

static inline uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a > UNBOUNDED - b ? UNBOUNDED : a + b;
}

static inline bool spirv_is_array(const spirv_instruction *type) {
    return type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray;
}

#endif
