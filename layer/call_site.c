#include "call_site.h"

#include "base/array.h"
#include "base/tree.h"
#include "link.h"
#include "symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unwind.h>

// Takes the place of a site's number for a wrapper, such as VMA or the loader, which only passes the call on.
static const uint32_t PASSES_ON = UINT32_MAX;

typedef struct {
    tree_node by_key; // a return address, or a usage with one of the two bits below
    uint32_t number;
    size_t frame_size; // of a function that passes calls on, once unwinding has measured it; else 0
} known_site;

static const uint64_t BUFFER_USAGE_KEY = 1ULL << 63, IMAGE_USAGE_KEY = 1ULL << 62;

static struct {
    tree_node *known;
    uint32_t count;
    uint32_t generation; // of the connection that was told of these sites; a forked child starts anew
} sites;

static known_site *find_site(uint64_t key) {
    if (sites.generation != link_generation()) {
        while (sites.known) {
            tree_node *first = sites.known;
            churn_tree_remove(&sites.known, first);
            free(CONTAINER_OF(first, known_site, by_key));
        }
        sites.count = 0;
        sites.generation = link_generation();
    }
    tree_node *found = churn_tree_find(sites.known, key);
    return found ? CONTAINER_OF(found, known_site, by_key) : NULL;
}

static uint32_t remember(uint64_t key, uint32_t number) {
    known_site *site = malloc(sizeof *site);
    if (!site) return number;
    *site = (known_site){.by_key.key = key, .number = number};
    churn_tree_insert(&sites.known, &site->by_key);
    return number;
}

static uint32_t announce(const char *text, int line) {
    link_post((message){.type = MESSAGE_SITE, .line = (uint32_t)line}, text);
    sites.generation = link_generation();
    return ++sites.count;
}

// ---- By symbols ----

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Writes a function's name without its parameters. The demangler is looked up at run time: a C++ program has
// it loaded already, and other programs do not need it.
static void write_plain_name(char *out, size_t size, const char *symbol) {
    static const char anonymous[] = "(anonymous namespace)::";
    char *(*demangle)(const char *, char *, size_t *, int *);
    *(void **)&demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    char *demangled =
        demangle && strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    const char *name = demangled ? demangled : symbol;
    if (strncmp(name, anonymous, sizeof anonymous - 1) == 0) name += sizeof anonymous - 1;
    // The compiler's copies of a function have names such as "load.constprop.0".
    snprintf(out, size, "%.*s", (int)strcspn(name, "(."), name);
    free(demangled);
}

// libbacktrace calls this for an inlined function first, and then for those around it, until it returns 1.
static int on_function(void *number, uintptr_t address, const char *path, int line, const char *symbol) {
    static const char *const wrappers[] = {"vma", "Vma", "vk::", "std::", NULL};
    static const char *const wrapper_files[] = {"vk_mem_alloc.h", "vulkan_funcs.hpp", "vulkan_raii.hpp",
                                                NULL};
    (void)address;
    if (!symbol) return 0;
    char function[160], text[MAX_MESSAGE_TEXT + 1];
    write_plain_name(function, sizeof function, symbol);
    if (starts_with_any(function, wrappers) || (path && starts_with_any(file_name(path), wrapper_files))) {
        *(uint32_t *)number = PASSES_ON;
        return 0;
    }
    if (path) snprintf(text, sizeof text, "%s at %s:%d\n%s", function, file_name(path), line, path);
    *(uint32_t *)number = announce(path ? text : function, line);
    return 1;
}

static void on_symbol(void *number, uintptr_t address, const char *symbol, uintptr_t start, uintptr_t size) {
    (void)start;
    (void)size;
    on_function(number, address, NULL, 0, symbol);
}

static bool is_in_loader_or_layer(uintptr_t address) {
    static const char *const libraries[] = {"libvulkan.so", "libVkLayer", NULL};
    Dl_info found, own;
    return dladdr((void *)address, &found) && dladdr(&sites, &own) && // NOLINT(performance-no-int-to-ptr)
           (found.dli_fbase == own.dli_fbase || starts_with_any(file_name(found.dli_fname), libraries));
}

static uint32_t site_at(uintptr_t return_address) {
    const known_site *known = find_site(return_address);
    if (known) return known->number;
    uintptr_t address = return_address - 1; // within the call
    uint32_t number = is_in_loader_or_layer(address) ? PASSES_ON : 0;
    struct backtrace_state *symbols = number ? NULL : symbols_at(address);
    if (symbols) backtrace_pcinfo(symbols, address, on_function, ignore_error, &number);
    if (symbols && !number) backtrace_syminfo(symbols, address, on_symbol, ignore_error, &number);
    return remember(return_address, number);
}

// ---- Up the stack ----

// On x86-64, a call leaves its return address just below the caller's stack pointer.
static uintptr_t word_below(const char *stack) {
    return ((const uintptr_t *)stack)[-1];
}

typedef struct {
    uint32_t number;
    stack_frame previous;
} unwinding;

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *state) {
    unwinding *walk = state;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    stack_frame frame = {_Unwind_GetIP(context), (const char *)_Unwind_GetCFA(context)};
    if (!frame.return_address) return _URC_END_OF_STACK;
    known_site *callee = find_site(walk->previous.return_address);
    if (callee && word_below(frame.stack) == frame.return_address)
        callee->frame_size = (size_t)(frame.stack - walk->previous.stack);
    walk->previous = frame;
    walk->number = site_at(frame.return_address);
    return walk->number == PASSES_ON ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Unwinding through VMA costs as much as all else that the layer does for a resource. So this first steps
// over wrappers' frames by the sizes that an earlier unwinding measured. It gives PASSES_ON if that reaches a
// return address which it has not seen.
static uint32_t step_over_wrappers(stack_frame caller, known_site *(*find)(uint64_t)) {
    const known_site *known = find(caller.return_address);
    while (known && known->frame_size) {
        caller.stack += known->frame_size;
        known = find(word_below(caller.stack));
    }
    return known ? known->number : PASSES_ON;
}

uint32_t site_of_caller(stack_frame caller) {
    unwinding walk = {.number = step_over_wrappers(caller, find_site)};
    if (walk.number == PASSES_ON) _Unwind_Backtrace(on_frame, &walk);
    return walk.number == PASSES_ON ? 0 : walk.number;
}

// Each thread has copies of the sites that it has met. A set of two keeps neighbours in a call chain from
// pushing each other out.
static known_site *find_thread_copy(uint64_t key) {
    enum { SETS = 127 };
    static _Thread_local struct copy {
        known_site site;
        uint32_t generation;
    } copies[SETS][2];
    struct copy *set = copies[key % SETS];
    for (struct copy *each = set; each < set + 2; each++)
        if (each->site.by_key.key == key && each->generation == link_generation()) return &each->site;
    layer_lock();
    const known_site *known = find_site(key);
    bool is_complete = known && (known->number != PASSES_ON || known->frame_size);
    if (is_complete) {
        set[1] = set[0];
        set[0] = (struct copy){*known, link_generation()};
    }
    layer_unlock();
    return is_complete ? &set->site : NULL;
}

uint32_t site_without_lock(stack_frame caller) {
    uint32_t number = step_over_wrappers(caller, find_thread_copy);
    if (number != PASSES_ON) return number;
    layer_lock();
    number = site_of_caller(caller);
    layer_unlock();
    return number;
}

// ---- By usage ----

// `words` names Vulkan's usage bits in their order. Nearly every resource has the two transfer bits, so they
// are named only if it has no others.
static uint32_t site_of_usage(uint64_t kind_key, const char *kind, uint32_t usage, const char *const *words,
                              size_t count) {
    enum { COPIES = 3 };
    usage &= (1U << count) - 1;
    if (usage & ~(uint32_t)COPIES) usage &= ~(uint32_t)COPIES;
    const known_site *known = find_site(kind_key | usage);
    if (known) return known->number;

    char text[256];
    int length = 0;
    for (size_t bit = 0; bit < count; bit++)
        if (usage >> bit & 1) length += sprintf(text + length, "%s%s", length ? "+" : "", words[bit]);
    sprintf(text + length, "%s%s", length ? " " : "", kind);
    return remember(kind_key | usage, announce(text, 0));
}

uint32_t site_of_buffer_usage(uint32_t usage) {
    static const char *const words[] = {"transfer_src",  "transfer_dst", "uniform_texel",
                                        "storage_texel", "uniform",      "storage",
                                        "index",         "vertex",       "indirect"};
    return site_of_usage(BUFFER_USAGE_KEY, "buffer", usage, words, COUNT_OF(words));
}

uint32_t site_of_image_usage(uint32_t usage) {
    static const char *const words[] = {"transfer_src",     "transfer_dst",     "sampled",  "storage",
                                        "color_attachment", "depth_attachment", "transient"};
    return site_of_usage(IMAGE_USAGE_KEY, "image", usage, words, COUNT_OF(words));
}
