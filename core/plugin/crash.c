// When the process dies during a call into an allocator, this names the allocator and the call.
#define _XOPEN_SOURCE 700 // NOLINT: the C library's own switch for sigaltstack

#include "base/fault.h"
#include "plugin/api.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

// The runner sends SIGUSR2 to a worker that does not stop when its time is up.
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGUSR2};

static struct sigaction previous_actions[COUNT_OF(fatal_signals)];
static bool installed;
static int report_descriptor = -1;

// The handler needs a stack of its own to report a stack overflow.
static char handler_stack[64 * CHURN_KIB];

static void write_field(const char *text) {
    (void)!write(report_descriptor, text, strlen(text) + 1);
}

static void report_current_call(void) {
    const churn_allocator_call *call = &churn_current_call;
    if (!call->function) return;
    const char *file =
        call->sink && call->sink->site.file ? churn_source_path(call->sink, call->sink->site.file) : "";
    uint32_t line = *file ? call->sink->site.line : 0;
    if (report_descriptor >= 0) {
        write_field(call->allocator);
        write_field(call->function);
        write_field(file);
        (void)!write(report_descriptor, &line, sizeof line);
    }
    // The crash may have left stderr's lock held, so this writes to the descriptor.
    phrase place =
        *file ? churn_phrase(", called at %s", churn_where(call->sink, call->sink->site).text) : (phrase){""};
    phrase text = churn_phrase("\nvkchurn: the allocator plug-in %s did not return from %s()%s\n",
                               call->allocator, call->function, place.text);
    (void)!write(STDERR_FILENO, text.text, strlen(text.text));
}

// This also runs as a destructor, for two reasons: it catches an allocator that calls exit(), and it removes
// the handlers before this library is unloaded.
__attribute__((destructor)) static void report_and_uninstall(void) {
    if (!installed) return;
    installed = false;
    report_current_call();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &previous_actions[i], NULL);
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_sp == handler_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    report_and_uninstall();
    // A faulting instruction faults again on return, which gives a sanitizer or a core dump its true address.
    if (info->si_code <= 0 || number == SIGTRAP) raise(number);
}

void churn_report_crashes_to(int descriptor) {
    report_descriptor = descriptor;
}

void churn_blame_crashes_on_allocators(void) {
    if (installed) return;
    installed = true;
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &previous_actions[i]);
}
