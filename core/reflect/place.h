// What a pointer or an image stands for, and the accesses that its uses give.
#ifndef CHURN_REFLECT_PLACE_H
#define CHURN_REFLECT_PLACE_H

#include "reflect/layout.h"
#include "reflect/reach.h"

typedef enum {
    PLACE_BLOCK,  // a uniform or storage block
    PLACE_OPAQUE, // an image, a texel buffer or an acceleration structure
    PLACE_INPUT,  // an input of a vertex shader
} place_kind;

typedef struct {
    place_kind kind;
    uint32_t set, binding, element;
    bool is_arrayed, is_writable; // of the variable
    bool is_inside_block;         // so that an index no longer chooses a descriptor
    bool is_doubtful;             // the pointer may stand for something else
    spirv_object object;          // with each computed index taken as 0
    bool is_computed;             // an index within the block is not constant
    uint64_t slack;               // how many bytes such indices may add to the offset
    uint64_t location;            // an input's first
    uint64_t variable_locations;  // a bit for each Location of an input's whole variable
} shader_place;

typedef struct {
    const spirv_module *module;
    shader_reach *reach;
    // Counts down the work that only adds precision, so that the whole stays linear in the module's size.
    int64_t effort_left;
    bool is_out_of_memory;
} reach_builder;

// False if the OpVariable is neither a descriptor with memory behind it nor an input with a Location.
bool churn_place_of_variable(const spirv_module *module, const spirv_instruction *variable,
                             shader_place *out);
// Applies one index of an access chain.
void churn_place_index(const spirv_module *module, shader_place *place, const spirv_instruction *index);

void churn_place_access(reach_builder *builder, const shader_place *place, bool writes, bool always_runs);
// Adds all that could be done with a place that is followed no further.
void churn_place_lose(reach_builder *builder, const shader_place *place);
// Sorts the accesses from the index `first` on, and joins those that touch.
void churn_reach_merge(shader_reach *reach, size_t first);

#endif
