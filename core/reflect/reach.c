// Walks an entry point and its calls, and follows each pointer and image from its variable to its uses. Any
// use that is not understood loses the place, which makes its whole descriptor possible, so none is left out.
#include "reflect/reach.h"

#include "reflect/flow.h"
#include "reflect/place.h"

#include <string.h>

enum { MAX_ALTERNATIVES = 8, BASE_EFFORT = 1 << 19, EFFORT_PER_WORD = 4 };

// The places that a result may stand for, as a run of the walker's `places`. Most results have none.
typedef struct {
    uint32_t first, count;
} place_run;

typedef struct {
    const spirv_module *module;
    reach_builder builder;
    ARRAY(shader_place) places;
    // Each of these has an item for each instruction.
    how_often *runs;
    place_run *results;
    how_often *walked; // of an OpFunction: the surest call without places in its arguments so far
} walker;

static place_run places_of(const walker *self, uint32_t id) {
    return self->results[spirv_index(self->module, id)];
}

// `run` must be the last one made.
static void add_place(walker *self, place_run *run, shader_place place) {
    if (run->count == 0) run->first = self->places.count;
    if (array_push(&self->places, place))
        run->count++;
    else
        self->builder.is_out_of_memory = true;
    self->builder.effort_left--;
}

static void lose(walker *self, uint32_t id) {
    place_run run = places_of(self, id);
    for (uint32_t i = 0; i < run.count; i++)
        churn_place_lose(&self->builder, &self->places.items[run.first + i]);
}

static bool points_into(const walker *self, uint32_t id, SpvStorageClass storage) {
    const spirv_instruction *type = spirv_definition(self->module, spirv_definition(self->module, id)->type);
    return type->opcode == SpvOpTypePointer && spirv_word(type, 2) == storage;
}

static void touch(walker *self, uint32_t id, bool writes, bool always) {
    shader_reach *reach = self->builder.reach;
    if (points_into(self, id, SpvStorageClassPhysicalStorageBuffer))
        *(writes ? &reach->writes_by_address : &reach->reads_by_address) = true;
    place_run run = places_of(self, id);
    for (uint32_t i = 0; i < run.count; i++)
        churn_place_access(&self->builder, &self->places.items[run.first + i], writes, always);
}

static void read_from(walker *self, uint32_t id, bool always) {
    touch(self, id, false, always);
}

static void write_to(walker *self, uint32_t id, bool always) {
    touch(self, id, true, always);
}

// An instruction that is not understood may also go through any address among its operands.
static void lose_operands(walker *self, const spirv_instruction *instruction, bool may_dereference) {
    for (uint32_t i = 0; i < instruction->id_count; i++) {
        uint32_t id = self->module->operand_ids.items[instruction->first_id + i];
        lose(self, id);
        if (may_dereference && points_into(self, id, SpvStorageClassPhysicalStorageBuffer))
            self->builder.reach->reads_by_address = self->builder.reach->writes_by_address = true;
    }
}

static place_run follow_access_chain(walker *self, const spirv_instruction *chain) {
    place_run bases = places_of(self, spirv_word(chain, 3)), result = {0};
    for (uint32_t i = 0; i < bases.count; i++) {
        shader_place place = self->places.items[bases.first + i];
        for (uint32_t at = 4; at < chain->word_count; at++)
            churn_place_index(self->module, &place, spirv_operand(self->module, chain, at));
        add_place(self, &result, place);
    }
    return result;
}

static void add_alternative(walker *self, place_run *result, uint32_t id) {
    place_run run = places_of(self, id);
    if (result->count + run.count > MAX_ALTERNATIVES) {
        lose(self, id);
        return;
    }
    for (uint32_t i = 0; i < run.count; i++) {
        shader_place place = self->places.items[run.first + i];
        place.is_doubtful = true;
        add_place(self, result, place);
    }
}

// An operand that is defined later, as in a loop, has no places yet. `lose_late_operands` sees to it.
static place_run follow_phi(walker *self, uint32_t index) {
    const spirv_instruction *phi = &self->module->instructions.items[index];
    place_run result = {0};
    for (uint32_t at = 3; at < phi->word_count; at += 2)
        if (spirv_index(self->module, phi->words[at]) < index) add_alternative(self, &result, phi->words[at]);
    return result;
}

static void lose_late_operands(walker *self, uint32_t index) {
    const spirv_instruction *phi = &self->module->instructions.items[index];
    for (uint32_t at = 3; at < phi->word_count; at += 2)
        if (spirv_index(self->module, phi->words[at]) >= index) lose(self, phi->words[at]);
}

static void walk_function(walker *self, uint32_t function, bool always);

// A function that is given places is walked for each call, while the effort lasts. Otherwise it is walked at
// most twice: for a call that may run, and for one that must.
static void follow_call(walker *self, const spirv_instruction *call, bool always) {
    const spirv_instruction *instructions = self->module->instructions.items;
    uint32_t function = spirv_index(self->module, spirv_word(call, 3)), parameter = function + 1;
    bool has_places = false;
    for (uint32_t at = 4; at < call->word_count; at++, parameter++) {
        if (instructions[parameter].opcode != SpvOpFunctionParameter) break;
        bool is_followed = self->builder.effort_left > 0;
        if (!is_followed) lose(self, call->words[at]);
        self->results[parameter] = is_followed ? places_of(self, call->words[at]) : (place_run){0};
        has_places |= self->results[parameter].count > 0;
    }
    if (!has_places) {
        how_often runs = always ? RUNS_ALWAYS : RUNS_SOMETIMES;
        if (self->walked[function] >= runs) return;
        self->walked[function] = runs;
    }
    walk_function(self, function, always);
}

static bool reads_image(uint32_t opcode) {
    return (opcode >= SpvOpImageSampleImplicitLod && opcode <= SpvOpImageRead) ||
           (opcode >= SpvOpImageSparseSampleImplicitLod && opcode <= SpvOpImageSparseDrefGather) ||
           opcode == SpvOpImageSparseRead;
}

static bool is_read_modify_write(uint32_t opcode) {
    return (opcode >= SpvOpAtomicExchange && opcode <= SpvOpAtomicXor) || opcode == SpvOpAtomicFMinEXT ||
           opcode == SpvOpAtomicFMaxEXT || opcode == SpvOpAtomicFAddEXT;
}

static bool touches_no_bytes(uint32_t opcode) {
    return (opcode >= SpvOpImageQueryFormat && opcode <= SpvOpImageQuerySamples) ||
           (opcode >= SpvOpPtrEqual && opcode <= SpvOpPtrDiff) || opcode == SpvOpArrayLength;
}

// Adds the accesses of one instruction, and gives the places of its result.
static place_run walk_instruction(walker *self, uint32_t index, bool always) {
    const spirv_instruction *instruction = &self->module->instructions.items[index];
    // An instruction with a result has its operands from word 3 on, and one without from word 1.
    uint32_t opcode = instruction->opcode, start = instruction->type ? 3 : 1;
    uint32_t first = spirv_word(instruction, start), second = spirv_word(instruction, start + 1);
    place_run result = {0};
    switch (opcode) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: return follow_access_chain(self, instruction);
    case SpvOpCopyObject:
    case SpvOpImage:
    case SpvOpSampledImage:
    case SpvOpImageTexelPointer: return places_of(self, first);
    case SpvOpPhi: return follow_phi(self, index);
    case SpvOpSelect:
        add_alternative(self, &result, second);
        add_alternative(self, &result, spirv_word(instruction, start + 2));
        break;
    case SpvOpFunctionCall: follow_call(self, instruction, always); break;
    case SpvOpLoad:
    case SpvOpAtomicLoad:
        if (points_into(self, first, SpvStorageClassUniformConstant)) return places_of(self, first);
        read_from(self, first, always);
        break;
    case SpvOpStore:
        write_to(self, first, always);
        lose(self, second);
        break;
    case SpvOpAtomicStore:
    case SpvOpImageWrite: write_to(self, first, always); break;
    case SpvOpCopyMemory:
        write_to(self, first, always);
        if (points_into(self, second, SpvStorageClassUniformConstant))
            lose(self, second);
        else
            read_from(self, second, always);
        break;
    case SpvOpAtomicCompareExchange:
    case SpvOpAtomicCompareExchangeWeak:
        read_from(self, first, always);
        write_to(self, first, false);
        break;
    case SpvOpConvertUToImageNV:
    case SpvOpConvertUToSampledImageNV:
        self->builder.reach->reads_by_address = self->builder.reach->writes_by_address = true;
        break;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpBitcast:
    case SpvOpConvertPtrToU:
    case SpvOpCompositeConstruct:
    case SpvOpCompositeInsert:
    case SpvOpVariable:
    case SpvOpReturnValue: lose_operands(self, instruction, false); break;
    default:
        if (reads_image(opcode)) {
            read_from(self, first, always);
        } else if (is_read_modify_write(opcode)) {
            read_from(self, first, always);
            write_to(self, first, always);
        } else if (!touches_no_bytes(opcode)) {
            lose_operands(self, instruction, true);
        }
    }
    return result;
}

// SPIR-V puts each block after those that dominate it, so one pass in order sees each result before its uses.
static void walk_function(walker *self, uint32_t function, bool always) {
    const spirv_instruction *instructions = self->module->instructions.items;
    uint32_t end = instructions[function].last;
    self->builder.effort_left -= instructions[end].words - instructions[function].words;
    for (uint32_t i = function + 1; i < end; i++)
        if (self->runs[i] != RUNS_NEVER)
            self->results[i] = walk_instruction(self, i, always && self->runs[i] == RUNS_ALWAYS);
    for (uint32_t i = function + 1; i < end; i++)
        if (self->runs[i] != RUNS_NEVER && instructions[i].opcode == SpvOpPhi) lose_late_operands(self, i);
}

static void place_global_variables(walker *self, VkShaderStageFlagBits stage) {
    const spirv_module *module = self->module;
    for (uint32_t i = 0; i < module->instructions.count; i++) {
        const spirv_instruction *variable = &module->instructions.items[i];
        if (variable->opcode == SpvOpFunction) break;
        if (variable->opcode != SpvOpVariable) continue;
        lose_operands(self, variable, false); // its initializer may be a pointer
        shader_place place;
        if (!churn_place_of_variable(module, variable, &place)) continue;
        if (place.kind != PLACE_INPUT || stage == VK_SHADER_STAGE_VERTEX_BIT)
            add_place(self, &self->results[i], place);
    }
}

static VkShaderStageFlags stage_of(uint32_t execution_model) {
    switch (execution_model) {
    case SpvExecutionModelVertex: return VK_SHADER_STAGE_VERTEX_BIT;
    case SpvExecutionModelTessellationControl: return VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
    case SpvExecutionModelTessellationEvaluation: return VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT;
    case SpvExecutionModelGeometry: return VK_SHADER_STAGE_GEOMETRY_BIT;
    case SpvExecutionModelFragment: return VK_SHADER_STAGE_FRAGMENT_BIT;
    case SpvExecutionModelGLCompute: return VK_SHADER_STAGE_COMPUTE_BIT;
    case SpvExecutionModelTaskNV:
    case SpvExecutionModelTaskEXT: return VK_SHADER_STAGE_TASK_BIT_EXT;
    case SpvExecutionModelMeshNV:
    case SpvExecutionModelMeshEXT: return VK_SHADER_STAGE_MESH_BIT_EXT;
    case SpvExecutionModelRayGenerationKHR: return VK_SHADER_STAGE_RAYGEN_BIT_KHR;
    case SpvExecutionModelIntersectionKHR: return VK_SHADER_STAGE_INTERSECTION_BIT_KHR;
    case SpvExecutionModelAnyHitKHR: return VK_SHADER_STAGE_ANY_HIT_BIT_KHR;
    case SpvExecutionModelClosestHitKHR: return VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR;
    case SpvExecutionModelMissKHR: return VK_SHADER_STAGE_MISS_BIT_KHR;
    case SpvExecutionModelCallableKHR: return VK_SHADER_STAGE_CALLABLE_BIT_KHR;
    default: return 0;
    }
}

// The index of the entry point's function, or 0. The parser has checked that each name ends.
static uint32_t find_entry_point(const spirv_module *module, const VkPipelineShaderStageCreateInfo *stage) {
    for (size_t i = 0; stage->pName && i < module->instructions.count; i++) {
        const spirv_instruction *entry = &module->instructions.items[i];
        if (entry->opcode == SpvOpEntryPoint && stage_of(spirv_word(entry, 1)) == stage->stage &&
            strcmp((const char *)&entry->words[3], stage->pName) == 0)
            return spirv_index(module, spirv_word(entry, 2));
    }
    return 0;
}

static bool walk_module(const spirv_module *module, size_t word_count,
                        const VkPipelineShaderStageCreateInfo *stage, shader_reach *out) {
    size_t count = module->instructions.count;
    walker self = {
        .module = module,
        .builder = {.module = module,
                    .reach = out,
                    .effort_left = BASE_EFFORT + EFFORT_PER_WORD * word_count},
        .runs = calloc(count, sizeof *self.runs),
        .results = calloc(count, sizeof *self.results),
        .walked = calloc(count, sizeof *self.walked),
    };
    uint32_t entry = find_entry_point(module, stage);
    bool can_walk =
        self.runs && self.results && self.walked && churn_spirv_trace_flow(module, entry, self.runs);
    if (can_walk) {
        place_global_variables(&self, stage->stage);
        walk_function(&self, entry, true);
        churn_reach_merge(out, 0);
    }
    array_free(&self.places);
    free(self.runs);
    free(self.results);
    free(self.walked);
    return can_walk && !self.builder.is_out_of_memory;
}

bool churn_reflect(const uint32_t *code, size_t word_count, const VkPipelineShaderStageCreateInfo *stage,
                   shader_reach *out) {
    *out = (shader_reach){0};
    spirv_module module;
    bool is_known = churn_spirv_decode(&module, code, word_count, stage->pSpecializationInfo) &&
                    walk_module(&module, word_count, stage, out);
    churn_spirv_free(&module);
    if (!is_known) {
        array_free(&out->accesses);
        *out = (shader_reach){0};
    }
    return is_known;
}
