// What one case of a program of twins works with. All that it gets from here is destroyed when it ends.
#ifndef TESTS_APPLICATIONS_RACES_SCENE_H
#define TESTS_APPLICATIONS_RACES_SCENE_H

#include "pipelines.h"

typedef struct {
    VkObjectType type;
    void *handle;
} owned_object;

typedef struct {
    const race_device *device;
    VkDevice vk;
    const char *name;
    bool fixed;
    // What the GPU computes goes here, and its checksum is printed at the end.
    mapped_buffer result;
    uint32_t checksum;
    owned_object owned[96];
    size_t owned_count;
} scene;

// `outcome` is the code of the fault that the case has unless it is fixed. It is "suspect" for a bug that
// depends on what a shader computes, and "legal" for a case that has no bug.
typedef struct {
    const char *name, *outcome;
    void (*run)(scene *);
} twin;

#define TWIN(name, outcome)                                                                                  \
    { #name, #outcome, name }

// Bytes of a buffer.
typedef struct {
    VkDeviceSize offset, size;
} span;

// A list of spans in rising order, which ends with an empty one.
#define SPANS(...) ((const span[]){__VA_ARGS__, {0, 0}})
#define NO_SPANS ((const span[]){{0, 0}})

// A whole main(). `lists` ends with NULL, and each list with a twin that has no name.
int run_twins(const twin *const *lists, bool presents, int count, char **arguments);

// Has the object destroyed at the end, and gives it back.
void *own(scene *self, VkObjectType type, void *handle);
// Destroys an owned object now.
void destroy_now(scene *self, void *handle);

VkFence scene_fence(scene *self);
VkSemaphore scene_timeline(scene *self);
layouts scene_layouts(scene *self, set_kind kind);

// The buffer starts a block of its own, and holds a pattern that has been flushed.
mapped_buffer scene_buffer(scene *self, VkDeviceSize size, coherence kind, const char *name);
// The same, for the buffer that a fault must name. It has the name of the case.
mapped_buffer victim_buffer(scene *self, VkDeviceSize size, coherence kind);
// A mapped block with no buffer, and a buffer in such a block.
mapped_buffer scene_block(scene *self, VkDeviceSize size, coherence kind);
mapped_buffer buffer_in(scene *self, mapped_buffer block, span place, const char *name);

// A primary command buffer starts and ends with a full barrier.
VkCommandBuffer record(scene *self);
VkCommandBuffer finish(VkCommandBuffer commands);
// Finished commands that copy bytes to the same offset of the result, or that fill them.
VkCommandBuffer reading(scene *self, mapped_buffer source, span bytes);
VkCommandBuffer filling(scene *self, mapped_buffer target, span bytes);
// Submits finished commands to the first queue with vkQueueSubmit, and gives their fence.
VkFence start(scene *self, VkCommandBuffer commands);
void run_and_wait(scene *self, VkCommandBuffer commands);

// Lets the GPU win the race, as it does on a developer's machine, and learns nothing.
void do_other_work(void);
span whole(mapped_buffer buffer);
// Writes new values without reading the old ones.
void cpu_write(mapped_buffer buffer, span bytes);
// Adds the bytes to the checksum.
void cpu_read(scene *self, mapped_buffer buffer, span bytes);

// Finishes and starts commands that read exactly these spans, and changes the buffer while they are pending.
// The bug changes one bit of the last word that they read. The fixed twin changes every byte that they do
// not.
void race_with_reads(scene *self, VkCommandBuffer commands, mapped_buffer victim, const span *reads);

#endif
