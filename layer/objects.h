// The layer's records of the application's Vulkan objects. The lock guards the lists of them. Vulkan itself
// forbids destroying an object that another thread is using, so a record may be used after the lock is
// released.
#ifndef CHURN_LAYER_OBJECTS_H
#define CHURN_LAYER_OBJECTS_H

#include "base/map.h"
#include "base/tree.h"
#include "link.h"
#include "shadow.h"
#include "type_map.h"

// These are newer than Debian 12's headers.
#ifndef VK_KHR_maintenance6
#define VK_STRUCTURE_TYPE_BIND_MEMORY_STATUS_KHR ((VkStructureType)1000545002)
typedef struct {
    VkStructureType sType;
    const void *pNext;
    VkResult *pResult;
} VkBindMemoryStatusKHR;
#endif

#ifndef VK_KHR_map_memory2
typedef struct {
    VkStructureType sType;
    const void *pNext;
    VkMemoryMapFlags flags;
    VkDeviceMemory memory;
    VkDeviceSize offset, size;
} VkMemoryMapInfoKHR;

typedef struct {
    VkStructureType sType;
    const void *pNext;
    VkFlags flags;
    VkDeviceMemory memory;
} VkMemoryUnmapInfoKHR;

typedef VkResult(VKAPI_PTR *PFN_vkMapMemory2KHR)(VkDevice, const VkMemoryMapInfoKHR *, void **);
typedef VkResult(VKAPI_PTR *PFN_vkUnmapMemory2KHR)(VkDevice, const VkMemoryUnmapInfoKHR *);
#endif

// The functions of the next layer that this one calls. A core function falls back to its KHR alias.
// clang-format off
#define INSTANCE_FUNCTIONS(X)                                                                                \
    X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceMemoryProperties)            \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)

#define DEVICE_FUNCTIONS(X)                                                                                  \
    X(DestroyDevice) X(AllocateMemory) X(FreeMemory) X(MapMemory) X(MapMemory2KHR) X(UnmapMemory)            \
    X(UnmapMemory2KHR) X(CreateBuffer) X(DestroyBuffer) X(CreateImage) X(DestroyImage)                       \
    X(GetBufferMemoryRequirements) X(GetBufferMemoryRequirements2) X(GetDeviceBufferMemoryRequirements)      \
    X(GetImageMemoryRequirements) X(GetImageMemoryRequirements2) X(GetDeviceImageMemoryRequirements)         \
    X(BindBufferMemory) X(BindBufferMemory2) X(BindImageMemory) X(BindImageMemory2)                          \
    X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT)                                             \
    X(QueuePresentKHR) X(QueueSubmit) X(QueueSubmit2) X(QueueBindSparse) X(CreateSemaphore)                  \
    X(GetMemoryFdPropertiesKHR) X(GetMemoryHostPointerPropertiesEXT) X(GetVideoSessionMemoryRequirementsKHR) \
    X(GetMemoryFdKHR) X(GetDeviceMemoryCommitment) X(GetDeviceGroupPeerMemoryFeatures)                       \
    X(GetImageDrmFormatModifierPropertiesEXT)
// clang-format on

#define DECLARE_FUNCTION(name) PFN_vk##name name;

typedef struct {
    tree_node by_key;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next_function;
    struct {
        INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
    } next;
} instance_record;

typedef struct {
    tree_node by_key;
    VkDevice handle;
    PFN_vkGetDeviceProcAddr next_function;
    struct {
        DEVICE_FUNCTIONS(DECLARE_FUNCTION)
    } next;
    type_map types;
    tree_node *blocks;
    hash_map buffers, images;        // of resource_record, by handle
    struct chain_copy *copied_chain; // see memory_report.c
} device_record;

typedef struct {
    tree_node by_handle;
    uint64_t key; // by which vkchurn knows it
    uint64_t size;
    uint32_t memory_type, real_type;
    bool imported;
    bool ever_mapped;
    uint64_t mapping_end;
    shadow shadow;                                 // of a non-coherent type, once it is mapped
    VkDeviceMemory stand_ins[VK_MAX_MEMORY_TYPES]; // by real type, for resources that `real_type` cannot hold
    // What the application asked of the block, which a stand-in must give too.
    VkExternalMemoryHandleTypeFlags export_types;
    VkMemoryAllocateFlags allocate_flags;
    uint32_t device_mask;
} block_record;

// A buffer or an image has one plane, unless it is a disjoint image. A DRM format modifier may give that
// four.
enum { MAX_PLANES = 4 };

typedef struct {
    resource_needs needs; // its size is 0 until the driver was asked
    uint64_t real_size;
    uint32_t real_types;   // memoryTypeBits as the driver gave them
    uint32_t listed_types; // and as the application got them
    VkDeviceMemory memory; // once it is bound
    uint64_t block_key, offset;
} plane_record;

typedef struct {
    uint64_t handle;
    uint64_t key; // by which vkchurn knows its first plane; the others' keys follow
    char *name;
    resource_traits traits;
    uint8_t plane_count;
    plane_record planes[];
} resource_record;

// The loader starts each dispatchable object with a pointer to its dispatch table. An instance shares that
// with its physical devices, and a device with its queues, so it identifies their record.
static inline uint64_t dispatch_key(const void *handle) {
    return (uintptr_t) * (void *const *)handle;
}

extern tree_node *layer_instances, *layer_devices; // by dispatch_key()

// These take the lock themselves.
void add_record(tree_node **tree, tree_node *record);
void remove_record(tree_node **tree, tree_node *record);
instance_record *instance_of(const void *handle);
device_record *device_of(const void *handle);
// Tells the user of something that the layer cannot follow.
void post_note(const char *note);

// These need the lock. They give NULL for a handle that the layer has not seen, such as a swapchain's image.
block_record *find_block(const device_record *device, VkDeviceMemory memory);
resource_record *find_resource(const device_record *device, bool is_image, uint64_t handle);
// Reserves `count` consecutive keys that were never used, and returns the first.
uint64_t take_keys(uint64_t count);

#endif
