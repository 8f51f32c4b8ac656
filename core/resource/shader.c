#include "resource/shader.h"

#include "base/math.h"
#include "resource/resources.h"

bool churn_create_shader(churn_resources *resources, const char *name, const void *spirv, size_t size,
                         churn_handle *out) {
    object *made = churn_object_prepare(resources, CHURN_SHADER, name);
    if (!made) return false;
    shader_detail *detail = calloc(1, sizeof *detail);
    if (!detail) return NO_MEMORY(resources);
    if (!churn_shader_build(GPU_OF(resources), spirv, size, &detail->built)) {
        free(detail);
        return false;
    }
    *out = churn_object_commit(resources, made, &detail->detail);
    return true;
}

// ---- Whether an entry fits a binding ----

typedef struct {
    churn_resources *resources;
    const object *shader;
    const shader_binding *binding;
    const resource *res;
    set_entry *entry;
} fitting;

static void start_refusal(const fitting *fit, churn_code code) {
    churn_resources *resources = fit->resources;
    uint32_t number = fit->binding->declared.binding;
    (void)FAIL_ON(resources, &fit->res->object->label, code,
                  "entry %u of the set, %s, does not fit binding %u of %s: ", number + 1,
                  NAME_OF(resources, &fit->res->object->label), number,
                  NAME_OF(resources, &fit->shader->label));
}

// These evaluate to false.
#define REFUSE_AS(fit, code, ...)                                                                            \
    (start_refusal(fit, code), ADD_TO_FAULT((fit)->resources, __VA_ARGS__), false)
#define REFUSE(fit, ...) REFUSE_AS(fit, CHURN_INVALID_ARGUMENT, __VA_ARGS__)

static bool fit_block(const fitting *fit) {
    const VkPhysicalDeviceLimits *limits = &fit->resources->gpu->limits;
    set_entry *entry = fit->entry;
    bool is_uniform = entry->role == CHURN_UNIFORM;
    uint64_t alignment =
        is_uniform ? limits->minUniformBufferOffsetAlignment : limits->minStorageBufferOffsetAlignment;
    uint64_t most = is_uniform ? limits->maxUniformBufferRange : limits->maxStorageBufferRange;
    if (!entry->size) return REFUSE(fit, "the range is empty");
    if (entry->offset % alignment)
        return REFUSE_AS(fit, CHURN_MISALIGNED,
                         "its offset is %" PRIu64 ", and on this device it must be a multiple of %" PRIu64,
                         entry->offset, alignment);
    if (min_u64(entry->size, fit->binding->declared.block_size) > most)
        return REFUSE(fit,
                      "on this device such a descriptor has at most %s. Bind a view, or push its address",
                      churn_size_phrase(most).text);
    entry->size = min_u64(entry->size, most);

    for (size_t i = 0; i < fit->binding->access_count; i++) {
        const shader_access *access = &fit->binding->accesses[i];
        uint64_t needed = access->offset + (access->certainty == CERTAIN_BYTES ? access->size : 1);
        if (access->certainty != POSSIBLE && needed > entry->size)
            return REFUSE(fit, "it has %" PRIu64 " bytes, and the shader %s byte %" PRIu64, entry->size,
                          access->writes ? "writes" : "reads", needed - 1);
    }
    return true;
}

static bool fit_shape(const fitting *fit) {
    static const char *const names[] = {"1D", "2D", "3D", "cube"};
    const texture_shape *shape = &fit->res->shape;
    const shader_descriptor *declared = &fit->binding->declared;
    SpvDim dimensions = declared->image.dimensions;
    bool is_cube = dimensions == SpvDimCube;
    if (is_cube ? !(shape->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) : (int)dimensions != (int)shape->type)
        return REFUSE(fit, "the shader needs a %s texture, and this is a %s one", names[dimensions],
                      names[shape->type]);
    if (declared->image.is_multisample != (shape->samples > 1))
        return REFUSE(fit, "the shader needs a texture that is %smultisample",
                      declared->image.is_multisample ? "" : "not ");
    uint32_t faces = is_cube ? 6 : 1, layers = fit->entry->layers;
    if (declared->image.has_layers ? layers % faces == 0 : layers == faces) return true;
    return REFUSE(fit, "it has %u layers, and the shader needs %s%u. Bind a view with that many", layers,
                  declared->image.has_layers ? "a multiple of " : "", faces);
}

// The specification's table of the formats that match SPIR-V's, but for those of 64 bits.
static VkFormat vk_format_of(SpvImageFormat format) {
#define SAME(spirv, vulkan) [SpvImageFormat##spirv] = VK_FORMAT_##vulkan
#define THREE_WIDTHS(suffix, bits, numeric)                                                                  \
    SAME(R##suffix, R##bits##_##numeric), SAME(Rg##suffix, R##bits##G##bits##_##numeric),                    \
        SAME(Rgba##suffix, R##bits##G##bits##B##bits##A##bits##_##numeric)
    static const VkFormat formats[] = {
        THREE_WIDTHS(8, 8, UNORM),
        THREE_WIDTHS(8Snorm, 8, SNORM),
        THREE_WIDTHS(8ui, 8, UINT),
        THREE_WIDTHS(8i, 8, SINT),
        THREE_WIDTHS(16, 16, UNORM),
        THREE_WIDTHS(16Snorm, 16, SNORM),
        THREE_WIDTHS(16ui, 16, UINT),
        THREE_WIDTHS(16i, 16, SINT),
        THREE_WIDTHS(16f, 16, SFLOAT),
        THREE_WIDTHS(32ui, 32, UINT),
        THREE_WIDTHS(32i, 32, SINT),
        THREE_WIDTHS(32f, 32, SFLOAT),
        SAME(R11fG11fB10f, B10G11R11_UFLOAT_PACK32),
        SAME(Rgb10A2, A2B10G10R10_UNORM_PACK32),
        SAME(Rgb10a2ui, A2B10G10R10_UINT_PACK32),
    };
    return format < COUNT_OF(formats) ? formats[format] : VK_FORMAT_UNDEFINED;
}

static bool fit_storage_format(const fitting *fit) {
    const churn_gpu *gpu = fit->resources->gpu;
    const format_facts *format = fit->entry->format;
    const format_facts *named = churn_facts_of_vk_format(vk_format_of(fit->binding->declared.image.format));
    if (named && named != format)
        return REFUSE(fit, "its format is %s, and the shader declares %s", format->name, named->name);

    VkFormatFeatureFlags2 needed = VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT;
    if (!named && fit->binding->reads) needed |= VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT;
    if (!named && fit->binding->writes) needed |= VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT;
    VkFormatProperties3 has = {.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    vkGetPhysicalDeviceFormatProperties2(
        gpu->physical, format->vk,
        &(VkFormatProperties2){.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, .pNext = &has});
    return (has.optimalTilingFeatures & needed) == needed ||
           REFUSE_AS(fit, CHURN_UNSUPPORTED, "%s lacks %s as a storage texture%s", gpu->info.name,
                     format->name, named ? "" : " whose format the shader leaves out");
}

static bool fit_texture(const fitting *fit) {
    static const char *const names[] = {
        [NUMERIC_FLOAT] = "floats", [NUMERIC_UINT] = "unsigned integers", [NUMERIC_SINT] = "signed integers"};
    const shader_descriptor *declared = &fit->binding->declared;
    const format_facts *format = fit->entry->format;
    numeric_type needed = declared->image.is_float    ? NUMERIC_FLOAT
                          : declared->image.is_signed ? NUMERIC_SINT
                                                      : NUMERIC_UINT;
    numeric_type given =
        aspect_for(declared, format) == CHURN_ASPECT_STENCIL ? NUMERIC_UINT : format->numeric;
    if (!fit_shape(fit)) return false;
    if (given != needed)
        return REFUSE(fit, "%s has %s, and the shader needs %s", format->name, names[given], names[needed]);
    if (fit->entry->role != CHURN_STORAGE) return true;
    // A shader reaches only the first mip of a storage image.
    fit->entry->mips = 1;
    return fit_storage_format(fit);
}

static churn_usage role_of(const shader_descriptor *declared) {
    switch (declared->type) {
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER: return CHURN_UNIFORM;
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE: return CHURN_STORAGE;
    default: return CHURN_SAMPLED;
    }
}

bool churn_fit_entry(churn_resources *resources, const object *shader, const shader_binding *binding,
                     const object *set, set_entry *out) {
    const shader_descriptor *declared = &binding->declared;
    const descriptor_set *given = set ? (const descriptor_set *)set->detail : NULL;
    churn_usage role = role_of(declared);
    const char *usage = churn_usage_names[__builtin_ctz(role)];
    const char *kind = is_block(declared) ? "buffer" : "texture";
    if (!given || declared->binding >= given->count) {
        return FAIL_ON(resources, &shader->label, CHURN_INVALID_ARGUMENT,
                       "binding %u of %s needs a %s %s as entry %u of the set, but %s", declared->binding,
                       NAME_OF(resources, &shader->label), usage, kind, declared->binding + 1,
                       given ? churn_phrase("the set ends with entry %zu", given->count).text
                             : "no set was given");
    }
    *out = given->entries[declared->binding];
    out->role = role;
    fitting fit = {resources, shader, binding, churn_find_resource(resources, out->resource), out};
    if (!fit.res) return false;
    if (is_texture(fit.res) == is_block(declared))
        return REFUSE(&fit, "the shader needs a %s %s", usage, kind);
    if (!(fit.res->usage & role))
        return REFUSE(&fit, "the shader needs the usage \"%s\"; add it at %s", usage,
                      WHERE(resources, fit.res->object->label.site));
    return is_block(declared) ? fit_block(&fit) : fit_texture(&fit);
}
