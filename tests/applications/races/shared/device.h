// A device with all that the programs about races need: several queues, timelines, and mapped buffers.
#ifndef TESTS_APPLICATIONS_RACES_DEVICE_H
#define TESTS_APPLICATIONS_RACES_DEVICE_H

#include "../../gpu.h"

#define PAGE (4 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// The function of an extension.
#define EXTENSION(self, name) ((PFN_##name)vkGetDeviceProcAddr((self)->gpu.device, #name))

enum { MAX_QUEUES = 3 };

typedef struct {
    gpu gpu;
    // Each queue is of another family. The first can draw.
    uint32_t queue_count, families[MAX_QUEUES];
    VkQueue queues[MAX_QUEUES];
    bool is_cpu, exports_fences, binds_partly;
} race_device;

// NON_COHERENT falls back to coherent memory on a device that has no other.
typedef enum { COHERENT, NON_COHERENT } coherence;

// A buffer, and where the CPU sees it.
typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceSize offset, size;
    uint8_t *bytes;
} mapped_buffer;

// A value of a timeline, or a binary semaphore. The semaphore may be VK_NULL_HANDLE.
typedef struct {
    VkSemaphore semaphore;
    uint64_t value;
} timepoint;

// Every member may be left out. Semaphores wait for, and hold back, all stages.
typedef struct {
    uint32_t queue;
    VkCommandBuffer commands;
    timepoint waits[2], signals[2];
    VkFence fence;
} submission;

race_device open_race_device(bool presents);

uint32_t mappable_type(const race_device *self, coherence kind);
VkDeviceMemory new_mappable_block(const race_device *self, VkDeviceSize size, coherence kind);
// The buffer has every usage, and every queue may use it.
VkBuffer bind_new_buffer(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset,
                         VkDeviceSize size, const char *name);
// The buffer starts a block of its own, which has whole pages.
mapped_buffer new_mapped_buffer(const race_device *self, VkDeviceSize size, coherence kind, const char *name);
void destroy_mapped_buffer(const race_device *self, mapped_buffer buffer);

// Both widen the range to whole atoms. The size may be VK_WHOLE_SIZE.
void flush_range(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size);
void invalidate_range(const race_device *self, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size);

VkFence new_fence(const race_device *self);
VkSemaphore new_semaphore(const race_device *self, VkSemaphoreType type);
VkEvent new_event(const race_device *self);
// The queries are reset.
VkQueryPool new_timestamps(const race_device *self, uint32_t count);
VkCommandPool new_command_pool(const race_device *self, uint32_t queue);

VkCommandBuffer allocate_commands(const race_device *self, VkCommandPool pool, VkCommandBufferLevel level);
// The command buffer may be pending several times at once.
VkCommandBuffer start_recording(const race_device *self, VkCommandPool pool, VkCommandBufferLevel level);
// Orders every earlier access, the host's too, before every later one.
void full_barrier(VkCommandBuffer commands);
void submit(const race_device *self, submission work);

void wait_for_fence(const race_device *self, VkFence fence);
void poll_fence(const race_device *self, VkFence fence);
void wait_for_timeline(const race_device *self, timepoint point);
void poll_timeline(const race_device *self, timepoint point);
void signal_timeline(const race_device *self, timepoint point);
void poll_event(const race_device *self, VkEvent event);
void wait_for_query(const race_device *self, VkQueryPool pool, uint32_t query);
void poll_query(const race_device *self, VkQueryPool pool, uint32_t query);

#endif
