// Exporting and importing memory. Each side works out the same number for the memory, its *payload*, by which
// vkchurn knows an import of a block that it has counted already.
#include "base/api.h"
#include "hooks.h"

#include <sys/stat.h>
#include <unistd.h>

static const VkImportMemoryFdInfoKHR *imported_file(const VkMemoryAllocateInfo *info) {
    const VkImportMemoryFdInfoKHR *file =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    return file && file->handleType ? file : NULL;
}

static const VkImportMemoryHostPointerInfoEXT *imported_pointer(const VkMemoryAllocateInfo *info) {
    const VkImportMemoryHostPointerInfoEXT *pointer =
        churn_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    return pointer && pointer->handleType ? pointer : NULL;
}

bool is_import(const VkMemoryAllocateInfo *info) {
    return imported_file(info) || imported_pointer(info);
}

// Blocks share a place in the ledger only if they agree in size and type, so both are part of the hash.
static uint64_t payload_of(const block_record *block, uint64_t space, uint64_t address) {
    const uint64_t parts[] = {space, address, block->size, block->memory_type};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = churn_rng_next(&(churn_rng){hash ^ parts[i]});
    return hash;
}

// A memfd or a dma-buf has an inode of its own. NVIDIA's descriptors are all of one device file, so nothing
// tells them apart.
static uint64_t payload_of_file(const block_record *block, int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || S_ISCHR(status.st_mode)) return 0;
    return payload_of(block, status.st_dev, status.st_ino);
}

uint64_t imported_payload(const VkMemoryAllocateInfo *info, const block_record *block) {
    const VkImportMemoryFdInfoKHR *file = imported_file(info);
    const VkImportMemoryHostPointerInfoEXT *pointer = imported_pointer(info);
    if (file) return payload_of_file(block, file->fd);
    return pointer ? payload_of(block, (uint64_t)getpid(), (uintptr_t)pointer->pHostPointer) : 0;
}

static VkResult VKAPI_CALL export_file(VkDevice handle, const VkMemoryGetFdInfoKHR *info, int *out) {
    const device_record *device = device_of(handle);
    VkResult result = device->next.GetMemoryFdKHR(handle, info, out);
    layer_lock();
    const block_record *block = result == VK_SUCCESS ? find_block(device, info->memory) : NULL;
    // This waits for the reply, so that vkchurn has heard of the export before another process imports it.
    if (block) {
        link_ask(
            (message){.type = MESSAGE_EXPORT, .block = block->key, .payload = payload_of_file(block, *out)},
            NULL);
    }
    layer_unlock();
    return result;
}

const hook sharing_hooks[] = {HOOK(vkGetMemoryFdKHR, export_file), {0}};
