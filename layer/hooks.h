// The Vulkan functions that the layer takes over. Each file lists its own.
#ifndef CHURN_LAYER_HOOKS_H
#define CHURN_LAYER_HOOKS_H

#include "call_site.h"
#include "objects.h"

// A list of these ends with one that has no name. A hook also serves its function's aliases.
typedef struct {
    const char *name;
    PFN_vkVoidFunction function;
} hook;

// The conditional expression is there only to make the compiler check the function against Vulkan's type.
#define HOOK(name, function)                                                                                 \
    { #name, (PFN_vkVoidFunction)(1 ? (function) : (PFN_##name)NULL) }

// Defines the hook destroy_Type, which frees the object's record in a table of the device.
#define DESTROYER(Type, table, free_record)                                                                  \
    static void VKAPI_CALL destroy_##Type(VkDevice handle, Vk##Type object,                                  \
                                          const VkAllocationCallbacks *allocator) {                          \
        device_record *device = device_of(handle);                                                           \
        free_record(table_remove(&device->table, (uint64_t)object));                                         \
        device->next.Destroy##Type(handle, object, allocator);                                               \
    }

extern const hook physical_device_hooks[], block_hooks[], mapping_hooks[], resource_hooks[],
    requirement_hooks[], bind_hooks[], queue_hooks[], wait_hooks[], swapchain_hooks[], sharing_hooks[];

// physical_device.c
type_map map_types_of(VkPhysicalDevice gpu);

// memory_report.c: returns a chain for vkCreateDevice whose callbacks of VK_EXT_device_memory_report get the
// profile's heaps. The copy that this may take lasts until free_copied_chain().
const void *translate_memory_reports(device_record *device, const void *chain);
void free_copied_chain(device_record *device);
// Calls the driver's vkAllocateMemory, so that the driver's report of it names the block's heap.
VkResult allocate_reported(const device_record *device, const block_record *block,
                           const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator,
                           VkDeviceMemory *out);

// sharing.c: whether the block imports memory, and that memory's `payload` for vkchurn, or 0 if it has none.
bool is_import(const VkMemoryAllocateInfo *info);
uint64_t imported_payload(const VkMemoryAllocateInfo *info, const block_record *block);

// resources.c: makes the record of an image that the driver has created.
void add_image(device_record *device, VkImage handle, const VkImageCreateInfo *info, bool is_spoilable,
               stack_frame caller);

// swapchains.c
void free_swapchain(void *swapchain);

// The rest need the lock.

// blocks.c: tells vkchurn that the device's blocks were never freed, and forgets them.
void abandon_blocks(device_record *device);

// binds.c: replaces `*memory` with a stand-in, if the driver does not allow the plane in the block's own.
// False if the device is out of memory.
bool use_stand_in(const device_record *device, block_record *block, resource_record *resource,
                  const plane_record *plane, VkDeviceMemory *memory);

// resources.c
void forget_resources(device_record *device);
resource_traits traits_of_image(const VkImageCreateInfo *info);

// requirements.c: returns the resource's plane with its requirements filled in. It asks the driver if the
// application never did.
plane_record *plane_with_requirements(const device_record *device, resource_record *resource,
                                      VkImageAspectFlags aspect);
// The resource whose requirements this thread asked for last, and has not bound since. A block that the
// thread allocates now is most likely meant for it. The size is 0 if there is none.
resource_needs awaited_resource(const device_record *device, const char **name);
// The answer to this thread's last query of any kind, if that offered the listed type. Otherwise NULL.
const plane_record *last_answer_offering(const device_record *device, uint32_t listed_index);

#endif
