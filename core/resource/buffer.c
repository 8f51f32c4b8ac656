#include "resource/sparse.h"

bool churn_create_vk_buffer(churn_resources *resources, const resource_spec *spec, VkBuffer *out) {
    static const VkBufferUsageFlags flags[] = {
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,        VK_BUFFER_USAGE_INDEX_BUFFER_BIT,
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,      VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
    };
    VkBufferUsageFlags usage = 0;
    for (size_t bit = 0; bit < COUNT_OF(flags); bit++)
        if (spec->usage >> bit & 1) usage |= flags[bit];
    return VK_CHECK(resources,
                    churn_gpu_buffer(resources->gpu, spec->size, usage, spec->sharing == CHURN_EXCLUSIVE,
                                     spec->sparse, out),
                    "vkCreateBuffer");
}

static bool resolve_description(churn_resources *resources, const churn_buffer_desc *desc,
                                resource_spec *out) {
    if (!desc->size) return FAIL(resources, CHURN_INVALID_ARGUMENT, "a buffer needs a size above 0");
    if (desc->usage & ~CHURN_BUFFER_USAGES)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "that usage is not a buffer's");
    *out = (resource_spec){
        .size = desc->size, .usage = desc->usage, .sharing = desc->sharing, .sparse = desc->sparse};
    return !desc->sparse || churn_require_sparse_device(resources);
}

bool churn_create_buffer(churn_resources *resources, const churn_buffer_desc *desc, churn_handle *out) {
    resource_spec spec;
    return resolve_description(resources, desc, &spec) &&
           churn_resource_create(resources, &spec, &desc->place, (byte_range){0}, out);
}

bool churn_buffer_requirements(churn_resources *resources, const churn_buffer_desc *desc,
                               churn_requirements *out) {
    resource_spec spec;
    return resolve_description(resources, desc, &spec) &&
           churn_resource_requirements(resources, &spec, &desc->place, out);
}
