// Left to itself, libbacktrace reads every library in the process once, which takes longer than a short
// program runs, and never sees one that is loaded later. So each file gets a state of its own when it is
// first needed, and the linker sends libbacktrace's list of libraries through the filter here.
#include "symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

typedef int library_visitor(struct dl_phdr_info *info, size_t size, void *context);

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names.
int __real_dl_iterate_phdr(library_visitor *visit, void *context);
int __wrap_dl_iterate_phdr(library_visitor *visit, void *context);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// The filter holds only for the thread that is reading, as the unwinder asks for the list too.
static const struct link_map *wanted;
static _Atomic pid_t reader;

typedef struct {
    library_visitor *visit;
    void *context;
} visitor;

static int visit_if_wanted(struct dl_phdr_info *info, size_t size, void *context) {
    const visitor *inner = context;
    return info->dlpi_addr == wanted->l_addr ? inner->visit(info, size, inner->context) : 0;
}

int __wrap_dl_iterate_phdr(library_visitor *visit,
                           void *context) { // NOLINT(bugprone-reserved-identifier,cert-*)
    if (reader != gettid()) return __real_dl_iterate_phdr(visit, context);
    return __real_dl_iterate_phdr(visit_if_wanted, &(visitor){visit, context});
}

void ignore_error(void *context, const char *problem, int code) {
    (void)context;
    (void)problem;
    (void)code;
}

static void ignore_symbol(void *context, uintptr_t address, const char *name, uintptr_t start,
                          uintptr_t size) {
    (void)context;
    (void)address;
    (void)name;
    (void)start;
    (void)size;
}

// The program's own name is empty here, and libbacktrace finds that file itself.
static struct backtrace_state *read_symbols(const struct link_map *file, uintptr_t address) {
    struct backtrace_state *symbols =
        backtrace_create_state(*file->l_name ? file->l_name : NULL, true, ignore_error, NULL);
    // The layer's lock keeps readers apart, but for one that has crashed. That one does not wait.
    wanted = file;
    reader = gettid();
    if (symbols) backtrace_syminfo(symbols, address, ignore_symbol, ignore_error, NULL);
    reader = 0;
    return symbols;
}

struct backtrace_state *symbols_at(uintptr_t address) {
    enum { MAX_FILES = 256 };
    static struct {
        void *_Atomic start;
        struct backtrace_state *symbols;
    } files[MAX_FILES];
    static _Atomic size_t count;

    Dl_info found;
    struct link_map *file;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!dladdr1((void *)address, &found, (void **)&file, RTLD_DL_LINKMAP)) return NULL;
    for (size_t i = 0; i < count && i < MAX_FILES; i++)
        if (files[i].start == found.dli_fbase) return files[i].symbols;
    size_t index = count++;
    if (index >= MAX_FILES) return NULL;
    files[index].symbols = read_symbols(file, address);
    files[index].start = found.dli_fbase;
    return files[index].symbols;
}
