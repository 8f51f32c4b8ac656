// Every query that answers with memoryTypeBits.
#include "call_site.h"
#include "hooks.h"
#include "profile/types.h"

// What this thread asked about last.
static _Thread_local struct {
    const device_record *device;
    uint64_t handle; // 0 if the resource did not exist yet
    size_t plane;
    resource_needs needs;
} last_asked;

static size_t plane_index(const resource_record *resource, VkImageAspectFlags aspect) {
    if (!resource || resource->plane_count == 1) return 0;
    return aspect == VK_IMAGE_ASPECT_PLANE_2_BIT ? 2 : aspect == VK_IMAGE_ASPECT_PLANE_1_BIT ? 1 : 0;
}

// Turns the driver's answer into the profile's, and keeps both. `chain` is the answer's pNext.
static void show_and_keep(const device_record *device, resource_traits traits, plane_record *plane,
                          VkMemoryRequirements *answer, const void *chain) {
    plane->real_size = answer->size;
    plane->real_types = answer->memoryTypeBits;
    show_requirements(&device->types, traits, answer);
    resource_needs *needs = &plane->needs;
    needs->size = answer->size;
    needs->alignment = answer->alignment;
    needs->memory_types = answer->memoryTypeBits;
    needs->is_image = traits.is_image;
    needs->is_optimal = traits.is_optimal;
    const VkMemoryDedicatedRequirements *dedicated =
        churn_find_in_chain(chain, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    if (dedicated)
        needs->prefers_dedicated =
            dedicated->prefersDedicatedAllocation || dedicated->requiresDedicatedAllocation;
}

plane_record *plane_with_requirements(const device_record *device, resource_record *resource,
                                      VkImageAspectFlags aspect) {
    plane_record *plane = &resource->planes[plane_index(resource, aspect)];
    if (plane->needs.size) return plane;
    // NOLINTBEGIN(performance-no-int-to-ptr)
    VkBuffer buffer = (VkBuffer)resource->handle;
    VkImage image = (VkImage)resource->handle;
    // NOLINTEND(performance-no-int-to-ptr)
    VkMemoryRequirements2 answer = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    if (aspect) {
        VkImagePlaneMemoryRequirementsInfo of_plane = {VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO,
                                                       NULL, aspect};
        VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &of_plane,
                                               image};
        device->next.GetImageMemoryRequirements2(device->handle, &info, &answer);
    } else if (resource->traits.is_image) {
        device->next.GetImageMemoryRequirements(device->handle, image, &answer.memoryRequirements);
    } else {
        device->next.GetBufferMemoryRequirements(device->handle, buffer, &answer.memoryRequirements);
    }
    show_and_keep(device, resource->traits, plane, &answer.memoryRequirements, NULL);
    return plane;
}

resource_needs awaited_resource(const device_record *device, const char **name) {
    *name = NULL;
    if (last_asked.device != device) return (resource_needs){0};
    if (!last_asked.handle) return last_asked.needs;
    const resource_record *resource = find_resource(device, last_asked.needs.is_image, last_asked.handle);
    if (!resource || last_asked.plane >= resource->plane_count || resource->planes[last_asked.plane].memory)
        return (resource_needs){0};
    *name = resource->name;
    return resource->planes[last_asked.plane].needs;
}

// ---- Of a resource ----

static void answer_for_resource(const device_record *device, bool is_image, uint64_t handle,
                                VkImageAspectFlags aspect, VkMemoryRequirements *answer, const void *chain) {
    layer_lock();
    resource_record *resource = find_resource(device, is_image, handle);
    plane_record unknown = {0},
                 *plane = resource ? &resource->planes[plane_index(resource, aspect)] : &unknown;
    show_and_keep(device, resource ? resource->traits : (resource_traits){0}, plane, answer, chain);
    last_asked.device = device;
    last_asked.handle = handle;
    last_asked.plane = plane_index(resource, aspect);
    last_asked.needs = plane->needs;
    layer_unlock();
}

static void VKAPI_CALL of_buffer(VkDevice handle, VkBuffer buffer, VkMemoryRequirements *out) {
    const device_record *device = device_of(handle);
    device->next.GetBufferMemoryRequirements(handle, buffer, out);
    answer_for_resource(device, false, (uint64_t)buffer, 0, out, NULL);
}

static void VKAPI_CALL of_buffer2(VkDevice handle, const VkBufferMemoryRequirementsInfo2 *info,
                                  VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    device->next.GetBufferMemoryRequirements2(handle, info, out);
    answer_for_resource(device, false, (uint64_t)info->buffer, 0, &out->memoryRequirements, out->pNext);
}

static void VKAPI_CALL of_image(VkDevice handle, VkImage image, VkMemoryRequirements *out) {
    const device_record *device = device_of(handle);
    device->next.GetImageMemoryRequirements(handle, image, out);
    answer_for_resource(device, true, (uint64_t)image, 0, out, NULL);
}

static void VKAPI_CALL of_image2(VkDevice handle, const VkImageMemoryRequirementsInfo2 *info,
                                 VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    const VkImagePlaneMemoryRequirementsInfo *plane =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO);
    device->next.GetImageMemoryRequirements2(handle, info, out);
    answer_for_resource(device, true, (uint64_t)info->image, plane ? plane->planeAspect : 0,
                        &out->memoryRequirements, out->pNext);
}

// ---- Of a resource that does not exist yet ----

static void answer_for_description(const device_record *device, resource_traits traits, uint32_t usage,
                                   VkMemoryRequirements2 *answer) {
    layer_lock();
    plane_record plane = {.needs.site =
                              traits.is_image ? site_of_image_usage(usage) : site_of_buffer_usage(usage)};
    layer_unlock();
    show_and_keep(device, traits, &plane, &answer->memoryRequirements, answer->pNext);
    last_asked.device = device;
    last_asked.handle = 0;
    last_asked.needs = plane.needs;
}

static void VKAPI_CALL of_buffer_description(VkDevice handle, const VkDeviceBufferMemoryRequirements *info,
                                             VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    device->next.GetDeviceBufferMemoryRequirements(handle, info, out);
    answer_for_description(device, (resource_traits){0}, info->pCreateInfo->usage, out);
}

static void VKAPI_CALL of_image_description(VkDevice handle, const VkDeviceImageMemoryRequirements *info,
                                            VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    device->next.GetDeviceImageMemoryRequirements(handle, info, out);
    answer_for_description(device, traits_of_image(info->pCreateInfo), info->pCreateInfo->usage, out);
}

// ---- Of anything else ----

static void show_bits(const device_record *device, uint32_t *bits) {
    *bits = shown_type_bits(&device->types, *bits, (resource_traits){0});
}

static VkResult VKAPI_CALL of_file(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type, int file,
                                   VkMemoryFdPropertiesKHR *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetMemoryFdPropertiesKHR(handle, type, file, out);
    if (result == VK_SUCCESS) show_bits(device, &out->memoryTypeBits);
    return result;
}

// The application holds the memory's only mapping, so it can be in no type but one that is mappable and
// coherent.
static VkResult VKAPI_CALL of_pointer(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type,
                                      const void *pointer, VkMemoryHostPointerPropertiesEXT *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetMemoryHostPointerPropertiesEXT(handle, type, pointer, out);
    if (result != VK_SUCCESS) return result;
    show_bits(device, &out->memoryTypeBits);
    for (uint32_t index = 0; index < link_profile()->type_count; index++)
        if (!(link_profile()->types[index].flags & CHURN_HOST_COHERENT))
            out->memoryTypeBits &= ~(1U << index);
    return result;
}

static void note_unmodelled(const char *note) {
    layer_lock();
    link_post((message){.type = MESSAGE_NOTE}, note);
    layer_unlock();
}

static VkResult VKAPI_CALL of_video_session(VkDevice handle, VkVideoSessionKHR session, uint32_t *count,
                                            VkVideoSessionMemoryRequirementsKHR *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetVideoSessionMemoryRequirementsKHR(handle, session, count, out);
    for (uint32_t i = 0; out && result >= 0 && i < *count; i++)
        show_bits(device, &out[i].memoryRequirements.memoryTypeBits);
    note_unmodelled("video sessions are not followed, so the blocks that they use look empty");
    return result;
}

static void VKAPI_CALL of_acceleration_structure(VkDevice handle,
                                                 const VkAccelerationStructureMemoryRequirementsInfoNV *info,
                                                 VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    device->next.GetAccelerationStructureMemoryRequirementsNV(handle, info, out);
    show_bits(device, &out->memoryRequirements.memoryTypeBits);
    note_unmodelled(
        "VK_NV_ray_tracing's structures are not followed, so the blocks that they use look empty");
}

static void VKAPI_CALL of_generated_commands(VkDevice handle,
                                             const VkGeneratedCommandsMemoryRequirementsInfoNV *info,
                                             VkMemoryRequirements2 *out) {
    const device_record *device = device_of(handle);
    device->next.GetGeneratedCommandsMemoryRequirementsNV(handle, info, out);
    show_bits(device, &out->memoryRequirements.memoryTypeBits);
}

// VK_EXT_device_generated_commands is newer than Debian 12's headers, and its question is only passed on.
static void VKAPI_CALL of_generated_commands_ext(VkDevice handle, const void *info,
                                                 VkMemoryRequirements2 *out) {
    typedef void(VKAPI_PTR * query)(VkDevice, const void *, VkMemoryRequirements2 *);
    const device_record *device = device_of(handle);
    ((query)device->next_function(handle, "vkGetGeneratedCommandsMemoryRequirementsEXT"))(handle, info, out);
    show_bits(device, &out->memoryRequirements.memoryTypeBits);
}

const hook requirement_hooks[] = {
    HOOK(vkGetBufferMemoryRequirements, of_buffer),
    HOOK(vkGetBufferMemoryRequirements2, of_buffer2),
    HOOK(vkGetImageMemoryRequirements, of_image),
    HOOK(vkGetImageMemoryRequirements2, of_image2),
    HOOK(vkGetDeviceBufferMemoryRequirements, of_buffer_description),
    HOOK(vkGetDeviceImageMemoryRequirements, of_image_description),
    HOOK(vkGetMemoryFdPropertiesKHR, of_file),
    HOOK(vkGetMemoryHostPointerPropertiesEXT, of_pointer),
    HOOK(vkGetVideoSessionMemoryRequirementsKHR, of_video_session),
    HOOK(vkGetAccelerationStructureMemoryRequirementsNV, of_acceleration_structure),
    HOOK(vkGetGeneratedCommandsMemoryRequirementsNV, of_generated_commands),
    {"vkGetGeneratedCommandsMemoryRequirementsEXT", (PFN_vkVoidFunction)of_generated_commands_ext},
    {0},
};
