// The layer's records of the application's Vulkan objects. The lock guards them, but for what is in a
// handle_table.
#ifndef CHURN_LAYER_OBJECTS_H
#define CHURN_LAYER_OBJECTS_H

#include "gpu/format.h"
#include "handle_table.h"
#include "ledger/range_tree.h"
#include "link.h"
#include "newer.h"
#include "races/state.h"
#include "type_map.h"

// The functions of the next layer that this one calls. Each falls back to its aliases.
// clang-format off
#define INSTANCE_FUNCTIONS(X)                                                                                \
    X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceMemoryProperties)            \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)                                          \
    X(GetPhysicalDeviceQueueFamilyProperties) X(GetPhysicalDeviceSurfaceCapabilitiesKHR)

#define DEVICE_FUNCTIONS(X)                                                                                  \
    X(DestroyDevice) X(AllocateMemory) X(FreeMemory) X(MapMemory) X(MapMemory2KHR) X(UnmapMemory)            \
    X(UnmapMemory2KHR) X(CreateBuffer) X(DestroyBuffer) X(CreateImage) X(DestroyImage)                       \
    X(GetBufferMemoryRequirements) X(GetBufferMemoryRequirements2) X(GetDeviceBufferMemoryRequirements)      \
    X(GetImageMemoryRequirements) X(GetImageMemoryRequirements2) X(GetDeviceImageMemoryRequirements)         \
    X(BindBufferMemory) X(BindBufferMemory2) X(BindImageMemory) X(BindImageMemory2)                          \
    X(SetDebugUtilsObjectNameEXT) X(DebugMarkerSetObjectNameEXT)                                             \
    X(GetMemoryFdPropertiesKHR) X(GetMemoryHostPointerPropertiesEXT) X(GetVideoSessionMemoryRequirementsKHR) \
    X(GetMemoryFdKHR) X(GetDeviceMemoryCommitment) X(GetDeviceGroupPeerMemoryFeatures)                       \
    X(GetImageDrmFormatModifierPropertiesEXT) X(GetImageSubresourceLayout) X(GetBufferDeviceAddress)         \
    X(GetImageSparseMemoryRequirements)                                                                      \
                                                                                                             \
    X(QueuePresentKHR) X(QueueSubmit) X(QueueSubmit2) X(QueueBindSparse) X(QueueWaitIdle) X(DeviceWaitIdle)  \
    X(DestroyFence) X(ResetFences) X(WaitForFences) X(GetFenceStatus) X(GetFenceFdKHR) X(ImportFenceFdKHR)   \
    X(CreateSemaphore) X(DestroySemaphore) X(SignalSemaphore) X(WaitSemaphores) X(GetSemaphoreCounterValue)  \
    X(GetSemaphoreFdKHR) X(ImportSemaphoreFdKHR) X(DestroyEvent) X(SetEvent) X(ResetEvent) X(GetEventStatus) \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults) X(DestroySwapchainKHR)                     \
    X(AcquireNextImageKHR) X(AcquireNextImage2KHR) X(WaitForPresentKHR) X(WaitForPresent2KHR)                \
                                                                                                             \
    X(AllocateCommandBuffers) X(FreeCommandBuffers) X(BeginCommandBuffer) X(DestroyCommandPool)              \
    X(CreateImageView) X(DestroyImageView) X(CreateBufferView) X(DestroyBufferView)                          \
    X(CreateFramebuffer) X(DestroyFramebuffer) X(CreateShaderModule) X(DestroyShaderModule)                  \
    X(CreateGraphicsPipelines) X(CreateComputePipelines) X(DestroyPipeline)                                  \
    X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateDescriptorSetLayout)                            \
    X(DestroyDescriptorSetLayout) X(CreateDescriptorUpdateTemplate) X(DestroyDescriptorUpdateTemplate)       \
    X(AllocateDescriptorSets) X(FreeDescriptorSets) X(ResetDescriptorPool) X(DestroyDescriptorPool)          \
    X(UpdateDescriptorSets) X(UpdateDescriptorSetWithTemplate)                                               \
                                                                                                             \
    X(CreateSwapchainKHR) X(GetSwapchainImagesKHR) X(GetDeviceQueue) X(GetDeviceQueue2) X(CreateCommandPool) \
    X(CreateRenderPass) X(CreateRenderPass2) X(DestroyRenderPass) X(EndCommandBuffer) X(CmdPipelineBarrier)  \
    X(CmdClearColorImage) X(CmdClearDepthStencilImage) X(CmdCopyImageToBuffer)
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

enum { MAX_KNOWN_COMMANDS = 96, MAX_UNKNOWN_COMMANDS = 128, MAX_FAMILIES = 16 };

typedef struct {
    tree_node by_key;
    VkDevice handle;
    VkPhysicalDevice gpu;
    PFN_vkGetDeviceProcAddr next_function;
    struct {
        DEVICE_FUNCTIONS(DECLARE_FUNCTION)
    } next;
    type_map types;
    tree_node *blocks;
    handle_table buffers, images;    // of resource_record
    hash_map addressed;              // the buffers whose device address the application has asked for
    struct chain_copy *copied_chain; // see memory_report.c

    // See commands/.
    PFN_vkVoidFunction next_commands[MAX_KNOWN_COMMANDS];
    struct unknown_command {
        char name[48];
        PFN_vkVoidFunction next;
    } unknown_commands[MAX_UNKNOWN_COMMANDS];
    bool has_unseen_commands; // there were more than that
    pooled_table command_buffers, sets;
    handle_table image_views, buffer_views, framebuffers, modules, pipelines;
    handle_table set_layouts, pushed_layouts, templates;

    // See signals.h and races/.
    handle_table fences, semaphores, events, query_pools, swapchains;
    struct timeline *timeline;
    ARRAY(struct postponed) postponed;

    // See hostile/.
    struct pacer *pacer;
    ARRAY(struct block_record *) kept_blocks; // freed by the program, but not yet by the driver
    uint64_t kept_bytes;
    bool holds_work; // that the driver has not got yet
    bool has_imageless_framebuffers;
    VkQueueFamilyProperties families[MAX_FAMILIES];
    handle_table queue_families, pool_families; // each record is an entry of `families`
    handle_table render_passes;
} device_record;

#define FOR_EACH_BLOCK(each, device)                                                                         \
    for (block_record *each = (block_record *)churn_tree_above((device)->blocks, 0); each;                   \
         each = (block_record *)churn_tree_above((device)->blocks, each->by_handle.key))

// A place in a queue's work: after so many accesses of the submission with that number. See sync/clock.h.
typedef struct {
    uint32_t queue;
    uint64_t number; // 0 stands for no work
    size_t accesses;
} work_point;

#define ALL_ACCESSES SIZE_MAX

typedef struct {
    uint32_t count;
    uint32_t values_per_query; // 0 if the layer does not know
    work_point ended_by[];
} query_pool_record;

typedef struct {
    VkImage handle;
    work_point presented; // its latest present, and the id that the application gave that
    uint64_t present_id;
} swapchain_image;

typedef struct {
    ARRAY(swapchain_image) images;
    bool is_readable; // by the layer
} swapchain_record;

typedef struct block_record {
    tree_node by_handle;
    uint64_t key; // by which vkchurn knows it
    uint64_t size, real_size;
    uint32_t memory_type, real_type;
    pid_t process; // that allocated it
    bool imported;
    bool is_mapped_by_driver; // see mappings.c
    uint64_t mapping_end;     // 0 until the application maps it
    range_tree bound;         // of plane_record
    bool has_pages;           // of a sparse resource, at any time so far
    block_watch watch;
    // In a search on the dirty driver: what ended resources held, and where that has not been made garbage.
    char *left;
    range_set unspoiled;
    VkDeviceMemory stand_ins[VK_MAX_MEMORY_TYPES]; // by real type, for resources that `real_type` cannot hold
    // What the application asked of the block, which a stand-in must give too.
    VkExternalMemoryHandleTypeFlags export_types;
    VkMemoryAllocateFlags allocate_flags;
    uint32_t device_mask;
} block_record;

// Whether the layer can tell what the CPU does to the block's bytes.
static inline bool is_watched(const block_record *block) {
    return block && block->watch.is_mapped && !block->watch.is_shared;
}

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
    block_record *block; // from the bind until either of the two ends
    range_node in_block; // for a buffer, without the padding that the driver asks for
    struct resource_record *resource;
} plane_record;

typedef struct resource_record {
    uint64_t handle;
    uint64_t key; // by which vkchurn knows its first plane; the others' keys follow
    char *name;
    resource_traits traits;
    uint64_t size;              // an image's is known once it is bound
    const format_facts *format; // of an image, if the layer knows it
    VkExtent2D extent;
    uint32_t layers;
    bool is_opaque; // the application cannot make sense of its bytes through a mapping
    _Atomic bool is_addressed;
    resource_watch watch;
    struct page_table *pages; // NULL unless it is sparse, and once it is destroyed
    struct {
        uint64_t identity;
        size_t held_uses, place_in_list; // see hostile/shields.c
        uint32_t exposures;
        bool is_spoilable; // see hostile/discards.h
    } hostile;
    uint8_t plane_count;
    plane_record planes[];
} resource_record;

static inline byte_range range_of_plane(const plane_record *plane) {
    return (byte_range){plane->in_block.offset, plane->in_block.end};
}

static inline resource_record *resource_at(const range_node *node) {
    return CONTAINER_OF(node, plane_record, in_block)->resource;
}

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

// These give NULL for a handle that the layer has not seen, such as a swapchain's image. All but the first
// need the lock.
resource_record *find_resource(const device_record *device, bool is_image, uint64_t handle);
block_record *find_block(const device_record *device, VkDeviceMemory memory);
// Reserves `count` consecutive keys that were never used, and returns the first.
uint64_t take_keys(uint64_t count);

#endif
