// A SPIR-V module, decoded so that an id leads to its definition, its decorations and its constant value.
// The module need not be valid: a word that is missing reads as 0, and an undefined id leads to an OpNop.
#ifndef CHURN_REFLECT_MODULE_H
#define CHURN_REFLECT_MODULE_H

#include "base/array.h"
#include "base/map.h"

#include <spirv/unified1/spirv.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

// How deep types and calls may nest. This bounds the stack that is taken from the application's thread.
#define MAX_NESTING 128
// Stands for the member in a decoration of an id itself.
#define NO_MEMBER UINT32_MAX

typedef struct {
    const uint32_t *words;
    uint16_t word_count, opcode;
    uint32_t type; // the id of the result's type
    uint32_t first_id,
        id_count;     // in `operand_ids`: the operands that are ids, but for the result and its type
    uint32_t last;    // the index of an OpLabel's terminator, or of an OpFunction's OpFunctionEnd
    bool is_constant; // the result is an integer or a Boolean, and is known to be `value`
    uint32_t value;
    uint32_t nesting, locations; // of a type: how deep it is, and how many Locations it takes as an input
    uint64_t struct_size;        // of a struct: where its last byte ends
    bool has_writable_member;    // of a struct: not all of its members are NonWritable
} spirv_instruction;

typedef struct {
    ARRAY(spirv_instruction) instructions; // the first is the OpNop
    ARRAY(uint32_t) operand_ids;
    uint32_t *definitions, id_bound; // for each id, the index of its instruction
    hash_map decorations;
} spirv_module;

// False if the module cannot be read, or the host is out of memory. It must be freed either way, and points
// into `code` until then.
bool churn_spirv_decode(spirv_module *module, const uint32_t *code, size_t word_count,
                        const VkSpecializationInfo *specialization);
void churn_spirv_free(spirv_module *module);

// NULL if the decoration is absent, and otherwise the last word of it, which is its literal if it has one.
// Only the kinds that module.c lists are kept.
const uint32_t *churn_spirv_decoration(const spirv_module *module, uint32_t id, uint32_t member,
                                       SpvDecoration kind);

// Sets `is_constant` and `value`, from instructions that came before.
void churn_spirv_evaluate(const spirv_module *module, spirv_instruction *instruction,
                          const VkSpecializationInfo *specialization);

static inline uint32_t spirv_literal(const spirv_module *module, uint32_t id, uint32_t member,
                                     SpvDecoration kind) {
    const uint32_t *literal = churn_spirv_decoration(module, id, member, kind);
    return literal ? *literal : 0;
}

static inline uint32_t spirv_word(const spirv_instruction *instruction, uint32_t position) {
    return position < instruction->word_count ? instruction->words[position] : 0;
}

static inline uint32_t spirv_index(const spirv_module *module, uint32_t id) {
    return id < module->id_bound ? module->definitions[id] : 0;
}

static inline const spirv_instruction *spirv_definition(const spirv_module *module, uint32_t id) {
    return &module->instructions.items[spirv_index(module, id)];
}

// The definition of the id that is in one word of an instruction.
static inline const spirv_instruction *
spirv_operand(const spirv_module *module, const spirv_instruction *instruction, uint32_t position) {
    return spirv_definition(module, spirv_word(instruction, position));
}

#endif
