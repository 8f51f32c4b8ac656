#include "resource/resources.h"
#include "resource/set.h"

#include <string.h>

static bool check_buffer_view(churn_resources *resources, const resource *res, const view *made) {
    const format_facts *format = made->format;
    if (!format) return true;
    if (!churn_require_usage(resources, res, CHURN_TEXEL, "a view with a format")) return false;
    if (!churn_format_can(resources, format->vk, 0, VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT))
        return FAIL(resources, CHURN_UNSUPPORTED, "%s lacks the format %s for texel buffers",
                    resources->gpu->info.name, format->name);
    return (made->range.offset % format->block_bytes == 0 && made->range.size % format->block_bytes == 0) ||
           FAIL_ON(resources, &res->object->label, CHURN_MISALIGNED,
                   "a view as %s has an offset and a size in multiples of %u bytes", format->name,
                   format->block_bytes);
}

static bool type_fits(const texture_shape *shape, churn_view_type type, uint32_t layers) {
    bool flat = shape->type != VK_IMAGE_TYPE_3D, cube = shape->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    switch (type) {
    case CHURN_VIEW_1D: return flat && shape->height == 1 && layers == 1;
    case CHURN_VIEW_1D_ARRAY: return flat && shape->height == 1;
    case CHURN_VIEW_2D: return flat && layers == 1;
    case CHURN_VIEW_2D_ARRAY: return flat;
    case CHURN_VIEW_CUBE: return cube && layers == 6;
    case CHURN_VIEW_CUBE_ARRAY: return cube && layers % 6 == 0;
    default: return !flat;
    }
}

static bool check_texture_view(churn_resources *resources, const resource *res, const churn_view_desc *desc,
                               const view *made) {
    const uint32_t viewable = CHURN_SAMPLED | CHURN_STORAGE | CHURN_COLOR_ATTACHMENT | CHURN_DEPTH_ATTACHMENT;
    if (!churn_require_usage(resources, res, viewable, "a view")) return false;
    if (desc->type_given && !type_fits(&res->shape, desc->type, made->range.layers)) {
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                       "%u layers of %s do not make a \"%s\" view", made->range.layers,
                       NAME_OF(resources, &res->object->label), churn_view_type_names[desc->type]);
    }
    const format_facts *own = res->shape.format, *format = made->format;
    if (format == own) return true;
    if (!res->shape.mutable_format) {
        return FAIL_ON(resources, &res->object->label, CHURN_MISSING_USAGE,
                       "a view as %s needs %s, which is %s, to be mutable = true", format->name,
                       NAME_OF(resources, &res->object->label), own->name);
    }
    if (strcmp(format->compatibility, own->compatibility) != 0) {
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                       "%s (%s) cannot be viewed as %s (%s): the texels differ in size or kind", own->name,
                       own->compatibility, format->name, format->compatibility);
    }
    return churn_format_can(resources, format->vk, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, 0) ||
           FAIL(resources, CHURN_UNSUPPORTED, "%s cannot sample the format %s", resources->gpu->info.name,
                format->name);
}

bool churn_create_view(churn_resources *resources, churn_handle handle, const churn_view_desc *desc,
                       churn_handle *out) {
    const resource *res = churn_find_resource(resources, handle);
    if (!res) return false;
    view wanted = {.resource = handle,
                   .format = desc->format ? churn_format_facts(desc->format) : res->shape.format};
    // If the count of layers is left out, a view that is no array has one layer, or a cube's six.
    churn_region range = desc->region;
    if (desc->type_given && !range.layers && (desc->type == CHURN_VIEW_1D || desc->type == CHURN_VIEW_2D))
        range.layers = 1;
    if (desc->type_given && !range.layers && desc->type == CHURN_VIEW_CUBE && res->shape.layers >= 6)
        range.layers = 6;
    if (!churn_resolve_range(resources, res, &range, &wanted.range) ||
        !(is_texture(res) ? check_texture_view(resources, res, desc, &wanted)
                          : check_buffer_view(resources, res, &wanted)))
        return false;

    object *made = churn_object_prepare(resources, CHURN_VIEW, desc->name);
    if (!made) return false;
    view *detail = malloc(sizeof *detail);
    if (!detail) return NO_MEMORY(resources);
    *detail = wanted;
    *out = churn_object_commit(resources, made, &detail->detail);
    return true;
}
