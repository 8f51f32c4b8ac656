// The values of constants, of specialization constants, and of simple expressions over them. Only Booleans
// and 32-bit integers are followed, and 64-bit literals that are small enough to be the same in 32 bits.
#include "reflect/module.h"

#include <string.h>

// Replaces the default in `value`. False if the application's entry does not hold 32 bits.
static bool specialize(const VkSpecializationInfo *info, const uint32_t *constant_id, uint32_t *value) {
    for (uint32_t i = 0; info && constant_id && i < info->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &info->pMapEntries[i];
        if (entry->constantID != *constant_id) continue;
        if (entry->size != sizeof *value || entry->offset + sizeof *value > info->dataSize) return false;
        memcpy(value, (const char *)info->pData + entry->offset, sizeof *value);
    }
    return true;
}

static bool fold(uint32_t opcode, const spirv_instruction *left, const spirv_instruction *right,
                 uint32_t *value) {
    uint32_t a = left->value, b = right->value;
    if (opcode == SpvOpLogicalNot) {
        *value = !a;
        return left->is_constant;
    }
    switch (opcode) {
    case SpvOpIAdd: *value = a + b; break;
    case SpvOpISub: *value = a - b; break;
    case SpvOpIMul: *value = a * b; break;
    case SpvOpLogicalAnd:
    case SpvOpBitwiseAnd: *value = a & b; break;
    case SpvOpLogicalOr:
    case SpvOpBitwiseOr: *value = a | b; break;
    case SpvOpLogicalEqual:
    case SpvOpIEqual: *value = a == b; break;
    case SpvOpLogicalNotEqual:
    case SpvOpINotEqual: *value = a != b; break;
    case SpvOpULessThan: *value = a < b; break;
    case SpvOpULessThanEqual: *value = a <= b; break;
    case SpvOpUGreaterThan: *value = a > b; break;
    case SpvOpUGreaterThanEqual: *value = a >= b; break;
    case SpvOpSLessThan: *value = (int32_t)a < (int32_t)b; break;
    case SpvOpSLessThanEqual: *value = (int32_t)a <= (int32_t)b; break;
    case SpvOpSGreaterThan: *value = (int32_t)a > (int32_t)b; break;
    case SpvOpSGreaterThanEqual: *value = (int32_t)a >= (int32_t)b; break;
    default: return false;
    }
    return left->is_constant && right->is_constant;
}

static bool evaluate(const spirv_module *module, const spirv_instruction *instruction,
                     const VkSpecializationInfo *specialization, uint32_t *value) {
    uint32_t opcode = instruction->opcode, first = 3;
    switch (opcode) {
    case SpvOpConstantNull:
    case SpvOpConstantFalse: *value = 0; return true;
    case SpvOpConstantTrue: *value = 1; return true;
    case SpvOpConstant: *value = spirv_word(instruction, 3); return true;
    case SpvOpSpecConstantFalse:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstant: {
        *value = opcode == SpvOpSpecConstant ? spirv_word(instruction, 3) : opcode == SpvOpSpecConstantTrue;
        uint32_t id = spirv_word(instruction, 2);
        return specialize(specialization, churn_spirv_decoration(module, id, NO_MEMBER, SpvDecorationSpecId),
                          value);
    }
    case SpvOpSpecConstantOp: opcode = spirv_word(instruction, first++); break;
    default: break;
    }
    return fold(opcode, spirv_operand(module, instruction, first),
                spirv_operand(module, instruction, first + 1), value);
}

void churn_spirv_evaluate(const spirv_module *module, spirv_instruction *instruction,
                          const VkSpecializationInfo *specialization) {
    const spirv_instruction *type = spirv_definition(module, instruction->type);
    bool is_boolean = type->opcode == SpvOpTypeBool;
    uint32_t width = type->opcode == SpvOpTypeInt ? spirv_word(type, 2) : 0;
    bool is_small_literal = width == 64 && instruction->opcode == SpvOpConstant &&
                            spirv_word(instruction, 3) <= INT32_MAX && spirv_word(instruction, 4) == 0;
    uint32_t value;
    if (!is_boolean && width != 32 && !is_small_literal) return;
    if (!evaluate(module, instruction, specialization, &value)) return;
    instruction->is_constant = true;
    instruction->value = is_boolean ? value != 0 : value;
}
