// A user's shader as one of the script's objects.
#ifndef CHURN_RESOURCE_SHADER_H
#define CHURN_RESOURCE_SHADER_H

#include "gpu/shader.h"
#include "resource/set.h"

typedef struct {
    object_detail detail;
    compute_shader built;
} shader_detail;

static inline compute_shader *shader_of(const object *shader) {
    return &((shader_detail *)shader->detail)->built;
}

// Gives the set's entry for one of the shader's bindings, with the role and the part that the binding takes.
// Faults if there is none that fits. `set` may be NULL.
bool churn_fit_entry(churn_resources *resources, const object *shader, const shader_binding *binding,
                     const object *set, set_entry *out);

// The aspect of a texture that the shader sees.
static inline churn_aspect aspect_for(const shader_descriptor *declared, const format_facts *format) {
    return declared->image.is_float ? first_aspect(format) : last_aspect(format);
}

#endif
