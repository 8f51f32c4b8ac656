#include "scene.h"

#include <time.h>

// ---- Objects ----

void *own(scene *self, VkObjectType type, void *handle) {
    REQUIRE(self->owned_count < COUNT_OF(self->owned));
    self->owned[self->owned_count++] = (owned_object){type, handle};
    return handle;
}

static void destroy(VkDevice device, owned_object *object) {
    void *handle = object->handle;
    object->handle = NULL;
    switch (object->type) {
    case VK_OBJECT_TYPE_BUFFER: vkDestroyBuffer(device, handle, NULL); break;
    case VK_OBJECT_TYPE_IMAGE: vkDestroyImage(device, handle, NULL); break;
    case VK_OBJECT_TYPE_IMAGE_VIEW: vkDestroyImageView(device, handle, NULL); break;
    case VK_OBJECT_TYPE_RENDER_PASS: vkDestroyRenderPass(device, handle, NULL); break;
    case VK_OBJECT_TYPE_FRAMEBUFFER: vkDestroyFramebuffer(device, handle, NULL); break;
    case VK_OBJECT_TYPE_DEVICE_MEMORY: vkFreeMemory(device, handle, NULL); break;
    case VK_OBJECT_TYPE_FENCE: vkDestroyFence(device, handle, NULL); break;
    case VK_OBJECT_TYPE_SEMAPHORE: vkDestroySemaphore(device, handle, NULL); break;
    case VK_OBJECT_TYPE_EVENT: vkDestroyEvent(device, handle, NULL); break;
    case VK_OBJECT_TYPE_QUERY_POOL: vkDestroyQueryPool(device, handle, NULL); break;
    case VK_OBJECT_TYPE_PIPELINE: vkDestroyPipeline(device, handle, NULL); break;
    case VK_OBJECT_TYPE_PIPELINE_LAYOUT: vkDestroyPipelineLayout(device, handle, NULL); break;
    case VK_OBJECT_TYPE_DESCRIPTOR_POOL: vkDestroyDescriptorPool(device, handle, NULL); break;
    case VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT: vkDestroyDescriptorSetLayout(device, handle, NULL); break;
    case VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE:
        vkDestroyDescriptorUpdateTemplate(device, handle, NULL);
        break;
    default: abort();
    }
}

void destroy_now(scene *self, void *handle) {
    for (size_t i = 0; i < self->owned_count; i++)
        if (self->owned[i].handle == handle) destroy(self->vk, &self->owned[i]);
}

VkFence scene_fence(scene *self) {
    return own(self, VK_OBJECT_TYPE_FENCE, new_fence(self->device));
}

VkSemaphore scene_timeline(scene *self) {
    return own(self, VK_OBJECT_TYPE_SEMAPHORE, new_semaphore(self->device, VK_SEMAPHORE_TYPE_TIMELINE));
}

layouts scene_layouts(scene *self, set_kind kind) {
    layouts made = new_layouts(self->device, kind);
    own(self, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, made.set);
    own(self, VK_OBJECT_TYPE_PIPELINE_LAYOUT, made.pipeline);
    own(self, VK_OBJECT_TYPE_DESCRIPTOR_POOL, made.pool);
    return made;
}

mapped_buffer scene_block(scene *self, VkDeviceSize size, coherence kind) {
    VkDeviceMemory memory =
        own(self, VK_OBJECT_TYPE_DEVICE_MEMORY, new_mappable_block(self->device, size, kind));
    return (mapped_buffer){.memory = memory, .size = size, .bytes = map_block(&self->device->gpu, memory)};
}

mapped_buffer buffer_in(scene *self, mapped_buffer block, span place, const char *name) {
    VkBuffer buffer = bind_new_buffer(self->device, block.memory, place.offset, place.size, name);
    own(self, VK_OBJECT_TYPE_BUFFER, buffer);
    uint8_t *bytes = block.bytes + place.offset;
    for (VkDeviceSize i = 0; i < place.size; i++)
        bytes[i] = i % 61;
    flush_range(self->device, block.memory, place.offset, place.size);
    return (mapped_buffer){buffer, block.memory, place.offset, place.size, bytes};
}

mapped_buffer scene_buffer(scene *self, VkDeviceSize size, coherence kind, const char *name) {
    mapped_buffer block = scene_block(self, (size + PAGE - 1) / PAGE * PAGE, kind);
    return buffer_in(self, block, (span){0, size}, name);
}

mapped_buffer victim_buffer(scene *self, VkDeviceSize size, coherence kind) {
    return scene_buffer(self, size, kind, self->name);
}

// ---- The GPU's work ----

VkCommandBuffer record(scene *self) {
    VkCommandBuffer commands =
        start_recording(self->device, self->device->gpu.commands, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    full_barrier(commands);
    return commands;
}

VkCommandBuffer finish(VkCommandBuffer commands) {
    full_barrier(commands);
    VK(vkEndCommandBuffer(commands));
    return commands;
}

VkCommandBuffer reading(scene *self, mapped_buffer source, span bytes) {
    VkCommandBuffer commands = record(self);
    VkBufferCopy region = {bytes.offset, bytes.offset % self->result.size, bytes.size};
    vkCmdCopyBuffer(commands, source.buffer, self->result.buffer, 1, &region);
    return finish(commands);
}

VkCommandBuffer filling(scene *self, mapped_buffer target, span bytes) {
    VkCommandBuffer commands = record(self);
    vkCmdFillBuffer(commands, target.buffer, bytes.offset, bytes.size, 0x70717273);
    return finish(commands);
}

VkFence start(scene *self, VkCommandBuffer commands) {
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    VkFence fence = scene_fence(self);
    VK(vkQueueSubmit(self->device->queues[0], 1, &info, fence));
    return fence;
}

void run_and_wait(scene *self, VkCommandBuffer commands) {
    wait_for_fence(self->device, start(self, commands));
}

// ---- The CPU's work ----

void do_other_work(void) {
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

span whole(mapped_buffer buffer) {
    return (span){0, buffer.size};
}

// No pattern or fill has a byte of 128 or more, and each call has another value than the 127 before it.
static _Atomic unsigned writes_so_far;

void cpu_write(mapped_buffer buffer, span bytes) {
    memset(buffer.bytes + bytes.offset, (int)(128 + writes_so_far++ % 128), bytes.size);
}

void cpu_read(scene *self, mapped_buffer buffer, span bytes) {
    for (VkDeviceSize i = 0; i < bytes.size; i++)
        self->checksum = (self->checksum + buffer.bytes[bytes.offset + i] + 1) * 65599ULL % 4294967291U;
}

void race_with_reads(scene *self, VkCommandBuffer commands, mapped_buffer victim, const span *reads) {
    VkFence fence = start(self, finish(commands));
    VkDeviceSize end = 0;
    for (; reads->size > 0; reads++) {
        if (self->fixed) cpu_write(victim, (span){end, reads->offset - end});
        end = reads->offset + reads->size;
    }
    if (self->fixed || end == 0)
        cpu_write(victim, (span){end, victim.size - end});
    else
        victim.bytes[end - 4] ^= 1; // An index or a count stays small, so the GPU comes to no harm.
    wait_for_fence(self->device, fence);
}

// ---- Running cases ----

static void run_twin(const race_device *device, const twin *chosen, bool fixed) {
    scene self = {.device = device, .vk = device->gpu.device, .name = chosen->name, .fixed = fixed};
    writes_so_far = 0;
    self.result = scene_buffer(&self, 4 * PAGE, COHERENT, "result");
    memset(self.result.bytes, 0, self.result.size);
    chosen->run(&self);
    VK(vkDeviceWaitIdle(self.vk));
    cpu_read(&self, self.result, whole(self.result));
    printf("%s computed %08x\n", chosen->name, self.checksum);
    fflush(stdout);
    VK(vkResetCommandPool(self.vk, device->gpu.commands, 0));
    while (self.owned_count > 0)
        destroy(self.vk, &self.owned[--self.owned_count]);
}

static bool is_among(const char *word, int count, char **arguments) {
    for (int i = 1; i < count; i++)
        if (strcmp(arguments[i], word) == 0) return true;
    return false;
}

int run_twins(const twin *const *lists, bool presents, int count, char **arguments) {
    bool only_lists = is_among("list", count, arguments), fixed = is_among("fixed", count, arguments);
    race_device device = {0};
    for (; *lists; lists++) {
        for (const twin *each = *lists; each->name; each++) {
            if (only_lists) printf("%s %s\n", each->name, each->outcome);
            if (!is_among(each->name, count, arguments) && !is_among(each->outcome, count, arguments) &&
                !is_among("all", count, arguments))
                continue;
            if (!device.gpu.device) device = open_race_device(presents);
            run_twin(&device, each, fixed);
        }
    }
    if (device.gpu.device) close_gpu(&device.gpu);
    if (device.gpu.device || only_lists) return 0;
    fprintf(stderr, "usage: %s list | (CASE | OUTCOME | all)... [fixed]\n", arguments[0]);
    return 2;
}
