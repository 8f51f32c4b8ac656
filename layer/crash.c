// A crash often leaves malloc's lock held, so nothing in the handler may allocate. libbacktrace uses mmap.
#include "crash.h"

#include <backtrace.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

static crash_report *_Atomic destination;
static struct backtrace_state *symbols;

// Missing symbols are no error here.
static void on_error(void *context, const char *problem, int code) {
    (void)context;
    (void)problem;
    (void)code;
}

static void on_symbol(void *context, uintptr_t address, const char *symbol, uintptr_t start, uintptr_t size) {
    (void)address;
    (void)start;
    (void)size;
    crash_frame *frame = context;
    if (symbol) snprintf(frame->symbol, sizeof frame->symbol, "%s", symbol);
}

// libbacktrace calls this for each frame, inlined ones included, until it returns 1.
static int on_frame(void *context, uintptr_t address, const char *file, int line, const char *symbol) {
    crash_report *report = context;
    Dl_info library;
    if (!dladdr((void *)address, &library)) return 0; // NOLINT(performance-no-int-to-ptr)
    crash_frame *frame = &report->frames[report->depth];
    if (symbol) {
        on_symbol(frame, address, symbol, 0, 0);
    } else {
        backtrace_syminfo(symbols, address, on_symbol, on_error, frame);
    }
    if (file) {
        snprintf(frame->place, sizeof frame->place, "%s:%d", file, line);
    } else {
        snprintf(frame->place, sizeof frame->place, "%s+%#tx", library.dli_fname,
                 address - (uintptr_t)library.dli_fbase);
    }
    return ++report->depth == MAX_CRASH_FRAMES;
}

// After a call through a null pointer, as of an extension's function that was never loaded, there is no code
// to unwind from. So the call is taken back first.
static void undo_bad_call(const siginfo_t *info, mcontext_t *state) {
#ifdef __x86_64__
    greg_t *registers = state->gregs;
    if (info->si_signo != SIGSEGV || info->si_code <= 0 || (greg_t)info->si_addr != registers[REG_RIP])
        return;
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1; // NOLINT(performance-no-int-to-ptr)
    registers[REG_RSP] += sizeof(greg_t);
#else
    (void)info;
    (void)state;
#endif
}

// The process then dies of the signal, as it would have without the layer.
static void on_crash(int number, siginfo_t *info, void *context) {
    crash_report *report = destination;
    if (report) {
        // Another thread that crashes meanwhile waits here for the first to end the process.
        while (atomic_exchange(&report->signal, number))
            pause();
        enum { OWN_FRAMES = 2 }; // this function, and the kernel's return from it
        mcontext_t *state = &((ucontext_t *)context)->uc_mcontext, at_crash = *state;
        undo_bad_call(info, state);
        if (symbols) backtrace_full(symbols, OWN_FRAMES, on_frame, on_error, report);
        *state = at_crash;
    }
    signal(number, SIG_DFL);
    raise(number);
}

// A program that has a handler of its own keeps it, as Wine and Java take such signals and go on. If it dies
// of one after all, vkchurn hears that from the kernel.
static void install_handlers(void) {
    // This lets the handler run after the thread has overflowed its stack.
    static char spare_stack[256 << 10];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);

    struct sigaction own = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK}, existing;
    sigfillset(&own.sa_mask);
    for (int number = 1; number < SIGRTMIN; number++) {
        if (is_crash_signal(number) && sigaction(number, NULL, &existing) == 0 &&
            existing.sa_handler == SIG_DFL)
            sigaction(number, &own, NULL);
    }
}

void report_crashes_to(crash_report *report) {
    destination = report;
    if (report) snprintf(report->program, sizeof report->program, "%s", program_invocation_short_name);
    if (!report || symbols) return;
    symbols = backtrace_create_state(NULL, false, on_error, NULL);
    install_handlers();
}
