// endings NAME: the ways in which a process that uses Vulkan can end, or slip out of sight.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "gpu.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT };

__attribute__((noinline)) static void write_to_forbidden_page(void) {
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

// ---- Crashes ----

static void bad_write(const gpu *self) {
    end_frame(self);
    write_to_forbidden_page();
    puts("survived");
}

static void missing_function(const gpu *self) {
    vkGetDeviceProcAddr(self->device, "vkNoSuchFunction")();
    printf("survived on %p\n", (void *)self->device);
}

static int recurse(const volatile char *outer) {
    volatile char inner[1024] = {*outer};
    return *inner ? recurse(inner) + *inner : 0;
}

static void overflow(const gpu *self) {
    (void)self;
    printf("%d\n", recurse("x"));
}

static void *abort_thread(void *unused) {
    (void)unused;
    abort();
}

static void abort_in_thread(const gpu *self) {
    (void)self;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, abort_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

// Like Rust's runtime, it gives signals a stack that is too small for reading symbols.
static void abort_with_small_stack(const gpu *self) {
    (void)self;
    enum { GUARD = 256 * KIB, SIZE = 8 * KIB };
    char *pages = mmap(NULL, GUARD + SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(pages + GUARD, SIZE, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = pages + GUARD, .ss_size = SIZE}, NULL) == 0);
    abort();
}

static void report_and_die(int number) {
    signal(number, SIG_DFL);
}

// Like a program with a crash reporter, it takes the layer's handler away.
static void own_reporter(const gpu *self) {
    signal(SIGSEGV, report_and_die);
    bad_write(self);
}

// Like a failed check in Chromium or GLib.
static void breakpoint(const gpu *self) {
    (void)self;
    raise(SIGTRAP);
    puts("survived");
}

// Like a program that does not check the result of vkAllocateMemory. Lavapipe follows the null handle.
static void crash_in_the_driver(const gpu *self) {
    VkResult result = vkBindBufferMemory(self->device, new_buffer(self, KIB, NULL), VK_NULL_HANDLE, 0);
    printf("survived with %d\n", result);
}

// ---- Not crashes ----

static sigjmp_buf recovery;

static void recover(int number) {
    siglongjmp(recovery, number); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

// Like Wine, it takes SIGSEGV as part of its work, and leaves by _exit.
static void handled(const gpu *self) {
    if (!getenv("EARLY_HANDLER")) signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, true)) write_to_forbidden_page();
    new_block(self, MIB, LOCAL);
    _exit(0);
}

// ---- Out of sight ----

static void close_all_descriptors(void) {
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
}

static void closes_and_goes_on(const gpu *self) {
    close_all_descriptors();
    new_block(self, MIB, LOCAL);
}

static void closes_and_exits(const gpu *self) {
    (void)self;
    close_all_descriptors();
    usleep(200000);
    _exit(0);
}

static void becomes_another_program(const gpu *self) {
    new_block(self, MIB, LOCAL);
    execlp("true", "true", NULL);
}

int main(int count, char **arguments) {
    static const named_case cases[] = {CASE(bad_write),
                                       CASE(missing_function),
                                       CASE(overflow),
                                       CASE(abort_in_thread),
                                       CASE(abort_with_small_stack),
                                       CASE(own_reporter),
                                       CASE(breakpoint),
                                       CASE(crash_in_the_driver),
                                       CASE(handled),
                                       CASE(closes_and_goes_on),
                                       CASE(closes_and_exits),
                                       CASE(becomes_another_program),
                                       {0}};
    // Like the runtimes of Rust and Java, it may have its handler before it loads the layer.
    const char *early = getenv("EARLY_HANDLER");
    if (early) signal(SIGSEGV, strcmp(early, "recovers") == 0 ? recover : report_and_die);
    return run_case(cases, count, arguments);
}
