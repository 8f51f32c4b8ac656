#include "reflect/module.h"

#include "base/math.h"
#include "reflect/layout.h"

#include <spirv-tools/libspirv.h>

enum { HEADER_WORDS = 5, BOUND_WORD = 3 };

typedef struct {
    spirv_module *module;
    const VkSpecializationInfo *specialization;
    const uint32_t *next_words;
    uint32_t function, label; // the indices of those that have not ended yet, or 0
} decoder;

// ---- Decorations ----

static const SpvDecoration KEPT_DECORATIONS[] = {
    SpvDecorationSpecId,        SpvDecorationBufferBlock, SpvDecorationRowMajor, SpvDecorationArrayStride,
    SpvDecorationMatrixStride,  SpvDecorationNonWritable, SpvDecorationLocation, SpvDecorationBinding,
    SpvDecorationDescriptorSet, SpvDecorationOffset,
};

static uint64_t decoration_key(uint32_t id, uint32_t member, SpvDecoration kind) {
    return (uint64_t)id << 40 | (uint64_t)member << 8 | kind;
}

const uint32_t *churn_spirv_decoration(const spirv_module *module, uint32_t id, uint32_t member,
                                       SpvDecoration kind) {
    return churn_map_find(&module->decorations, decoration_key(id, member, kind));
}

static bool decorate(spirv_module *module, uint32_t id, uint32_t member, uint32_t kind,
                     const uint32_t *literal) {
    for (size_t i = 0; i < COUNT_OF(KEPT_DECORATIONS); i++)
        if (kind == KEPT_DECORATIONS[i] && !churn_spirv_decoration(module, id, member, kind))
            return churn_map_insert(&module->decorations, decoration_key(id, member, kind), (void *)literal);
    return true;
}

static bool apply_group(spirv_module *module, const spirv_instruction *instruction) {
    bool to_members = instruction->opcode == SpvOpGroupMemberDecorate;
    for (size_t i = 0; i < COUNT_OF(KEPT_DECORATIONS); i++) {
        SpvDecoration kind = KEPT_DECORATIONS[i];
        const uint32_t *literal = churn_spirv_decoration(module, spirv_word(instruction, 1), NO_MEMBER, kind);
        for (uint32_t at = 2; literal && at < instruction->word_count; at += to_members ? 2 : 1) {
            uint32_t member = to_members ? spirv_word(instruction, at + 1) : NO_MEMBER;
            if (!decorate(module, spirv_word(instruction, at), member, kind, literal)) return false;
        }
    }
    return true;
}

// ---- Instructions ----

// A type's parts must be defined before it, so that no type contains itself.
static bool add_composite_type(spirv_module *module, spirv_instruction *type) {
    uint32_t end = type->opcode == SpvOpTypeStruct ? type->word_count : 3;
    for (uint32_t at = 2; at < end; at++) {
        const spirv_instruction *part = spirv_operand(module, type, at);
        if (part->opcode == SpvOpNop || part == type || part->nesting >= MAX_NESTING) return false;
        type->nesting = max_u64(type->nesting, part->nesting + 1);
    }
    churn_spirv_measure(module, type);
    return true;
}

// Only a pointer that OpTypeForwardPointer has announced is defined twice.
static bool define(spirv_module *module, uint32_t id, uint32_t index) {
    if (id >= module->id_bound) return false;
    if (module->definitions[id] && module->instructions.items[index].opcode != SpvOpTypePointer) return false;
    module->definitions[id] = index;
    return true;
}

static bool open_scope(uint32_t *scope, uint32_t index) {
    if (*scope) return false;
    *scope = index;
    return true;
}

static bool close_scope(spirv_module *module, uint32_t *scope, uint32_t index) {
    if (!*scope) return false;
    module->instructions.items[*scope].last = index;
    *scope = 0;
    return true;
}

static bool interpret(decoder *self, uint32_t index) {
    spirv_module *module = self->module;
    spirv_instruction *instruction = &module->instructions.items[index];
    uint32_t target = spirv_word(instruction, 1);
    const uint32_t *last_word = &instruction->words[instruction->word_count - 1];
    switch (instruction->opcode) {
    case SpvOpDecorate: return decorate(module, target, NO_MEMBER, spirv_word(instruction, 2), last_word);
    case SpvOpMemberDecorate:
        return decorate(module, target, spirv_word(instruction, 2), spirv_word(instruction, 3), last_word);
    case SpvOpGroupDecorate:
    case SpvOpGroupMemberDecorate: return apply_group(module, instruction);
    case SpvOpTypeForwardPointer: return spirv_index(module, target) || define(module, target, index);
    case SpvOpTypeInt:
    case SpvOpTypeFloat: instruction->locations = 1; return true;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
    case SpvOpTypeStruct: return add_composite_type(module, instruction);
    case SpvOpFunction: return open_scope(&self->function, index);
    case SpvOpFunctionEnd: return !self->label && close_scope(module, &self->function, index);
    case SpvOpLabel: return self->function && open_scope(&self->label, index);
    case SpvOpBranch:
    case SpvOpBranchConditional:
    case SpvOpSwitch:
    case SpvOpReturn:
    case SpvOpReturnValue:
    case SpvOpUnreachable:
    case SpvOpKill:
    case SpvOpTerminateInvocation:
    case SpvOpIgnoreIntersectionKHR:
    case SpvOpTerminateRayKHR:
    case SpvOpEmitMeshTasksEXT: return close_scope(module, &self->label, index);
    default: churn_spirv_evaluate(module, instruction, self->specialization); return true;
    }
}

// Debug information names variables and values without touching them.
static bool is_debug_information(const spv_parsed_instruction_t *parsed) {
    return parsed->ext_inst_type == SPV_EXT_INST_TYPE_NONSEMANTIC_UNKNOWN ||
           parsed->ext_inst_type == SPV_EXT_INST_TYPE_NONSEMANTIC_SHADER_DEBUGINFO_100 ||
           parsed->ext_inst_type == SPV_EXT_INST_TYPE_OPENCL_DEBUGINFO_100;
}

static spv_result_t add_instruction(void *user_data, const spv_parsed_instruction_t *parsed) {
    decoder *self = user_data;
    spirv_module *module = self->module;
    const uint32_t *words = self->next_words;
    self->next_words += parsed->num_words;
    if (is_debug_information(parsed)) return SPV_SUCCESS;
    if (!array_reserve(&module->instructions, 1) ||
        !array_reserve(&module->operand_ids, parsed->num_operands))
        return SPV_ERROR_OUT_OF_MEMORY;

    uint32_t index = module->instructions.count, first_id = module->operand_ids.count;
    for (size_t i = 0; i < parsed->num_operands; i++)
        if (parsed->operands[i].type == SPV_OPERAND_TYPE_ID)
            *array_next(&module->operand_ids) = words[parsed->operands[i].offset];
    *array_next(&module->instructions) = (spirv_instruction){
        .words = words,
        .word_count = parsed->num_words,
        .opcode = parsed->opcode,
        .type = parsed->type_id,
        .first_id = first_id,
        .id_count = module->operand_ids.count - first_id,
    };
    if (parsed->result_id && !define(module, parsed->result_id, index)) return SPV_ERROR_INVALID_ID;
    return interpret(self, index) ? SPV_SUCCESS : SPV_ERROR_INVALID_BINARY;
}

bool churn_spirv_decode(spirv_module *module, const uint32_t *code, size_t word_count,
                        const VkSpecializationInfo *specialization) {
    *module = (spirv_module){0};
    if (!code || word_count <= HEADER_WORDS || word_count > INT32_MAX || code[0] != SpvMagicNumber)
        return false;
    if (code[BOUND_WORD] == 0 || code[BOUND_WORD] > kDefaultMaxIdBound) return false;
    module->id_bound = code[BOUND_WORD];
    module->definitions = calloc(module->id_bound, sizeof *module->definitions);
    if (!module->definitions || !array_push(&module->instructions, (spirv_instruction){0})) return false;

    // If SPIRV-Tools itself runs out of memory it throws, which C cannot catch.
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    if (!context) return false;
    decoder self = {.module = module, .specialization = specialization, .next_words = code + HEADER_WORDS};
    spv_result_t result = spvBinaryParse(context, &self, code, word_count, NULL, add_instruction, NULL);
    spvContextDestroy(context);
    return result == SPV_SUCCESS && !self.function;
}

void churn_spirv_free(spirv_module *module) {
    array_free(&module->instructions);
    array_free(&module->operand_ids);
    free(module->definitions);
    churn_map_free(&module->decorations);
}
