#include "resource/set.h"

#include "base/math.h"
#include "resource/resources.h"

static bool choose_role(churn_resources *resources, const resource *res, set_entry *entry) {
    static const churn_usage by_preference[] = {CHURN_STORAGE, CHURN_UNIFORM, CHURN_TEXEL, CHURN_SAMPLED};
    uint32_t bindable = CHURN_STORAGE | (is_texture(res) ? CHURN_SAMPLED : CHURN_UNIFORM | CHURN_TEXEL);
    if (!churn_require_usage(resources, res, bindable, "a descriptor set")) return false;
    for (size_t i = 0; !entry->role; i++)
        entry->role = res->usage & by_preference[i];
    const format_facts *texels = entry->mips ? entry->format : NULL;
    return !texels || texels->color_bits[0] < 64 ||
           FAIL_ON(resources, &res->object->label, CHURN_UNSUPPORTED,
                   "shaders do not read 64-bit texels, as %s has", entry->format->name);
}

bool churn_resolve_range_of(churn_resources *resources, const churn_binding *binding, set_entry *entry) {
    const object *found = churn_find(resources, binding->object, RESOURCE_KINDS | KIND_BIT(CHURN_VIEW));
    if (!found) return false;
    const view *through = found->label.kind == CHURN_VIEW ? (const view *)found->detail : NULL;
    const resource *res = through ? churn_find_resource(resources, through->resource) : as_resource(found);
    if (!res) return false;

    churn_region range = through ? through->range : churn_whole_range(res);
    if (binding->ranged) {
        if (is_texture(res) || !fits(binding->offset, binding->size, res->size))
            return FAIL_ON(resources, &found->label, CHURN_OUT_OF_BOUNDS, "the range is outside %s",
                           NAME_OF(resources, &found->label));
        range = (churn_region){.offset = binding->offset, .size = binding->size};
    }
    *entry = (set_entry){.resource = handle_of(res->object),
                         .view = through ? binding->object : 0,
                         .offset = range.offset,
                         .size = range.size,
                         .mip = range.mip,
                         .mips = range.mips,
                         .layer = range.layer,
                         .layers = range.layers,
                         .format = through ? through->format : res->shape.format,
                         .moves = res->moves};
    return true;
}

bool churn_resolve_entry(churn_resources *resources, const churn_binding *binding, set_entry *entry) {
    return churn_resolve_range_of(resources, binding, entry) &&
           choose_role(resources, entry_resource(&resources->objects, entry), entry);
}

bool churn_create_set(churn_resources *resources, const char *name, const churn_binding *bindings,
                      size_t count, churn_handle *out) {
    if (!count)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a descriptor set needs at least one resource or view");
    object *made = churn_object_prepare(resources, CHURN_SET, name);
    if (!made) return false;
    descriptor_set *set = malloc(sizeof *set + count * sizeof *set->entries);
    if (!set) return NO_MEMORY(resources);
    set->detail = (object_detail){0};
    set->count = count;
    for (size_t i = 0; i < count; i++) {
        if (!churn_resolve_entry(resources, &bindings[i], &set->entries[i])) {
            free(set);
            return false;
        }
    }
    *out = churn_object_commit(resources, made, &set->detail);
    return true;
}
