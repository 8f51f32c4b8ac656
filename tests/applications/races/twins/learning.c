// Each way in which a program learns that work is done, and what each does not teach.
#include "twins.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

// Most cases have two pieces of work, each of which reads one slot. They learn that the first is done.
static const span FIRST = {0, 256}, SECOND = {256, 256};

static mapped_buffer two_slots(scene *s) {
    return victim_buffer(s, FIRST.size + SECOND.size, COHERENT);
}

static void rewrite_a_slot(scene *s, mapped_buffer slots) {
    cpu_write(slots, s->fixed ? FIRST : SECOND);
}

// A level is loaded by more submissions than the layer follows. The first writes what the rest read.
static void race_after_many_submissions(scene *s) {
    enum { SUBMISSIONS = 1100 };
    mapped_buffer slots = two_slots(s);
    VkCommandBuffer reader = reading(s, slots, whole(slots));
    submit(s->device, (submission){.commands = filling(s, slots, whole(slots))});
    for (int i = 0; i < SUBMISSIONS; i++)
        submit(s->device, (submission){.commands = reader});
    VK(vkDeviceWaitIdle(s->vk));
    start(s, reading(s, slots, SECOND));
    rewrite_a_slot(s, slots);
}

// ---- Fences ----

static void ring_overrun(scene *s) {
    enum { FRAMES = 12, IN_FLIGHT = 3, SLOT = 256 };
    uint32_t slots = s->fixed ? IN_FLIGHT : IN_FLIGHT - 1;
    mapped_buffer ring = victim_buffer(s, slots * SLOT, COHERENT);
    VkFence fences[IN_FLIGHT];
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= IN_FLIGHT) wait_for_fence(s->device, fences[frame % IN_FLIGHT]);
        span slot = {frame % slots * SLOT, SLOT};
        cpu_write(ring, slot);
        VkCommandBuffer commands = record(s);
        vkCmdCopyBuffer(commands, ring.buffer, s->result.buffer, 1,
                        &(VkBufferCopy){slot.offset, frame * SLOT, SLOT});
        fences[frame % IN_FLIGHT] = start(s, finish(commands));
    }
}

static void after_fence(scene *s, void (*learn)(const race_device *, VkFence)) {
    mapped_buffer slots = two_slots(s);
    VkFence first = start(s, reading(s, slots, FIRST));
    start(s, reading(s, slots, SECOND));
    learn(s->device, first);
    rewrite_a_slot(s, slots);
}

static void fence_waited(scene *s) {
    after_fence(s, wait_for_fence);
}

static void fence_polled(scene *s) {
    after_fence(s, poll_fence);
}

typedef struct {
    const race_device *device;
    VkFence fence;
} awaited_fence;

static void *wait_in_thread(void *argument) {
    const awaited_fence *awaited = argument;
    wait_for_fence(awaited->device, awaited->fence);
    return NULL;
}

static void have_a_thread_wait(const race_device *device, VkFence fence) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, wait_in_thread, &(awaited_fence){device, fence}) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static void fence_in_thread(scene *s) {
    after_fence(s, have_a_thread_wait);
}

// Whichever fence has ended the wait, the earlier work is done. That the later is too, is luck.
static void any_fence(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkFence first = start(s, reading(s, slots, FIRST));
    VkFence fences[] = {start(s, reading(s, slots, SECOND)), first};
    do_other_work();
    VK(vkWaitForFences(s->vk, COUNT_OF(fences), fences, false, UINT64_MAX));
    rewrite_a_slot(s, slots);
}

static void any_fence_but_one_is_idle(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkFence fences[] = {scene_fence(s), start(s, reading(s, slots, FIRST))};
    VK(vkWaitForFences(s->vk, COUNT_OF(fences), fences, false, UINT64_MAX));
    cpu_write(slots, FIRST);
}

static void fence_covers_earlier_work(scene *s) {
    mapped_buffer slots = two_slots(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST)});
    VkFence fence = scene_fence(s);
    VK(vkQueueSubmit(s->device->queues[0], 0, NULL, fence));
    submit(s->device, (submission){.commands = reading(s, slots, SECOND)});
    wait_for_fence(s->device, fence);
    rewrite_a_slot(s, slots);
}

static void fence_reused(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkFence fence = start(s, reading(s, slots, FIRST));
    wait_for_fence(s->device, fence);
    VK(vkResetFences(s->vk, 1, &fence));
    submit(s->device, (submission){.commands = reading(s, slots, SECOND), .fence = fence});
    rewrite_a_slot(s, slots);
}

static void fence_created_signalled(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                              .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    VkFence signalled;
    VK(vkCreateFence(s->vk, &info, NULL, &signalled));
    own(s, VK_OBJECT_TYPE_FENCE, signalled);
    VkFence fence = start(s, reading(s, slots, FIRST));
    wait_for_fence(s->device, s->fixed ? fence : signalled);
    cpu_write(slots, FIRST);
}

static void exported_fence(scene *s) {
    if (!s->device->exports_fences) return;
    VkExportFenceCreateInfo exported = {.sType = VK_STRUCTURE_TYPE_EXPORT_FENCE_CREATE_INFO,
                                        .handleTypes = VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT};
    VkFence fence;
    VK(vkCreateFence(s->vk, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, &exported, 0}, NULL,
                     &fence));
    own(s, VK_OBJECT_TYPE_FENCE, fence);
    mapped_buffer slots = two_slots(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .fence = fence});

    VkFenceGetFdInfoKHR wanted = {.sType = VK_STRUCTURE_TYPE_FENCE_GET_FD_INFO_KHR,
                                  .fence = fence,
                                  .handleType = VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT};
    struct pollfd file = {.events = POLLIN};
    VK(EXTENSION(s->device, vkGetFenceFdKHR)(s->vk, &wanted, &file.fd));
    // A driver gives -1 for a fence that is signalled already.
    if (file.fd >= 0) REQUIRE(poll(&file, 1, -1) == 1 && close(file.fd) == 0);
    cpu_write(slots, FIRST);
    cpu_read(s, s->result, FIRST);
}

// ---- Timelines ----

// The value waited for is below the first signal.
static void timeline_waited(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkSemaphore timeline = scene_timeline(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .signals = {{timeline, 10}}});
    submit(s->device, (submission){.commands = reading(s, slots, SECOND), .signals = {{timeline, 20}}});
    wait_for_timeline(s->device, (timepoint){timeline, 5});
    rewrite_a_slot(s, slots);
}

static void timeline_polled(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint done = {scene_timeline(s), 1};
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .signals = {done}});
    submit(s->device, (submission){.commands = reading(s, slots, SECOND)});
    poll_timeline(s->device, done);
    rewrite_a_slot(s, slots);
}

static void any_timeline(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkSemaphore timelines[] = {scene_timeline(s), scene_timeline(s)};
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .signals = {{timelines[1], 1}}});
    submit(s->device, (submission){.commands = reading(s, slots, SECOND), .signals = {{timelines[0], 1}}});
    do_other_work();
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .flags = VK_SEMAPHORE_WAIT_ANY_BIT,
                                .semaphoreCount = COUNT_OF(timelines),
                                .pSemaphores = timelines,
                                .pValues = (const uint64_t[]){1, 1}};
    VK(vkWaitSemaphores(s->vk, &info, UINT64_MAX));
    rewrite_a_slot(s, slots);
}

// One vkQueueSubmit has two batches, and only the first signals.
static void timeline_between_batches(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint done = {scene_timeline(s), 1};
    VkCommandBuffer commands[] = {reading(s, slots, FIRST), reading(s, slots, SECOND)};
    VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &done.value};
    VkSubmitInfo batches[] = {
        {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
         .pNext = &values,
         .commandBufferCount = 1,
         .pCommandBuffers = &commands[0],
         .signalSemaphoreCount = 1,
         .pSignalSemaphores = &done.semaphore},
        {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands[1]}};
    VK(vkQueueSubmit(s->device->queues[0], COUNT_OF(batches), batches, VK_NULL_HANDLE));
    wait_for_timeline(s->device, done);
    rewrite_a_slot(s, slots);
}

// A value that the host has signalled itself says nothing about the GPU.
static void timeline_signalled_by_host(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkSemaphore timeline = scene_timeline(s);
    signal_timeline(s->device, (timepoint){timeline, 1});
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .signals = {{timeline, 2}}});
    wait_for_timeline(s->device, (timepoint){timeline, s->fixed ? 2 : 1});
    cpu_write(slots, FIRST);
}

static void wait_before_signal(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint go = {scene_timeline(s), 2};
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .waits = {go}});
    signal_timeline(s->device, (timepoint){go.semaphore, 1});
    if (s->fixed) cpu_write(slots, FIRST);
    signal_timeline(s->device, go);
    if (!s->fixed) cpu_write(slots, FIRST);
}

// A semaphore's wait also holds back all that is submitted to the queue after it.
static void wait_holds_later_work(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint go = {scene_timeline(s), 1};
    submit(s->device, (submission){.waits = {go}});
    start(s, reading(s, slots, FIRST));
    start(s, filling(s, s->result, whole(s->result)));
    cpu_write(slots, FIRST);
    cpu_read(s, s->result, whole(s->result));
    signal_timeline(s->device, go);
}

static void wait_timed_out(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint go = {scene_timeline(s), 1};
    VkFence fence = scene_fence(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST)});
    submit(s->device, (submission){.waits = {go}, .fence = fence});
    REQUIRE(vkWaitForFences(s->vk, 1, &fence, true, 1000) == VK_TIMEOUT);
    REQUIRE(vkGetFenceStatus(s->vk, fence) == VK_NOT_READY);
    signal_timeline(s->device, go);
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_write(slots, FIRST);
}

// The last queue is the first again on a device that has only one.
static void semaphore_to_another_queue(scene *s) {
    mapped_buffer slots = two_slots(s);
    timepoint done = {own(s, VK_OBJECT_TYPE_SEMAPHORE, new_semaphore(s->device, VK_SEMAPHORE_TYPE_BINARY)),
                      0};
    VkFence fence = scene_fence(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST), .signals = {done}});
    submit(s->device, (submission){.queue = s->device->queue_count - 1, .waits = {done}, .fence = fence});
    submit(s->device, (submission){.commands = reading(s, slots, SECOND)});
    wait_for_fence(s->device, fence);
    rewrite_a_slot(s, slots);
}

// ---- Idle waits, events and queries ----

static void queue_idle(scene *s) {
    mapped_buffer slots = two_slots(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST)});
    VK(vkQueueWaitIdle(s->device->queues[0]));
    submit(s->device, (submission){.commands = reading(s, slots, SECOND)});
    rewrite_a_slot(s, slots);
}

static void device_idle(scene *s) {
    mapped_buffer slots = two_slots(s);
    submit(s->device, (submission){.commands = reading(s, slots, FIRST)});
    VK(vkDeviceWaitIdle(s->vk));
    submit(s->device, (submission){.commands = reading(s, slots, SECOND)});
    rewrite_a_slot(s, slots);
}

static void read_slot(scene *s, VkCommandBuffer commands, mapped_buffer slots, span slot) {
    VkBufferCopy region = {slot.offset, slot.offset, slot.size};
    vkCmdCopyBuffer(commands, slots.buffer, s->result.buffer, 1, &region);
}

static void event_polled(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkEvent event = own(s, VK_OBJECT_TYPE_EVENT, new_event(s->device));
    VkCommandBuffer commands = record(s);
    read_slot(s, commands, slots, FIRST);
    vkCmdSetEvent(commands, event, VK_PIPELINE_STAGE_TRANSFER_BIT);
    start(s, finish(commands));
    start(s, reading(s, slots, SECOND));
    poll_event(s->device, event);
    rewrite_a_slot(s, slots);
}

// A late driver sees no call here that would make it run the work.
static void word_polled_in_memory(scene *s) {
    mapped_buffer flag = victim_buffer(s, KIB, COHERENT);
    volatile uint32_t *word = (volatile uint32_t *)flag.bytes;
    uint32_t before = *word;
    VkCommandBuffer commands = record(s);
    vkCmdFillBuffer(commands, flag.buffer, 0, sizeof before, ~before);
    start(s, finish(commands));
    while (*word == before)
        continue;
}

static void event_between_commands(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkEvent event = own(s, VK_OBJECT_TYPE_EVENT, new_event(s->device));
    VkMemoryBarrier2 after_all = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2,
                                  .srcStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
    VkDependencyInfo dependency = {
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &after_all};
    VkCommandBuffer commands = record(s);
    read_slot(s, commands, slots, FIRST);
    vkCmdSetEvent2(commands, event, &dependency);
    read_slot(s, commands, slots, SECOND);
    start(s, finish(commands));
    poll_event(s->device, event);
    rewrite_a_slot(s, slots);
}

// The same commands set the event in each frame, and the bug polls it only in the first.
static void event_reused(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkEvent event = own(s, VK_OBJECT_TYPE_EVENT, new_event(s->device));
    VkCommandBuffer commands = record(s);
    read_slot(s, commands, slots, FIRST);
    vkCmdSetEvent(commands, event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    run_and_wait(s, finish(commands));
    poll_event(s->device, event);
    VK(vkResetEvent(s->vk, event));
    start(s, commands);
    if (s->fixed) poll_event(s->device, event);
    cpu_write(slots, FIRST);
}

static void event_set_by_host(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkEvent event = own(s, VK_OBJECT_TYPE_EVENT, new_event(s->device));
    run_and_wait(s, reading(s, slots, FIRST));
    start(s, reading(s, slots, SECOND));
    VK(vkSetEvent(s->vk, event));
    poll_event(s->device, event);
    rewrite_a_slot(s, slots);
}

static void after_query(scene *s, void (*learn)(const race_device *, VkQueryPool, uint32_t)) {
    mapped_buffer slots = two_slots(s);
    VkQueryPool pool = own(s, VK_OBJECT_TYPE_QUERY_POOL, new_timestamps(s->device, 2));
    const span order[] = {FIRST, SECOND};
    for (uint32_t query = 0; query < COUNT_OF(order); query++) {
        VkCommandBuffer commands = record(s);
        read_slot(s, commands, slots, order[query]);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query);
        start(s, finish(commands));
    }
    learn(s->device, pool, 0);
    rewrite_a_slot(s, slots);
}

static void occlusion_query_reused(scene *s) {
    mapped_buffer slots = two_slots(s);
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_OCCLUSION,
                                  .queryCount = 1};
    VkQueryPool pool;
    VK(vkCreateQueryPool(s->vk, &info, NULL, &pool));
    own(s, VK_OBJECT_TYPE_QUERY_POOL, pool);
    for (int frame = 0; frame < 3; frame++) {
        VkCommandBuffer commands = record(s);
        read_slot(s, commands, slots, FIRST);
        full_barrier(commands);
        vkCmdBeginQuery(commands, pool, 0, 0);
        vkCmdEndQuery(commands, pool, 0);
        vkResetQueryPool(s->vk, pool, 0, 1);
        VkFence fence = start(s, finish(commands));
        if (s->fixed || frame < 2) wait_for_query(s->device, pool, 0);
        cpu_write(slots, FIRST);
        wait_for_fence(s->device, fence);
    }
}

static void query_waited(scene *s) {
    after_query(s, wait_for_query);
}

static void query_polled(scene *s) {
    after_query(s, poll_query);
}

const twin learning_twins[] = {
    TWIN(ring_overrun, host_hazard),
    TWIN(fence_waited, host_hazard),
    TWIN(fence_polled, host_hazard),
    TWIN(fence_in_thread, host_hazard),
    TWIN(any_fence, host_hazard),
    TWIN(any_fence_but_one_is_idle, legal),
    TWIN(fence_covers_earlier_work, host_hazard),
    TWIN(fence_reused, host_hazard),
    TWIN(fence_created_signalled, host_hazard),
    TWIN(exported_fence, legal),
    TWIN(timeline_waited, host_hazard),
    TWIN(timeline_polled, host_hazard),
    TWIN(any_timeline, host_hazard),
    TWIN(timeline_between_batches, host_hazard),
    TWIN(timeline_signalled_by_host, host_hazard),
    TWIN(wait_before_signal, host_hazard),
    TWIN(wait_holds_later_work, legal),
    TWIN(wait_timed_out, host_hazard),
    TWIN(semaphore_to_another_queue, host_hazard),
    TWIN(queue_idle, host_hazard),
    TWIN(device_idle, host_hazard),
    TWIN(race_after_many_submissions, host_hazard),
    TWIN(event_polled, host_hazard),
    TWIN(word_polled_in_memory, legal),
    TWIN(event_between_commands, host_hazard),
    TWIN(event_reused, host_hazard),
    TWIN(event_set_by_host, host_hazard),
    TWIN(query_waited, host_hazard),
    TWIN(query_polled, host_hazard),
    TWIN(occlusion_query_reused, host_hazard),
    {0},
};
