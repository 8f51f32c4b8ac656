// on_picky_driver NAME...: legal programs for picky_driver.c. Each prints what it was told.
#include "../applications/gpu.h"
#include "picky_driver.h"

#include <dlfcn.h>

enum { LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT };

static VkImage create_image(const gpu *self, VkImageCreateInfo info, VkMemoryRequirements *needs) {
    VkImage image;
    VK(vkCreateImage(self->device, &info, NULL, &image));
    vkGetImageMemoryRequirements(self->device, image, needs);
    return image;
}

// Puts an ordinary buffer and a descriptor buffer in every type that each is offered. As in an allocator,
// they share one block for each type.
static void descriptor_buffers(const gpu *self) {
    const VkBufferUsageFlags usages[] = {VK_BUFFER_USAGE_INDEX_BUFFER_BIT,
                                         VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT};
    for (uint32_t type = 0; type < self->memory.memoryTypeCount; type++) {
        VkDeviceMemory memory = try_block(self, MIB, type, NULL);
        for (size_t i = 0; i < 2; i++) {
            VkBufferCreateInfo info = {
                .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 1, .usage = usages[i]};
            VkBuffer buffer;
            VkMemoryRequirements needs;
            VK(vkCreateBuffer(self->device, &info, NULL, &buffer));
            vkGetBufferMemoryRequirements(self->device, buffer, &needs);
            if (!(needs.memoryTypeBits >> type & 1)) continue;
            VK(vkBindBufferMemory(self->device, buffer, memory, i * KIB));
            if (i) printf("%u:%u ", type, self->memory.memoryTypes[type].propertyFlags);
        }
    }
}

static void stand_in(const gpu *self) {
    VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                           VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkMemoryAllocateFlagsInfo zeroed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &exported,
                                        VK_MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT, 0};
    VkDeviceMemory memory = try_block(self, MIB, 0, &zeroed);
    VK(vkBindImageMemory(self->device, new_image(self, NULL), memory, 0));
}

// The stand-in for the first image is refused.
static void statuses(const gpu *self) {
    VkResult results[] = {VK_INCOMPLETE, VK_INCOMPLETE};
    const VkDeviceSize sizes[] = {PICKY_REFUSED_SIZE, MIB};
    VkBindMemoryStatus chains[2];
    VkBindImageMemoryInfo binds[2];
    for (size_t i = 0; i < 2; i++) {
        chains[i] = (VkBindMemoryStatus){VK_STRUCTURE_TYPE_BIND_MEMORY_STATUS, NULL, &results[i]};
        binds[i] = (VkBindImageMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &chains[i],
                                           new_image(self, NULL), try_block(self, sizes[i], 0, NULL), 0};
    }
    VkResult result = vkBindImageMemory2(self->device, 2, binds);
    printf("call %d, binds %d %d\n", result, results[0], results[1]);
}

static void bind_beside_a_buffer(const gpu *self, uint64_t modifier) {
    VkImageDrmFormatModifierListCreateInfoEXT list = {
        VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT, NULL, 1, &modifier};
    VkImageCreateInfo info = image_info(8);
    info.pNext = &list;
    info.tiling = VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
    VkDeviceMemory memory = new_block(self, MIB, LOCAL);
    buffer_at(self, memory, 0, PICKY_RESOURCE_SIZE, NULL);
    VK(vkBindImageMemory(self->device, create_image(self, info, &(VkMemoryRequirements){0}), memory,
                         PICKY_RESOURCE_SIZE));
}

static void linear_modifier(const gpu *self) {
    bind_beside_a_buffer(self, 0);
}

// This one is not legal where the granularity is above the buffer's size.
static void tiled_modifier(const gpu *self) {
    bind_beside_a_buffer(self, 1);
}

// Binds the tails of both layers and of the metadata. A second call makes `last`, and binds a tile of that
// mip.
static void bind_tails(const gpu *self, VkSparseMemoryBind last, uint32_t mip) {
    VkImageCreateInfo info = image_info(PICKY_TILE_SIDE);
    info.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
    info.mipLevels = info.arrayLayers = 2;
    VkMemoryRequirements needs;
    VkImage image = create_image(self, info, &needs);
    VkDeviceSize page = last.size = needs.alignment;
    VkDeviceMemory memory = try_block(self, MIB, find_type(self, needs.memoryTypeBits, 0), NULL);
    VkSparseMemoryBind tails[] = {
        {PICKY_TAIL_OFFSET, page, memory, 0, 0},
        {PICKY_TAIL_OFFSET + PICKY_TAIL_STRIDE, page, memory, page, 0},
        {PICKY_TAIL_OFFSET, page, memory, 2 * page, VK_SPARSE_MEMORY_BIND_METADATA_BIT}};
    VkSparseImageMemoryBind tile = {
        {VK_IMAGE_ASPECT_COLOR_BIT, mip, 0}, {0}, {PICKY_TILE_SIDE, PICKY_TILE_SIDE, 1}, memory, 3 * page, 0};
    VkBindSparseInfo binds = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                              .imageOpaqueBindCount = 1,
                              .pImageOpaqueBinds = &(VkSparseImageOpaqueMemoryBindInfo){image, 3, tails},
                              .pImageBinds = &(VkSparseImageMemoryBindInfo){image, 1, &tile}};
    VK(vkQueueBindSparse(self->queue, 1, &binds, VK_NULL_HANDLE));
    binds.pImageOpaqueBinds = &(VkSparseImageOpaqueMemoryBindInfo){image, 1, &last};
    binds.imageBindCount = 1;
    VK(vkQueueBindSparse(self->queue, 1, &binds, VK_NULL_HANDLE));
}

static void mip_tails(const gpu *self) {
    bind_tails(self, (VkSparseMemoryBind){.resourceOffset = PICKY_TAIL_OFFSET}, 0);
}

static void tiles_and_opaque_offsets(const gpu *self) {
    bind_tails(self, (VkSparseMemoryBind){.resourceOffset = 0}, 0);
}

// These three are not legal.

static void tile_in_mip_tail(const gpu *self) {
    bind_tails(self, (VkSparseMemoryBind){.resourceOffset = PICKY_TAIL_OFFSET}, 1);
}

static void between_mip_tails(const gpu *self) {
    bind_tails(self, (VkSparseMemoryBind){.resourceOffset = PICKY_TAIL_OFFSET + PICKY_RESOURCE_SIZE}, 0);
}

static void metadata_outside_its_tail(const gpu *self) {
    bind_tails(self, (VkSparseMemoryBind){.flags = VK_SPARSE_MEMORY_BIND_METADATA_BIT}, 0);
}

static void commitment(const gpu *self) {
    VkDeviceSize committed = 1;
    vkGetDeviceMemoryCommitment(self->device, new_block(self, MIB, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT),
                                &committed);
    printf("%lu", committed);
}

static void peers(const gpu *self) {
    for (uint32_t heap = 0; heap < self->memory.memoryHeapCount; heap++) {
        VkPeerMemoryFeatureFlags real_heap;
        vkGetDeviceGroupPeerMemoryFeatures(self->device, heap, 0, 1, &real_heap);
        printf("%u ", real_heap);
    }
}

static void tensor(const gpu *self) {
    VkMemoryRequirements2 needs = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    ((PFN_vkGetTensorMemoryRequirementsARM)vkGetDeviceProcAddr(
        self->device, "vkGetTensorMemoryRequirementsARM"))(self->device, NULL, &needs);
    printf("bits %u\n", needs.memoryRequirements.memoryTypeBits);
}

static void VKAPI_CALL print_heap(const VkDeviceMemoryReportCallbackDataEXT *data, void *word) {
    printf("%s %u, ", (const char *)word, data->heapIndex);
}

// Its chain is in read-only memory.
static void reports(const gpu *unused) {
    (void)unused;
    static const VkDeviceDeviceMemoryReportCreateInfoEXT report = {
        VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT, NULL, 0, print_heap, "heap"};
    static const VkPhysicalDeviceDeviceMemoryReportFeaturesEXT feature = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_MEMORY_REPORT_FEATURES_EXT, (void *)&report, VK_TRUE};
    gpu self = open_gpu_with(VK_API_VERSION_1_4, NULL, &feature);
    new_block(&self, MIB, LOCAL);
    new_block(&self, MIB, VISIBLE);
    new_block(&self, MIB, LOCAL | VISIBLE);
    new_image(&self, NULL);
    close_gpu(&self);
}

// Prints each of the commands that reaches the driver without passing the layer.
static void list_unhooked(const gpu *self, char **commands) {
    for (; *commands; commands++) {
        PFN_vkVoidFunction function = vkGetDeviceProcAddr(self->device, *commands);
        void *address;
        memcpy(&address, &function, sizeof address);
        Dl_info found;
        if (!dladdr(address, &found) || !strstr(found.dli_fname, "/layer.so")) printf("%s\n", *commands);
    }
}

int main(int count, char **arguments) {
#define PROGRAM(name)                                                                                        \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(const gpu *);
    } programs[] = {PROGRAM(descriptor_buffers),
                    PROGRAM(stand_in),
                    PROGRAM(statuses),
                    PROGRAM(linear_modifier),
                    PROGRAM(tiled_modifier),
                    PROGRAM(mip_tails),
                    PROGRAM(tiles_and_opaque_offsets),
                    PROGRAM(tile_in_mip_tail),
                    PROGRAM(between_mip_tails),
                    PROGRAM(metadata_outside_its_tail),
                    PROGRAM(commitment),
                    PROGRAM(peers),
                    PROGRAM(tensor),
                    PROGRAM(reports)};
    REQUIRE(count >= 2);
    gpu self = open_gpu_with(VK_API_VERSION_1_4, NULL, NULL);
    if (strcmp(arguments[1], "unhooked") == 0) list_unhooked(&self, arguments + 2);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (strcmp(arguments[1], programs[i].name) == 0) programs[i].run(&self);
    return 0;
}
