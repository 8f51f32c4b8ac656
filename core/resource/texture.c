#include "base/math.h"
#include "resource/region.h"
#include "resource/sparse.h"

bool churn_create_vk_image(churn_resources *resources, const resource_spec *spec, VkImage *out) {
    const texture_shape *shape = &spec->shape;
    const churn_gpu *gpu = resources->gpu;
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .flags = shape->flags,
                              .imageType = shape->type,
                              .format = shape->format->vk,
                              .extent = {shape->width, shape->height, shape->depth},
                              .mipLevels = shape->mips,
                              .arrayLayers = shape->layers,
                              .samples = shape->samples,
                              .tiling = VK_IMAGE_TILING_OPTIMAL,
                              .usage = shape->vk_usage,
                              .sharingMode = churn_sharing_mode(gpu, spec->sharing == CHURN_EXCLUSIVE),
                              .queueFamilyIndexCount = gpu->family_count,
                              .pQueueFamilyIndices = gpu->families};
    return VK_TRY(resources, vkCreateImage, gpu->device, &info, NULL, out);
}

bool churn_format_can(const churn_resources *resources, VkFormat format, VkFormatFeatureFlags image,
                      VkFormatFeatureFlags buffer) {
    VkFormatProperties has;
    vkGetPhysicalDeviceFormatProperties(resources->gpu->physical, format, &has);
    return (has.optimalTilingFeatures & image) == image && (has.bufferFeatures & buffer) == buffer;
}

static const char *contradiction(const texture_shape *shape, bool cube) {
    uint32_t longest = (uint32_t)max_u64(shape->width, max_u64(shape->height, shape->depth));
    if (!shape->width) return "a texture needs a width above 0";
    if (shape->mips > 32U - (uint32_t)__builtin_clz(longest))
        return "it has more mips than its size can be halved";
    if (shape->depth > 1 && shape->layers > 1) return "a 3D texture has one layer";
    if (cube && (shape->width != shape->height || shape->type != VK_IMAGE_TYPE_2D))
        return "a cube's faces are 2D and square";
    if (cube && shape->layers % 6) return "a cube's layers are its faces, so they are a multiple of 6";
    if (!is_power_of_two(shape->samples) || shape->samples > 64) return "samples is 1, 2, 4, 8, 16, 32 or 64";
    if (shape->samples > 1 && (shape->type != VK_IMAGE_TYPE_2D || shape->mips > 1 || cube))
        return "a multisample texture is 2D, has one mip and is no cube";
    return NULL;
}

static const struct {
    churn_usage usage;
    VkImageUsageFlags vk;
    VkFormatFeatureFlags feature;
} roles[] = {
    {CHURN_TRANSFER_SRC, VK_IMAGE_USAGE_TRANSFER_SRC_BIT, VK_FORMAT_FEATURE_TRANSFER_SRC_BIT},
    {CHURN_TRANSFER_DST, VK_IMAGE_USAGE_TRANSFER_DST_BIT, VK_FORMAT_FEATURE_TRANSFER_DST_BIT},
    {CHURN_STORAGE, VK_IMAGE_USAGE_STORAGE_BIT, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT},
    {CHURN_SAMPLED, VK_IMAGE_USAGE_SAMPLED_BIT, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
    {CHURN_COLOR_ATTACHMENT, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT},
    {CHURN_DEPTH_ATTACHMENT, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
     VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT},
};

// Adds what the harness's own work needs: copies, and a sampled view where only a shader can read the texels.
static bool resolve_usage(churn_resources *resources, uint32_t usage, texture_shape *shape) {
    if (!churn_format_can(resources, shape->format->vk,
                          VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT, 0))
        return FAIL(resources, CHURN_UNSUPPORTED, "%s lacks the format %s", resources->gpu->info.name,
                    shape->format->name);
    usage |= CHURN_TRANSFER_SRC | CHURN_TRANSFER_DST;
    if (usage & CHURN_STORAGE || shape->samples > 1) usage |= CHURN_SAMPLED;
    // Shaders write a pattern's exact bits through an integer view.
    if (usage & CHURN_STORAGE) shape->flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!(usage & roles[i].usage)) continue;
        if (!churn_format_can(resources, shape->format->vk, roles[i].feature, 0)) {
            return FAIL(resources, CHURN_UNSUPPORTED, "%s lacks the format %s for the usage \"%s\"",
                        resources->gpu->info.name, shape->format->name,
                        churn_usage_names[__builtin_ctz(roles[i].usage)]);
        }
        shape->vk_usage |= roles[i].vk;
    }
    return true;
}

static bool check_limits(churn_resources *resources, const texture_shape *shape) {
    const churn_gpu *gpu = resources->gpu;
    VkImageFormatProperties most;
    VkResult result = vkGetPhysicalDeviceImageFormatProperties(gpu->physical, shape->format->vk, shape->type,
                                                               VK_IMAGE_TILING_OPTIMAL, shape->vk_usage,
                                                               shape->flags, &most);
    if (result != VK_SUCCESS) {
        return FAIL(resources, CHURN_UNSUPPORTED,
                    "%s lacks the format %s for a %dD texture with these usages", gpu->info.name,
                    shape->format->name, shape->type + 1);
    }
    if (shape->width > most.maxExtent.width || shape->height > most.maxExtent.height ||
        shape->depth > most.maxExtent.depth || shape->layers > most.maxArrayLayers ||
        shape->mips > most.maxMipLevels) {
        return FAIL(resources, CHURN_UNSUPPORTED,
                    "on %s such a texture is at most %u x %u x %u, with %u mips and %u layers",
                    gpu->info.name, most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth,
                    most.maxMipLevels, most.maxArrayLayers);
    }
    bool storable =
        !(shape->vk_usage & VK_IMAGE_USAGE_STORAGE_BIT) || gpu->features.shaderStorageImageMultisample;
    return shape->samples == 1 || (most.sampleCounts & shape->samples && storable) ||
           FAIL(resources, CHURN_UNSUPPORTED, "%s lacks %u samples for the format %s with these usages",
                gpu->info.name, shape->samples, shape->format->name);
}

static uint32_t at_least_one(uint32_t count) {
    return count ? count : 1;
}

static bool resolve_description(churn_resources *resources, const churn_texture_desc *desc,
                                resource_spec *out) {
    if (!churn_format_name(desc->format))
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a texture needs a format");
    if (desc->usage & ~CHURN_TEXTURE_USAGES)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "that usage is not a texture's");
    texture_shape shape = {.format = churn_format_facts(desc->format),
                           .type = desc->depth > 1 ? VK_IMAGE_TYPE_3D
                                   : desc->height  ? VK_IMAGE_TYPE_2D
                                                   : VK_IMAGE_TYPE_1D,
                           .flags = (desc->cube ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0) |
                                    (desc->mutable_format ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT : 0),
                           .width = desc->width,
                           .height = at_least_one(desc->height),
                           .depth = at_least_one(desc->depth),
                           .mips = at_least_one(desc->mips),
                           .layers = desc->cube && !desc->layers ? 6 : at_least_one(desc->layers),
                           .samples = at_least_one(desc->samples),
                           .mutable_format = desc->mutable_format};
    const char *problem = contradiction(&shape, desc->cube);
    if (problem) {
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "%s (given %u x %u x %u, %u mips, %u layers, %u samples)", problem, shape.width,
                    shape.height, shape.depth, shape.mips, shape.layers, shape.samples);
    }
    if (desc->sparse)
        shape.flags |= VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
    if (!resolve_usage(resources, desc->usage, &shape) ||
        (desc->sparse && !churn_check_sparse_shape(resources, &shape)) || !check_limits(resources, &shape))
        return false;

    *out = (resource_spec){
        .usage = desc->usage, .shape = shape, .sharing = desc->sharing, .sparse = desc->sparse};
    for (uint32_t mip = 0; mip < shape.mips; mip++)
        out->size += churn_subresource_size(&shape, mip) * shape.layers;
    return true;
}

bool churn_create_texture(churn_resources *resources, const churn_texture_desc *desc, churn_handle *out) {
    resource_spec spec;
    return resolve_description(resources, desc, &spec) &&
           churn_resource_create(resources, &spec, &desc->place, (byte_range){0}, out);
}

bool churn_texture_requirements(churn_resources *resources, const churn_texture_desc *desc,
                                churn_requirements *out) {
    resource_spec spec;
    return resolve_description(resources, desc, &spec) &&
           churn_resource_requirements(resources, &spec, &desc->place, out);
}

bool churn_describe_texture(churn_resources *resources, churn_handle texture, churn_texture_desc *out) {
    const object *found = churn_find(resources, texture, KIND_BIT(CHURN_TEXTURE));
    if (!found) return false;
    const texture_shape *shape = &as_resource(found)->shape;
    *out = (churn_texture_desc){.width = shape->width,
                                .height = shape->height,
                                .depth = shape->depth,
                                .mips = shape->mips,
                                .layers = shape->layers,
                                .samples = shape->samples,
                                .format = churn_find_format(shape->format->name)};
    return true;
}

bool churn_texture_layout(churn_resources *resources, churn_handle texture, uint32_t mip, uint32_t layer,
                          churn_layout *out) {
    const object *found = churn_find(resources, texture, KIND_BIT(CHURN_TEXTURE));
    resource *res = found ? as_resource(found) : NULL;
    churn_region one;
    if (!res || !churn_resolve_range(resources, res, &(churn_region){.mip = mip, .layer = layer}, &one))
        return false;
    const subresource_table *table = res->history.subresources;
    uint32_t index = mip * res->shape.layers + layer;
    const span *owned = first_span(&res->history.owners,
                                   churn_subresource_bytes(table, (subresource_range){index, index + 1}));
    bool released = owned && owned->value.owner.released_to != NO_QUEUE;
    *out = released ? CHURN_LAYOUT_UNDEFINED : table->layouts[index];
    return true;
}
