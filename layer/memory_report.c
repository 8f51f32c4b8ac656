// VK_EXT_device_memory_report. The driver calls the application back with the index of a real heap, so the
// layer puts a callback of its own in between.
#include "hooks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define REPORT_TYPE VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT

// No structure that extends VkDeviceCreateInfo comes near this size. The largest has 240 bytes.
enum { MAX_STRUCTURE_BYTES = 1024 };

// One structure of the application's chain.
typedef struct chain_copy {
    union {
        VkBaseInStructure base;
        VkDeviceDeviceMemoryReportCreateInfoEXT report;
        char bytes[MAX_STRUCTURE_BYTES];
    } structure;
    VkDeviceDeviceMemoryReportCreateInfoEXT original; // if it is a report's
    const type_map *types;
    struct chain_copy *previous;
} chain_copy;

// A driver reports a block from within the call that allocates it.
static _Thread_local const block_record *block_in_progress;

VkResult allocate_reported(const device_record *device, const block_record *block,
                           const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator,
                           VkDeviceMemory *out) {
    block_in_progress = block;
    VkResult result = device->next.AllocateMemory(device->handle, info, allocator, out);
    block_in_progress = NULL;
    return result;
}

static void VKAPI_CALL report(const VkDeviceMemoryReportCallbackDataEXT *real, void *context) {
    const chain_copy *copy = context;
    VkDeviceMemoryReportCallbackDataEXT shown = *real;
    shown.heapIndex = block_in_progress && real->objectType == VK_OBJECT_TYPE_DEVICE_MEMORY
                          ? copy->types->profile->types[block_in_progress->memory_type].heap
                          : shown_heap_of(copy->types, real->heapIndex);
    copy->original.pfnUserCallback(&shown, copy->original.pUserData);
}

void free_copied_chain(device_record *device) {
    for (chain_copy *copy; (copy = device->copied_chain); free(copy))
        device->copied_chain = copy->previous;
}

// The application's chain may be read-only, so it is copied up to its last report. The layer cannot know the
// size of a structure that is newer than its headers, so it copies more than any has. It reads through
// `memory`, the process's own file, where a read that runs past the end of a mapping is merely short.
static const void *copy_chain(device_record *device, const VkBaseInStructure *chain, int memory) {
    if (!churn_find_in_chain(chain, REPORT_TYPE)) return chain;
    chain_copy *copy = calloc(1, sizeof *copy);
    if (!copy) return chain;
    copy->previous = device->copied_chain;
    device->copied_chain = copy;
    if (pread(memory, &copy->structure, MAX_STRUCTURE_BYTES, (off_t)(uintptr_t)chain) <= 0) return chain;
    copy->structure.base.pNext = copy_chain(device, chain->pNext, memory);
    if (chain->sType == REPORT_TYPE) {
        copy->original = copy->structure.report;
        copy->types = &device->types;
        copy->structure.report.pfnUserCallback = report;
        copy->structure.report.pUserData = copy;
    }
    return &copy->structure;
}

const void *translate_memory_reports(device_record *device, const void *chain) {
    if (device->types.is_native || !churn_find_in_chain(chain, REPORT_TYPE)) return chain;
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    const void *copy = copy_chain(device, chain, memory);
    if (memory >= 0) close(memory);
    if (copy == chain)
        post_note("the program's memory reports name the real device's heaps, as /proc is out of reach");
    return copy;
}
