// Flushes and invalidates of non-coherent memory.
#include "twins.h"

static void flush(scene *s, mapped_buffer buffer, span bytes) {
    flush_range(s->device, buffer.memory, buffer.offset + bytes.offset, bytes.size);
}

static void invalidate(scene *s, mapped_buffer buffer, span bytes) {
    invalidate_range(s->device, buffer.memory, buffer.offset + bytes.offset, bytes.size);
}

// ---- Flushes ----

static mapped_buffer written_buffer(scene *s) {
    mapped_buffer source = victim_buffer(s, PAGE, NON_COHERENT);
    cpu_write(source, whole(source));
    return source;
}

static void no_flush(scene *s) {
    mapped_buffer source = written_buffer(s);
    if (s->fixed) flush(s, source, whole(source));
    run_and_wait(s, reading(s, source, whole(source)));
}

static void flush_after_submit(scene *s) {
    mapped_buffer source = written_buffer(s);
    if (s->fixed) flush(s, source, whole(source));
    start(s, reading(s, source, whole(source)));
    flush(s, source, whole(source));
}

static void flush_too_short(scene *s) {
    mapped_buffer source = written_buffer(s);
    flush(s, source, (span){0, PAGE - 256});
    run_and_wait(s, reading(s, source, (span){0, s->fixed ? PAGE - 256 : PAGE - 255}));
    flush(s, source, whole(source));
}

// A flush's offset counts from the start of the block, and the bug counts from the buffer's.
static void flush_at_wrong_offset(scene *s) {
    mapped_buffer source = buffer_in(s, scene_block(s, PAGE, NON_COHERENT), (span){KIB, KIB}, s->name);
    cpu_write(source, whole(source));
    flush_range(s->device, source.memory, s->fixed ? source.offset : 0, source.size);
    run_and_wait(s, reading(s, source, whole(source)));
}

static void write_after_flush(scene *s) {
    mapped_buffer source = written_buffer(s);
    flush(s, source, whole(source));
    cpu_write(source, (span){777, 1});
    if (s->fixed) flush(s, source, (span){777, 1});
    run_and_wait(s, reading(s, source, whole(source)));
}

static void flush_only_in_last_frame(scene *s) {
    enum { FRAMES = 4 };
    mapped_buffer source = victim_buffer(s, KIB, NON_COHERENT);
    for (int frame = 1; frame <= FRAMES; frame++) {
        cpu_write(source, whole(source));
        if (s->fixed || frame == FRAMES) flush(s, source, whole(source));
        run_and_wait(s, reading(s, source, whole(source)));
    }
}

static void unmap_is_no_flush(scene *s) {
    mapped_buffer source = written_buffer(s);
    if (s->fixed) flush(s, source, whole(source));
    vkUnmapMemory(s->vk, source.memory);
    run_and_wait(s, reading(s, source, whole(source)));
}

static void flush_after_host_signal(scene *s) {
    mapped_buffer source = written_buffer(s);
    timepoint go = {scene_timeline(s), 1};
    submit(s->device, (submission){.commands = reading(s, source, whole(source)), .waits = {go}});
    if (s->fixed) flush(s, source, whole(source));
    signal_timeline(s->device, go);
    flush(s, source, whole(source));
}

static void flushed_write_in_flight(scene *s) {
    mapped_buffer source = victim_buffer(s, KIB, NON_COHERENT);
    start(s, reading(s, source, (span){0, 256}));
    cpu_write(source, (span){s->fixed ? 256 : 0, 256});
    flush(s, source, (span){0, VK_WHOLE_SIZE});
}

static void cancelled_upload(scene *s) {
    destroy_now(s, written_buffer(s).buffer);
    run_and_wait(s, filling(s, s->result, whole(s->result)));
}

static void write_of_the_value_before_gpu_wrote(scene *s) {
    mapped_buffer shared = victim_buffer(s, 2 * PAGE, NON_COHERENT);
    memset(shared.bytes, 0, shared.size);
    flush(s, shared, whole(shared));
    run_and_wait(s, filling(s, shared, whole(shared)));
    memset(shared.bytes, 0, shared.size);
    flush(s, shared, whole(shared));
    run_and_wait(s, reading(s, shared, whole(shared)));
}

// What the GPU has written is no write of the CPU's, and needs no flush.
static void gpu_reads_its_own_writes(scene *s) {
    mapped_buffer shared = victim_buffer(s, 2 * PAGE, NON_COHERENT);
    run_and_wait(s, filling(s, shared, (span){100, PAGE}));
    run_and_wait(s, reading(s, shared, whole(shared)));
    flush(s, shared, whole(shared));
    run_and_wait(s, reading(s, shared, whole(shared)));
}

// ---- Invalidates ----

static mapped_buffer filled_buffer(scene *s, VkDeviceSize size) {
    mapped_buffer target = victim_buffer(s, size, NON_COHERENT);
    run_and_wait(s, filling(s, target, whole(target)));
    return target;
}

static void read_filled(scene *s, VkDeviceSize size) {
    mapped_buffer target = filled_buffer(s, size);
    if (s->fixed) invalidate(s, target, whole(target));
    cpu_read(s, target, whole(target));
}

static void no_invalidate(scene *s) {
    read_filled(s, PAGE);
}

static void no_invalidate_of_one_word(scene *s) {
    read_filled(s, 4);
}

static void invalidate_before_wait(scene *s) {
    mapped_buffer target = victim_buffer(s, PAGE, NON_COHERENT);
    VkFence fence = start(s, filling(s, target, whole(target)));
    do_other_work();
    invalidate(s, target, whole(target));
    wait_for_fence(s->device, fence);
    if (s->fixed) invalidate(s, target, whole(target));
    cpu_read(s, target, whole(target));
}

static void invalidate_too_short(scene *s) {
    mapped_buffer target = filled_buffer(s, 2 * PAGE);
    invalidate(s, target, (span){0, PAGE + 256});
    cpu_read(s, target, (span){0, PAGE + 256});
    run_and_wait(s, filling(s, target, whole(target)));
    invalidate(s, target, (span){0, PAGE});
    cpu_read(s, target, (span){0, s->fixed ? PAGE : PAGE + 1});
}

static void map_is_no_invalidate(scene *s) {
    mapped_buffer target = filled_buffer(s, PAGE);
    vkUnmapMemory(s->vk, target.memory);
    target.bytes = map_block(&s->device->gpu, target.memory);
    if (s->fixed) invalidate(s, target, whole(target));
    cpu_read(s, target, whole(target));
}

static void read_of_own_write_over_gpu_write(scene *s) {
    mapped_buffer shared = filled_buffer(s, 2 * PAGE);
    cpu_write(shared, (span){256, 256});
    cpu_read(s, shared, (span){256, 256});
    flush(s, shared, (span){256, 256});
    run_and_wait(s, reading(s, shared, whole(shared)));
}

static void read_beside_gpu_write(scene *s) {
    mapped_buffer shared = victim_buffer(s, 3 * PAGE, NON_COHERENT);
    run_and_wait(s, filling(s, shared, (span){256, 2 * PAGE}));
    cpu_read(s, shared, (span){0, 256});
    cpu_read(s, shared, (span){2 * PAGE + 256, PAGE - 256});
}

const twin cache_twins[] = {
    TWIN(no_flush, missing_flush),
    TWIN(flush_after_submit, missing_flush),
    TWIN(flush_too_short, missing_flush),
    TWIN(flush_at_wrong_offset, missing_flush),
    TWIN(write_after_flush, missing_flush),
    TWIN(flush_only_in_last_frame, missing_flush),
    TWIN(unmap_is_no_flush, missing_flush),
    TWIN(flush_after_host_signal, missing_flush),
    TWIN(flushed_write_in_flight, host_hazard),
    TWIN(cancelled_upload, legal),
    TWIN(write_of_the_value_before_gpu_wrote, legal),
    TWIN(gpu_reads_its_own_writes, legal),
    TWIN(no_invalidate, missing_invalidate),
    TWIN(no_invalidate_of_one_word, missing_invalidate),
    TWIN(invalidate_before_wait, missing_invalidate),
    TWIN(invalidate_too_short, missing_invalidate),
    TWIN(map_is_no_invalidate, missing_invalidate),
    TWIN(read_of_own_write_over_gpu_write, legal),
    TWIN(read_beside_gpu_write, legal),
    {0},
};
