#include "reflect/layout.h"

#include "base/math.h"

static uint64_t saturating_multiply(uint64_t a, uint64_t b) {
    return b && a > UNBOUNDED / b ? UNBOUNDED : a * b;
}

static uint64_t scalar_size(const spirv_instruction *type) {
    switch (type->opcode) {
    case SpvOpTypeInt:
    case SpvOpTypeFloat: return spirv_word(type, 2) / 8;
    case SpvOpTypePointer:
    case SpvOpTypeForwardPointer: return sizeof(VkDeviceAddress);
    default: return UNBOUNDED;
    }
}

uint64_t churn_spirv_part_count(const spirv_module *module, const spirv_instruction *type) {
    switch (type->opcode) {
    case SpvOpTypeStruct: return type->word_count - 2;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix: return spirv_word(type, 3);
    case SpvOpTypeRuntimeArray: return UNBOUNDED;
    case SpvOpTypeArray: {
        const spirv_instruction *length = spirv_operand(module, type, 3);
        return length->is_constant ? length->value : UNBOUNDED;
    }
    default: return 0;
    }
}

spirv_object churn_spirv_part(const spirv_module *module, spirv_object whole, uint64_t index) {
    uint32_t id = spirv_word(whole.type, 1);
    if (whole.type->opcode == SpvOpTypeStruct)
        return (spirv_object){
            .type = spirv_operand(module, whole.type, 2 + index),
            .offset = saturating_add(whole.offset, spirv_literal(module, id, index, SpvDecorationOffset)),
            .matrix_stride = spirv_literal(module, id, index, SpvDecorationMatrixStride),
            .row_major = churn_spirv_decoration(module, id, index, SpvDecorationRowMajor) != NULL,
        };

    spirv_object part = whole;
    part.type = spirv_operand(module, whole.type, 2);
    part.is_column = whole.type->opcode == SpvOpTypeMatrix;
    uint64_t stride;
    if (spirv_is_array(whole.type))
        stride = spirv_literal(module, id, NO_MEMBER, SpvDecorationArrayStride);
    else if (part.is_column)
        stride = whole.row_major ? scalar_size(spirv_operand(module, part.type, 2)) : whole.matrix_stride;
    else
        stride = whole.is_column && whole.row_major ? whole.matrix_stride : scalar_size(part.type);
    part.offset = saturating_add(whole.offset, saturating_multiply(index, stride));
    return part;
}

uint64_t churn_spirv_end(const spirv_module *module, spirv_object object) {
    if (object.type->opcode == SpvOpTypeStruct)
        return saturating_add(object.offset, object.type->struct_size);
    uint64_t count = churn_spirv_part_count(module, object.type);
    if (count == UNBOUNDED) return UNBOUNDED;
    if (count == 0) return saturating_add(object.offset, scalar_size(object.type));
    return churn_spirv_end(module, churn_spirv_part(module, object, count - 1));
}

void churn_spirv_measure(const spirv_module *module, spirv_instruction *type) {
    spirv_object whole = {.type = type};
    uint64_t count = churn_spirv_part_count(module, type), locations = 0;
    if (type->opcode == SpvOpTypeStruct) {
        for (uint64_t i = 0; i < count; i++) {
            spirv_object member = churn_spirv_part(module, whole, i);
            type->struct_size = max_u64(type->struct_size, churn_spirv_end(module, member));
            locations += member.type->locations;
            if (!churn_spirv_decoration(module, spirv_word(type, 1), i, SpvDecorationNonWritable))
                type->has_writable_member = true;
        }
    } else if (type->opcode == SpvOpTypeVector) {
        locations = churn_spirv_end(module, whole) > 16 ? 2 : 1; // a Location holds 16 bytes
    } else {
        locations = saturating_multiply(count, spirv_operand(module, type, 2)->locations);
    }
    type->locations = min_u64(locations, MAX_LOCATIONS);
}
