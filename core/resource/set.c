#include "resource/set.h"

#include "base/math.h"
#include "device/device.h"

static bool choose_role(churn_device *dev, const resource *res, set_entry *entry) {
    static const churn_usage by_preference[] = {CHURN_STORAGE, CHURN_UNIFORM, CHURN_TEXEL, CHURN_SAMPLED};
    uint32_t bindable = CHURN_STORAGE | (is_texture(res) ? CHURN_SAMPLED : CHURN_UNIFORM | CHURN_TEXEL);
    if (!churn_require_usage(dev, res, bindable, "a descriptor set")) return false;
    for (size_t i = 0; !entry->role; i++)
        entry->role = res->usage & by_preference[i];
    const format_facts *texels = entry->mips ? entry->format : NULL;
    return !texels || texels->color_bits[0] < 64 ||
           FAIL_ON(dev, res->object, CHURN_UNSUPPORTED, "shaders do not read 64-bit texels, as %s has",
                   entry->format->name);
}

static bool settle_entry(churn_device *dev, const churn_binding *binding, set_entry *entry) {
    const object *found = churn_find(dev, binding->object, RESOURCE_KINDS | KIND_BIT(CHURN_VIEW));
    if (!found) return false;
    const view *through = found->kind == CHURN_VIEW ? (const view *)found->detail : NULL;
    const resource *res = through ? churn_find_resource(dev, through->resource) : as_resource(found);
    if (!res) return false;

    churn_region range = through ? through->range : churn_whole_range(res);
    if (binding->ranged) {
        if (is_texture(res) || !fits(binding->offset, binding->size, res->size))
            return FAIL_ON(dev, found, CHURN_OUT_OF_BOUNDS, "the range is outside %s",
                           churn_label(dev, found).text);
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
    return choose_role(dev, res, entry);
}

bool churn_create_set(churn_device *dev, const char *name, const churn_binding *bindings, size_t count,
                      churn_handle *out) {
    if (!count)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "a descriptor set needs at least one resource or view");
    object *made = churn_object_prepare(dev, CHURN_SET, name);
    if (!made) return false;
    descriptor_set *set = malloc(sizeof *set + count * sizeof *set->entries);
    if (!set) return NO_MEMORY(dev);
    set->detail = (object_detail){0};
    set->count = count;
    for (size_t i = 0; i < count; i++) {
        if (!settle_entry(dev, &bindings[i], &set->entries[i])) {
            free(set);
            return false;
        }
    }
    *out = churn_object_commit(dev, made, &set->detail);
    return true;
}
