// Resources and memory that go while work uses them, and writes to bytes that no resource holds.
#include "twins.h"

// The GPU has long finished, but only the fixed twin knows that.
static void start_and_linger(scene *s, VkCommandBuffer finished) {
    VkFence fence = start(s, finished);
    do_other_work();
    if (s->fixed) wait_for_fence(s->device, fence);
}

static void source_destroyed_in_flight(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    start_and_linger(s, reading(s, source, whole(source)));
    destroy_now(s, source.buffer);
}

static void memory_freed_in_flight(scene *s) {
    mapped_buffer target = victim_buffer(s, KIB, COHERENT);
    start_and_linger(s, filling(s, target, whole(target)));
    destroy_now(s, target.memory);
}

static void unmappable_buffer_destroyed_in_flight(scene *s) {
    const gpu *base = &s->device->gpu;
    VkDeviceMemory memory =
        own(s, VK_OBJECT_TYPE_DEVICE_MEMORY, new_block(base, MIB, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
    mapped_buffer target = {.buffer =
                                own(s, VK_OBJECT_TYPE_BUFFER, buffer_at(base, memory, 0, KIB, s->name))};
    start_and_linger(s, filling(s, target, (span){0, KIB}));
    destroy_now(s, target.buffer);
}

// The handle's destruction is deferred properly, but its range is given to another buffer at once.
static void range_reused_in_flight(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    mapped_buffer old = buffer_in(s, block, (span){0, KIB}, s->name);
    start_and_linger(s, reading(s, old, whole(old)));
    mapped_buffer successor = buffer_in(s, block, (span){0, KIB}, "successor");
    cpu_write(successor, whole(successor));
}

static void neighbour_destroyed_in_flight(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    mapped_buffer used = buffer_in(s, block, (span){0, KIB}, s->name);
    mapped_buffer neighbour = buffer_in(s, block, (span){KIB, KIB}, "neighbour");
    mapped_buffer alias = buffer_in(s, block, (span){0, KIB}, "alias");
    start(s, reading(s, used, whole(used)));
    destroy_now(s, neighbour.buffer);
    destroy_now(s, alias.buffer);
}

static void recorded_but_never_submitted(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, COHERENT);
    reading(s, source, whole(source));
    start(s, filling(s, s->result, whole(s->result)));
    destroy_now(s, source.buffer);
    destroy_now(s, source.memory);
}

// ---- Stray writes ----

static void write_past_end(scene *s, coherence kind) {
    mapped_buffer target = victim_buffer(s, KIB, kind);
    cpu_write(target, (span){0, s->fixed ? KIB : KIB + 64});
    flush_range(s->device, target.memory, 0, VK_WHOLE_SIZE);
    run_and_wait(s, reading(s, target, whole(target)));
}

static void past_the_end(scene *s) {
    write_past_end(s, COHERENT);
}

static void past_the_end_of_non_coherent(scene *s) {
    write_past_end(s, NON_COHERENT);
}

// The buffer has been moved, and the bug keeps the old pointer.
static void where_a_buffer_was(scene *s) {
    mapped_buffer block = scene_block(s, 2 * PAGE, COHERENT);
    mapped_buffer old = buffer_in(s, block, (span){PAGE, KIB}, s->name);
    mapped_buffer moved = buffer_in(s, block, (span){0, KIB}, "moved");
    destroy_now(s, old.buffer);
    cpu_write(s->fixed ? moved : old, whole(moved));
    run_and_wait(s, reading(s, moved, whole(moved)));
}

const twin lifetime_twins[] = {
    TWIN(source_destroyed_in_flight, in_use),
    TWIN(memory_freed_in_flight, in_use),
    TWIN(unmappable_buffer_destroyed_in_flight, in_use),
    TWIN(range_reused_in_flight, host_hazard),
    TWIN(neighbour_destroyed_in_flight, legal),
    TWIN(recorded_but_never_submitted, legal),
    TWIN(past_the_end, stray_write),
    TWIN(past_the_end_of_non_coherent, stray_write),
    TWIN(where_a_buffer_was, stray_write),
    {0},
};
