// What a program may do with its own process while pages are watched: system calls, signals and threads.
#include "twins.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

// The kernel reads the first bytes and writes them to the second.
static void copy_through_pipe(const uint8_t *from, uint8_t *to, ssize_t size) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    REQUIRE(write(ends[1], from, size) == size);
    REQUIRE(read(ends[0], to, size) == size);
    close(ends[0]);
    close(ends[1]);
}

static void call_system_beside(scene *s, coherence kind) {
    mapped_buffer shared = victim_buffer(s, 4 * PAGE, kind);
    start(s, reading(s, shared, (span){3 * PAGE, PAGE}));
    VkFence fence = start(s, filling(s, shared, (span){256, 2 * PAGE}));
    copy_through_pipe(shared.bytes + 3 * PAGE, shared.bytes, 256);
    copy_through_pipe(shared.bytes, shared.bytes + 2 * PAGE + 256, 256);
    flush_range(s->device, shared.memory, 0, VK_WHOLE_SIZE);
    wait_for_fence(s->device, fence);
    invalidate_range(s->device, shared.memory, 0, VK_WHOLE_SIZE);
    copy_through_pipe(shared.bytes + PAGE, shared.bytes + PAGE + 256, 256);
    cpu_read(s, shared, whole(shared));
}

static void system_calls(scene *s) {
    call_system_beside(s, COHERENT);
}

static void system_calls_on_non_coherent(scene *s) {
    call_system_beside(s, NON_COHERENT);
}

// The page has no other resource when the work is submitted.
static void neighbour_bound_beside_pending_write(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    mapped_buffer target = buffer_in(s, block, (span){0, 256}, s->name);
    start(s, filling(s, target, whole(target)));
    mapped_buffer neighbour = buffer_in(s, block, (span){256, 256}, "neighbour");
    copy_through_pipe(neighbour.bytes, neighbour.bytes + 128, 128);
    cpu_read(s, neighbour, whole(neighbour));
}

// Memory may be written before a resource is bound to it.
static void written_before_it_is_bound(scene *s) {
    mapped_buffer block = scene_block(s, PAGE, COHERENT);
    mapped_buffer target = buffer_in(s, block, (span){0, 256}, s->name);
    start(s, filling(s, target, whole(target)));
    cpu_write(block, (span){KIB, 256});
    mapped_buffer late = {.buffer = bind_new_buffer(s->device, block.memory, KIB, 256, "late"), .size = 256};
    own(s, VK_OBJECT_TYPE_BUFFER, late.buffer);
    start(s, reading(s, late, whole(late)));
}

static void file_read_into_pending_source(scene *s) {
    mapped_buffer source = victim_buffer(s, PAGE, COHERENT);
    VkFence fence = start(s, reading(s, source, whole(source)));
    if (s->fixed) wait_for_fence(s->device, fence);
    copy_through_pipe((const uint8_t *)"level data", source.bytes, 10);
}

// ---- Signals ----

// The program protects a page of its own, as a garbage collector does.
static _Alignas(PAGE) volatile uint8_t own_page[PAGE];

static void on_own_fault(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)context;
    if (info->si_addr != own_page) abort();
    mprotect((void *)own_page, PAGE, PROT_READ | PROT_WRITE);
}

// Gives the action that it has replaced.
static struct sigaction handle_own_faults(void) {
    struct sigaction action = {.sa_sigaction = on_own_fault, .sa_flags = SA_SIGINFO}, previous;
    REQUIRE(sigaction(SIGSEGV, &action, &previous) == 0);
    return previous;
}

static void fault_on_own_page(void) {
    REQUIRE(mprotect((void *)own_page, PAGE, PROT_NONE) == 0);
    own_page[0] = 1;
}

static void own_signal_handler(scene *s) {
    struct sigaction previous = handle_own_faults();
    mapped_buffer target = victim_buffer(s, PAGE, COHERENT);
    VkFence fence = start(s, filling(s, target, whole(target)));
    fault_on_own_page();
    if (s->fixed) wait_for_fence(s->device, fence);
    cpu_read(s, target, whole(target));
    wait_for_fence(s->device, fence);
    sigaction(SIGSEGV, &previous, NULL);
}

static void *overwrite(void *buffer) {
    cpu_write(*(mapped_buffer *)buffer, (span){0, PAGE});
    return NULL;
}

// Gives a page that the GPU has written, beside one that it still writes. Vulkan lets a program overwrite
// the first with no invalidate, but vkchurn needs its signal handler for that.
static mapped_buffer beside_watched_page(scene *s) {
    mapped_buffer target = victim_buffer(s, 2 * PAGE, NON_COHERENT);
    run_and_wait(s, filling(s, target, whole(target)));
    start(s, filling(s, target, (span){PAGE, PAGE}));
    invalidate_range(s->device, target.memory, 0, PAGE);
    target.size = PAGE;
    return target;
}

static void signal_handler_installed_late(scene *s) {
    mapped_buffer target = beside_watched_page(s);
    struct sigaction previous = handle_own_faults();
    fault_on_own_page();
    overwrite(&target);
    sigaction(SIGSEGV, &previous, NULL);
    cpu_read(s, target, whole(target));
}

// Many thread pools block every signal in their workers.
static void thread_with_signals_blocked(scene *s) {
    mapped_buffer target = beside_watched_page(s);
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, overwrite, &target) == 0);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    REQUIRE(pthread_join(worker, NULL) == 0);
    cpu_read(s, target, whole(target));
}

const twin process_twins[] = {
    TWIN(system_calls, legal),
    TWIN(system_calls_on_non_coherent, legal),
    TWIN(neighbour_bound_beside_pending_write, legal),
    TWIN(written_before_it_is_bound, legal),
    TWIN(file_read_into_pending_source, host_hazard),
    TWIN(own_signal_handler, host_hazard),
    TWIN(signal_handler_installed_late, legal),
    TWIN(thread_with_signals_blocked, legal),
    {0},
};
