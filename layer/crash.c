#include "crash.h"

#include "stack.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

static crash_report *_Atomic destination;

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
        mcontext_t *state = &((ucontext_t *)context)->uc_mcontext, at_crash = *state;
        undo_bad_call(info, state);
        stack_trace trace = capture_stack(true);
        *state = at_crash;
        report->depth = describe_stack(&trace, report->frames);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_crash(int number, int flags) {
    struct sigaction own = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | flags};
    sigfillset(&own.sa_mask);
    sigaction(number, &own, NULL);
}

static struct sigaction programs_handlers[NSIG];

// The program's handler decides, as Java takes such signals and goes on. One that gives up, as Rust's does,
// restores the default and returns, and the signal comes again. That second one is a crash.
static void on_handled_signal(int number, siginfo_t *info, void *context) {
    const struct sigaction *handler = &programs_handlers[number];
    if (handler->sa_flags & SA_SIGINFO) {
        handler->sa_sigaction(number, info, context);
    } else {
        handler->sa_handler(number);
    }
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL) catch_crash(number, 0);
}

// If the program dies in a handler of its own, or replaces these later, vkchurn hears of its end from the
// kernel.
static void install_handlers(void) {
    // This lets the handler run after the thread has overflowed its stack.
    static char spare_stack[256 << 10];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);

    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction *existing = &programs_handlers[number];
        if (!is_crash_signal(number) || sigaction(number, NULL, existing) != 0) continue;
        if (existing->sa_handler == SIG_DFL) {
            // Only an overflow needs a stack for signals. One that the program has set, as Rust does, may be
            // too small for reading symbols.
            catch_crash(number, number == SIGSEGV || number == SIGBUS ? SA_ONSTACK : 0);
        } else if (existing->sa_handler != SIG_IGN && can_unwind()) {
            struct sigaction around = *existing;
            around.sa_sigaction = on_handled_signal;
            around.sa_flags |= SA_SIGINFO;
            sigaction(number, &around, NULL);
        }
    }
}

void report_crashes_to(crash_report *report) {
    destination = report;
    if (report) snprintf(report->program, sizeof report->program, "%s", program_invocation_short_name);
    static bool is_installed;
    if (!report || is_installed) return;
    is_installed = true;
    prepare_stacks();
    install_handlers();
}
