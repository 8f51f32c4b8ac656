#include "reflect/place.h"

#include "base/math.h"

// Limits for one load or store of a composite, beyond which only its span is given.
enum { MAX_RANGES = 256, MAX_PARTS = 32768 };

static uint64_t location_bits(uint64_t first, uint32_t count) {
    if (first >= MAX_LOCATIONS) return 0;
    return (count >= MAX_LOCATIONS ? UINT64_MAX : (UINT64_C(1) << count) - 1) << first;
}

// ---- From a variable to a place ----

static bool is_writable_type(const spirv_module *module, const spirv_instruction *type, uint32_t storage) {
    enum { DIM_WORD = 3, SAMPLED_WORD = 7 };
    if (type->opcode == SpvOpTypeImage)
        return spirv_word(type, SAMPLED_WORD) != 1 && spirv_word(type, DIM_WORD) != SpvDimSubpassData;
    if (type->opcode != SpvOpTypeStruct) return false;
    if (storage == SpvStorageClassUniform &&
        !churn_spirv_decoration(module, spirv_word(type, 1), NO_MEMBER, SpvDecorationBufferBlock))
        return false;
    return type->has_writable_member;
}

bool churn_place_of_variable(const spirv_module *module, const spirv_instruction *variable,
                             shader_place *out) {
    uint32_t id = spirv_word(variable, 2), storage = spirv_word(variable, 3);
    const spirv_instruction *type = spirv_operand(module, spirv_definition(module, variable->type), 3);
    *out = (shader_place){.object.type = type, .is_arrayed = spirv_is_array(type)};
    switch (storage) {
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer: out->kind = PLACE_BLOCK; break;
    case SpvStorageClassUniformConstant: out->kind = PLACE_OPAQUE; break;
    case SpvStorageClassInput:
        out->kind = PLACE_INPUT;
        out->location = spirv_literal(module, id, NO_MEMBER, SpvDecorationLocation);
        out->variable_locations = location_bits(out->location, type->locations);
        return churn_spirv_decoration(module, id, NO_MEMBER, SpvDecorationLocation) != NULL;
    default: return false;
    }
    while (spirv_is_array(type))
        type = spirv_operand(module, type, 2);
    out->set = spirv_literal(module, id, NO_MEMBER, SpvDecorationDescriptorSet);
    out->binding = spirv_literal(module, id, NO_MEMBER, SpvDecorationBinding);
    out->is_writable = is_writable_type(module, type, storage) &&
                       !churn_spirv_decoration(module, id, NO_MEMBER, SpvDecorationNonWritable);
    return type->opcode != SpvOpTypeSampler;
}

void churn_place_index(const spirv_module *module, shader_place *place, const spirv_instruction *index) {
    spirv_object whole = place->object;
    uint64_t count = churn_spirv_part_count(module, whole.type);
    bool is_known = index->is_constant && index->value <= INT32_MAX && index->value < count;
    place->object = churn_spirv_part(module, whole, is_known ? index->value : 0);
    if (index->is_constant && !is_known) place->is_doubtful = true; // out of bounds

    if (place->kind == PLACE_INPUT) {
        if (whole.type->opcode == SpvOpTypeVector)
            place->object = whole; // an attribute is fetched whole
        else if (is_known && whole.type->opcode != SpvOpTypeStruct)
            place->location += (uint64_t)index->value * place->object.type->locations;
        else
            place->is_doubtful = true;
    } else if (!place->is_inside_block && spirv_is_array(whole.type)) {
        // Vulkan's arrays of descriptors have one dimension, so the elements of any others are not known.
        bool is_chosen = is_known && place->element != ANY_ELEMENT && !spirv_is_array(place->object.type);
        place->element = is_chosen ? index->value : ANY_ELEMENT;
        place->object.offset = 0;
    } else {
        place->is_inside_block = true;
        if (is_known) return;
        // Shaders declare an array of one element where they mean a runtime array, and index past its end.
        bool has_end = count > 1 && count != UNBOUNDED && !index->is_constant;
        uint64_t last = has_end ? churn_spirv_part(module, whole, count - 1).offset : UNBOUNDED;
        place->slack = saturating_add(place->slack, has_end ? last - place->object.offset : UNBOUNDED);
        place->is_computed = true;
    }
}

// ---- From a place to accesses ----

static void add_range(reach_builder *builder, shader_access access, uint64_t offset, uint64_t end) {
    if (offset >= end) return;
    access.offset = offset;
    access.size = end == UNBOUNDED ? VK_WHOLE_SIZE : end - offset;
    if (!array_push(&builder->reach->accesses, access)) builder->is_out_of_memory = true;
}

// Adds each scalar of an object. False if some are left out.
static bool add_scalars(reach_builder *builder, shader_access access, spirv_object object,
                        int64_t *parts_left) {
    uint64_t count = churn_spirv_part_count(builder->module, object.type);
    if (count == UNBOUNDED) return false;
    if (count == 0) {
        uint64_t end = churn_spirv_end(builder->module, object);
        if (end == UNBOUNDED) return false;
        add_range(builder, access, object.offset, end);
    }
    for (uint64_t i = 0; i < count; i++) {
        if (--*parts_left < 0) return false;
        if (!add_scalars(builder, access, churn_spirv_part(builder->module, object, i), parts_left))
            return false;
    }
    return true;
}

// False if the ranges that it adds are not all of the object.
static bool add_exact_bytes(reach_builder *builder, shader_access access, spirv_object object) {
    enum { PARTS_OF_A_MATRIX = 20 };
    shader_reach *reach = builder->reach;
    size_t first = reach->accesses.count;
    int64_t allowed = builder->effort_left > 0 ? MAX_PARTS : PARTS_OF_A_MATRIX, parts_left = allowed;
    access.certainty = CERTAIN_BYTES;
    bool is_whole = add_scalars(builder, access, object, &parts_left);
    builder->effort_left -= allowed - parts_left;
    churn_reach_merge(reach, first);
    if (reach->accesses.count <= first + MAX_RANGES) return is_whole;
    reach->accesses.count = first + MAX_RANGES;
    return false;
}

static bool is_all_descriptors(const shader_place *place) {
    return !place->is_inside_block && spirv_is_array(place->object.type);
}

void churn_place_access(reach_builder *builder, const shader_place *place, bool writes, bool always_runs) {
    bool is_certain = always_runs && !place->is_doubtful;
    if (place->kind == PLACE_INPUT) {
        builder->reach->possible_inputs |= place->variable_locations;
        if (is_certain)
            builder->reach->certain_inputs |=
                location_bits(place->location, place->object.type->locations) & place->variable_locations;
        return;
    }
    shader_access access = {.set = place->set, .binding = place->binding, .writes = writes};
    access.order = builder->reach->accesses.count;
    access.element = is_all_descriptors(place) ? ANY_ELEMENT : place->element;
    access.certainty = is_certain && access.element != ANY_ELEMENT ? CERTAIN_RESOURCE : POSSIBLE;
    if (place->kind == PLACE_OPAQUE || is_all_descriptors(place)) {
        add_range(builder, access, 0, UNBOUNDED);
    } else if (access.certainty == POSSIBLE || place->is_computed ||
               !add_exact_bytes(builder, access, place->object)) {
        uint64_t end = saturating_add(churn_spirv_end(builder->module, place->object), place->slack);
        add_range(builder, access, place->object.offset, end);
    }
}

void churn_place_lose(reach_builder *builder, const shader_place *place) {
    if (place->kind == PLACE_INPUT) {
        churn_place_access(builder, place, false, false);
        return;
    }
    // OpPtrAccessChain can lead from one block of an array to the next.
    bool may_change_block = place->kind == PLACE_BLOCK && place->is_arrayed && !place->is_inside_block;
    shader_access access = {.set = place->set, .binding = place->binding, .certainty = POSSIBLE};
    access.order = builder->reach->accesses.count;
    access.element = may_change_block || is_all_descriptors(place) ? ANY_ELEMENT : place->element;
    add_range(builder, access, 0, UNBOUNDED);
    access.writes = true;
    if (place->is_writable) add_range(builder, access, 0, UNBOUNDED);
}

// ---- Merging ----

static int compare_u64(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_kinds(const shader_access *a, const shader_access *b) {
    if (a->set != b->set) return compare_u64(a->set, b->set);
    if (a->binding != b->binding) return compare_u64(a->binding, b->binding);
    if (a->element != b->element) return compare_u64(a->element, b->element);
    if (a->writes != b->writes) return compare_u64(a->writes, b->writes);
    return compare_u64(b->certainty, a->certainty);
}

static int compare_accesses(const void *left, const void *right) {
    const shader_access *a = left, *b = right;
    int order = compare_kinds(a, b);
    return order ? order : compare_u64(a->offset, b->offset);
}

// `next` does not start before `into`. Spans of CERTAIN_RESOURCE that are only adjacent stay apart, as each
// is known to be touched.
static bool join(shader_access *into, const shader_access *next) {
    uint64_t end = saturating_add(into->offset, into->size);
    if (compare_kinds(into, next) != 0 || next->offset > end) return false;
    if (next->offset == end && next->certainty == CERTAIN_RESOURCE) return false;
    end = max_u64(end, saturating_add(next->offset, next->size));
    into->size = end == UNBOUNDED ? VK_WHOLE_SIZE : end - into->offset;
    into->order = min_u64(into->order, next->order);
    return true;
}

void churn_reach_merge(shader_reach *reach, size_t first) {
    if (reach->accesses.count <= first) return;
    shader_access *items = reach->accesses.items;
    qsort(items + first, reach->accesses.count - first, sizeof *items, compare_accesses);
    size_t last = first;
    for (size_t i = first + 1; i < reach->accesses.count; i++)
        if (!join(&items[last], &items[i])) items[++last] = items[i];
    reach->accesses.count = last + 1;
}
