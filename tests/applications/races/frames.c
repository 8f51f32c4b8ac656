// The frame loops of the benchmark of races. Each prints the seconds that its frames took, and its peak
// memory.
//
// frames draws FRAMES DRAWS THREADS  each draw has its own constants and vertices, and THREADS record them
// frames ring FRAMES                 each frame writes 4 KiB of a non-coherent ring of 128 MiB, and flushes
// all
#include "shared/pipelines.h"

#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

enum {
    IN_FLIGHT = 2,
    MAX_THREADS = 64,
    CONSTANTS_STRIDE = 256,
    VERTICES = 3,
    VERTICES_SIZE = VERTICES * VERTEX_STRIDE
};

static race_device device;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void report(double seconds, double recording_seconds) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("seconds %.6f recording %.6f peak_kib %ld\n", seconds, recording_seconds, usage.ru_maxrss);
}

static void begin_once(VkCommandBuffer commands) {
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VK(vkBeginCommandBuffer(commands, &info));
}

static void submit_frame(uint32_t count, const VkCommandBuffer *commands, VkFence fence) {
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = count, .pCommandBuffers = commands};
    VK(vkResetFences(device.gpu.device, 1, &fence));
    VK(vkQueueSubmit(device.queues[0], 1, &info, fence));
}

// ---- Many draws ----

typedef struct {
    layouts layout;
    VkDescriptorSet set;
    VkPipeline pipeline;
    mapped_buffer constants, vertices, result;
} renderer;

// One thread's share of a frame. A draw's number is its place in both rings.
typedef struct {
    const renderer *renderer;
    VkCommandPool pool;
    VkCommandBuffer commands;
    uint32_t frame, first_draw, draws;
    pthread_t thread;
} share;

static renderer new_renderer(uint32_t draws) {
    renderer self = {
        .layout = new_layouts(&device, DYNAMIC_SET),
        .constants = new_mapped_buffer(&device, IN_FLIGHT * draws * CONSTANTS_STRIDE, COHERENT, "constants"),
        .vertices = new_mapped_buffer(&device, IN_FLIGHT * draws * VERTICES_SIZE, COHERENT, "vertices"),
        .result = new_mapped_buffer(&device, RESULT_SIZE, COHERENT, "result")};
    VkDescriptorBufferInfo constants = {self.constants.buffer, 0, MEMBERS_SIZE};
    VkDescriptorBufferInfo buffers[] = {constants, constants, {self.result.buffer, 0, RESULT_SIZE}};
    self.set = new_set(&device, &self.layout, buffers);
    self.pipeline = new_graphics_pipeline(&device, &self.layout, ONLY_READS).pipeline;
    return self;
}

static void destroy_renderer(const renderer *self) {
    vkDestroyPipeline(device.gpu.device, self->pipeline, NULL);
    destroy_layouts(&device, self->layout);
    destroy_mapped_buffer(&device, self->constants);
    destroy_mapped_buffer(&device, self->vertices);
    destroy_mapped_buffer(&device, self->result);
}

static void *record_share(void *argument) {
    const share *self = argument;
    const renderer *r = self->renderer;
    VK(vkResetCommandPool(device.gpu.device, self->pool, 0));
    begin_once(self->commands);
    begin_rendering(self->commands);
    vkCmdBindPipeline(self->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, r->pipeline);
    for (uint32_t draw = self->first_draw; draw < self->first_draw + self->draws; draw++) {
        uint32_t constants = draw * CONSTANTS_STRIDE;
        VkDeviceSize vertices = draw * VERTICES_SIZE;
        memset(r->constants.bytes + constants, self->frame + draw, MEMBERS_SIZE);
        memset(r->vertices.bytes + vertices, self->frame + draw, VERTICES_SIZE);
        vkCmdBindDescriptorSets(self->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, r->layout.pipeline, 0, 1,
                                &r->set, 2, (const uint32_t[]){constants, constants});
        vkCmdBindVertexBuffers(self->commands, 0, 2,
                               (const VkBuffer[]){r->vertices.buffer, r->vertices.buffer},
                               (const VkDeviceSize[]){vertices, vertices});
        vkCmdDraw(self->commands, VERTICES, 1, 0, 0);
    }
    vkCmdEndRendering(self->commands);
    VK(vkEndCommandBuffer(self->commands));
    return NULL;
}

// The calling thread takes the first share.
static void record_frame(share *shares, uint32_t threads, uint32_t frame) {
    for (uint32_t i = 0; i < threads; i++) {
        shares[i].frame = frame;
        if (i > 0) REQUIRE(pthread_create(&shares[i].thread, NULL, record_share, &shares[i]) == 0);
    }
    record_share(&shares[0]);
    for (uint32_t i = 1; i < threads; i++)
        REQUIRE(pthread_join(shares[i].thread, NULL) == 0);
}

// The frames that fill the rings for the first time are not timed, as the driver compiles its shaders then.
static void draw_frames(uint32_t frames, uint32_t draws, uint32_t threads) {
    REQUIRE(threads > 0 && threads <= MAX_THREADS);
    renderer r = new_renderer(draws);
    share shares[IN_FLIGHT][MAX_THREADS];
    VkCommandBuffer commands[IN_FLIGHT][MAX_THREADS];
    VkFence fences[IN_FLIGHT];
    for (uint32_t slot = 0; slot < IN_FLIGHT; slot++) {
        fences[slot] = new_fence(&device);
        for (uint32_t i = 0; i < threads; i++) {
            VkCommandPool pool = new_command_pool(&device, 0);
            commands[slot][i] = allocate_commands(&device, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
            shares[slot][i] = (share){.renderer = &r,
                                      .pool = pool,
                                      .commands = commands[slot][i],
                                      .first_draw = slot * draws + i * (draws / threads),
                                      .draws = draws / threads};
        }
        record_frame(shares[slot], threads, 0);
        submit_frame(threads, commands[slot], fences[slot]);
    }
    VK(vkDeviceWaitIdle(device.gpu.device));

    double start = seconds_now(), recording = 0;
    for (uint32_t frame = 0; frame < frames; frame++) {
        uint32_t slot = frame % IN_FLIGHT;
        wait_for_fence(&device, fences[slot]);
        double recording_start = seconds_now();
        record_frame(shares[slot], threads, frame + 1);
        recording += seconds_now() - recording_start;
        submit_frame(threads, commands[slot], fences[slot]);
    }
    VK(vkDeviceWaitIdle(device.gpu.device));
    report(seconds_now() - start, recording);

    for (uint32_t slot = 0; slot < IN_FLIGHT; slot++) {
        vkDestroyFence(device.gpu.device, fences[slot], NULL);
        for (uint32_t i = 0; i < threads; i++)
            vkDestroyCommandPool(device.gpu.device, shares[slot][i].pool, NULL);
    }
    destroy_renderer(&r);
}

// ---- A large ring ----

static void flush_ring(uint32_t frames) {
    mapped_buffer ring = new_mapped_buffer(&device, 128 * MIB, NON_COHERENT, "ring");
    mapped_buffer result = new_mapped_buffer(&device, PAGE, COHERENT, "result");
    VkCommandBuffer commands =
        allocate_commands(&device, device.gpu.commands, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    VkFence fence = new_fence(&device);
    double start = seconds_now();
    for (uint32_t frame = 0; frame < frames; frame++) {
        VkBufferCopy region = {frame * PAGE % ring.size, 0, PAGE};
        memset(ring.bytes + region.srcOffset, frame + 1, PAGE);
        flush_range(&device, ring.memory, 0, VK_WHOLE_SIZE);
        begin_once(commands);
        vkCmdCopyBuffer(commands, ring.buffer, result.buffer, 1, &region);
        full_barrier(commands);
        VK(vkEndCommandBuffer(commands));
        submit_frame(1, &commands, fence);
        wait_for_fence(&device, fence);
        REQUIRE(result.bytes[0] == (uint8_t)(frame + 1));
    }
    report(seconds_now() - start, 0);
    vkDestroyFence(device.gpu.device, fence, NULL);
    destroy_mapped_buffer(&device, ring);
    destroy_mapped_buffer(&device, result);
}

static uint32_t number(const char *text) {
    return strtoul(text, NULL, 10);
}

int main(int count, char **arguments) {
    bool draws = count == 5 && strcmp(arguments[1], "draws") == 0;
    if (!draws && !(count == 3 && strcmp(arguments[1], "ring") == 0)) {
        fprintf(stderr, "usage: %s draws FRAMES DRAWS THREADS | ring FRAMES\n", arguments[0]);
        return 2;
    }
    device = open_race_device(false);
    if (draws)
        draw_frames(number(arguments[2]), number(arguments[3]), number(arguments[4]));
    else
        flush_ring(number(arguments[2]));
    close_gpu(&device.gpu);
    return 0;
}
