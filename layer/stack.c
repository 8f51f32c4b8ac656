#include "stack.h"

#include "base/text.h"
#include "demangle.h"
#include "symbols.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

// It only unwinds, and so reads no symbols. It stays NULL where that cannot be done.
static struct backtrace_state *unwinder;

void prepare_stacks(void) {
    bool is_under_wine = dlopen("ntdll.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!is_under_wine) unwinder = backtrace_create_state(NULL, true, ignore_error, NULL);
}

bool can_unwind(void) {
    return unwinder;
}

static Dl_info library_at(uintptr_t address) {
    Dl_info library = {0};
    dladdr((void *)address, &library); // NOLINT(performance-no-int-to-ptr)
    return library;
}

typedef struct {
    stack_trace trace;
    bool skips_signal_return; // the frame that the kernel puts between a handler and the interrupted code
} capture;

static int on_address(void *context, uintptr_t address) {
    capture *walk = context;
    stack_trace *trace = &walk->trace;
    if (library_at(address).dli_fbase == library_at((uintptr_t)&unwinder).dli_fbase) return 0;
    if (!walk->skips_signal_return) trace->addresses[trace->depth++] = address;
    walk->skips_signal_return = false;
    return trace->depth == MAX_CRASH_FRAMES;
}

stack_trace capture_stack(bool in_signal_handler) {
    capture walk = {.skips_signal_return = in_signal_handler};
    if (unwinder) backtrace_simple(unwinder, 0, on_address, ignore_error, &walk);
    return walk.trace;
}

#define SET_TEXT(out, whole)                                                                                 \
    snprintf(out, sizeof(out), "%.*s", (int)sizeof(out) - 1, churn_shortened(whole, sizeof(out) - 1).text)

static void on_symbol(void *context, uintptr_t address, const char *symbol, uintptr_t start, uintptr_t size) {
    (void)address;
    (void)start;
    (void)size;
    crash_frame *frame = context;
    function_name name;
    demangle(&name, symbol ? symbol : "", true);
    // Of a long name, the parameters go first, or nothing else would be left.
    if (name.length >= sizeof frame->symbol) demangle(&name, symbol, false);
    SET_TEXT(frame->symbol, name.text);
}

typedef struct {
    crash_frame *frames;
    uint32_t depth;
} description;

// libbacktrace calls this for an inlined function first, and then for those around it, until it returns 1.
static int on_frame(void *context, uintptr_t address, const char *file, int line, const char *symbol) {
    description *text = context;
    Dl_info library = library_at(address);
    if (!library.dli_fbase) return 0;
    crash_frame *frame = &text->frames[text->depth];
    on_symbol(frame, address, symbol, 0, 0);
    if (!symbol) backtrace_syminfo(symbols_at(address), address, on_symbol, ignore_error, frame);
    if (file) {
        SET_TEXT(frame->place,
                 churn_phrase("%s:%d", churn_shortened(file, sizeof frame->place).text, line).text);
    } else {
        snprintf(frame->place, sizeof frame->place, "%s+%#tx", library.dli_fname,
                 address - (uintptr_t)library.dli_fbase);
    }
    return ++text->depth == MAX_CRASH_FRAMES;
}

uint32_t describe_stack(const stack_trace *trace, crash_frame out[MAX_CRASH_FRAMES]) {
    description text = {.frames = out};
    for (uint32_t i = 0; i < trace->depth && text.depth < MAX_CRASH_FRAMES; i++) {
        struct backtrace_state *symbols = symbols_at(trace->addresses[i]);
        if (symbols) backtrace_pcinfo(symbols, trace->addresses[i], on_frame, ignore_error, &text);
    }
    return text.depth;
}
