// on_lavapipe NAME: programs that need a real driver with Vulkan 1.4.
#include "../applications/gpu.h"

#include <sys/wait.h>
#include <unistd.h>

enum { LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT };

// Writes a number through vkMapMemory2, and has the GPU copy it.
static void write_through_map2(const gpu *self, bool flushes) {
    VkDeviceMemory memory = new_block(self, MIB, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VkDeviceMemory results = new_block(self, MIB, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    VkBuffer source = buffer_at(self, memory, KIB, KIB, "source"),
             copy = buffer_at(self, results, 0, KIB, NULL);
    VkMemoryMapInfo mapping = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_MAP_INFO, .memory = memory, .offset = KIB, .size = KIB};
    void *bytes;
    VK(vkMapMemory2(self->device, &mapping, &bytes));
    *(uint32_t *)bytes = 42;
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, memory, KIB, KIB};
    if (flushes) VK(vkFlushMappedMemoryRanges(self->device, 1, &range));
    VK(vkUnmapMemory2(self->device,
                      &(VkMemoryUnmapInfo){.sType = VK_STRUCTURE_TYPE_MEMORY_UNMAP_INFO, .memory = memory}));
    copy_buffer(self, source, copy, 4);
    printf("the GPU read %u\n", *(uint32_t *)map_block(self, results));
    vkDestroyBuffer(self->device, source, NULL);
}

static void map2(const gpu *self) {
    write_through_map2(self, true);
}

static void map2_without_flush(const gpu *self) {
    write_through_map2(self, false);
}

// The planes of a 256 x 256 image lie in two blocks. Their binds come in reverse, with another between them.
static void planes(const gpu *self) {
    VkImageCreateInfo info = image_info(256);
    info.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
    info.flags = VK_IMAGE_CREATE_DISJOINT_BIT;
    VkFormatProperties format;
    vkGetPhysicalDeviceFormatProperties(self->physical, info.format, &format);
    REQUIRE(format.optimalTilingFeatures & VK_FORMAT_FEATURE_DISJOINT_BIT);
    VkImage video;
    VK(vkCreateImage(self->device, &info, NULL, &video));
    name_object(self, VK_OBJECT_TYPE_IMAGE, video, "video");

    VkResult results[] = {VK_INCOMPLETE, VK_INCOMPLETE};
    VkBindMemoryStatus statuses[2];
    VkBindImagePlaneMemoryInfo aspects[2];
    VkBindImageMemoryInfo binds[2];
    for (uint32_t i = 0; i < 2; i++) {
        VkImageAspectFlagBits aspect = VK_IMAGE_ASPECT_PLANE_0_BIT << i;
        VkImagePlaneMemoryRequirementsInfo plane = {VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO,
                                                    NULL, aspect};
        VkImageMemoryRequirementsInfo2 question = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &plane,
                                                   video};
        VkMemoryRequirements2 needs = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
        vkGetImageMemoryRequirements2(self->device, &question, &needs);
        printf("%lu ", needs.memoryRequirements.size);
        statuses[i] = (VkBindMemoryStatus){VK_STRUCTURE_TYPE_BIND_MEMORY_STATUS, NULL, &results[i]};
        aspects[i] = (VkBindImagePlaneMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO,
                                                  &statuses[i], aspect};
        binds[i] = (VkBindImageMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &aspects[i], video,
                                           new_block(self, MIB, LOCAL), 0};
    }
    VkBindImageMemoryInfo other = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, NULL, new_image(self, "other"),
                                   new_block(self, MIB, LOCAL), 0};
    VK(vkBindImageMemory2(self->device, 3, (VkBindImageMemoryInfo[]){binds[1], other, binds[0]}));
    REQUIRE(results[0] == VK_SUCCESS && results[1] == VK_SUCCESS);
}

// ---- A block of 8 MiB, shared by a file descriptor ----

#define SHARED_SIZE (8 * MIB)
#define OPAQUE_FD VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

static VkDeviceMemory export_block(const gpu *self, int *file) {
    VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, OPAQUE_FD};
    VkDeviceMemory memory = try_block(self, SHARED_SIZE, find_type(self, UINT32_MAX, LOCAL), &exported);
    VkMemoryGetFdInfoKHR wanted = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, memory, OPAQUE_FD};
    VK(((PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(self->device, "vkGetMemoryFdKHR"))(self->device, &wanted,
                                                                                     file));
    return memory;
}

static VkDeviceMemory import_block(const gpu *self, int file) {
    VkImportMemoryFdInfoKHR imported = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL, OPAQUE_FD, file};
    VkDeviceMemory memory = try_block(self, SHARED_SIZE, find_type(self, UINT32_MAX, LOCAL), &imported);
    REQUIRE(memory);
    return memory;
}

// Frame 1 has the block and two imports of it. In frame 2 only an import is left, and a second block that is
// just like the first. In frame 3 only that is left.
static void shared(const gpu *self) {
    int file, other_file;
    VkDeviceMemory original = export_block(self, &file);
    VkDeviceMemory imports[] = {import_block(self, dup(file)), import_block(self, file)};
    buffer_at(self, original, 0, MIB, "exporter's");
    buffer_at(self, imports[0], 0, 2 * MIB, "importer's");
    end_frame(self);
    vkFreeMemory(self->device, original, NULL);
    vkFreeMemory(self->device, imports[1], NULL);
    VkDeviceMemory other = export_block(self, &other_file);
    end_frame(self);
    vkFreeMemory(self->device, imports[0], NULL);
    end_frame(self);
    vkFreeMemory(self->device, other, NULL);
}

// The exporter starts this one, with the descriptor as its stdin.
static void importer(const gpu *self) {
    VkDeviceMemory memory = import_block(self, STDIN_FILENO);
    VkBuffer buffer = buffer_at(self, memory, 0, MIB, "importer's");
    end_frame(self);
    vkDestroyBuffer(self->device, buffer, NULL);
    vkFreeMemory(self->device, memory, NULL);
}

static void exporter(const gpu *self) {
    int file, status;
    VkDeviceMemory memory = export_block(self, &file);
    pid_t child = fork();
    if (!child) {
        dup2(file, STDIN_FILENO);
        execl("/proc/self/exe", "on_lavapipe", "importer", (char *)NULL);
        _exit(1);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    vkFreeMemory(self->device, memory, NULL);
}

int main(int count, char **arguments) {
#define PROGRAM(name)                                                                                        \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(const gpu *);
    } programs[] = {PROGRAM(map2),   PROGRAM(map2_without_flush), PROGRAM(planes),
                    PROGRAM(shared), PROGRAM(importer),           PROGRAM(exporter)};
    VkPhysicalDeviceVulkan14Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_4_FEATURES, .maintenance6 = VK_TRUE};
    for (size_t i = 0; count == 2 && i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(arguments[1], programs[i].name) != 0) continue;
        gpu self = open_gpu_with(VK_API_VERSION_1_4, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, &features);
        programs[i].run(&self);
        return 0;
    }
    fputs("usage: on_lavapipe NAME\n", stderr);
    return 2;
}
