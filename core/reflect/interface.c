#include "reflect/interface.h"

#include "base/math.h"
#include "reflect/layout.h"

#include <string.h>

// What is worked out for one instruction.
typedef struct {
    bool is_used;             // the entry point, or a function that it calls, names it
    uint32_t next_function;   // in the list of those that wait to be visited
    uint64_t size, alignment; // of a type in shared memory
} instruction_facts;

static const spirv_instruction *find_entry_point(const spirv_module *module) {
    const spirv_instruction *found = NULL;
    for (size_t i = 0; i < module->instructions.count; i++) {
        const spirv_instruction *each = &module->instructions.items[i];
        if (each->opcode != SpvOpEntryPoint || spirv_word(each, 1) != SpvExecutionModelGLCompute) continue;
        if (!found || strcmp((const char *)&each->words[3], "main") == 0) found = each;
    }
    return found;
}

// Vulkan's *static use* is to be named anywhere in the tree of calls, even where no invocation gets to.
static void mark_static_uses(const spirv_module *module, uint32_t entry, instruction_facts *facts) {
    const spirv_instruction *instructions = module->instructions.items;
    for (uint32_t function = entry; function; function = facts[function].next_function) {
        uint32_t end = instructions[instructions[function].last].first_id;
        for (uint32_t i = instructions[function].first_id; i < end; i++) {
            uint32_t named = spirv_index(module, module->operand_ids.items[i]);
            if (instructions[named].opcode == SpvOpFunction && !facts[named].is_used && named != entry) {
                facts[named].next_function = facts[function].next_function;
                facts[function].next_function = named;
            }
            facts[named].is_used = true;
        }
    }
}

// Shared memory is counted by the standard layout of storage buffers, in which a Boolean has 32 bits. Sizes
// stop growing far above any limit, so that they cannot overflow.
static void measure_type(const spirv_module *module, uint32_t index, instruction_facts *facts) {
    const spirv_instruction *type = &module->instructions.items[index];
    const instruction_facts *part = &facts[spirv_index(module, spirv_word(type, 2))];
    uint64_t count = churn_spirv_part_count(module, type), size = 0, alignment = 1;
    switch (type->opcode) {
    case SpvOpTypeBool: size = alignment = sizeof(VkBool32); break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat: size = alignment = spirv_word(type, 2) / 8; break;
    case SpvOpTypeForwardPointer:
    case SpvOpTypePointer: size = alignment = sizeof(VkDeviceAddress); break;
    case SpvOpTypeVector:
        size = count * part->size;
        alignment = (count == 3 ? 4 : count) * part->size;
        break;
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
        alignment = part->alignment;
        size = (count == UNBOUNDED ? 1 : count) * align_up(part->size, alignment);
        break;
    case SpvOpTypeStruct:
        for (uint32_t at = 2; at < type->word_count; at++) {
            part = &facts[spirv_index(module, type->words[at])];
            size = align_up(size, max_u64(part->alignment, 1)) + part->size;
            alignment = max_u64(alignment, part->alignment);
        }
        size = align_up(size, alignment);
        break;
    default: break;
    }
    facts[index].size = min_u64(size, INT32_MAX);
    facts[index].alignment = alignment;
}

static void describe_image(const spirv_module *module, const spirv_instruction *type, bool has_sampler,
                           shader_descriptor *out) {
    enum { TEXEL_WORD = 2, DIM_WORD, DEPTH_WORD, ARRAYED_WORD, MS_WORD, SAMPLED_WORD, FORMAT_WORD };
    const spirv_instruction *texel = spirv_operand(module, type, TEXEL_WORD);
    out->image.dimensions = spirv_word(type, DIM_WORD);
    out->image.format = spirv_word(type, FORMAT_WORD);
    out->image.has_layers = spirv_word(type, ARRAYED_WORD);
    out->image.is_multisample = spirv_word(type, MS_WORD);
    out->image.is_float = texel->opcode == SpvOpTypeFloat;
    out->image.is_signed = !out->image.is_float && spirv_word(texel, 3);
    bool is_sampled = spirv_word(type, SAMPLED_WORD) == 1;
    if (out->image.dimensions == SpvDimBuffer) {
        out->type =
            is_sampled ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    } else if (has_sampler) {
        out->type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    } else if (out->image.dimensions <= SpvDimCube) {
        out->type = is_sampled ? VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    }
}

static shader_descriptor describe_descriptor(const spirv_module *module, const spirv_instruction *variable,
                                             const spirv_instruction *type) {
    uint32_t id = spirv_word(variable, 2);
    shader_descriptor made = {.set = spirv_literal(module, id, NO_MEMBER, SpvDecorationDescriptorSet),
                              .binding = spirv_literal(module, id, NO_MEMBER, SpvDecorationBinding),
                              .type = VK_DESCRIPTOR_TYPE_MAX_ENUM,
                              .is_array = spirv_is_array(type)};
    if (type->opcode == SpvOpTypeStruct) {
        bool is_storage =
            spirv_word(variable, 3) == SpvStorageClassStorageBuffer ||
            churn_spirv_decoration(module, spirv_word(type, 1), NO_MEMBER, SpvDecorationBufferBlock);
        made.type = is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        made.block_size = type->struct_size;
    }
    if (type->opcode == SpvOpTypeSampler) made.type = VK_DESCRIPTOR_TYPE_SAMPLER;
    if (type->opcode == SpvOpTypeImage) describe_image(module, type, false, &made);
    if (type->opcode == SpvOpTypeSampledImage)
        describe_image(module, spirv_operand(module, type, 2), true, &made);
    return made;
}

// Goes into structs and arrays, since many shaders keep their push constants in a struct that they share with
// the host.
static void mark_push_members(const spirv_module *module, spirv_object object, push_block *block) {
    if (object.offset >= MAX_PUSH_BYTES || churn_spirv_end(module, object) <= object.offset) return;
    if (object.type->opcode == SpvOpTypeStruct || spirv_is_array(object.type)) {
        uint64_t count = min_u64(churn_spirv_part_count(module, object.type), MAX_PUSH_BYTES);
        for (uint64_t i = 0; i < count; i++)
            mark_push_members(module, churn_spirv_part(module, object, i), block);
        return;
    }
    uint64_t word = UINT64_C(1) << object.offset / sizeof(uint32_t);
    block->member_words |= word;
    if (object.type->opcode == SpvOpTypePointer) block->pointer_words |= word;
}

static bool add_variable(const spirv_module *module, uint32_t index, const instruction_facts *facts,
                         shader_interface *out) {
    const spirv_instruction *variable = &module->instructions.items[index];
    uint32_t type_index = spirv_index(module, spirv_word(spirv_definition(module, variable->type), 3));
    const spirv_instruction *type = &module->instructions.items[type_index];
    bool is_used = facts[index].is_used;
    switch (spirv_word(variable, 3)) {
    case SpvStorageClassPushConstant:
        if (out->push.is_used) return true;
        out->push = (push_block){.size = type->struct_size, .is_used = is_used};
        mark_push_members(module, (spirv_object){.type = type}, &out->push);
        return true;
    case SpvStorageClassWorkgroup:
        if (is_used)
            out->shared_bytes =
                align_up(out->shared_bytes, facts[type_index].alignment) + facts[type_index].size;
        return true;
    case SpvStorageClassUniform:
    case SpvStorageClassUniformConstant:
    case SpvStorageClassStorageBuffer:
        return !is_used || array_push(&out->descriptors, describe_descriptor(module, variable, type));
    default: return true;
    }
}

// A constant that is decorated as WorkgroupSize overrides the execution modes, and comes after them. A size
// that is not known here is left as 0.
static void note_group_size(const spirv_module *module, const spirv_instruction *instruction,
                            uint32_t entry_id, uint32_t size[3]) {
    bool is_mode =
        (instruction->opcode == SpvOpExecutionMode || instruction->opcode == SpvOpExecutionModeId) &&
        spirv_word(instruction, 1) == entry_id;
    bool has_literals = is_mode && spirv_word(instruction, 2) == SpvExecutionModeLocalSize;
    bool has_ids = is_mode && spirv_word(instruction, 2) == SpvExecutionModeLocalSizeId;
    if (instruction->opcode == SpvOpDecorate && spirv_word(instruction, 2) == SpvDecorationBuiltIn &&
        spirv_word(instruction, 3) == SpvBuiltInWorkgroupSize) {
        instruction = spirv_operand(module, instruction, 1);
        has_ids = true;
    }
    for (uint32_t i = 0; i < 3 && (has_literals || has_ids); i++)
        size[i] = has_ids ? spirv_operand(module, instruction, 3 + i)->value : spirv_word(instruction, 3 + i);
}

static void note_address_alignment(const spirv_module *module, const spirv_instruction *access,
                                   uint32_t *least) {
    uint32_t pointer_word = access->opcode == SpvOpLoad ? 3 : 1,
             mask_word = access->opcode == SpvOpLoad ? 4 : 3;
    const spirv_instruction *type =
        spirv_definition(module, spirv_operand(module, access, pointer_word)->type);
    if (spirv_word(type, 2) != SpvStorageClassPhysicalStorageBuffer ||
        !(spirv_word(access, mask_word) & SpvMemoryAccessAlignedMask))
        return;
    uint32_t alignment = spirv_word(access, mask_word + 1);
    if (!*least || alignment < *least) *least = alignment;
}

bool churn_describe_interface(const spirv_module *module, shader_interface *out) {
    *out = (shader_interface){0};
    const spirv_instruction *entry = find_entry_point(module);
    if (!entry) return true;
    out->entry_point = (const char *)&entry->words[3];
    instruction_facts *facts = calloc(module->instructions.count, sizeof *facts);
    bool has_memory = facts;
    if (facts) mark_static_uses(module, spirv_index(module, spirv_word(entry, 2)), facts);
    for (uint32_t i = 0; has_memory && i < module->instructions.count; i++) {
        const spirv_instruction *each = &module->instructions.items[i];
        measure_type(module, i, facts);
        note_group_size(module, each, spirv_word(entry, 2), out->group_size);
        if (each->opcode == SpvOpLoad || each->opcode == SpvOpStore)
            note_address_alignment(module, each, &out->address_alignment);
        if (each->opcode == SpvOpVariable) has_memory = add_variable(module, i, facts, out);
    }
    free(facts);
    return has_memory;
}
