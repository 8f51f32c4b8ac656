// Creating, naming and destroying buffers and images. vkchurn hears of one only once it is bound.
#include "call_site.h"
#include "hooks.h"
#include "hostile/discards.h"
#include "hostile/garbage.h"
#include "hostile/held.h"
#include "races/lifetimes.h"
#include "races/pages.h"

#include <stdlib.h>

resource_traits traits_of_image(const VkImageCreateInfo *info) {
    return (resource_traits){.is_image = true,
                             .is_optimal = info->tiling != VK_IMAGE_TILING_LINEAR,
                             .is_transient = info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT,
                             .is_sparse = info->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT};
}

static void add_resource(handle_table *table, const resource_record *description, uint32_t usage,
                         stack_frame caller) {
    resource_record *resource =
        need_zeroed(sizeof *resource + description->plane_count * sizeof(plane_record));
    *resource = *description;
    resource->watch.references = 1;
    layer_lock();
    uint32_t site = site_of_caller(caller);
    if (!site) site = resource->traits.is_image ? site_of_image_usage(usage) : site_of_buffer_usage(usage);
    resource->key = take_keys(resource->plane_count);
    for (size_t i = 0; i < resource->plane_count; i++)
        resource->planes[i].needs = (resource_needs){.usage = usage, .site = site};
    uint64_t shape = resource->size + ((uint64_t)resource->extent.width << 16) + resource->extent.height;
    resource->hostile.identity = take_identity(shape ^ (uint64_t)usage << 40);
    table_add(table, resource->handle, resource);
    layer_unlock();
}

static VkResult VKAPI_CALL create_buffer(VkDevice handle, const VkBufferCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkBuffer *out) {
    device_record *device = device_of(handle);
    VkResult result = device->next.CreateBuffer(handle, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    resource_record description = {.handle = (uint64_t)*out, .size = info->size, .plane_count = 1};
    if (info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT)
        description.pages = new_page_table(device, VK_NULL_HANDLE, NULL);
    add_resource(&device->buffers, &description, info->usage, CALLER);
    return result;
}

// From then on, any shader that uses addresses may reach the buffer.
static VkDeviceAddress VKAPI_CALL get_address(VkDevice handle, const VkBufferDeviceAddressInfo *info) {
    device_record *device = device_of(handle);
    resource_record *buffer = find_resource(device, false, (uint64_t)info->buffer);
    if (buffer && !buffer->is_addressed) {
        layer_lock();
        if (!buffer->is_addressed) need(churn_map_insert(&device->addressed, buffer->handle, buffer));
        buffer->is_addressed = true;
        layer_unlock();
    }
    return device->next.GetBufferDeviceAddress(handle, info);
}

// The driver chooses the modifier as it creates the image.
static bool has_linear_modifier(const device_record *device, VkImage image) {
    enum { DRM_FORMAT_MOD_LINEAR = 0 };
    VkImageDrmFormatModifierPropertiesEXT chosen = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_PROPERTIES_EXT};
    return device->next.GetImageDrmFormatModifierPropertiesEXT(device->handle, image, &chosen) ==
               VK_SUCCESS &&
           chosen.drmFormatModifier == DRM_FORMAT_MOD_LINEAR;
}

void add_image(device_record *device, VkImage handle, const VkImageCreateInfo *info, bool is_spoilable,
               stack_frame caller) {
    resource_record description = {.handle = (uint64_t)handle,
                                   .traits = traits_of_image(info),
                                   .format = churn_facts_of_vk_format(info->format),
                                   .extent = {info->extent.width, info->extent.height},
                                   .layers = info->arrayLayers,
                                   .hostile.is_spoilable = is_spoilable,
                                   .plane_count =
                                       info->flags & VK_IMAGE_CREATE_DISJOINT_BIT ? MAX_PLANES : 1};
    description.hostile.is_spoilable &= description.format != NULL;
    if (info->tiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT)
        description.traits.is_optimal = !has_linear_modifier(device, handle);
    // In a host copy it is the driver that writes the bytes, and flushes them.
    description.is_opaque = info->tiling != VK_IMAGE_TILING_LINEAR || description.plane_count > 1 ||
                            info->usage & VK_IMAGE_USAGE_HOST_TRANSFER_BIT_EXT;
    if (description.traits.is_sparse && description.plane_count > 1) {
        post_note(
            "sparse images with disjoint planes are not followed, so the blocks that they use look empty");
    } else if (description.traits.is_sparse) {
        description.pages = new_page_table(device, handle, info);
    }
    add_resource(&device->images, &description, info->usage, caller);
}

static VkResult VKAPI_CALL create_image(VkDevice handle, const VkImageCreateInfo *info,
                                        const VkAllocationCallbacks *allocator, VkImage *out) {
    device_record *device = device_of(handle);
    VkImageCreateInfo real = *info;
    bool is_spoilable = make_spoilable(device, &real);
    VkResult result = device->next.CreateImage(handle, &real, allocator, out);
    if (result == VK_SUCCESS) add_image(device, *out, info, is_spoilable, CALLER);
    return result;
}

static void free_resource(void *resource) {
    if (resource) free_page_table(resource);
    release_resource(resource);
}

void forget_resources(device_record *device) {
    table_free(&device->buffers, free_resource);
    table_free(&device->images, free_resource);
    churn_map_free(&device->addressed);
}

// Call it before the driver destroys the resource, after which another thread may be given the same handle.
// False if the driver must not do that yet.
static bool forget_resource(device_record *device, handle_table *table, uint64_t handle,
                            const VkAllocationCallbacks *allocator) {
    layer_lock();
    resource_record *resource = table_remove(table, handle);
    for (size_t i = 0; resource && i < resource->plane_count; i++) {
        const block_record *block = find_block(device, resource->planes[i].memory);
        if (block && block->key == resource->planes[i].block_key)
            link_post((message){.type = MESSAGE_DESTROY, .resource = resource->key + i}, NULL);
    }
    if (resource && resource->pages) {
        free_page_table(resource);
        link_post((message){.type = MESSAGE_DESTROY, .resource = resource->key}, NULL);
    }
    if (resource) end_held_resource(device, resource);
    if (resource) fill_at_end(resource);
    bool may_go = !resource || end_resource(device, resource, allocator);
    layer_unlock();
    return may_go;
}

static void VKAPI_CALL destroy_buffer(VkDevice handle, VkBuffer buffer,
                                      const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    if (forget_resource(device, &device->buffers, (uint64_t)buffer, allocator))
        device->next.DestroyBuffer(handle, buffer, allocator);
}

static void VKAPI_CALL destroy_image(VkDevice handle, VkImage image, const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    if (forget_resource(device, &device->images, (uint64_t)image, allocator))
        device->next.DestroyImage(handle, image, allocator);
}

// Held work may yet reach a view through a bindless slot.
static void destroy_view(device_record *device, handle_table *table, any_destroyer destroy, uint64_t view,
                         const VkAllocationCallbacks *allocator) {
    free(table_remove(table, view));
    layer_lock();
    bool is_postponed = device->holds_work;
    if (is_postponed) postpone(device, destroy, view, allocator);
    layer_unlock();
    if (!is_postponed)
        destroy(device->handle, (VkBuffer)view, allocator); // NOLINT(performance-no-int-to-ptr)
}

static void VKAPI_CALL destroy_image_view(VkDevice handle, VkImageView view,
                                          const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    destroy_view(device, &device->image_views, (any_destroyer)device->next.DestroyImageView, (uint64_t)view,
                 allocator);
}

static void VKAPI_CALL destroy_buffer_view(VkDevice handle, VkBufferView view,
                                           const VkAllocationCallbacks *allocator) {
    device_record *device = device_of(handle);
    destroy_view(device, &device->buffer_views, (any_destroyer)device->next.DestroyBufferView, (uint64_t)view,
                 allocator);
}

// ---- Names ----

static void name_resource(resource_record *resource, const char *name) {
    free(resource->name);
    resource->name = name ? strndup(name, MAX_MESSAGE_TEXT) : NULL;
    expose_renamed(resource);
    for (size_t i = 0; i < resource->plane_count; i++)
        if (resource->planes[i].memory || resource->pages)
            link_post((message){.type = MESSAGE_NAME, .resource = resource->key + i}, name);
}

static void name_object(const device_record *device, VkObjectType type, uint64_t handle, const char *name) {
    layer_lock();
    if (type == VK_OBJECT_TYPE_DEVICE_MEMORY) {
        const block_record *block = (block_record *)churn_tree_find(device->blocks, handle);
        if (block) link_post((message){.type = MESSAGE_NAME_BLOCK, .block = block->key}, name);
    } else if (type == VK_OBJECT_TYPE_BUFFER || type == VK_OBJECT_TYPE_IMAGE) {
        resource_record *resource = find_resource(device, type == VK_OBJECT_TYPE_IMAGE, handle);
        if (resource) name_resource(resource, name);
    }
    layer_unlock();
}

static VkResult VKAPI_CALL set_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info) {
    const device_record *device = device_of(handle);
    name_object(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->next.SetDebugUtilsObjectNameEXT ? device->next.SetDebugUtilsObjectNameEXT(handle, info)
                                                   : VK_SUCCESS;
}

// VK_EXT_debug_marker numbers buffers, images and memory as VkObjectType does.
static VkResult VKAPI_CALL set_marker_name(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info) {
    const device_record *device = device_of(handle);
    name_object(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->next.DebugMarkerSetObjectNameEXT ? device->next.DebugMarkerSetObjectNameEXT(handle, info)
                                                    : VK_SUCCESS;
}

const hook resource_hooks[] = {
    HOOK(vkCreateBuffer, create_buffer),
    HOOK(vkCreateImage, create_image),
    HOOK(vkGetBufferDeviceAddress, get_address),
    HOOK(vkDestroyBuffer, destroy_buffer),
    HOOK(vkDestroyImage, destroy_image),
    HOOK(vkDestroyImageView, destroy_image_view),
    HOOK(vkDestroyBufferView, destroy_buffer_view),
    HOOK(vkSetDebugUtilsObjectNameEXT, set_name),
    HOOK(vkDebugMarkerSetObjectNameEXT, set_marker_name),
    {0},
};
