#include "device/device.h"
#include "resource/resource.h"

bool churn_create_vk_buffer(churn_device *dev, const resource_form *form, VkBuffer *out) {
    static const VkBufferUsageFlags flags[] = {
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,        VK_BUFFER_USAGE_INDEX_BUFFER_BIT,
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,      VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
    };
    VkBufferUsageFlags usage = 0;
    for (size_t bit = 0; bit < COUNT_OF(flags); bit++)
        if (form->usage >> bit & 1) usage |= flags[bit];
    return churn_vk(dev, churn_gpu_buffer(dev->gpu, form->size, usage, out), "vkCreateBuffer");
}

static bool settle_form(churn_device *dev, const churn_buffer_desc *desc, resource_form *out) {
    if (!desc->size) return FAIL(dev, CHURN_INVALID_ARGUMENT, "a buffer needs a size above 0");
    if (desc->usage & ~CHURN_BUFFER_USAGES)
        return FAIL(dev, CHURN_INVALID_ARGUMENT, "that usage is not a buffer's");
    *out = (resource_form){.size = desc->size, .usage = desc->usage};
    return true;
}

bool churn_create_buffer(churn_device *dev, const churn_buffer_desc *desc, churn_handle *out) {
    resource_form form;
    return settle_form(dev, desc, &form) && churn_resource_create(dev, &form, &desc->place, out);
}

bool churn_buffer_requirements(churn_device *dev, const churn_buffer_desc *desc, churn_requirements *out) {
    resource_form form;
    return settle_form(dev, desc, &form) && churn_resource_requirements(dev, &form, &desc->place, out);
}
