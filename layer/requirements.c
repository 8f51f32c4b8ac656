// Every query that answers with memoryTypeBits.
#include "call_site.h"
#include "hooks.h"
#include "profile/types.h"

// What this thread asked about last.
static _Thread_local struct {
    const device_record *device;
    uint64_t handle; // 0 if the resource did not exist yet
    size_t plane;
    plane_record answer;
} last_asked;

static void remember(const device_record *device, uint64_t handle, size_t plane_index,
                     const plane_record *plane) {
    last_asked.device = device;
    last_asked.handle = handle;
    last_asked.plane = plane_index;
    last_asked.answer = *plane;
}

static size_t plane_index(const resource_record *resource, VkImageAspectFlags aspect) {
    if (!resource || resource->plane_count == 1) return 0;
    if (aspect & (VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_MEMORY_PLANE_1_BIT_EXT)) return 1;
    if (aspect & (VK_IMAGE_ASPECT_PLANE_2_BIT | VK_IMAGE_ASPECT_MEMORY_PLANE_2_BIT_EXT)) return 2;
    return aspect & VK_IMAGE_ASPECT_MEMORY_PLANE_3_BIT_EXT ? 3 : 0;
}

// Turns the driver's answer into the profile's, and keeps both. `chain` is the answer's pNext.
static void show_and_keep(const device_record *device, resource_traits traits, plane_record *plane,
                          VkMemoryRequirements *answer, const void *chain) {
    plane->real_size = answer->size;
    plane->real_types = answer->memoryTypeBits;
    show_requirements(&device->types, traits, answer);
    plane->listed_types = answer->memoryTypeBits;
    resource_needs *needs = &plane->needs;
    needs->size = answer->size;
    needs->alignment = answer->alignment;
    needs->memory_types = shown_type_bits(&device->types, plane->real_types, traits);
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
    if (!last_asked.handle) return last_asked.answer.needs;
    const resource_record *resource =
        find_resource(device, last_asked.answer.needs.is_image, last_asked.handle);
    if (!resource || resource->pages || last_asked.plane >= resource->plane_count ||
        resource->planes[last_asked.plane].memory)
        return (resource_needs){0};
    *name = resource->name;
    return resource->planes[last_asked.plane].needs;
}

const plane_record *last_answer_offering(const device_record *device, uint32_t listed_index) {
    bool was_offered = last_asked.device == device && last_asked.answer.listed_types >> listed_index & 1;
    return was_offered ? &last_asked.answer : NULL;
}

// ---- Of a resource ----

static void answer_for_resource(const device_record *device, bool is_image, uint64_t handle,
                                VkImageAspectFlags aspect, VkMemoryRequirements *answer, const void *chain) {
    layer_lock();
    resource_record *resource = find_resource(device, is_image, handle);
    plane_record unknown = {0},
                 *plane = resource ? &resource->planes[plane_index(resource, aspect)] : &unknown;
    show_and_keep(device, resource ? resource->traits : (resource_traits){0}, plane, answer, chain);
    remember(device, handle, plane_index(resource, aspect), plane);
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
    remember(device, 0, 0, &plane);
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

static void show_bits(const device_record *device, resource_traits traits, uint32_t *bits) {
    plane_record answer = {.real_types = *bits,
                           .listed_types = listed_type_bits(&device->types, *bits, traits)};
    remember(device, 0, 0, &answer);
    *bits = answer.listed_types;
}

static VkResult VKAPI_CALL of_file(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type, int file,
                                   VkMemoryFdPropertiesKHR *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetMemoryFdPropertiesKHR(handle, type, file, out);
    if (result == VK_SUCCESS) show_bits(device, (resource_traits){.is_import = true}, &out->memoryTypeBits);
    return result;
}

static VkResult VKAPI_CALL of_pointer(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type,
                                      const void *pointer, VkMemoryHostPointerPropertiesEXT *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetMemoryHostPointerPropertiesEXT(handle, type, pointer, out);
    if (result == VK_SUCCESS)
        show_bits(device, (resource_traits){.is_import = true, .is_host_pointer = true},
                  &out->memoryTypeBits);
    return result;
}

#define NOT_FOLLOWED(objects) objects " are not followed, so the blocks that they use look empty"

static VkResult VKAPI_CALL of_video_session(VkDevice handle, VkVideoSessionKHR session, uint32_t *count,
                                            VkVideoSessionMemoryRequirementsKHR *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetVideoSessionMemoryRequirementsKHR(handle, session, count, out);
    for (uint32_t i = 0; out && result >= 0 && i < *count; i++)
        show_bits(device, (resource_traits){0}, &out[i].memoryRequirements.memoryTypeBits);
    post_note(NOT_FOLLOWED("video sessions"));
    return result;
}

// These queries have one shape, and the layer need not read their questions, so it serves even those that are
// newer than its headers. Each has a note if what it asks about is bound out of the layer's sight.
// clang-format off
#define PLAIN_QUERIES(X)                                                                                     \
    X(vkGetAccelerationStructureMemoryRequirementsNV, NOT_FOLLOWED("VK_NV_ray_tracing's structures"))        \
    X(vkGetDataGraphPipelineSessionMemoryRequirementsARM, NOT_FOLLOWED("data graph sessions"))               \
    X(vkGetDeviceTensorMemoryRequirementsARM, NOT_FOLLOWED("tensors"))                                       \
    X(vkGetTensorMemoryRequirementsARM, NOT_FOLLOWED("tensors"))                                             \
    X(vkGetGeneratedCommandsMemoryRequirementsEXT, NULL)                                                     \
    X(vkGetGeneratedCommandsMemoryRequirementsNV, NULL)                                                      \
    X(vkGetPipelineIndirectMemoryRequirementsNV, NULL)
// clang-format on

static void answer_plain_query(const char *name, const char *note, VkDevice handle, const void *question,
                               VkMemoryRequirements2 *out) {
    typedef void(VKAPI_PTR * plain_query)(VkDevice, const void *, VkMemoryRequirements2 *);
    const device_record *device = device_of(handle);
    ((plain_query)device->next_function(handle, name))(handle, question, out);
    show_bits(device, (resource_traits){0}, &out->memoryRequirements.memoryTypeBits);
    if (note) post_note(note);
}

#define DEFINE_PLAIN_QUERY(name, note)                                                                       \
    static void VKAPI_CALL answer_##name(VkDevice handle, const void *question,                              \
                                         VkMemoryRequirements2 *out) {                                       \
        answer_plain_query(#name, note, handle, question, out);                                              \
    }
PLAIN_QUERIES(DEFINE_PLAIN_QUERY)

#define HOOK_PLAIN_QUERY(name, note) {#name, (PFN_vkVoidFunction)answer_##name},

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
    PLAIN_QUERIES(HOOK_PLAIN_QUERY){0},
};
