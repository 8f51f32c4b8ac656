// Creating, naming and destroying buffers and images. vkchurn hears of one only once it is bound.
#include "call_site.h"
#include "hooks.h"

#include <stdlib.h>

resource_traits traits_of_image(const VkImageCreateInfo *info) {
    return (resource_traits){.is_image = true,
                             .is_optimal = info->tiling != VK_IMAGE_TILING_LINEAR,
                             .is_transient = info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT};
}

// It frees the record if the driver has failed.
static VkResult add_resource(tree_node **tree, resource_record *resource, VkResult result, uint32_t usage,
                             const void *return_address) {
    if (result != VK_SUCCESS) {
        free(resource);
        return result;
    }
    layer_lock();
    uint32_t site = site_of_caller(return_address);
    if (!site) site = resource->traits.is_image ? site_of_image_usage(usage) : site_of_buffer_usage(usage);
    for (size_t i = 0; i < MAX_PLANES; i++)
        resource->planes[i].needs.site = site;
    resource->key = take_keys(MAX_PLANES);
    churn_tree_insert(tree, &resource->by_handle);
    layer_unlock();
    return result;
}

static VkResult VKAPI_CALL create_buffer(VkDevice handle, const VkBufferCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkBuffer *out) {
    device_record *device = device_of(handle);
    resource_record *resource = malloc(sizeof *resource);
    if (!resource) return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkResult result = device->next.CreateBuffer(handle, info, allocator, out);
    *resource = (resource_record){.by_handle.key = (uint64_t)*out};
    return add_resource(&device->buffers, resource, result, info->usage, __builtin_return_address(0));
}

static VkResult VKAPI_CALL create_image(VkDevice handle, const VkImageCreateInfo *info,
                                        const VkAllocationCallbacks *allocator, VkImage *out) {
    device_record *device = device_of(handle);
    resource_record *resource = malloc(sizeof *resource);
    if (!resource) return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkResult result = device->next.CreateImage(handle, info, allocator, out);
    *resource = (resource_record){.by_handle.key = (uint64_t)*out, .traits = traits_of_image(info)};
    return add_resource(&device->images, resource, result, info->usage, __builtin_return_address(0));
}

static void forget_resource(tree_node **tree, resource_record *resource) {
    churn_tree_remove(tree, &resource->by_handle);
    free(resource->name);
    free(resource);
}

void forget_resources(device_record *device) {
    while (device->buffers)
        forget_resource(&device->buffers, (resource_record *)device->buffers);
    while (device->images)
        forget_resource(&device->images, (resource_record *)device->images);
}

// Call it before the driver destroys the resource, after which another thread may be given the same handle.
static void destroy_resource(const device_record *device, tree_node **tree, uint64_t handle) {
    layer_lock();
    resource_record *resource = find_resource(*tree, handle);
    for (size_t i = 0; resource && i < MAX_PLANES; i++) {
        const plane_record *plane = &resource->planes[i];
        const block_record *block = plane->memory ? find_block(device, plane->memory) : NULL;
        if (!block || block->key != plane->block_key) continue;
        report_unflushed(block, (byte_range){plane->offset, plane->offset + plane->needs.size},
                         resource->key + i, "it destroyed the resource");
        link_post((message){.type = MESSAGE_DESTROY, .resource = resource->key + i}, NULL);
    }
    if (resource) forget_resource(tree, resource);
    layer_unlock();
}

static void VKAPI_CALL destroy_buffer(VkDevice handle, VkBuffer buffer,
                                      const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    destroy_resource(device, &device->buffers, (uint64_t)buffer);
    device->next.DestroyBuffer(handle, buffer, allocator);
}

static void VKAPI_CALL destroy_image(VkDevice handle, VkImage image, const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    destroy_resource(device, &device->images, (uint64_t)image);
    device->next.DestroyImage(handle, image, allocator);
}

// ---- Names ----

static void name_resource(resource_record *resource, const char *name) {
    free(resource->name);
    resource->name = name ? strndup(name, MAX_MESSAGE_TEXT) : NULL;
    for (size_t i = 0; i < MAX_PLANES; i++)
        if (resource->planes[i].memory)
            link_post((message){.type = MESSAGE_NAME, .resource = resource->key + i}, name);
}

static void name_object(const device_record *device, VkObjectType type, uint64_t handle, const char *name) {
    layer_lock();
    tree_node *tree = type == VK_OBJECT_TYPE_BUFFER          ? device->buffers
                      : type == VK_OBJECT_TYPE_IMAGE         ? device->images
                      : type == VK_OBJECT_TYPE_DEVICE_MEMORY ? device->blocks
                                                             : NULL;
    tree_node *record = churn_tree_find(tree, handle);
    if (record && type == VK_OBJECT_TYPE_DEVICE_MEMORY) {
        link_post((message){.type = MESSAGE_NAME_BLOCK, .block = ((block_record *)record)->key}, name);
    } else if (record) {
        name_resource((resource_record *)record, name);
    }
    layer_unlock();
}

static VkResult VKAPI_CALL set_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info) {
    const device_record *device = device_of(handle);
    name_object(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->next.SetDebugUtilsObjectNameEXT ? device->next.SetDebugUtilsObjectNameEXT(handle, info)
                                                   : VK_SUCCESS;
}

// The types of Vulkan 1.0 have the same numbers in both extensions.
static VkResult VKAPI_CALL set_marker_name(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info) {
    const device_record *device = device_of(handle);
    name_object(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->next.DebugMarkerSetObjectNameEXT ? device->next.DebugMarkerSetObjectNameEXT(handle, info)
                                                    : VK_SUCCESS;
}

const hook resource_hooks[] = {
    HOOK(vkCreateBuffer, create_buffer),
    HOOK(vkCreateImage, create_image),
    HOOK(vkDestroyBuffer, destroy_buffer),
    HOOK(vkDestroyImage, destroy_image),
    HOOK(vkSetDebugUtilsObjectNameEXT, set_name),
    HOOK(vkDebugMarkerSetObjectNameEXT, set_marker_name),
    {0},
};
